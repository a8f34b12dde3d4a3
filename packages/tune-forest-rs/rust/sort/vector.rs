//! The steps of the sort, a vector at a time, with the same results as those in `scalar`.
//!
//! A sweep looks sequential, but where each key ends up can be told from counts alone. Call a key
//! *large* if it is above the pivot, and let `top` be the number of keys that are not.
//!
//! - The sweep meets the keys that are not large in this order: those before `top` in their own
//!   turn, with the place of each large one taken by the last one from the back that is not.
//! - A slot from `top` on receives the key after it if that one is large. Otherwise it receives a
//!   large key from the front, and these fill such slots from the last one backwards.
//! - Keys equal to the pivot form a queue. Each smaller key moves the queue's head to its tail.
//!
//! Every slice of keys here extends at least `PADDING` past `len`.

use fearless_simd::{Simd, prelude::*, u32x8};

use super::{PADDING, RIGHT};
use crate::key::{Key, Vector};

pub struct Scratch<K> {
    input: Vec<K>,
    /// These two start with `PADDING` unused keys, because they are read backwards.
    large: Vec<K>,
    others: Vec<K>,
    queue: Vec<K>,
}

impl<K: Key> Scratch<K> {
    pub fn new(capacity: usize) -> Self {
        let buffer = || vec![K::default(); capacity + 2 * PADDING];
        Self {
            input: buffer(),
            large: buffer(),
            others: buffer(),
            queue: buffer(),
        }
    }
}

#[inline(always)]
fn load<S: Simd, K: Key>(simd: S, keys: &[K], at: usize) -> Vector<S, K> {
    Vector::<S, K>::from_slice(simd, &keys[at..at + Vector::<S, K>::LEN])
}

/// The keys before the first `end` of a list with leading padding, last first.
#[inline(always)]
fn load_backwards<S: Simd, K: Key>(simd: S, keys: &[K], end: usize) -> Vector<S, K> {
    load(simd, keys, PADDING + end - Vector::<S, K>::LEN).reverse()
}

#[inline(always)]
fn store<S: Simd, K: Key>(vector: Vector<S, K>, keys: &mut [K], at: usize) {
    vector.store_slice(&mut keys[at..at + Vector::<S, K>::LEN]);
}

/// How many of the first `lanes` lanes are set.
#[inline(always)]
fn count<S: Simd>(mask: impl SimdMask<S>, lanes: usize) -> usize {
    (mask.to_bitmask() & ((1 << lanes.min(PADDING)) - 1)).count_ones() as usize
}

/// Copies the keys to the scratch, lists the large ones and the others, and returns `top`.
#[inline(always)]
fn classify<S: Simd, K: Key>(
    simd: S,
    keys: &[K],
    len: usize,
    limit: Vector<S, K>,
    scratch: &mut Scratch<K>,
) -> usize {
    let (input, larges, others) = (
        &mut scratch.input[..],
        &mut scratch.large[..],
        &mut scratch.others[..],
    );
    let (mut at, mut large_count) = (0, 0);
    while at < len {
        let vector = load(simd, keys, at);
        let large = vector.simd_gt(limit);
        store::<S, K>(vector, input, at);
        store::<S, K>(vector.compress(large), larges, PADDING + large_count);
        store::<S, K>(vector.compress(!large), others, PADDING + at - large_count);
        large_count += count(large, len - at);
        at += Vector::<S, K>::LEN;
    }
    // The last slot has no key after it, and so receives one from the front.
    input[len] = K::default();
    len - large_count
}

/// The keys that the sweep meets at the positions from `at`, after it has passed `passed` large ones.
#[inline(always)]
fn meet<S: Simd, K: Key>(
    simd: S,
    scratch: (&[K], &[K]),
    at: usize,
    top: usize,
    limit: Vector<S, K>,
    passed: &mut usize,
) -> Vector<S, K> {
    let vector = load(simd, scratch.0, at);
    let large = vector.simd_gt(limit);
    let from_back = load_backwards(simd, scratch.1, top - *passed);
    *passed += count(large, top - at);
    from_back.expand_merge(large, vector)
}

