//! The two searches: every cut of each drawn feature, or one random cut of each.

use fearless_simd::{Level, Simd, dispatch, f32x8, prelude::*};

use super::block::{BLOCK, Reading, SmallNode};
use super::groups::Grouper;
use super::large::LargeNode;
use super::offers::{RandomCuts, offer_every_cut};
use super::screen::{Screen, Test};
use super::sums::{Cut, Scorer};
use crate::build::split::{FeatureDraw, Sides};
use crate::data::column::{Column, FromRank};
use crate::data::matrix::round_down;
use crate::memory::{filled, with_capacity};
use crate::workers::Outcome;

pub trait Search {
    type Cell: FromRank;

    /// Draws a large node's features and offers their cuts.
    fn offer_large(
        &mut self,
        node: &LargeNode,
        features: &mut FeatureDraw,
        grouper: &mut Grouper,
        scorer: &mut impl Scorer,
    );

    fn draw_small(&mut self, node: &mut SmallNode<Self::Cell>, features: &mut FeatureDraw);

    /// The best cut of the features just drawn, and the rows to its left.
    fn best_small(
        &mut self,
        node: &SmallNode<Self::Cell>,
        tools: (&mut Screen, &mut Grouper),
        scorer: &mut impl Scorer,
    ) -> Outcome<Option<(Cut, u64)>>;

    fn threshold(cut: Cut, column: &Column) -> f64;
    fn sides(cut: Cut, column: &Column) -> Sides;
}

/// Offers the cut that sends the rows of `left` left.
#[inline(always)]
fn offer_mask<T, S: Scorer>(node: &SmallNode<T>, cut: Cut, left: u64, scorer: &mut S) {
    let is_left = 2 * left.count_ones() as usize <= node.members.len();
    let side = node
        .block
        .terms(if is_left { left } else { node.mask & !left });
    scorer.offer(cut, side.map(|term| (term.value as u32, term)), is_left);
}

/// The search of random forests.
pub struct EveryCut {
    varying: Vec<u32>,
    count: usize,
    tests: Vec<Test>,
    /// The tests of each kind.
    runs: Vec<u32>,
    singles: Vec<u32>,
    is_monotonic: bool,
}

impl EveryCut {
    pub fn new(max_features: usize, is_monotonic: bool) -> Outcome<Self> {
        Ok(Self {
            varying: filled(max_features + 1, 0)?,
            count: 0,
            tests: filled(2 * max_features, Test::default())?,
            runs: filled(2 * max_features + 1, 0)?,
            singles: filled(max_features + 1, 0)?,
            is_monotonic,
        })
    }

    #[inline(always)]
    fn varies(
        node: &SmallNode<i32>,
        feature: usize,
        reading: &Reading<i32>,
        [first, last]: [usize; 2],
    ) -> bool {
        if reading.cells[first].abs_diff(reading.cells[last]) > reading.reach {
            return true;
        }
        let differing = node
            .cells(reading)
            .fold(0, |bits, rank| bits | (rank ^ reading.cells[first]));
        if reading.reach == 0 {
            return differing != 0;
        }
        let [low, high] = i32::range(node.cells(reading));
        !node.block.table.columns[feature].near(low as u32, high as u32)
    }

    /// Makes the tests of the varying features. Counts their cuts, runs and singles.
    #[inline(always)]
    fn list_tests(&mut self, node: &SmallNode<i32>) -> [usize; 3] {
        let (tests, runs, singles) = (
            &mut self.tests[..],
            &mut self.runs[..],
            &mut self.singles[..],
        );
        let [mut cuts, mut run_count, mut single_count] = [0; 3];
        for &feature in &self.varying[..self.count] {
            let (known, id) = (node.block.known(feature as usize), run_count + single_count);
            let reading = node.block.reading(known);
            let is_run = reading.is_some();
            let left = std::hint::select_unpredictable(is_run, 0, node.mask & !known.mask);
            tests[id] = Test {
                left,
                feature,
                first: cuts as u32,
                missing_left: None,
                is_run,
            };
            (runs[run_count], singles[single_count]) = (id as u32, id as u32);
            run_count += usize::from(is_run);
            single_count += usize::from(!is_run);
            cuts += std::hint::select_unpredictable(is_run, node.members.len(), 1);
            if node.block.has_missing
                && let Some(left) = reading
                    .map(|reading| reading.missing & node.mask)
                    .filter(|&left| left != 0)
            {
                tests[id].missing_left = Some(false);
                tests[id + 1] = Test {
                    left,
                    first: cuts as u32,
                    missing_left: Some(true),
                    ..tests[id]
                };
                runs[run_count] = id as u32 + 1;
                run_count += 1;
                cuts += node.members.len();
            }
        }
        [cuts, run_count, single_count]
    }

