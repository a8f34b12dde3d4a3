//! A Parzen estimator's kernels in `f32` vectors, which estimate its density within a known error.
//!
//! No decision rests on the last bits of an estimate: `selection` hands every close call to
//! `Parzen::log_densities`. So neither the CPU nor the order of the slots affects a trial.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};
use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};

use crate::dimension::{Cell, Dimension};
use crate::lanes::{self, LANES, Lanes};

/// Added to the exponents of a slot that holds no kernel.
const ABSENT: f32 = -1e30;
/// Kernels this far below the largest, in logarithms, cannot matter even by the million.
const NEGLIGIBLE: f32 = 30.0;

/// Sixteen kernels in one dimension.
#[derive(Clone, Copy)]
struct Kernels {
    centre: Lanes,
    /// `1 / (sigma * sqrt(2))`.
    scale: Lanes,
}

/// A number is measured from the middle of its range, which makes `f32` twice as fine.
fn centred(dimension: &Dimension, value: f64) -> f32 {
    (if dimension.is_categorical() {
        value
    } else {
        value - 0.5
    }) as f32
}

pub struct FastDensity {
    dimensions: Vec<Dimension>,
    continuous: Vec<usize>,
    stepped: Vec<usize>,
    /// Each with the log probabilities of the observed choice, of another, and under the prior.
    categorical: Vec<(usize, [f32; 3])>,
    /// By block, then dimension.
    kernels: Vec<Kernels>,
    log_normalisers: Vec<Lanes>,
    stale: Vec<bool>,
    /// By block.
    stale_blocks: Vec<bool>,
    offsets: Vec<Lanes>,
    weights: Vec<Lanes>,
    log_total_weight: f64,
    /// The largest `1 / sigma` that a kernel may have.
    sharpness: f64,
    log_sharpness: f64,
}

impl FastDensity {
    pub fn new(dimensions: &[Dimension]) -> Self {
        let those = |wanted: fn(&Dimension) -> bool| {
            (0..dimensions.len()).filter(move |&d| wanted(&dimensions[d]))
        };
        Self {
            dimensions: dimensions.to_vec(),
            continuous: those(Dimension::is_continuous).collect(),
            stepped: those(|d| !d.is_continuous() && !d.is_categorical()).collect(),
            categorical: those(Dimension::is_categorical)
                .map(|d| (d, [0.0; 3]))
                .collect(),
            kernels: Vec::new(),
            log_normalisers: Vec::new(),
            stale: Vec::new(),
            stale_blocks: Vec::new(),
            offsets: Vec::new(),
            weights: Vec::new(),
            log_total_weight: 0.0,
            sharpness: 1.0,
            log_sharpness: 0.0,
        }
    }

    pub fn n_blocks(&self) -> usize {
        self.weights.len()
    }

    pub fn reserve(&mut self, n_slots: usize) {
        let blocks = n_slots.div_ceil(LANES);
        let len = blocks * self.dimensions.len();
        self.kernels.resize(
            len,
            Kernels {
                centre: Lanes::ZERO,
                scale: Lanes([1.0; LANES]),
            },
        );
        self.log_normalisers.resize(len, Lanes::ZERO);
        self.stale.resize(len, true);
        self.stale_blocks.resize(blocks, true);
        self.offsets.resize(blocks, Lanes::ZERO);
        self.weights.resize(blocks, Lanes::ZERO);
    }

    /// A categorical kernel's `mu` is its choice, or negative for the prior.
    #[inline]
    pub fn set_kernel(&mut self, slot: usize, d: usize, mu: f64, sigma: f64) {
        let (block, lane) = (slot / LANES, slot % LANES);
        let index = block * self.dimensions.len() + d;
        self.kernels[index].centre.0[lane] = centred(&self.dimensions[d], mu);
        self.kernels[index].scale.0[lane] = (FRAC_1_SQRT_2 / sigma) as f32;
        self.stale[index] = true;
        self.stale_blocks[block] = true;
    }

    /// Gives each slot listed its weight, and the others none.
    pub fn set_weights(&mut self, weights: impl Iterator<Item = (usize, f64)>, total: f64) {
        self.weights.fill(Lanes::ZERO);
        for (slot, weight) in weights {
            self.weights[slot / LANES].0[slot % LANES] = weight as f32;
        }
        self.log_total_weight = total.ln();
    }

