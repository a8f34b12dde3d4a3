//! Rough merits of all of a small node's cuts, which leave the scorer only a few to judge.
//!
//! Each row's weight and target are packed into one `i32`. The left side of the cut after a row is
//! every row that ranks no higher, so nothing is sorted. A cut's *merit* is `d²/(WL·WR)`, where
//! `d` is the left sum less its share of the total, added up over the classes if there are
//! several. Up to a factor and a constant, that is the reference's score.
//!
//! The square root of a merit errs by at most 1/2 from rounding the targets, and by about as much
//! again from `f32` arithmetic on sums below 2²².

use fearless_simd::{Level, Simd, dispatch, f32x8, i32x8, prelude::*, u32x8};

use super::block::{BLOCK, Bits, SmallNode};
use super::sums::{Cut, Scorer, Sum};
use crate::memory::reserve;
use crate::workers::Outcome;

const SUM_BITS: u32 = 22;
/// More would leave the target too few bits to tell cuts apart.
const MOST_WEIGHT: i64 = 1023;
const FORBIDDEN: f32 = -1.0;
/// The most classes that fit in a term, with a byte for each and the last one implied.
const MOST_CLASSES: usize = 4;

/// One cut, or a *run* of them: one after each of the node's rows.
#[derive(Clone, Copy, Default)]
pub struct Test {
    /// The rows that go left. In a run, those that always do.
    pub left: u64,
    pub feature: u32,
    /// The number of cuts before its own.
    pub first: u32,
    pub missing_left: Option<bool>,
    pub is_run: bool,
}

/// A term has a count of rows in its lowest bits if one is needed, the weight, and then the target.
#[derive(Clone, Copy, Default)]
struct Packing {
    weight_shift: u32,
    target_shift: u32,
    is_by_class: bool,
    /// More than the square roots of two merits can be off by, the reference's rounding included.
    margin: f32,
}

pub struct Screen {
    level: Level,
    min_rows: usize,
    /// The rows of the block that have terms.
    covered: u64,
    packing: Packing,
    terms: [i32; BLOCK],
    /// For each eight rows, the sum of every subset.
    subset_sums: [[i32; 256]; BLOCK / 8],
    /// By cut: its test, the rank that it follows, its left sum and its merit.
    tests: Vec<u32>,
    ranks: Vec<i32>,
    lefts: Vec<i32>,
    merits: Vec<f32>,
    rivals: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Best {
    cut: Cut,
    left: u64,
    score: f64,
    test: u32,
}

impl Screen {
    pub fn new(min_rows: usize, level: Level) -> Self {
        Self {
            level,
            min_rows,
            covered: 0,
            packing: Packing::default(),
            terms: [0; BLOCK],
            subset_sums: [[0; 256]; BLOCK / 8],
            tests: Vec::new(),
            ranks: Vec::new(),
            lefts: Vec::new(),
            merits: Vec::new(),
            rivals: Vec::new(),
        }
    }

    /// Says that another block has been loaded.
    pub fn forget(&mut self) {
        self.covered = 0;
    }

    /// Takes up a node with this many cuts. False if its terms cannot be packed.
    #[inline(always)]
    pub fn start<T, S: Scorer>(
        &mut self,
        node: &SmallNode<T>,
        cuts: usize,
        scorer: &S,
    ) -> Outcome<bool> {
        if node.mask & !self.covered != 0
            && !(scorer.is_quadratic()
                && self.pack(
                    node.mask,
                    &node.block.terms,
                    scorer.class_sums(),
                    S::BY_CLASS,
                ))
        {
            return Ok(false);
        }
        if self.merits.len() < cuts + 8 {
            self.make_room(2 * cuts + 8)?;
        }
        Ok(true)
    }

    #[cold]
    fn make_room(&mut self, len: usize) -> Outcome<()> {
        fn grow<T: Copy + Default>(list: &mut Vec<T>, len: usize) -> Outcome<()> {
            reserve(list, len - list.len()).map(|()| list.resize(len, T::default()))
        }
        grow(&mut self.tests, len)?;
        grow(&mut self.ranks, len)?;
        grow(&mut self.lefts, len)?;
        grow(&mut self.rivals, len)?;
        grow(&mut self.merits, len)
    }

