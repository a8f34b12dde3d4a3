//! The reference's introsort and partition, which must leave tied rows exactly where it does.

use std::hint::select_unpredictable as select;

use fearless_simd::Level;

use crate::key::Key;

/// Marks a row that goes right, in the input of [`Sorter::partition`].
pub const RIGHT: u32 = 1 << 31;

/// The longest range that scikit-learn 1.9 sorts by insertion.
const SHORT: usize = 15;

pub struct Sorter {
    /// Whether short ranges get a stable sort (1.9) or are partitioned further (1.8).
    pub stable_when_short: bool,
    pub level: Level,
}

impl Sorter {
    pub fn new(stable_when_short: bool, level: Level) -> Self {
        Self {
            stable_when_short,
            level,
        }
    }

    /// Sorts by rank.
    #[inline]
    pub fn sort<K: Key>(&mut self, keys: &mut [K], shift: u32) {
        if keys.len() > 1 {
            self.introsort(keys, shift, 2 * keys.len().ilog2());
        }
    }

    fn introsort<K: Key>(&mut self, mut keys: &mut [K], shift: u32, mut budget: u32) {
        let longest_left = if self.stable_when_short { SHORT } else { 1 };
        while keys.len() > longest_left {
            if budget == 0 {
                return heapsort(keys, shift);
            }
            budget -= 1;
            let (smaller, larger) = sweep(keys, shift, pivot(keys, shift));
            self.introsort(&mut keys[..smaller], shift, budget);
            keys = &mut keys[larger..];
        }
        stable_sort(keys, shift);
    }

    /// Moves the rows marked [`RIGHT`] to the end, unmarks them, and counts the others.
    pub fn partition(&mut self, rows: &mut [u32]) -> usize {
        let (mut cursor, mut end) = (0, rows.len());
        let Some(&(mut row)) = rows.first() else {
            return 0;
        };
        while cursor + 1 < end {
            let (next, last) = (rows[cursor + 1], rows[end - 1]);
            let right = row >= RIGHT;
            rows[select(right, end - 1, cursor)] = row & !RIGHT;
            row = select(right, last, next);
            cursor += usize::from(!right);
            end -= usize::from(right);
        }
        rows[cursor] = row & !RIGHT;
        cursor + usize::from(row < RIGHT)
    }
}

#[inline(always)]
fn pivot<K: Key>(keys: &[K], shift: u32) -> u32 {
    let (a, b, c) = (keys[0], keys[keys.len() / 2], keys[keys.len() - 1]);
    a.min(b).max(a.max(b).min(c)).rank(shift)
}

/// Dijkstra's three-way partition. Returns where the keys equal to the pivot start and end.
#[inline]
fn sweep<K: Key>(keys: &mut [K], shift: u32, pivot: u32) -> (usize, usize) {
    let (mut low, mut cursor, mut top) = (0, 0, keys.len());
    let mut key = keys[0];
    while cursor < top {
        // Loading both possible successors early keeps the loads off the critical path.
        let (next, last) = (keys[(cursor + 1).min(top - 1)], keys[top - 1]);
        let (smaller, larger) = (key.rank(shift) < pivot, key.rank(shift) > pivot);
        let target = select(larger, top - 1, select(smaller, low, cursor));
        keys[cursor] = keys[select(smaller, low, top - 1)];
        keys[target] = key;
        key = select(larger, last, next);
        low += usize::from(smaller);
        cursor += usize::from(!larger);
        top -= usize::from(larger);
    }
    (low, top)
}

/// Places each of at most `SHORT` keys by counting those that an insertion sort puts before it.
#[inline]
fn stable_sort<K: Key>(keys: &mut [K], shift: u32) {
    if keys.len() < 2 {
        return;
    }
    let mut unsorted = [K::default(); SHORT + 1];
    let mut tags = [0; SHORT + 1];
    let mut places = [0; SHORT + 1];
    for (position, &key) in keys.iter().enumerate() {
        unsorted[position] = key;
        tags[position] = (key.rank(shift) << 4) as i32 | position as i32;
    }
    for &tag in &tags[..keys.len()] {
        for lane in 0..=SHORT {
            places[lane] += i32::from(tag < tags[lane]);
        }
    }
    for position in 0..keys.len() {
        keys[places[position] as usize] = unsorted[position];
    }
}

fn heapsort<K: Key>(keys: &mut [K], shift: u32) {
    let sift_down = |heap: &mut [K], mut parent: usize| loop {
        let mut largest = parent;
        for child in [2 * parent + 1, 2 * parent + 2] {
            if child < heap.len() && heap[largest].rank(shift) < heap[child].rank(shift) {
                largest = child;
            }
        }
        if largest == parent {
            return;
        }
        heap.swap(parent, largest);
        parent = largest;
    };
    for parent in (0..keys.len() / 2).rev() {
        sift_down(keys, parent);
    }
    for end in (1..keys.len()).rev() {
        keys.swap(0, end);
        sift_down(&mut keys[..end], 0);
    }
}

/// Swaps the keys of rank `missing` to the end, and counts them.
pub fn move_missing_last<K: Key>(keys: &mut [K], shift: u32, missing: u32) -> usize {
    let (mut cursor, mut end) = (0, keys.len());
    while cursor < end {
        if keys[end - 1].rank(shift) == missing {
            end -= 1;
            continue;
        }
        if keys[cursor].rank(shift) == missing {
            end -= 1;
            keys.swap(cursor, end);
        }
        cursor += 1;
    }
    keys.len() - end
}
