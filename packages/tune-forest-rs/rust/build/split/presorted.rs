//! One tree's rows sorted by every feature, and kept so within each node.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch, prelude::*};

use crate::build::sort::{PADDING, has_wide_vectors};
use crate::data::key::{ByRow, Key, Vector};
use crate::data::ranks::{Column, Ranks};
use crate::workers::{Outcome, Progress};

pub struct Presorted<K> {
    /// One list after another, each `len` long, and then padding.
    keys: Vec<K>,
    len: usize,
    level: Level,
    goes_right: ByRow<bool>,
    right: Vec<K>,
}

impl<K: Key> Presorted<K> {
    /// Lists the `len` rows whose weight is not zero.
    pub fn new(
        ranks: &Ranks<K>,
        weights: &[f64],
        len: usize,
        level: Level,
        progress: &mut Progress,
    ) -> Outcome<Self> {
        let mut in_tree = ByRow::new(weights.len());
        for (&weight, row) in weights.iter().zip(0..) {
            in_tree.set(row, weight != 0.0);
        }
        let mut keys = vec![K::default(); ranks.columns.len() * len + PADDING];
        for (feature, column) in ranks.columns.iter().enumerate() {
            list_rows(
                column,
                ranks.shift,
                in_tree.reader(),
                &mut keys[feature * len..],
            );
            progress.advance(weights.len())?;
        }
        let right = vec![K::default(); len + PADDING];
        Ok(Self {
            keys,
            len,
            level,
            goes_right: in_tree,
            right,
        })
    }

    #[inline]
    pub fn list(&self, feature: usize, node: Range<usize>) -> &[K] {
        &self.keys[feature * self.len..][node]
    }

    /// Divides the lists of a node whose first `position` rows go left, keeping their order.
    pub fn divide(&mut self, start: usize, rows: &[u32], position: usize, features: &[u32]) {
        let (left, right) = rows.split_at(position);
        left.iter().for_each(|&row| self.goes_right.set(row, false));
        right.iter().for_each(|&row| self.goes_right.set(row, true));
        let goes_right = self.goes_right.reader();
        dispatch!(self.level, simd => for &feature in features {
            let list = &mut self.keys[feature as usize * self.len + start..];
            match has_wide_vectors(simd) {
                true => divide_vectors(simd, list, rows.len(), &mut self.right, goes_right),
                false => divide(&mut list[..rows.len()], &mut self.right, goes_right),
            }
        });
    }
}

/// May overwrite one key after the list.
#[inline(never)]
fn list_rows<K: Key>(column: &Column, shift: u32, in_tree: impl Fn(u32) -> bool, list: &mut [K]) {
    let mut filled = 0;
    for (rank, row) in column.sorted() {
        list[filled] = K::pack(rank, row, shift);
        filled += usize::from(in_tree(row));
    }
}

#[inline(always)]
fn divide<K: Key>(list: &mut [K], right: &mut [K], goes_right: impl Fn(K) -> bool) {
    let mut moved = 0;
    for position in 0..list.len() {
        let key = list[position];
        list[position - moved] = key;
        right[moved] = key;
        moved += usize::from(goes_right(key));
    }
    let kept = list.len() - moved;
    list[kept..].copy_from_slice(&right[..moved]);
}

/// `divide` for the first `len` keys of `list`. It restores what it overwrites after them.
#[inline(always)]
fn divide_vectors<S: Simd, K: Key>(
    simd: S,
    list: &mut [K],
    len: usize,
    right: &mut [K],
    goes_right: impl Fn(K) -> bool,
) {
    let lanes = Vector::<S, K>::LEN;

    let beyond = Vector::<S, K>::from_slice(simd, &list[len..len + lanes]);
    let (mut at, mut moved) = (0, 0);
    while at < len {
        let keys = &list[at..at + lanes];

        let bits = keys
            .iter()
            .rev()
            .fold(0, |bits, &key| 2 * bits + u64::from(goes_right(key)));
        let (vector, mask) = (
            Vector::<S, K>::from_slice(simd, keys),
            SimdMask::from_bitmask(simd, bits),
        );
        vector
            .compress(mask)
            .store_slice(&mut right[moved..moved + lanes]);
        vector
            .compress(!mask)
            .store_slice(&mut list[at - moved..][..lanes]);
        moved += (bits & ((1 << lanes.min(len - at)) - 1)).count_ones() as usize;
        at += lanes;
    }
    let mut at = 0;
    while at < moved {
        list[len - moved + at..][..lanes].copy_from_slice(&right[at..at + lanes]);
        at += lanes;
    }
    beyond.store_slice(&mut list[len..len + lanes]);
}
