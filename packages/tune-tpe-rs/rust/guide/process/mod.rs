//! A Gaussian process conditioned on some points (Rasmussen and Williams, 2006).

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use nalgebra::{DMatrix, DVector};

use super::covariance::{Covariance, block, feature};
use crate::dimension::Dimension;
use crate::lanes::{LANES, Lanes};

/// Shares of the variance that are added to the noise, to cover the rounding of a kernel in `f32`.
/// The first to give a Cholesky factor is used.
const JITTERS: [f64; 3] = [1e-5, 1e-3, 1e-1];

/// A normal distribution of an output at a point.
#[derive(Clone, Copy, Debug)]
pub struct Belief {
    pub mean: f64,
    pub deviation: f64,
}

pub struct Process {
    level: Level,
    covariance: Covariance,
    width: usize,
    /// By point, then dimension.
    features: Vec<f32>,
    blocks: Vec<Vec<Lanes>>,
    /// The rows of the Cholesky factor, each ending with the inverse of its diagonal entry.
    factor: Vec<f32>,
    constant: f64,
    /// The values less the constant, divided by the factor.
    whitened: Vec<f32>,
    /// The same, divided by the whole covariance matrix.
    weights: Vec<f64>,
    /// The mean at each point that has a value.
    pub smoothed: Vec<f64>,
}

impl Process {
    /// The first of the `points` have `values`. The others are taken to turn out as predicted,
    /// which leaves the mean alone and takes away the doubt around them.
    pub fn new(
        level: Level,
        dimensions: &[Dimension],
        covariance: Covariance,
        points: &[&[f64]],
        values: &[f64],
    ) -> Option<Self> {
        let (count, known, width) = (points.len(), values.len(), dimensions.len());
        let features: Vec<_> = points
            .iter()
            .flat_map(|point| dimensions.iter().zip(*point).map(|(d, &x)| feature(d, x)))
            .collect();
        let blocks: Vec<_> = points
            .chunks(LANES)
            .map(|some| block(dimensions, some))
            .collect();
        let mut matrix = DMatrix::<f64>::zeros(count, count);
        dispatch!(level, simd => fill_lower(simd, &covariance, &features, &blocks, &mut matrix));
        let (noise, lower) = JITTERS.into_iter().find_map(|jitter| {
            let noise = covariance.noise + jitter * covariance.variance();
            let mut noisy = matrix.clone();
            (0..count).for_each(|index| noisy[(index, index)] += noise);
            Some((noise, noisy.cholesky()?.unpack_dirty()))
        })?;
        let leading = lower.view((0, 0), (known, known));
        let ones = leading.solve_lower_triangular(&DVector::repeat(known, 1.0))?;
        let whitened = leading.solve_lower_triangular(&DVector::from_column_slice(values))?;
        let constant = ones.dot(&whitened) / ones.dot(&ones);
        let whitened = whitened - ones * constant;
        let weights = leading.tr_solve_lower_triangular(&whitened)?;
        let mut factor = Vec::with_capacity(count * (count + 1) / 2);
        for row in 0..count {
            factor.extend((0..row).map(|column| lower[(row, column)] as f32));
            factor.push(lower[(row, row)].recip() as f32);
        }
        Some(Self {
            level,
            covariance,
            width,
            features,
            blocks,
            factor,
            constant,
            whitened: whitened.iter().map(|&x| x as f32).collect(),
            smoothed: values
                .iter()
                .zip(&weights)
                .map(|(y, w)| y - noise * w)
                .collect(),
            weights: weights.data.into(),
        })
    }

    pub fn noise(&self) -> f64 {
        self.covariance.noise
    }

    fn len(&self) -> usize {
        self.features.len() / self.width
    }

    /// The beliefs at a block of points (equations 2.25 and 2.26).
    pub fn predict(&self, block: &[Lanes]) -> [Belief; LANES] {
        let (shifts, explained) = dispatch!(self.level, simd => self.project(simd, block));
        let variance = self.covariance.variance();
        std::array::from_fn(|lane| Belief {
            mean: self.constant + f64::from(shifts[lane]),
            deviation: (variance - f64::from(explained[lane]))
                .max(1e-7 * variance)
                .sqrt(),
        })
    }

