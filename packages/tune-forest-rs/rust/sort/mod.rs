//! The reference's introsort and partition, which must leave tied rows exactly where it does.

mod scalar;
#[cfg(test)]
pub mod tests;
mod vector;

use std::ops::{Deref, DerefMut};

use fearless_simd::{Level, Simd, dispatch, prelude::*};

pub use scalar::move_missing_last;

use crate::key::Key;

/// Marks a row that goes right, in the input of [`Sorter::partition`].
pub const RIGHT: u32 = 1 << 31;
/// The longest range that scikit-learn 1.9 sorts by insertion.
pub const SHORT: usize = 15;
/// Short ranges are sorted by a rank and four more bits, in an `i32`.
pub const MAX_RANK_BITS: u32 = 27;
/// The most keys that a vector holds.
pub const PADDING: usize = 16;

/// Keys with room after them, so that a whole vector can be read or written at any of them.
pub struct Padded<K> {
    buffer: Vec<K>,
    len: usize,
}

impl<K: Copy + Default> Padded<K> {
    pub fn new(capacity: usize) -> Self {
        Self {
            buffer: vec![K::default(); capacity + PADDING],
            len: 0,
        }
    }

    #[inline(always)]
    pub fn fill(&mut self, keys: impl ExactSizeIterator<Item = K>) {
        self.len = keys.len();
        self.iter_mut()
            .zip(keys)
            .for_each(|(slot, key)| *slot = key);
    }

    /// The keys, and as much of the padding as fills their last vector of `lanes`.
    #[inline(always)]
    pub fn vectors(&mut self, lanes: usize) -> std::slice::ChunksExactMut<'_, K> {
        self.buffer[..self.len.next_multiple_of(lanes)].chunks_exact_mut(lanes)
    }
}

impl<K> Deref for Padded<K> {
    type Target = [K];

    #[inline(always)]
    fn deref(&self) -> &[K] {
        &self.buffer[..self.len]
    }
}

impl<K> DerefMut for Padded<K> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [K] {
        &mut self.buffer[..self.len]
    }
}

/// Which sort to reproduce, and with what instructions.
#[derive(Clone, Copy)]
pub struct Sorting {
    /// Whether short ranges get a stable sort (1.9) or are partitioned further (1.8).
    pub stable_when_short: bool,
    pub level: Level,
}

pub struct Sorter<K> {
    pub sorting: Sorting,
    scratch: vector::Scratch<K>,
    /// The start, length and remaining budget of each range that is still to be sorted.
    pending: Vec<(usize, usize, u32)>,
}

/// The vector kernels rest on compressing and expanding lanes, which narrower CPUs do slowly.
#[inline(always)]
pub fn has_wide_vectors<S: Simd>(_: S) -> bool {
    S::u32s::LEN >= 8
}

impl<K: Key> Sorter<K> {
    pub fn new(sorting: Sorting, capacity: usize) -> Self {
        Self {
            sorting,
            scratch: vector::Scratch::new(capacity),
            pending: Vec::new(),
        }
    }

    /// Sorts the first `len` keys by rank.
    #[inline]
    pub fn sort(&mut self, keys: &mut Padded<K>, len: usize, shift: u32) {
        match &mut keys[..len] {
            [] | [_] => {}
            [a, b] => {
                let swap = a.rank(shift) > b.rank(shift);
                (*a, *b) = std::hint::select_unpredictable(swap, (*b, *a), (*a, *b));
            }
            _ => {
                dispatch!(self.sorting.level, simd => self.introsort(simd, &mut keys.buffer, len, shift))
            }
        }
    }

    #[inline(always)]
    fn introsort<S: Simd>(&mut self, simd: S, buffer: &mut [K], len: usize, shift: u32) {
        let mut range = Some((0, len, 2 * len.ilog2()));
        while let Some((start, len, budget)) = range {
            let keys = &mut buffer[start..];
            if len <= SHORT {
                self.sort_short(simd, keys, len, shift, budget);
            } else if budget == 0 {
                scalar::heapsort(&mut keys[..len], shift);
            } else {
                let pivot = scalar::pivot(&keys[..len], shift);
                let (low, top) = match has_wide_vectors(simd) {
                    true => vector::sweep(simd, keys, len, shift, pivot, &mut self.scratch),
                    false => scalar::sweep(&mut keys[..len], shift, pivot),
                };
                if len - top > 1 {
                    self.pending.push((start + top, len - top, budget - 1));
                }
                if low > 1 {
                    range = Some((start, low, budget - 1));
                    continue;
                }
            }
            range = self.pending.pop();
        }
    }

    #[inline(always)]
    fn sort_short<S: Simd>(&self, simd: S, keys: &mut [K], len: usize, shift: u32, budget: u32) {
        if !self.sorting.stable_when_short {
            scalar::quicksort(&mut keys[..len], shift, budget);
        } else if has_wide_vectors(simd) {
            vector::stable_sort(simd, keys, len, shift);
        } else {
            scalar::stable_sort(&mut keys[..len], shift);
        }
    }
}

impl Sorter<u32> {
    /// Moves the rows marked [`RIGHT`] to the end, unmarks them, and counts the others.
    #[inline]
    pub fn partition(&mut self, rows: &mut Padded<u32>) -> usize {
        dispatch!(self.sorting.level, simd => self.partition_with(simd, rows))
    }

    /// `partition`, for callers that have dispatched already.
    #[inline(always)]
    pub fn partition_with<S: Simd>(&mut self, simd: S, rows: &mut Padded<u32>) -> usize {
        match has_wide_vectors(simd) {
            true if rows.len <= S::u32s::LEN => {
                vector::partition_one(simd, &mut rows.buffer, rows.len)
            }
            true => vector::partition(simd, &mut rows.buffer, rows.len, &mut self.scratch),
            false => scalar::partition(rows),
        }
    }
}
