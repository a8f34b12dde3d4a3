//! Gini impurity and entropy, under which a node predicts the share of each class.

use super::{Criterion, Targets, adds_rows, clipped, log2};
use crate::key::{Key, Order};

#[derive(Clone, Copy, PartialEq)]
pub enum Impurity {
    Gini,
    Entropy,
}

/// The weight of each class of each output. An output with fewer classes is padded with zeros.
pub struct ClassCounts<'a> {
    impurity: Impurity,
    targets: Targets<'a>,
    weights: &'a [f64],
    total: Vec<f64>,
    left: Vec<f64>,
    weight: f64,
    left_weight: f64,
}

impl<'a> ClassCounts<'a> {
    pub fn new(impurity: Impurity, targets: Targets<'a>, weights: &'a [f64]) -> Self {
        let total = vec![0.0; targets.outputs * targets.classes];
        let left = total.clone();
        Self {
            impurity,
            targets,
            weights,
            total,
            left,
            weight: 0.0,
            left_weight: 0.0,
        }
    }

    /// The impurities of `N` groups of rows, given each group's count of one class.
    #[inline(always)]
    fn impurities<const N: usize>(
        &self,
        weights: [f64; N],
        counts: impl Fn(f64, f64) -> [f64; N],
    ) -> [f64; N] {
        let Targets {
            outputs, classes, ..
        } = self.targets;
        let mut impurities = [0.0; N];
        for output in 0..outputs {
            let left = &self.left[output * classes..][..classes];
            let total = &self.total[output * classes..][..classes];
            let counts = left
                .iter()
                .zip(total)
                .map(|(&left, &total)| counts(left, total));
            match self.impurity {
                Impurity::Gini => {
                    let mut squares = [0.0; N];
                    for count in counts {
                        (0..N).for_each(|group| squares[group] += count[group] * count[group]);
                    }
                    for group in 0..N {
                        impurities[group] +=
                            1.0 - squares[group] / (weights[group] * weights[group]);
                    }
                }
                Impurity::Entropy => {
                    for count in counts {
                        for group in (0..N).filter(|&group| count[group] > 0.0) {
                            let share = count[group] / weights[group];
                            impurities[group] -= share * log2(share);
                        }
                    }
                }
            }
        }
        if outputs == 1 {
            impurities
        } else {
            impurities.map(|sum| sum / outputs as f64)
        }
    }

    #[inline(always)]
    fn cut_impurities(&self) -> [f64; 2] {
        self.impurities(self.side_weights(), |left, total| [left, total - left])
    }
}

#[inline(always)]
fn count(counts: &mut [f64], targets: &Targets, row: usize, weight: f64) {
    if targets.outputs == 1 {
        counts[targets.values[row] as i32 as usize] += weight;
        return;
    }
    for (output, &class) in targets.of(row).iter().enumerate() {
        counts[output * targets.classes + class as usize] += weight;
    }
}

impl Criterion for ClassCounts<'_> {
    fn start(&mut self, order: Order<u32>) {
        self.total.fill(0.0);
        self.weight = 0.0;
        for row in order.rows(0..order.len()) {
            count(&mut self.total, &self.targets, row, self.weights[row]);
            self.weight += self.weights[row];
        }
    }

    #[inline(always)]
    fn weight(&self) -> f64 {
        self.weight
    }

    fn impurity(&self, _: Order<u32>) -> f64 {
        self.impurities([self.weight], |_, total| [total])[0]
    }

    fn value(&self, value: &mut [f64]) {
        value
            .iter_mut()
            .zip(&self.total)
            .for_each(|(share, total)| *share = total / self.weight);
    }

    fn clip(&self, value: &mut [f64], bounds: [f64; 2]) {
        if let [first, second] = value {
            *first = clipped(*first, bounds);
            *second = 1.0 - *first;
        }
    }

    #[inline(always)]
    fn rewind<K: Key>(&mut self, _: Order<K>) {
        self.left.fill(0.0);
        self.left_weight = 0.0;
    }

    #[inline(always)]
    fn advance<K: Key>(&mut self, order: Order<K>, from: usize, to: usize) {
        if adds_rows(from, to, order.len()) {
            for row in order.rows(from..to) {
                count(&mut self.left, &self.targets, row, self.weights[row]);
                self.left_weight += self.weights[row];
            }
        } else {
            self.left.copy_from_slice(&self.total);
            self.left_weight = self.weight;
            for row in order.rows(to..order.len()).rev() {
                count(&mut self.left, &self.targets, row, -self.weights[row]);
                self.left_weight -= self.weights[row];
            }
        }
    }

    #[inline(always)]
    fn left_weight(&self) -> f64 {
        self.left_weight
    }

    #[inline(always)]
    fn score(&self) -> f64 {
        let ([left, right], [left_weight, right_weight]) =
            (self.cut_impurities(), self.side_weights());
        -right_weight * right - left_weight * left
    }

    fn side_values(&self) -> [f64; 2] {
        let [left_weight, right_weight] = self.side_weights();
        [
            self.left[0] / left_weight,
            (self.total[0] - self.left[0]) / right_weight,
        ]
    }

    fn side_impurities(&self, _: Order<u32>, _: usize) -> [f64; 2] {
        self.cut_impurities()
    }

    /// With two classes, Gini impurity is twice the variance of the class number.
    fn is_squared_error(&self) -> bool {
        self.impurity == Impurity::Gini && self.targets.outputs == 1 && self.targets.classes == 2
    }

    fn mean(&self) -> f64 {
        self.total[1] / self.weight
    }

    fn as_squared_error(&self, score: f64) -> f64 {
        score / 2.0 + self.total[1]
    }
}
