//! The Gaussian process's kernel, for sixteen points at a time.
//!
//! Nothing here fuses a product with a sum, so every instruction set gives the same bits.

use std::f32::consts::{LN_2, LOG2_E};

use fearless_simd::{f32x16, prelude::*};

use crate::dimension::Dimension;
use crate::lanes::{LANES, Lanes};

/// The squared distance between two different choices, where a whole numeric range has 1.
const CHOICE_DISTANCE: f32 = 0.5;
/// One parameter's own effect may bend more sharply than its interactions, by the root of this.
const SHARPNESS: f32 = 10.0;

/// A point's coordinate as the kernel sees it. An absent number sits in the middle of its range,
/// and an absent choice is one more choice.
pub fn feature(dimension: &Dimension, unit: f64) -> f32 {
    match (unit.is_nan(), dimension.is_categorical()) {
        (false, _) => unit as f32,
        (true, false) => 0.5,
        (true, true) => -1.0,
    }
}

/// Up to sixteen points' features, one vector for each dimension.
pub fn block(dimensions: &[Dimension], points: &[&[f64]]) -> Vec<Lanes> {
    let mut block = vec![Lanes::ZERO; dimensions.len()];
    for (lane, point) in points.iter().enumerate().take(LANES) {
        for ((lanes, dimension), &unit) in block.iter_mut().zip(dimensions).zip(*point) {
            lanes.0[lane] = feature(dimension, unit);
        }
    }
    block
}

/// A Matern 5/2 kernel over all dimensions, plus a Cauchy kernel for each dimension alone. The
/// latter carry what is learned of one parameter to far corners and other branches.
pub struct Covariance {
    pub joint: f32,
    /// Of each dimension's own kernel.
    pub additive: f32,
    pub noise: f64,
    /// For each dimension, the largest squared distance, and the inverse of its length squared.
    axes: Vec<(f32, f32)>,
}

impl Covariance {
    pub fn new(
        dimensions: &[Dimension],
        [joint, additive, noise]: [f64; 3],
        lengths: &[f64],
    ) -> Self {
        let axis = |(dimension, length): (&Dimension, &f64)| {
            let cap = if dimension.is_categorical() {
                CHOICE_DISTANCE
            } else {
                f32::MAX
            };
            (cap, (1.0 / (length * length)) as f32)
        };
        Self {
            joint: joint as f32,
            additive: additive as f32,
            noise,
            axes: dimensions.iter().zip(lengths).map(axis).collect(),
        }
    }

    /// The variance at any one point, without noise.
    pub fn variance(&self) -> f64 {
        f64::from(self.joint) + f64::from(self.additive) * self.axes.len() as f64
    }

    /// The covariances of one `point` with a `block`.
    #[inline(always)]
    pub fn between<S: Simd>(&self, simd: S, point: &[f32], block: &[Lanes]) -> f32x16<S> {
        let (mut total, mut alone) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
        for ((&axis, &own), others) in self.axes.iter().zip(point).zip(block) {
            let square = scaled_square(axis, others.load(simd) - own);
            total += square;
            alone += cauchy(square);
        }
        matern(total).0 * self.joint + alone * self.additive
    }

    /// Adds to `sums` the `weights` times the derivatives of `between` by the logarithms of the
    /// joint variance, the additive variance and each length.
    #[inline(always)]
    pub fn add_slopes<S: Simd>(
        &self,
        point: &[f32],
        block: &[Lanes],
        weights: f32x16<S>,
        sums: &mut [f32x16<S>],
    ) {
        let simd = weights.simd;
        let mut total = f32x16::splat(simd, 0.0);
        for ((&axis, &own), others) in self.axes.iter().zip(point).zip(block) {
            total += scaled_square(axis, others.load(simd) - own);
        }
        let (value, slope) = matern(total);
        let (joint, additive) = (weights * self.joint, weights * self.additive);
        sums[0] += joint * value;
        for (d, ((&axis, &own), others)) in self.axes.iter().zip(point).zip(block).enumerate() {
            let square = scaled_square(axis, others.load(simd) - own);
            let alone = cauchy(square);
            sums[1] += additive * alone;
            sums[2 + d] += (joint * slope + additive * alone * alone * (2.0 * SHARPNESS)) * square;
        }
    }
}

#[inline(always)]
fn cauchy<S: Simd>(square: f32x16<S>) -> f32x16<S> {
    f32x16::splat(square.simd, 1.0) / (square * SHARPNESS + 1.0)
}

#[inline(always)]
fn scaled_square<S: Simd>((cap, scale): (f32, f32), gap: f32x16<S>) -> f32x16<S> {
    (gap * gap).min(cap) * scale
}

/// The correlation at a squared distance, and minus twice its derivative by that.
#[inline(always)]
fn matern<S: Simd>(square: f32x16<S>) -> (f32x16<S>, f32x16<S>) {
    let r = (square * 5.0).sqrt().min(20.0);
    let decay = decay(r);
    (
        (r * r * (1.0 / 3.0) + r + 1.0) * decay,
        (r + 1.0) * decay * (5.0 / 3.0),
    )
}

/// `exp(-x)`, as `lanes::exp` has it but for the fused operations.
#[inline(always)]
fn decay<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    const ROUNDER: f32 = 12_582_912.0;
    let rounded = x * -LOG2_E + ROUNDER;
    let rest = (rounded - ROUNDER) * -LN_2 - x;
    let mut series = f32x16::splat(x.simd, 1.0 / 720.0);
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series * rest + coefficient;
    }
    f32x16::from_bits(series.to_bits() + (rounded.to_bits() << 23))
}