    #[inline(never)]
    fn pack(
        &mut self,
        mask: u64,
        terms: &[Sum; BLOCK],
        class_sums: &[Sum],
        is_by_class: bool,
    ) -> bool {
        let weight: i64 = class_sums.iter().map(|sum| sum.weight()).sum();
        let counts = self.min_rows > 1 && !is_by_class;
        let weight_shift = if counts { BLOCK.ilog2() + 1 } else { 0 };
        let (target_shift, margin);
        if is_by_class {
            let present = || (0..class_sums.len()).filter(|&class| class_sums[class].size != 0);
            if weight > 255 || present().count() > MOST_CLASSES {
                return false;
            }
            let mut classes = [usize::MAX; MOST_CLASSES - 1];
            classes
                .iter_mut()
                .zip(present())
                .for_each(|(slot, class)| *slot = class);
            for at in Bits(mask) {
                let byte = |turn: usize| {
                    i32::from(classes[turn] == terms[at].value as usize) << (8 * turn + 8)
                };
                self.terms[at] =
                    (terms[at].weight() as i32).wrapping_mul(1 + byte(0) + byte(1) + byte(2));
            }
            (target_shift, margin) = (8, 1e-3);
        } else {
            target_shift = weight_shift + weight.ilog2() + 1;
            if weight > MOST_WEIGHT {
                return false;
            }
            let centre = class_sums[0].value / weight;
            let distance = |at: usize| terms[at].value - centre * terms[at].weight();
            let spread = Bits(mask).fold(1, |spread, at| spread + distance(at).abs());
            // One bit is kept free for the sign, and one for the rounding.
            let (room, needed) = (SUM_BITS.min(30 - target_shift), spread.ilog2() + 1);
            let (up, down) = (room.saturating_sub(needed), needed.saturating_sub(room));
            for at in Bits(mask) {
                let low_bits = (terms[at].weight() as i32) << weight_shift | i32::from(counts);
                self.terms[at] = ((distance(at) << up >> down) as i32) << target_shift | low_bits;
            }
            let largest =
                (centre.abs() + spread + 1) as f32 * (1u64 << up) as f32 / (1u64 << down) as f32;
            margin = f32::from(down > 0) + 3.0 / (1 << (SUM_BITS - room)) as f32 + 2e-7 * largest;
        }
        self.packing = Packing {
            weight_shift,
            target_shift,
            is_by_class,
            margin,
        };
        self.covered = mask;
        let eights = self
            .terms
            .as_chunks::<8>()
            .0
            .iter()
            .take(mask.ilog2() as usize / 8 + 1);
        dispatch!(self.level, simd => for (terms, sums) in eights.zip(&mut self.subset_sums) {
            sum_subsets(simd, terms, sums);
        });
        true
    }

    #[inline(always)]
    fn sum(subset_sums: &[[i32; 256]; BLOCK / 8], mask: u64) -> i32 {
        let bytes = subset_sums.iter().zip(mask.to_le_bytes());
        bytes.fold(0, |sum, (sums, byte)| {
            sum.wrapping_add(sums[usize::from(byte)])
        })
    }

    /// Lists the cuts of the tests at `runs`, which must ascend.
    #[inline(never)]
    pub fn add_runs(&mut self, node: &SmallNode<i32>, tests: &[Test], runs: &[u32]) {
        let (len, mut terms) = (node.members.len().min(BLOCK), [0; BLOCK]);
        for (term, &at) in terms.iter_mut().zip(node.members) {
            *term = self.terms[usize::from(at) % BLOCK];
        }
        let (all_ranks, all_lefts, all_tests) = (
            &mut self.ranks[..],
            &mut self.lefts[..],
            &mut self.tests[..],
        );
        for test in runs.iter().map(|&id| &tests[id as usize]) {
            let ranks = &mut all_ranks[test.first as usize..][..len];
            let reading = node.block.reading_of(test.feature as usize);
            ranks
                .iter_mut()
                .zip(node.cells(reading))
                .for_each(|(slot, rank)| *slot = rank);
            if test.left != 0 {
                for (rank, &at) in ranks.iter_mut().zip(node.members) {
                    *rank |= -((test.left >> at & 1) as i32);
                }
            }
        }
        dispatch!(self.level, simd => for &id in runs {
            let cuts = tests[id as usize].first as usize..;
            let (ranks, lefts, tests) = (&all_ranks[cuts.clone()], &mut all_lefts[cuts.clone()], &mut all_tests[cuts]);
            let (mut at, others) = (0, || ranks[..len].iter().zip(&terms));
            while at + 8 < len {
                sum_lefts::<_, 2>(simd, others(), &ranks[at..], &mut lefts[at..]);
                tests[at..at + 16].fill(id);
                at += 16;
            }
            if at < len {
                sum_lefts::<_, 1>(simd, others(), &ranks[at..], &mut lefts[at..]);
                tests[at..at + 8].fill(id);
            }
        });
    }

    /// Lists the cuts of some tests that are no runs. It must follow `add_runs`, which overwrites.
    #[inline(always)]
    pub fn add_singles(&mut self, tests: &[Test], singles: impl Iterator<Item = u32>) {
        let (all_lefts, all_tests) = (&mut self.lefts[..], &mut self.tests[..]);
        for id in singles {
            let Test { left, first, .. } = tests[id as usize];
            all_lefts[first as usize] = Self::sum(&self.subset_sums, left);
            all_tests[first as usize] = id;
        }
    }

