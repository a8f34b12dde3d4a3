//! One tree's rows sorted by every feature, and kept so within each node.

use std::ops::Range;

use crate::key::Key;
use crate::ranks::Ranks;
use crate::workers::{Outcome, Pulse};

pub struct Presorted<K> {
    /// One list after another, each `len` long.
    keys: Vec<K>,
    len: usize,
    shift: u32,
    goes_right: Vec<u8>,
    right: Vec<K>,
}

impl<K: Key> Presorted<K> {
    /// Lists the `len` rows whose weight is not zero.
    pub fn new(ranks: &Ranks, weights: &[f64], len: usize, pulse: &mut Pulse) -> Outcome<Self> {
        let in_tree: Vec<u8> = weights
            .iter()
            .map(|&weight| u8::from(weight != 0.0))
            .collect();
        let mut keys = vec![K::default(); ranks.columns.len() * len + 1];
        let mut filled = 0;
        for column in &ranks.columns {
            for &row in &column.sorted_rows {
                keys[filled] = K::pack(column.ranks[row as usize], row, ranks.shift);
                filled += usize::from(in_tree[row as usize]);
            }
            pulse.beat(weights.len())?;
        }
        Ok(Self {
            keys,
            len,
            shift: ranks.shift,
            goes_right: in_tree,
            right: vec![K::default(); len],
        })
    }

    #[inline]
    pub fn list(&self, feature: usize, node: Range<usize>) -> &[K] {
        &self.keys[feature * self.len..][node]
    }

    /// Divides the lists of a node whose first `position` rows go left, keeping their order.
    pub fn divide(&mut self, start: usize, rows: &[u32], position: usize, features: &[u32]) {
        let (left, right) = rows.split_at(position);
        left.iter()
            .for_each(|&row| self.goes_right[row as usize] = 0);
        right
            .iter()
            .for_each(|&row| self.goes_right[row as usize] = 1);
        for &feature in features {
            let list = &mut self.keys[feature as usize * self.len + start..][..rows.len()];
            divide(list, &mut self.right, &self.goes_right, self.shift);
        }
    }
}

#[inline(never)]
fn divide<K: Key>(list: &mut [K], right: &mut [K], goes_right: &[u8], shift: u32) {
    let mut moved = 0;
    for position in 0..list.len() {
        let key = list[position];
        list[position - moved] = key;
        right[moved] = key;
        moved += usize::from(goes_right[key.row(shift)]);
    }
    let kept = list.len() - moved;
    list[kept..].copy_from_slice(&right[..moved]);
}
