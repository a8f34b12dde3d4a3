//! The search of extra trees: one random cut of each drawn feature.

use fearless_simd::{Level, Simd, dispatch, f32x8, prelude::*};

use super::block::{BLOCK, Reading, SmallNode};
use super::groups::Grouper;
use super::large::LargeNode;
use super::offers::RandomCuts;
use super::screen::{Candidates, Screen};
use super::search::{Search, offer_mask};
use super::sums::{Cut, Scorer};
use crate::build::split::{Edge, FeatureDraw, Sides};
use crate::data::cell::FromRank;
use crate::data::column::Column;
use crate::data::matrix::round_down;
use crate::memory::with_capacity;
use crate::workers::OrStop;

pub struct RandomCut {
    pub source: RandomCuts,
    level: Level,
    cuts: Vec<Cut>,
    candidates: Candidates,
}

impl RandomCut {
    pub fn new(max_features: usize, level: Level) -> OrStop<Self> {
        let mut candidates = Candidates::new(max_features, 0)?;
        candidates
            .turns
            .iter_mut()
            .zip(0..)
            .for_each(|(turn, at)| *turn = at);
        Ok(Self {
            source: RandomCuts::default(),
            level,
            cuts: with_capacity(max_features)?,
            candidates,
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

        features.draw_sharing(
            #[inline(always)]
            |feature, random| {
                let known = node.block.look_up(feature, mask);
                let reading = node.block.reading(known);
                let (span, missing) = match reading {
                    None if known.parts(mask) => (known.levels, 0),
                    None => return false,
                    Some(_) if known.mask & mask == 0 => return false,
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
                self.candidates.lefts[self.cuts.len()] = left & mask;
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
    ) -> OrStop<Option<(Cut, u64)>> {
        let cuts = &self.cuts[..];
        self.candidates.singles = cuts.len();
        if node.members.len() > 2 && screen.start(node, &mut self.candidates, scorer)? {
            return Ok(screen.winner(
                node,
                &self.candidates,
                |turn, _| cuts[turn as usize],
                scorer,
            ));
        }
        let mut cuts = cuts
            .iter()
            .copied()
            .zip(self.candidates.lefts.iter().copied());
        // Every cut parts two rows alike, so the first that is allowed wins.
        if node.members.len() == 2 {
            return Ok(
                cuts.find(|&(cut, left)| scorer.score(cut, node.block.terms(left)).is_some())
            );
        }
        cuts.clone()
            .for_each(|(cut, left)| offer_mask(node, cut, left, scorer));
        let winner = scorer.winner().map(|cut| cut.feature);
        Ok(cuts.find(|(cut, _)| Some(cut.feature) == winner))
    }

    #[inline(always)]
    fn edge(cut: Cut) -> Edge {
        Edge(cut.threshold())
    }

    #[inline(always)]
    fn threshold(edge: Edge, _: &Column) -> f64 {
        edge.0
    }

    #[inline(always)]
    fn sides(cut: Cut, column: &Column) -> Sides {
        let highest_left = column.rank_at(cut.threshold(), [0, column.levels.len() as u32 - 1]);
        Sides::new(column, highest_left, cut.missing_left == Some(true))
    }
}