    /// Gives the first `cuts` their merits. Returns the highest.
    #[inline(never)]
    fn rate(&mut self, cuts: usize, mask: u64) -> f32 {
        let total = Self::sum(&self.subset_sums, mask);
        // An empty side makes the padding forbidden.
        self.lefts[cuts..cuts + 8].fill(0);
        let lefts = self.lefts[..cuts.next_multiple_of(8)].as_chunks::<8>().0;
        let (cuts, limits) = (
            lefts.iter().zip(self.merits.as_chunks_mut::<8>().0),
            (self.packing, self.min_rows as i32),
        );
        dispatch!(self.level, simd => match self.packing.is_by_class {
            true => rate::<_, true>(simd, cuts, total, limits),
            false => rate::<_, false>(simd, cuts, total, limits),
        })
    }

    #[inline(always)]
    fn least_rival(&self, merit: f32) -> f32 {
        let root = (merit.sqrt() * (1.0 - 1e-6) - self.packing.margin).max(0.0);
        root * root
    }

    /// The winner among the first `cuts`, and the rows to its left.
    #[inline(always)]
    pub fn winner<T>(
        &mut self,
        node: &SmallNode<T>,
        (tests, cuts): (&[Test], usize),
        single_cut: impl Fn(usize) -> Cut,
        scorer: &mut impl Scorer,
    ) -> Option<(Cut, u64)> {
        let top = self.rate(cuts, node.mask);
        // A cut as good as the top one may get this little, and then have rivals in turn.
        let expected = self.least_rival(top.max(0.0));
        let (mut floor, mut is_retry) = (self.least_rival(expected), false);
        loop {
            let (mut best, mut merit) = (None::<Best>, 0.0f32);
            let count = self.list_rivals(cuts, floor);
            for at in self.rivals[..count].iter().map(|&at| at as usize) {
                let id = self.tests[at];
                if self.merits[at] >= floor
                    && let Some((cut, left)) =
                        self.rival(node, &tests[id as usize], at, &best, || {
                            single_cut(id as usize)
                        })
                    && let Some(score) = scorer.score(cut, node.block.terms(left))
                {
                    // A run's cuts come in the order of its rows, and the reference's by rank.
                    let is_earlier = |best: Best| id == best.test && left & !best.left == 0;
                    if best.is_none_or(|best| {
                        score > best.score || (score == best.score && is_earlier(best))
                    }) {
                        best = Some(Best {
                            cut,
                            left,
                            score,
                            test: id,
                        });
                    }
                    merit = merit.max(self.merits[at]);
                    if is_retry {
                        floor = self.least_rival(merit);
                    }
                }
            }
            if is_retry || merit >= expected {
                return best.map(|best| (best.cut, best.left));
            }
            // The most promising cut is forbidden, by a rule that the merits leave out.
            (floor, is_retry) = (self.least_rival(merit), true);
        }
    }

    /// Lists the cuts whose merit reaches `floor`, and counts them.
    #[inline(never)]
    fn list_rivals(&mut self, cuts: usize, floor: f32) -> usize {
        let (merits, rivals) = (
            self.merits[..cuts.next_multiple_of(8)].as_chunks::<8>().0,
            &mut self.rivals[..],
        );
        dispatch!(self.level, simd => {
            let (mut ids, mut count) = (u32x8::from_fn(simd, |lane| lane as u32), 0);
            for merits in merits {
                let is_rival = f32x8::from_slice(simd, merits).simd_ge(floor);
                ids.compress(is_rival).store_slice(&mut rivals[count..count + 8]);
                count += is_rival.to_bitmask().count_ones() as usize;
                ids += 8;
            }
            count
        })
    }