    /// Every feature parts two rows alike, so the first one wins.
    #[inline(always)]
    fn part_pair(&self, node: &SmallNode<i32>, [first, last]: [usize; 2]) -> (Cut, u64) {
        let feature = self.varying[0] as usize;
        let known = node.block.known(feature);
        let Some(reading) = node.block.reading(known) else {
            return (Cut::of_flag(feature), node.mask & !known.mask);
        };
        let [one, other] = [first, last].map(|at| reading.cells[at] as u32);
        let missing_left = (reading.missing & node.mask != 0).then_some(false);
        let left = std::hint::select_unpredictable(one < other, first, last);
        (
            Cut::between(feature, [one.min(other), one.max(other)], missing_left),
            1 << left,
        )
    }

    #[inline(never)]
    fn best_unscreened(
        &self,
        node: &SmallNode<i32>,
        grouper: &mut Grouper,
        scorer: &mut impl Scorer,
    ) -> Option<(Cut, u64)> {
        let columns = &node.block.table.columns;
        for feature in self.varying[..self.count]
            .iter()
            .map(|&feature| feature as usize)
        {
            let known = node.block.known(feature);
            match node.block.reading(known) {
                None => offer_mask(node, Cut::of_flag(feature), node.mask & !known.mask, scorer),
                Some(reading) => {
                    let ranks = node
                        .cells(reading)
                        .zip(node.members)
                        .map(|(rank, &at)| (rank as u32, at));
                    let groups = grouper.of_few(ranks, &node.block.terms, scorer);
                    offer_every_cut(scorer, feature, &columns[feature], groups);
                }
            }
        }
        let cut = scorer.winner()?;
        let known = node.block.known(cut.feature as usize);
        let Some(reading) = node.block.reading(known) else {
            return Some((cut, node.mask & !known.mask));
        };
        let (sides, rows) = (
            Self::sides(cut, &columns[cut.feature as usize]),
            node.cells(reading).zip(node.members),
        );
        Some((
            cut,
            rows.fold(0, |left, (rank, &at)| {
                left | u64::from(!sides.is_right(rank as u32)) << at
            }),
        ))
    }
}

impl Search for EveryCut {
    type Cell = i32;

    #[inline(always)]
    fn offer_large(
        &mut self,
        node: &LargeNode,
        features: &mut FeatureDraw,
        grouper: &mut Grouper,
        scorer: &mut impl Scorer,
    ) {
        features.draw(
            #[inline(always)]
            |feature| node.offer_every_cut(feature, grouper, scorer),
        );
    }

    #[inline(never)]
    fn draw_small(&mut self, node: &mut SmallNode<i32>, features: &mut FeatureDraw) {
        let (mask, ends) = (node.mask, node.ends());
        let (varying, mut count) = (&mut self.varying[..], 0);
        features.draw(
            #[inline(always)]
            |feature| {
                let known = node.block.look_up(feature, mask);
                let varies = match node.block.reading(known) {
                    None => known.parts(mask),
                    Some(reading) => Self::varies(node, feature, reading, ends),
                };
                varying[count] = feature as u32;
                count += usize::from(varies);
                varies
            },
        );
        self.count = count;
    }

    #[inline(always)]
    fn best_small(
        &mut self,
        node: &SmallNode<i32>,
        (screen, grouper): (&mut Screen, &mut Grouper),
        scorer: &mut impl Scorer,
    ) -> Outcome<Option<(Cut, u64)>> {
        if self.count == 0 {
            return Ok(None);
        }
        if node.members.len() == 2 && !self.is_monotonic {
            let (cut, left) = self.part_pair(node, node.ends());
            return Ok(scorer
                .score(cut, node.block.terms(left))
                .map(|_| (cut, left)));
        }
        let [cuts, runs, singles] = self.list_tests(node);
        if !screen.start(node, cuts, scorer)? {
            return Ok(self.best_unscreened(node, grouper, scorer));
        }
        let tests = &self.tests[..];
        screen.add_runs(node, tests, &self.runs[..runs]);
        screen.add_singles(tests, self.singles[..singles].iter().copied());
        Ok(screen.winner(
            node,
            (tests, cuts),
            |id| Cut::of_flag(tests[id].feature as usize),
            scorer,
        ))
    }

    #[inline(always)]
    fn threshold(cut: Cut, column: &Column) -> f64 {
        column.midpoint(cut.edge[0], cut.edge[1])
    }

    #[inline(always)]
    fn sides(cut: Cut, column: &Column) -> Sides {
        Sides::new(column, cut.edge[0], cut.missing_left == Some(true))
    }
}