/// Fills the slots from `top` on, given the number of large keys that started before `top`.
#[inline(always)]
fn place_large<S: Simd, K: Key>(
    simd: S,
    keys: &mut [K],
    slots: std::ops::Range<usize>,
    (limit, keep): (Vector<S, K>, Vector<S, K>),
    passed: usize,
    scratch: &Scratch<K>,
) {
    let (input, larges) = (&scratch.input[..], &scratch.large[..]);
    let mut unplaced = passed + usize::from(input[slots.start] > limit[0]);
    let mut at = slots.start;
    while at < slots.end {
        let next = load(simd, input, at + 1);
        let gaps = next.simd_le(limit);
        let placed = load_backwards(simd, larges, unplaced).expand_merge(gaps, next);
        store::<S, K>(placed & keep, keys, at);
        unplaced -= count(gaps, slots.end - at);
        at += Vector::<S, K>::LEN;
    }
}

#[inline(always)]
pub fn partition<S: Simd>(
    simd: S,
    rows: &mut [u32],
    len: usize,
    scratch: &mut Scratch<u32>,
) -> usize {
    let limit = Vector::<S, u32>::splat(simd, !RIGHT);
    let top = classify(simd, rows, len, limit, scratch);
    let (mut at, mut passed) = (0, 0);
    while at < top {
        let met = meet(
            simd,
            (&scratch.input, &scratch.others),
            at,
            top,
            limit,
            &mut passed,
        );
        store::<S, u32>(met, rows, at);
        at += Vector::<S, u32>::LEN;
    }
    place_large(simd, rows, top..len, (limit, limit), passed, scratch);
    top
}

/// `partition` for rows that fit in one vector.
#[inline(always)]
pub fn partition_one<S: Simd>(simd: S, rows: &mut [u32], len: usize) -> usize {
    let (vector, lanes) = (
        load(simd, rows, 0),
        S::u32s::from_fn(simd, |lane| lane as u32),
    );
    let valid = lanes.simd_lt(len as u32);
    let large = vector.simd_ge(RIGHT) & valid;
    let top = len - count(large, len);
    let front = vector
        .reverse()
        .compress((valid & !large).reverse())
        .expand_merge(large, vector);
    let next = vector.shift_elements_left::<1>(0);
    let gaps = valid & (next.simd_lt(RIGHT) | lanes.simd_eq(len as u32 - 1));
    let back = vector
        .compress(large)
        .expand_merge(gaps.reverse(), next.reverse())
        .reverse();
    store::<S, u32>(
        lanes.simd_lt(top as u32).select(front, back & !RIGHT),
        rows,
        0,
    );
    top
}

/// Leaves the keys past `len` as they were.
#[inline(always)]
pub fn sweep<S: Simd, K: Key>(
    simd: S,
    keys: &mut [K],
    len: usize,
    shift: u32,
    pivot: u32,
    scratch: &mut Scratch<K>,
) -> (usize, usize) {
    let lanes = Vector::<S, K>::LEN;
    let (least_equal, limit) = K::range_of(pivot, shift);
    let (least_equal, limit) = (
        Vector::<S, K>::splat(simd, least_equal),
        Vector::<S, K>::splat(simd, limit),
    );
    let beyond = load(simd, keys, len);
    let top = classify(simd, keys, len, limit, scratch);

    let (input, others, queue) = (
        &scratch.input[..],
        &scratch.others[..],
        &mut scratch.queue[..],
    );
    let (mut at, mut passed, mut low) = (0, 0, 0);
    while at < top {
        let met = meet(simd, (input, others), at, top, limit, &mut passed);
        let smaller = met.simd_lt(least_equal);
        store::<S, K>(met.compress(smaller), keys, low);
        // The queue occupies `low..at`, and grows by one slot for each key met.
        let tail = load(simd, queue, low).expand_merge(smaller, met);
        let tail = if at - low < lanes {
            requeue::<S, K>(simd, tail, smaller, at - low)
        } else {
            tail
        };
        store::<S, K>(tail, queue, at);
        low += count(smaller, top - at);
        at += lanes;
    }
    let mut at = low;
    while at < top {
        store::<S, K>(load(simd, queue, at), keys, at);
        at += lanes;
    }
    place_large(
        simd,
        keys,
        top..len,
        (limit, !Vector::<S, K>::splat(simd, K::default())),
        passed,
        scratch,
    );
    store::<S, K>(beyond, keys, len);
    (low, top)
}

