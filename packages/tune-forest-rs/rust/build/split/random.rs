//! The best of one random cut per drawn feature, as extra trees choose it.

use fearless_simd::dispatch;

use super::{Cut, FeatureDraw, Node, Splitter};
use crate::build::criterion::Criterion;
use crate::build::sort::{Padded, RIGHT, Sorter, Sorting};
use crate::data::key::Order;
use crate::data::matrix::{Matrix, near, round_down};
use crate::data::table::{Ranges, Table};
use crate::ensemble::random::XorShift;
use crate::workers::{Outcome, Progress, Workers};

const UNBOUNDED: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

/// The features' values, copied once for the whole forest.
pub struct Values {
    table: Table<f32>,
    row_major: bool,
    has_missing: Vec<bool>,
}

impl Values {
    pub fn new(matrix: Matrix, row_major: bool, workers: &Workers) -> Outcome<Self> {
        let column = |feature| {
            let values: Vec<f32> = matrix.column(feature).collect();
            let has_missing = values.iter().any(|value| value.is_nan());
            (values, has_missing)
        };
        let (table, has_missing) =
            Table::new([matrix.rows, matrix.features], row_major, workers, column)?;
        Ok(Self {
            table,
            row_major,
            has_missing,
        })
    }
}

pub struct RandomSplitter<'a> {
    values: &'a Values,
    sorter: Sorter<u32>,
    rows: Padded<u32>,
    /// Filled for all features at once, if the values are row-major.
    ranges: Ranges<f32>,
}

impl<'a> RandomSplitter<'a> {
    pub fn new(values: &'a Values, rows: usize, sorting: Sorting) -> Self {
        let ranges = Ranges::new(values.has_missing.len());
        Self {
            values,
            sorter: Sorter::new(sorting, rows),
            rows: Padded::new(rows),
            ranges,
        }
    }

    /// One feature's values, in the present order of the rows.
    #[inline(always)]
    fn column(&self, feature: usize) -> impl Iterator<Item = f32> {
        let column = self.values.table.column(feature);
        self.rows.iter().map(move |&row| column.get(row as usize))
    }

    /// The least and the greatest number of a feature, leaving NaN aside.
    #[inline(always)]
    fn range(&self, feature: usize) -> [f32; 2] {
        if self.values.row_major {
            return self.ranges.of(feature);
        }
        self.column(feature)
            .fold([UNBOUNDED[1], UNBOUNDED[0]], |[low, high], value| {
                [
                    if value < low { value } else { low },
                    if value > high { value } else { high },
                ]
            })
    }

    /// Draws a cut and partitions the rows by it, unless the feature is constant.
    #[inline(always)]
    fn cut(&mut self, feature: usize, random: &mut XorShift) -> Option<Cut<f64>> {
        let [low, high] = self.range(feature);
        let has_missing = self.values.has_missing[feature] && self.column(feature).any(f32::is_nan);
        if low > high || (near(low, high) && !has_missing) {
            return None;
        }
        let mut threshold = random.between(low.into(), high.into());
        let missing_left = has_missing && random.below(2) == 1;
        if threshold == f64::from(high) {
            // The first of the lowest values, because the two zeros differ in their bits.
            threshold = self.column(feature).find(|&value| value == low)?.into();
        }
        let position = self.partition(feature, threshold, has_missing && !missing_left);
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
    fn partition(&mut self, feature: usize, threshold: f64, missing_right: bool) -> usize {
        let (column, threshold) = (self.values.table.column(feature), round_down(threshold));
        if self.values.has_missing[feature] {
            for row in self.rows.iter_mut() {
                let value = column.get(*row as usize);
                *row |= RIGHT * u32::from((value > threshold) | (missing_right & value.is_nan()));
            }
        } else {
            // The difference's sign bit is the mark. Adding zero turns -0 into 0.
            let threshold = threshold + 0.0;
            for row in self.rows.iter_mut() {
                *row |= RIGHT & (threshold - column.get(*row as usize)).to_bits();
            }
        }
        self.sorter.partition(&mut self.rows)
    }
}

impl Splitter for RandomSplitter<'_> {
    type Edge = f64;

    fn split(
        &mut self,
        node: &mut Node,
        criterion: &mut impl Criterion,
        features: &mut FeatureDraw,
        progress: &mut Progress,
    ) -> Outcome<Option<Cut<f64>>> {
        let (len, limits) = (node.rows.len(), &node.limits);
        self.rows.fill(node.rows.iter().copied());
        if self.values.row_major {
            let (table, level) = (&self.values.table, self.sorter.sorting.level);
            dispatch!(level, _ => table.ranges(node.rows, &mut self.ranges, UNBOUNDED));
        }
        let (mut best, mut best_score, mut last_feature) = (None, f64::NEG_INFINITY, 0);
        features.draw(|feature, random| {
            progress.advance(len)?;
            last_feature = feature;
            let Some(cut) = self.cut(feature, random) else {
                return Ok(false);
            };
            if cut.position.min(len - cut.position) >= limits.min_rows {
                criterion.rewind(Order::of_rows(&self.rows));
                criterion.advance(Order::of_rows(&self.rows), 0, cut.position);
                if limits.allow(criterion, limits.direction(feature)) {
                    let score = criterion.score();
                    if score > best_score {
                        (best, best_score) = (Some(cut), score);
                    }
                }
            }
            Ok(true)
        })?;
        if let Some(cut) = best.filter(|cut| cut.feature != last_feature) {
            self.partition(cut.feature, cut.edge, !cut.missing_left);
        }
        node.rows.copy_from_slice(&self.rows);
        Ok(best)
    }

    fn threshold(&self, cut: &Cut<f64>) -> f64 {
        cut.edge
    }
}
