//! The stored form of a forest. Whatever is released must stay readable.
//!
//! All numbers are little-endian. A header of four `u32` (format version, features, width, trees)
//! is followed by each tree's node count and nodes, and then by the CRC-32 of all before it.
//! A node is four `u32` (left child, right child, feature, rows), a byte that is 1 if NaN goes
//! left, three `f64` (threshold, impurity, weight) and `width` more as its values.

use std::sync::Arc;

use crate::model::tree::{Branch, CheckedTree, Details, Forest, Tree};

const VERSION: u32 = 1;

#[derive(Debug, PartialEq)]
pub enum Unreadable {
    Version(u32),
    Damaged,
}

pub fn encode(forest: &Forest) -> Vec<u8> {
    let header = [
        VERSION,
        forest.features as u32,
        forest.width as u32,
        forest.trees.len() as u32,
    ];
    let mut bytes = header.map(u32::to_le_bytes).concat();
    for tree in &forest.trees {
        bytes.extend((tree.len() as u32).to_le_bytes());
        let values = tree.values.chunks(forest.width);
        for ((branch, node), values) in tree.branches.iter().zip(&tree.details).zip(values) {
            let [left, right] = branch.children;
            bytes.extend(
                [left, right, branch.feature() as u32, node.rows]
                    .map(u32::to_le_bytes)
                    .as_flattened(),
            );
            bytes.push(u8::from(branch.missing_left()));
            for number in [node.threshold, node.impurity, node.weight]
                .iter()
                .chain(values)
            {
                bytes.extend(number.to_le_bytes());
            }
        }
    }
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

pub fn decode(bytes: &[u8]) -> Result<Forest, Unreadable> {
    let (body, checksum) = bytes.split_last_chunk().ok_or(Unreadable::Damaged)?;
    let mut reader = Reader(body);
    match reader.integer() {
        Some(VERSION) if crc32fast::hash(body) == u32::from_le_bytes(*checksum) => {
            reader.forest().ok_or(Unreadable::Damaged)
        }
        Some(VERSION) | None => Err(Unreadable::Damaged),
        Some(version) => Err(Unreadable::Version(version)),
    }
}

/// Allocates only for what it has read, so no stored count can exhaust the memory.
struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (taken, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*taken)
    }

    fn integer(&mut self) -> Option<u32> {
        self.take().map(u32::from_le_bytes)
    }

    fn count(&mut self) -> Option<usize> {
        self.integer()
            .filter(|&count| (1..1 << 31).contains(&count))
            .map(|count| count as usize)
    }

    fn number(&mut self) -> Option<f64> {
        self.take().map(f64::from_le_bytes)
    }

    fn forest(&mut self) -> Option<Forest> {
        let (features, width, count) = (self.count()?, self.count()?, self.count()?);
        let trees = (0..count)
            .map(|_| self.tree(features, width).map(Arc::new))
            .collect::<Option<_>>()?;
        self.0.is_empty().then_some(Forest {
            trees,
            features,
            width,
        })
    }

    fn tree(&mut self, features: usize, width: usize) -> Option<CheckedTree> {
        let len = self.count()?;
        let mut tree = Tree::default();
        for _ in 0..len {
            let children = [self.integer()?, self.integer()?];
            let feature = self.integer().filter(|&feature| feature < 1 << 31)? as usize;
            let (rows, [missing_left]) = (self.integer()?, self.take()?);
            let (threshold, impurity, weight) = (self.number()?, self.number()?, self.number()?);
            tree.branches
                .push(Branch::new(children, feature, threshold, missing_left == 1));
            tree.details.push(Details {
                threshold,
                impurity,
                weight,
                rows,
            });
            for _ in 0..width {
                tree.values.push(self.number()?);
            }
        }
        tree.shrink_to_fit();
        CheckedTree::new(tree, features)
    }
}