/// Mends the new tail of a queue so short that some of its heads are lanes of that same tail.
#[inline(always)]
fn requeue<S: Simd, K: Key>(
    simd: S,
    tail: Vector<S, K>,
    smaller: <Vector<S, K> as SimdBase<S>>::Mask,
    queued: usize,
) -> Vector<S, K> {
    let own = Vector::<S, K>::from_fn(simd, K::byte_indices);
    // A smaller key takes the head that is `queued` places before its turn among the smaller ones.
    let turn = own.expand(smaller);
    let first_inside = Vector::<S, K>::splat(simd, K::byte_indices(queued));
    let inside = smaller & turn.simd_ge(first_inside);
    let mut source = inside.select(
        turn - first_inside + Vector::<S, K>::splat(simd, K::byte_indices(0)),
        own,
    );
    // Doubling follows each chain of sources to its start.
    for _ in 0..Vector::<S, K>::LEN.ilog2() {
        source = source.swizzle_dyn(source.to_bytes());
    }
    tail.swizzle_dyn(source.to_bytes())
}

/// Sorts at most 16 keys by a network. Tagging each rank with its position makes that stable.
#[inline(always)]
pub fn stable_sort<S: Simd, K: Key>(simd: S, keys: &mut [K], len: usize, shift: u32) {
    let keys: &mut [K; 16] = keys.first_chunk_mut().expect("the keys are padded");
    let low = sort_eight(simd, tags(simd, keys, 0, len, shift));
    if len <= 8 {
        let sorted = K::pick(simd, keys, low);
        keys[..8].copy_from_slice(&sorted);
        return;
    }
    let high = sort_eight(simd, tags(simd, keys, 8, len, shift)).reverse();
    let first = K::pick(simd, keys, merge(simd, low.min(high)));
    let second = K::pick(simd, keys, merge(simd, low.max(high)));
    keys[..8].copy_from_slice(&first);
    keys[8..].copy_from_slice(&second);
}

/// Keys past `len` get the highest rank, and so stay where they are.
#[inline(always)]
fn tags<S: Simd, K: Key>(
    simd: S,
    keys: &[K; 16],
    start: usize,
    len: usize,
    shift: u32,
) -> u32x8<S> {
    let positions = u32x8::from_fn(simd, |lane| (start + lane) as u32);
    let ranks = K::ranks(simd, &keys[start..start + 8], shift);
    (positions
        .simd_lt(len as u32)
        .select(ranks, u32x8::splat(simd, u32::MAX))
        << 4)
        | positions
}

/// Orders each lane with the one whose index differs by the bits of `PARTNER`.
#[inline(always)]
fn exchange<S: Simd, const PARTNER: usize>(simd: S, tags: u32x8<S>) -> u32x8<S> {
    let partners = u32x8::from_fn(simd, |lane| u32::byte_indices(lane ^ PARTNER));
    let others = tags.swizzle_dyn(partners.to_bytes());
    let is_lower = u32x8::from_fn(simd, u32::byte_indices).simd_lt(partners);
    is_lower.select(tags.min(others), tags.max(others))
}

#[inline(always)]
fn sort_eight<S: Simd>(simd: S, tags: u32x8<S>) -> u32x8<S> {
    let pairs = exchange::<S, 1>(simd, tags);
    let fours = exchange::<S, 1>(simd, exchange::<S, 3>(simd, pairs));
    exchange::<S, 1>(simd, exchange::<S, 2>(simd, exchange::<S, 7>(simd, fours)))
}

/// Sorts a bitonic sequence.
#[inline(always)]
fn merge<S: Simd>(simd: S, tags: u32x8<S>) -> u32x8<S> {
    exchange::<S, 1>(simd, exchange::<S, 2>(simd, exchange::<S, 4>(simd, tags)))
}
