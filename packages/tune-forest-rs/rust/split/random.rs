//! The best of one random cut per drawn feature, as extra trees choose it.

use fearless_simd::{Simd, dispatch, prelude::*};

use super::{Cut, FeatureDraw, Node, Splitter};
use crate::criterion::Criterion;
use crate::key::Order;
use crate::matrix::{near, round_down};
use crate::random::XorShift;
use crate::sort::{Padded, RIGHT, Sorter, Sorting};
use crate::table::Table;
use crate::workers::{Outcome, Pulse};

pub struct RandomSplitter<'a> {
    table: &'a Table<f32>,
    sorter: Sorter<u32>,
    rows: Padded<u32>,
    /// One feature's values, in the order of `rows`.
    values: Padded<f32>,
}

impl<'a> RandomSplitter<'a> {
    pub fn new(table: &'a Table<f32>, rows: usize, sorting: Sorting) -> Self {
        Self {
            table,
            sorter: Sorter::new(sorting, rows),
            rows: Padded::new(rows),
            values: Padded::new(rows),
        }
    }

    /// Draws a cut and partitions the rows by it, unless the feature is constant.
    fn cut(&mut self, feature: usize, random: &mut XorShift) -> Option<Cut<f64>> {
        dispatch!(self.sorter.sorting.level, simd => self.cut_with(simd, feature, random))
    }

    /// Partitions the rows by an earlier cut.
    fn repeat(&mut self, cut: &Cut<f64>) {
        self.gather(cut.feature);
        dispatch!(self.sorter.sorting.level, simd => self.partition(simd, cut.edge, cut.missing_left));
    }

    #[inline(always)]
    fn cut_with<S: Simd>(
        &mut self,
        simd: S,
        feature: usize,
        random: &mut XorShift,
    ) -> Option<Cut<f64>> {
        self.gather(feature);
        let (low, high, has_missing) = self.range(simd);
        if low > high || (near(low, high) && !has_missing) {
            return None;
        }
        let mut threshold = random.between(low.into(), high.into());
        let missing_left = has_missing && random.below(2) == 1;
        if threshold == f64::from(high) {
            // The first of the lowest values, because the two zeros differ in their bits.
            threshold = self
                .values
                .iter()
                .copied()
                .find(|&value| value == low)?
                .into();
        }
        let position = self.partition(simd, threshold, missing_left);
        let missing_left = if has_missing {
            missing_left
        } else {
            2 * position > self.rows.len()
        };
        Some(Cut {
            feature,
            edge: threshold,
            missing_left,
            position,
        })
    }

    #[inline(always)]
    fn gather(&mut self, feature: usize) {
        let column = self.table.column(feature);
        self.values
            .fill(self.rows.iter().map(|&row| column.get(row as usize)));
    }

    /// The least and greatest gathered numbers, and whether there is NaN among them.
    #[inline(always)]
    fn range<S: Simd>(&mut self, simd: S) -> (f32, f32, bool) {
        let (above, below) = (
            S::f32s::splat(simd, f32::INFINITY),
            S::f32s::splat(simd, f32::NEG_INFINITY),
        );
        let (mut lows, mut highs, mut missing) = (above, below, 0);
        let mut unread = self.values.len();
        for values in self.values.vectors(S::f32s::LEN) {
            let values = S::f32s::from_slice(simd, values);
            let valid = S::mask32s::from_bitmask(simd, (1 << unread.min(S::f32s::LEN)) - 1);
            lows = (valid & values.simd_lt(lows)).select(values, lows);
            highs = (valid & values.simd_gt(highs)).select(values, highs);
            missing |= (valid & values.is_nan()).to_bitmask();
            unread = unread.saturating_sub(S::f32s::LEN);
        }
        (lows.reduce_min(), highs.reduce_max(), missing != 0)
    }

    #[inline(always)]
    fn partition<S: Simd>(&mut self, simd: S, threshold: f64, missing_left: bool) -> usize {
        let threshold = round_down(threshold);
        for (rows, values) in self
            .rows
            .vectors(S::f32s::LEN)
            .zip(self.values.vectors(S::f32s::LEN))
        {
            let (unmarked, values) = (
                S::u32s::from_slice(simd, rows),
                S::f32s::from_slice(simd, values),
            );
            let right = if missing_left {
                values.simd_gt(threshold)
            } else {
                !values.simd_le(threshold)
            };
            right.select(unmarked | RIGHT, unmarked).store_slice(rows);
        }
        self.sorter.partition_with(simd, &mut self.rows)
    }
}

impl Splitter for RandomSplitter<'_> {
    type Edge = f64;

    fn threshold(&self, cut: &Cut<f64>) -> f64 {
        cut.edge
    }

    fn split(
        &mut self,
        node: &mut Node,
        criterion: &mut impl Criterion,
        features: &mut FeatureDraw,
        pulse: &mut Pulse,
    ) -> Outcome<Option<Cut<f64>>> {
        let (len, limits) = (node.rows.len(), &node.limits);
        let (mut best, mut best_score, mut last_feature) = (None, f64::NEG_INFINITY, 0);
        self.rows.fill(node.rows.iter().copied());
        features.draw(|feature, random| {
            pulse.beat(len)?;
            last_feature = feature;
            let Some(cut) = self.cut(feature, random) else {
                return Ok(false);
            };
            if cut.position.min(len - cut.position) >= limits.min_rows {
                criterion.rewind(Order::of_rows(&self.rows));
                criterion.advance(Order::of_rows(&self.rows), 0, cut.position);
                if limits.allow(criterion, limits.direction(feature))
                    && criterion.score() > best_score
                {
                    (best, best_score) = (Some(cut), criterion.score());
                }
            }
            Ok(true)
        })?;
        if let Some(cut) = best.filter(|cut| cut.feature != last_feature) {
            self.repeat(&cut);
        }
        node.rows.copy_from_slice(&self.rows);
        Ok(best)
    }
}