    /// Brings what derives from the kernels up to date. No sigma is below `narrowest`, and a
    /// categorical kernel spreads `smoothing` over each choice.
    #[inline(always)]
    pub fn settle<S: Simd>(&mut self, simd: S, narrowest: f64, smoothing: f64) {
        (self.sharpness, self.log_sharpness) = (1.0 / narrowest, -narrowest.ln());
        for (d, logs) in &mut self.categorical {
            if let Dimension::Categorical { choices } = self.dimensions[*d] {
                let total = 1.0 + smoothing * choices as f64;
                *logs = [
                    (1.0 + smoothing) / total,
                    smoothing / total,
                    1.0 / choices as f64,
                ]
                .map(|p| p.ln() as f32);
            }
        }
        let width = self.dimensions.len();
        for block in 0..self.n_blocks() {
            if !std::mem::take(&mut self.stale_blocks[block]) {
                continue;
            }
            let mut offset = f32x16::splat(simd, 0.0);
            for (index, dimension) in (block * width..).zip(&self.dimensions) {
                if std::mem::take(&mut self.stale[index]) && !dimension.is_categorical() {
                    let Kernels { centre, scale } = &self.kernels[index];
                    let scale = scale.load(simd);
                    let mut sum = -lanes::log_mass(centre.load(simd) * scale, scale * 0.5);
                    if dimension.is_continuous() {
                        sum += lanes::log(scale * (0.5 * FRAC_2_SQRT_PI) as f32);
                    }
                    sum.store_array(&mut self.log_normalisers[index].0);
                }
                offset += self.log_normalisers[index].load(simd);
            }
            offset.store_array(&mut self.offsets[block].0);
        }
    }

    /// `candidates` as `log_density` takes them: a row of centres and half widths for each.
    pub fn probes(&self, candidates: &[&[Cell]]) -> Vec<[f32; 2]> {
        let mut probes = Vec::with_capacity(candidates.len() * self.dimensions.len());
        for cells in candidates {
            let probe =
                |(cell, dimension): (&Cell, _)| [centred(dimension, cell.centre), cell.half as f32];
            probes.extend(cells.iter().zip(&self.dimensions).map(probe));
        }
        probes
    }

    /// The logarithm of what the kernels in `blocks` add to the density at `probe`.
    #[inline(always)]
    pub fn log_density<S: Simd>(
        &self,
        simd: S,
        probe: &[[f32; 2]],
        blocks: Range<usize>,
        scratch: &mut [Lanes],
    ) -> f64 {
        let absent = f32x16::splat(simd, ABSENT);
        let mut peaks = absent;
        let (exponents, weights) = (&mut scratch[..blocks.len()], &self.weights[blocks.clone()]);
        for ((block, stored), weights) in blocks.zip(&mut *exponents).zip(weights) {
            let exponent = self.exponents(simd, probe, block);
            let exponent = weights.load(simd).simd_gt(0.0).select(exponent, absent);
            peaks = peaks.max(exponent);
            exponent.store_array(&mut stored.0);
        }
        let peak = peaks.reduce_max();
        let mut sum = f32x16::splat(simd, 0.0);
        for (exponent, weights) in exponents.iter().zip(weights) {
            sum = lanes::exp(exponent.load(simd) - peak).mul_add(weights.load(simd), sum);
        }
        f64::from(peak) + f64::from(sum.reduce_sum().ln()) - self.log_total_weight
    }

    #[inline(always)]
    fn exponents<S: Simd>(&self, simd: S, probe: &[[f32; 2]], block: usize) -> f32x16<S> {
        let row = &self.kernels[block * probe.len()..][..probe.len()];
        let mut squares = f32x16::splat(simd, 0.0);
        for &d in &self.continuous {
            let z = (row[d].centre.load(simd) - probe[d][0]) * row[d].scale.load(simd);
            squares = z.mul_add(z, squares);
        }
        let mut sum = self.offsets[block].load(simd) - squares;
        for &d in &self.stepped {
            let ([centre, half], scale) = (probe[d], row[d].scale.load(simd));
            sum += lanes::log_mass((row[d].centre.load(simd) - centre) * scale, scale * half);
        }
        for &(d, [same, other, prior]) in &self.categorical {
            let choice = row[d].centre.load(simd);
            let rest = choice
                .simd_lt(0.0)
                .select(f32x16::splat(simd, prior), f32x16::splat(simd, other));
            sum += choice
                .simd_eq(probe[d][0])
                .select(f32x16::splat(simd, same), rest);
        }
        sum
    }

    /// How far an estimate of `log_density` can be from the truth.
    #[inline]
    pub fn error(&self, log_density: f64) -> f64 {
        let width = self.dimensions.len() as f64;
        let epsilon = f64::from(f32::EPSILON);
        // No exponent that matters, and no sum on the way to one, is larger than this.
        let size = f64::from(NEGLIGIBLE) + width * (1.0 + self.log_sharpness) + log_density.abs();
        let rounded_positions = epsilon * self.sharpness * (width * size).sqrt();
        let rounded_sums = epsilon * (0.5 * (width + 8.0) * size + self.n_blocks() as f64);
        let approximations = 2e-6 * width + 5e-5 * self.stepped.len() as f64;
        rounded_positions + rounded_sums + approximations
    }
}