    #[inline(always)]
    fn project<S: Simd>(&self, simd: S, block: &[Lanes]) -> ([f32; LANES], [f32; LANES]) {
        let mut column = Vec::with_capacity(self.len());
        for point in self.features.chunks_exact(self.width) {
            column.push(self.covariance.between(simd, point, block));
        }
        self.divide_by_factor(simd, &mut column, 0);
        let (mut shift, mut explained) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
        for (&entry, &value) in column.iter().zip(&self.whitened) {
            shift += entry * value;
        }
        for &entry in &column {
            explained += entry * entry;
        }
        (shift.into(), explained.into())
    }

    fn factor_row(&self, row: usize) -> (&[f32], f32) {
        let entries = &self.factor[row * (row + 1) / 2..][..=row];
        (&entries[..row], entries[row])
    }

    /// Forward substitution for sixteen columns, whose rows above `first` are zero.
    #[inline(always)]
    fn divide_by_factor<S: Simd>(&self, simd: S, column: &mut [f32x16<S>], first: usize) {
        for row in first..column.len() {
            let (entries, inverse) = self.factor_row(row);
            // Four sums, so that no addition waits for the one before.
            let mut sums = [f32x16::splat(simd, 0.0); 4];
            let (fours, rest) = entries[first..].as_chunks::<4>();
            let (solved, solved_rest) = column[first..row].as_chunks::<4>();
            for (entries, solved) in fours.iter().zip(solved) {
                for k in 0..4 {
                    sums[k] += solved[k] * entries[k];
                }
            }
            for (&entry, &solved) in rest.iter().zip(solved_rest) {
                sums[0] += solved * entry;
            }
            column[row] = (column[row] - ((sums[0] + sums[1]) + (sums[2] + sums[3]))) * inverse;
        }
    }

    /// The derivatives of the log marginal likelihood (equation 5.9) by the logarithms of the
    /// joint and additive variances, the noise and each length. All points must have values.
    pub fn gradient(&self) -> Vec<f64> {
        dispatch!(self.level, simd => self.gradient_with(simd))
    }

    #[inline(always)]
    fn gradient_with<S: Simd>(&self, simd: S) -> Vec<f64> {
        let (count, zero) = (self.len(), f32x16::splat(simd, 0.0));
        let mut sums = vec![zero; 2 + self.width];
        let mut trace = 0.0;
        for (index, block) in self.blocks.iter().enumerate() {
            // Sixteen columns of the inverse matrix, from their diagonal block down.
            let first = index * LANES;
            let mut inverse = vec![zero; count];
            let mut own = Lanes::ZERO;
            for (lane, row) in (first..count).take(LANES).enumerate() {
                inverse[row][lane] = 1.0;
                own.0[lane] = self.weights[row] as f32;
            }
            self.divide_by_factor(simd, &mut inverse, first);
            for row in (first..count).rev() {
                let (entries, scale) = self.factor_row(row);
                let solved = inverse[row] * scale;
                for (above, &entry) in inverse[first..row].iter_mut().zip(&entries[first..]) {
                    *above -= solved * entry;
                }
                let mut weights = own.load(simd) * self.weights[row] as f32 - solved;
                // A row below the diagonal block stands for its mirror image too.
                if row < first + LANES {
                    weights *= 0.5;
                    trace += f64::from(weights[row - first]);
                }
                let point = &self.features[row * self.width..][..self.width];
                self.covariance.add_slopes(point, block, weights, &mut sums);
            }
        }
        let mut gradient = Vec::with_capacity(sums.len() + 1);
        for sum in sums {
            gradient.push(<[f32; LANES]>::from(sum).map(f64::from).iter().sum());
        }
        gradient.insert(2, self.covariance.noise * trace);
        gradient
    }
}

#[inline(always)]
fn fill_lower<S: Simd>(
    simd: S,
    covariance: &Covariance,
    features: &[f32],
    blocks: &[Vec<Lanes>],
    matrix: &mut DMatrix<f64>,
) {
    let count = matrix.nrows();
    let points = features.chunks_exact(features.len() / count);
    for (index, (column, point)) in matrix
        .as_mut_slice()
        .chunks_mut(count)
        .zip(points)
        .enumerate()
    {
        for (entries, block) in column.chunks_mut(LANES).zip(blocks).skip(index / LANES) {
            let values: [f32; LANES] = covariance.between(simd, point, block).into();
            for (entry, value) in entries.iter_mut().zip(values) {
                *entry = f64::from(value);
            }
        }
    }
}

#[cfg(test)]
mod tests;
