//! The best of one random cut per drawn feature, as extra trees choose it.

use super::{Cut, FeatureDraw, Node, Splitter};
use crate::criterion::Criterion;
use crate::key::Order;
use crate::matrix::{near, round_down};
use crate::sort::{RIGHT, Sorter};
use crate::workers::{Outcome, Pulse};

pub struct RandomSplitter<'a> {
    columns: &'a [Vec<f32>],
    sorter: Sorter,
    /// One feature's values, in the order of the node's rows.
    values: Vec<f32>,
}

impl<'a> RandomSplitter<'a> {
    pub fn new(columns: &'a [Vec<f32>], sorter: Sorter) -> Self {
        Self {
            columns,
            sorter,
            values: Vec::new(),
        }
    }

    #[inline]
    fn gather(&mut self, feature: usize, rows: &[u32]) {
        let column = &self.columns[feature][..];
        self.values.clear();
        self.values
            .extend(rows.iter().map(|&row| column[row as usize]));
    }

    /// The least and greatest gathered numbers, and whether there is NaN among them.
    #[inline]
    fn range(&self) -> (f32, f32, bool) {
        let lower = |a: f32, b: f32| if b < a { b } else { a };
        let higher = |a: f32, b: f32| if b > a { b } else { a };
        let (mut lows, mut highs, mut missing) =
            ([f32::INFINITY; 4], [f32::NEG_INFINITY; 4], [0u32; 4]);
        let (blocks, rest) = self.values.as_chunks::<4>();
        for block in blocks {
            for lane in 0..4 {
                lows[lane] = lower(lows[lane], block[lane]);
                highs[lane] = higher(highs[lane], block[lane]);
                missing[lane] |= u32::from(block[lane].is_nan());
            }
        }
        let start = (
            lows.into_iter().fold(lows[0], lower),
            highs.into_iter().fold(highs[0], higher),
            missing != [0; 4],
        );
        rest.iter().fold(start, |(low, high, missing), &value| {
            (
                lower(low, value),
                higher(high, value),
                missing | value.is_nan(),
            )
        })
    }

    #[inline]
    fn partition(&mut self, rows: &mut [u32], threshold: f64, missing_left: bool) -> usize {
        let threshold = round_down(threshold);
        for (row, &value) in rows.iter_mut().zip(&self.values) {
            *row |= RIGHT * u32::from((value > threshold) | (value.is_nan() & !missing_left));
        }
        self.sorter.partition(rows)
    }
}

impl Splitter for RandomSplitter<'_> {
    fn split(
        &mut self,
        node: &mut Node,
        criterion: &mut impl Criterion,
        features: &mut FeatureDraw,
        pulse: &mut Pulse,
    ) -> Outcome<Option<Cut>> {
        let (rows, limits) = (&mut *node.rows, &node.limits);
        let (mut best, mut best_score, mut last_feature) = (None, f64::NEG_INFINITY, 0);
        features.draw(|feature, random| {
            pulse.beat(rows.len())?;
            last_feature = feature;
            self.gather(feature, rows);
            let (low, high, has_missing) = self.range();
            if low > high || (near(low, high) && !has_missing) {
                return Ok(false);
            }
            let mut threshold = random.between(low.into(), high.into());
            let missing_left = has_missing && random.below(2) == 1;
            if threshold == f64::from(high) {
                // The first of the lowest values, because the two zeros differ in their bits.
                threshold = self
                    .values
                    .iter()
                    .copied()
                    .find(|&value| value == low)
                    .unwrap_or(low)
                    .into();
            }
            let position = self.partition(rows, threshold, missing_left);
            if position.min(rows.len() - position) < limits.min_rows {
                return Ok(true);
            }
            criterion.rewind(Order::of_rows(rows));
            criterion.advance(Order::of_rows(rows), 0, position);
            if limits.allow(criterion, limits.direction(feature)) {
                let score = criterion.score();
                if score > best_score {
                    let missing_left = if has_missing {
                        missing_left
                    } else {
                        2 * position > rows.len()
                    };
                    (best, best_score) = (
                        Some(Cut {
                            feature,
                            threshold,
                            missing_left,
                            position,
                        }),
                        score,
                    );
                }
            }
            Ok(true)
        })?;
        if let Some(cut) = best.filter(|cut| cut.feature != last_feature) {
            self.gather(cut.feature, rows);
            self.partition(rows, cut.threshold, cut.missing_left);
        }
        Ok(best)
    }
}
