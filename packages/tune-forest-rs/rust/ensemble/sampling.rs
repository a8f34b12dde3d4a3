//! The weight that each row has in one tree.

use crate::build::criterion::Targets;
use crate::ensemble::random::RandomState;
use crate::memory::{collected, filled};
use crate::workers::{OrStop, Progress};

/// Drawing rows with replacement.
#[derive(Clone, Copy)]
pub struct Bootstrap<'a> {
    pub draws: usize,
    /// The rows' cumulative probabilities, if they are not equally likely.
    pub cumulative: Option<&'a [f64]>,
}

impl Bootstrap<'_> {
    /// How often each row is drawn.
    pub fn counts(
        &self,
        rows: usize,
        random: &mut RandomState,
        progress: &mut Progress,
    ) -> OrStop<Vec<u32>> {
        // Rejected attempts land past the last row, which saves an unpredictable branch.
        let mut counts = filled(rows.next_power_of_two(), 0)?;
        let mut drawn = 0;
        while drawn < self.draws {
            let attempts = (self.draws - drawn).min(1 << 16);
            for _ in 0..attempts {
                let row = match self.cumulative {
                    None => random.attempt(rows as u32) as usize,
                    Some(cumulative) => {
                        let point = random.uniform();
                        cumulative[..rows - 1].partition_point(|&edge| edge <= point)
                    }
                };
                counts[row] += 1;
                drawn += usize::from(row < rows);
            }
            progress.advance(attempts)?;
        }
        counts.truncate(rows);
        Ok(counts)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Sampling<'a> {
    pub bootstrap: Option<Bootstrap<'a>>,
    /// Multiplies the bootstrap counts.
    pub weights: Option<&'a [f64]>,
    /// Round each product to `f32`, as scikit-learn 1.8 does when given weights of that type.
    pub single_precision: bool,
    /// Give every class of a bootstrap sample the same total weight.
    pub balance_classes: bool,
}

impl Sampling<'_> {
    pub fn row_weights(
        &self,
        targets: &Targets,
        random: &mut RandomState,
        progress: &mut Progress,
    ) -> OrStop<Vec<f64>> {
        let rows = targets.rows();
        let mut weights = match self.weights {
            Some(weights) => collected(weights.iter().copied())?,
            None => filled(rows, 1.0)?,
        };
        if let Some(bootstrap) = &self.bootstrap {
            let counts = bootstrap.counts(rows, random, progress)?;
            self.multiply(&mut weights, counts.iter().map(|&count| f64::from(count)));
            if self.balance_classes {
                self.multiply(
                    &mut weights,
                    balancing_factors(targets, &counts)?.into_iter(),
                );
            }
        }
        Ok(weights)
    }

    fn multiply(&self, weights: &mut [f64], factors: impl Iterator<Item = f64>) {
        for (weight, factor) in weights.iter_mut().zip(factors) {
            let product = *weight * factor;
            *weight = if self.single_precision {
                f64::from(product as f32)
            } else {
                product
            };
        }
    }
}

fn balancing_factors(targets: &Targets, counts: &[u32]) -> OrStop<Vec<f64>> {
    let mut factors = filled(counts.len(), 1.0)?;
    for output in 0..targets.outputs {
        let class = |row| targets.of(row)[output] as usize;
        let mut sizes = filled(targets.classes, 0.0)?;
        for (row, &count) in counts.iter().enumerate() {
            sizes[class(row)] += f64::from(count);
        }
        let total: f64 = sizes.iter().sum();
        let present = sizes.iter().filter(|&&size| size > 0.0).count() as f64;
        for (row, factor) in factors.iter_mut().enumerate() {
            let size = sizes[class(row)];
            *factor *= if size > 0.0 {
                total / (present * size)
            } else {
                0.0
            };
        }
    }
    Ok(factors)
}

/// `numpy.sum`, with its pairwise order of additions.
pub fn numpy_sum(values: &[f64]) -> f64 {
    if values.len() > 128 {
        let (left, right) = values.split_at(values.len() / 16 * 8);
        return numpy_sum(left) + numpy_sum(right);
    }
    let (blocks, rest) = values.as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for block in blocks {
        lanes
            .iter_mut()
            .zip(block)
            .for_each(|(lane, value)| *lane += value);
    }
    let [a, b, c, d, e, f, g, h] = lanes;
    rest.iter()
        .fold(((a + b) + (c + d)) + ((e + f) + (g + h)), |sum, value| {
            sum + value
        })
}