    /// The cut at `at` and its left side, unless it cannot beat `best` or is never tried.
    #[inline(always)]
    fn rival<T>(
        &self,
        node: &SmallNode<T>,
        test: &Test,
        at: usize,
        best: &Option<Best>,
        single_cut: impl Fn() -> Cut,
    ) -> Option<(Cut, u64)> {
        // The same two sides get the same score.
        let is_new = |left: u64| {
            best.is_none_or(|best| (left != best.left) & (left != node.mask & !best.left))
        };
        if !test.is_run {
            return is_new(test.left).then(|| (single_cut(), test.left));
        }
        let (ranks, low) = (
            &self.ranks[test.first as usize..][..node.members.len()],
            self.ranks[at],
        );
        let rows = ranks.iter().zip(node.members);
        let left = rows.fold(0, |left, (&rank, &at)| {
            left | u64::from(rank <= low) << (at % 64)
        });
        if low < 0 || !is_new(left) {
            return None;
        }
        let gaps = ranks.iter().map(|&rank| (rank - low - 1) as u32);
        let edge = [low as u32, low as u32 + 1 + gaps.fold(u32::MAX, u32::min)];
        Some((
            Cut::between(test.feature as usize, edge, test.missing_left),
            left,
        ))
    }
}

#[inline(always)]
fn sum_subsets<S: Simd>(simd: S, terms: &[i32; 8], sums: &mut [i32; 256]) {
    let lanes = i32x8::from_fn(simd, |lane| lane as i32);
    let mut eights = [i32x8::splat(simd, 0); 32];
    for (bit, &term) in terms[..3].iter().enumerate() {
        eights[0] += (lanes & (1 << bit))
            .simd_gt(0)
            .select(i32x8::splat(simd, term), i32x8::splat(simd, 0));
    }
    for (bit, &term) in terms[3..].iter().enumerate() {
        for subset in 0..1 << bit {
            eights[(1 << bit) + subset] = eights[subset] + term;
        }
    }
    for (eight, sums) in eights.iter().zip(sums.as_chunks_mut::<8>().0) {
        eight.store_slice(sums);
    }
}

/// For each of the first `8 * N` ranks in `own`, sums the terms of those that are no higher.
#[inline(always)]
fn sum_lefts<'a, S: Simd, const N: usize>(
    simd: S,
    others: impl Iterator<Item = (&'a i32, &'a i32)>,
    own: &[i32],
    lefts: &mut [i32],
) {
    let (own, lefts, zero) = (&own[..8 * N], &mut lefts[..8 * N], i32x8::splat(simd, 0));
    let mut sums = [zero; N];
    for (&rank, &term) in others {
        for (sum, own) in sums.iter_mut().zip(own.as_chunks::<8>().0) {
            let is_right = i32x8::splat(simd, rank).simd_gt(i32x8::from_slice(simd, own));
            *sum += is_right.select(zero, i32x8::splat(simd, term));
        }
    }
    for (sum, lefts) in sums.iter().zip(lefts.as_chunks_mut::<8>().0) {
        sum.store_slice(lefts);
    }
}

#[inline(always)]
fn rate<'a, S: Simd, const BY_CLASS: bool>(
    simd: S,
    cuts: impl Iterator<Item = (&'a [i32; 8], &'a mut [f32; 8])>,
    total: i32,
    (packing, min_rows): (Packing, i32),
) -> f32 {
    let Packing {
        weight_shift,
        target_shift,
        ..
    } = packing;
    // Without a count, the weight stands in for it, being no smaller.
    let count_bits =
        (1 << if weight_shift > 0 {
            weight_shift
        } else {
            target_shift
        }) - 1;
    let total = i32x8::splat(simd, total);
    let total_weight = weights(total, packing);
    let mut means = [f32x8::splat(simd, 0.0); MOST_CLASSES - 1];
    for (turn, mean) in means.iter_mut().enumerate() {
        *mean = targets::<S, BY_CLASS>(total, turn, target_shift) / total_weight;
    }
    let (too_many, forbidden) = (
        (total & count_bits) - (min_rows - 1),
        f32x8::splat(simd, FORBIDDEN),
    );
    let mut top = forbidden;
    for (lefts, merits) in cuts {
        let left = i32x8::from_slice(simd, lefts);
        let (weight, count) = (weights(left, packing), left & count_bits);
        let mut excess = targets::<S, BY_CLASS>(left, 0, target_shift) - weight * means[0];
        let mut squares = excess * excess;
        if BY_CLASS {
            for (turn, &mean) in means.iter().enumerate().skip(1) {
                let own = targets::<S, true>(left, turn, target_shift) - weight * mean;
                (squares, excess) = (squares + own * own, excess + own);
            }
            squares += excess * excess;
        }
        let allowed = count.simd_gt(min_rows - 1) & too_many.simd_gt(count);
        let merit = allowed.select(squares / (weight * (total_weight - weight)), forbidden);
        merit.store_slice(merits);
        top = top.max(merit);
    }
    top.reduce_max()
}

#[inline(always)]
fn weights<S: Simd>(sums: i32x8<S>, packing: Packing) -> f32x8<S> {
    ((sums & ((1 << packing.target_shift) - 1)) >> packing.weight_shift).to_float()
}

#[inline(always)]
fn targets<S: Simd, const BY_CLASS: bool>(sums: i32x8<S>, turn: usize, shift: u32) -> f32x8<S> {
    match BY_CLASS {
        true => ((sums >> (8 * turn as u32 + 8)) & 255).to_float(),
        false => (sums >> shift).to_float(),
    }
}