/// The search of extra trees.
pub struct RandomCut {
    pub source: RandomCuts,
    level: Level,
    cuts: Vec<Cut>,
    tests: Vec<Test>,
}

impl RandomCut {
    pub fn new(max_features: usize, level: Level) -> Outcome<Self> {
        Ok(Self {
            source: RandomCuts::default(),
            level,
            cuts: with_capacity(max_features)?,
            tests: with_capacity(max_features)?,
        })
    }

    #[inline(always)]
    fn draw_with<S: Simd>(
        &mut self,
        simd: S,
        node: &mut SmallNode<f32>,
        features: &mut FeatureDraw,
    ) {
        let (mask, columns) = (node.mask, &node.block.table.columns[..]);
        self.cuts.clear();
        self.tests.clear();
        features.draw_sharing(
            #[inline(always)]
            |feature, random| {
                let known = node.block.look_up(feature, mask);
                let reading = node.block.reading(known);
                let (span, missing) = match reading {
                    None if known.parts(mask) => (known.levels, 0),
                    None => return false,
                    Some(reading) => (f32::range(node.cells(reading)), reading.missing & mask),
                };
                if missing == mask {
                    return false;
                }
                let Some(cut) = self
                    .source
                    .draw((feature, columns), span, missing != 0, random)
                else {
                    return false;
                };
                let left = match reading {
                    Some(reading) => values_left(simd, cut, reading, mask),
                    // Rounding can carry a threshold past the higher level.
                    None if cut.threshold() > f64::from(span[1]) => mask,
                    None => !known.mask,
                };
                let first = self.tests.len() as u32;
                self.tests.push(Test {
                    left: left & mask,
                    first,
                    ..Test::default()
                });
                self.cuts.push(cut);
                true
            },
        );
    }
}

#[inline(always)]
fn values_left<S: Simd>(simd: S, cut: Cut, reading: &Reading<f32>, node: u64) -> u64 {
    let threshold = round_down(cut.threshold());
    let mut left = if cut.missing_left == Some(true) {
        reading.missing
    } else {
        0
    };
    for half in 0..2 {
        if (node >> (32 * half)) as u32 != 0 {
            for first in (32 * half..BLOCK / 2 + 32 * half).step_by(8) {
                let values = f32x8::from_slice(simd, &reading.cells[first..first + 8]);
                left |= values.simd_le(threshold).to_bitmask() << first;
            }
        }
    }
    left
}

impl Search for RandomCut {
    type Cell = f32;

    #[inline(always)]
    fn offer_large(
        &mut self,
        node: &LargeNode,
        features: &mut FeatureDraw,
        grouper: &mut Grouper,
        scorer: &mut impl Scorer,
    ) {
        features.draw_sharing(
            #[inline(always)]
            |feature, random| {
                node.offer_random_cut(feature, grouper, scorer, (&mut self.source, random))
            },
        );
    }

    #[inline(never)]
    fn draw_small(&mut self, node: &mut SmallNode<f32>, features: &mut FeatureDraw) {
        dispatch!(self.level, simd => self.draw_with(simd, node, features));
    }

    #[inline(always)]
    fn best_small(
        &mut self,
        node: &SmallNode<f32>,
        (screen, _): (&mut Screen, &mut Grouper),
        scorer: &mut impl Scorer,
    ) -> Outcome<Option<(Cut, u64)>> {
        let (cuts, tests) = (&self.cuts[..], &self.tests[..]);
        // Every cut parts two rows alike, so the first that is allowed wins.
        if node.members.len() == 2 {
            let mut cuts = cuts.iter().zip(tests).map(|(&cut, test)| (cut, test.left));
            return Ok(
                cuts.find(|&(cut, left)| scorer.score(cut, node.block.terms(left)).is_some())
            );
        }
        if screen.start(node, cuts.len(), scorer)? {
            screen.add_singles(tests, 0..tests.len() as u32);
            return Ok(screen.winner(node, (tests, cuts.len()), |id| cuts[id], scorer));
        }
        for (&cut, test) in cuts.iter().zip(tests) {
            offer_mask(node, cut, test.left, scorer);
        }
        let winner = scorer.winner().map(|cut| cut.feature);
        let id = cuts.iter().position(|cut| Some(cut.feature) == winner);
        Ok(id.map(|id| (cuts[id], tests[id].left)))
    }

    #[inline(always)]
    fn threshold(cut: Cut, _: &Column) -> f64 {
        cut.threshold()
    }

    #[inline(always)]
    fn sides(cut: Cut, column: &Column) -> Sides {
        let highest_left = column.rank_at(cut.threshold(), [0, column.levels.len() as u32 - 1]);
        Sides::new(column, highest_left, cut.missing_left == Some(true))
    }
}
