//! The stored form of a forest. Whatever is released must stay readable.
//!
//! All numbers are little-endian. A header of four `u32` (format version, features, width, trees)
//! is followed by each tree's node count and nodes, and then by the CRC-32 of all before it.
//! A node is four `u32` (left child, right child, feature, rows), a byte that is 1 if NaN goes
//! left, three `f64` (threshold, impurity, weight) and `width` more as its values.

use std::sync::Arc;

use crate::memory;
use crate::model::tree::{Branch, CheckedTree, Details, Forest, Tree};
use crate::workers::Stop;

const VERSION: u32 = 1;

#[derive(Debug, PartialEq)]
pub enum Unreadable {
    Version(u32),
    Damaged,
    Stopped(Stop),
}

impl From<Stop> for Unreadable {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

fn node_bytes(width: usize) -> usize {
    4 * 4 + 1 + 8 * (3 + width)
}

pub fn encoded_len(forest: &Forest) -> usize {
    let nodes: usize = forest.trees.iter().map(|tree| tree.len()).sum();
    4 * 4 + 4 * forest.trees.len() + nodes * node_bytes(forest.width) + 4
}

/// Fills `bytes`, which must have the length that `encoded_len` gives.
pub fn encode_into(forest: &Forest, bytes: &mut [u8]) {
    let (body, checksum) = bytes.split_at_mut(bytes.len() - 4);
    let mut writer = Writer(body);
    writer.integers([
        VERSION,
        forest.features as u32,
        forest.width as u32,
        forest.trees.len() as u32,
    ]);
    for tree in &forest.trees {
        writer.integers([tree.len() as u32]);
        let values = tree.values.chunks(forest.width);
        for ((branch, node), values) in tree.branches.iter().zip(&tree.details).zip(values) {
            let [left, right] = branch.children;
            writer.integers([left, right, branch.feature() as u32, node.rows]);
            writer.put(&[u8::from(branch.missing_left())]);
            writer.numbers(&[node.threshold, node.impurity, node.weight]);
            writer.numbers(values);
        }
    }
    checksum.copy_from_slice(&crc32fast::hash(body).to_le_bytes());
}

#[cfg(test)]
pub fn encode(forest: &Forest) -> Vec<u8> {
    let mut bytes = vec![0; encoded_len(forest)];
    encode_into(forest, &mut bytes);
    bytes
}

struct Writer<'a>(&'a mut [u8]);

impl Writer<'_> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        let (written, rest) = std::mem::take(&mut self.0).split_at_mut(bytes.len());
        written.copy_from_slice(bytes);
        self.0 = rest;
    }

    fn integers<const N: usize>(&mut self, integers: [u32; N]) {
        self.put(integers.map(u32::to_le_bytes).as_flattened());
    }

    fn numbers(&mut self, numbers: &[f64]) {
        for number in numbers {
            self.put(&number.to_le_bytes());
        }
    }
}

pub fn decode(bytes: &[u8]) -> Result<Forest, Unreadable> {
    let (body, checksum) = bytes.split_last_chunk().ok_or(Unreadable::Damaged)?;
    let mut reader = Reader(body);
    match reader.integer()? {
        VERSION if crc32fast::hash(body) == u32::from_le_bytes(*checksum) => reader.forest(),
        VERSION => Err(Unreadable::Damaged),
        version => Err(Unreadable::Version(version)),
    }
}

type Read<T> = Result<T, Unreadable>;

fn sound(holds: bool) -> Read<()> {
    holds.then_some(()).ok_or(Unreadable::Damaged)
}

/// Allocates only for bytes that are there, so no stored count can exhaust the memory.
struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn take<const N: usize>(&mut self) -> Read<[u8; N]> {
        let (taken, rest) = self.0.split_first_chunk().ok_or(Unreadable::Damaged)?;
        self.0 = rest;
        Ok(*taken)
    }

    fn integer(&mut self) -> Read<u32> {
        self.take().map(u32::from_le_bytes)
    }

    fn count(&mut self) -> Read<usize> {
        let count = self.integer()?;
        sound((1..1 << 31).contains(&count))?;
        Ok(count as usize)
    }

    fn number(&mut self) -> Read<f64> {
        self.take().map(f64::from_le_bytes)
    }

    fn forest(&mut self) -> Read<Forest> {
        let (features, width, count) = (self.count()?, self.count()?, self.count()?);
        let mut trees = Vec::new();
        for _ in 0..count {
            let tree = self.tree(features, width)?;
            memory::check_headroom()?;
            memory::push(&mut trees, Arc::new(tree))?;
        }
        sound(self.0.is_empty())?;
        memory::check_headroom()?;
        Ok(Forest {
            trees,
            features,
            width,
        })
    }

    fn tree(&mut self, features: usize, width: usize) -> Read<CheckedTree> {
        let len = self.count()?;
        sound(len <= self.0.len() / node_bytes(width))?;
        let mut tree = Tree {
            branches: memory::with_capacity(len)?,
            details: memory::with_capacity(len)?,
            values: memory::with_capacity(len * width)?,
        };
        for _ in 0..len {
            let children = [self.integer()?, self.integer()?];
            let feature = self.integer()? as usize;
            sound(feature < features)?;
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
        CheckedTree::new(tree, features).ok_or(Unreadable::Damaged)
    }
}
