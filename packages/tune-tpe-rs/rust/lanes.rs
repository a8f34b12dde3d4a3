//! Elementary functions on sixteen `f32` lanes, good to a few parts in ten million.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2, LOG2_E};

use fearless_simd::{f32x16, i32x16, prelude::*};

pub const LANES: usize = 16;

/// One vector in memory, on a cache line of its own.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Lanes(pub [f32; LANES]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }
}

/// Highest power first.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: f32x16<S>, coefficients: [f32; N]) -> f32x16<S> {
    let mut sum = f32x16::splat(x.simd, coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// For `x` up to about 80. What would be smaller than e^-60 stays there, clear of subnormals.
#[inline(always)]
pub fn exp<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    // Adding this leaves the nearest whole number in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let x = x.max(-60.0);
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let rest = (rounded - ROUNDER).mul_add(-LN_2, x);
    let series = polynomial(
        rest,
        [
            1.0 / 720.0,
            1.0 / 120.0,
            1.0 / 24.0,
            1.0 / 6.0,
            0.5,
            1.0,
            1.0,
        ],
    );
    f32x16::from_bits(series.to_bits() + (rounded.to_bits() << 23))
}

/// For positive, normal `x`.
#[inline(always)]
pub fn log<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    let bits: i32x16<S> = x.bitcast();
    let exponent = (bits - FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa: f32x16<S> = (bits - (exponent << 23)).bitcast();
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let series = s * polynomial(s * s, [2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0]);
    exponent.to_float::<f32x16<S>>().mul_add(LN_2, series)
}

/// `erfc(x) * exp(x * x - decay)` for `x >= 0`.
#[inline(always)]
fn scaled_erfc<S: Simd>(x: f32x16<S>, decay: f32x16<S>) -> f32x16<S> {
    // With t = 2 / (x + 2), ln(erfc(x) * exp(x * x) / t) is smooth on all of 0 < t <= 1. This is
    // its minimax polynomial, found by linear programming on 3,000 Chebyshev points: off by 1e-7.
    const FIT: [f32; 10] = [
        0.168_761_3,
        -0.813_326_66,
        1.473_257_1,
        -1.121_101_3,
        0.271_352_32,
        -0.183_966_43,
        0.096_388_18,
        0.374_125_03,
        1.000_022_6,
        -1.265_512_2,
    ];
    let t = f32x16::splat(x.simd, 2.0) / (x + 2.0);
    t * exp(polynomial(t, FIT) - decay)
}

/// The logarithm of the mass of `exp(-x * x) / sqrt(pi)` within `half` of `centre`.
#[inline(always)]
pub fn log_mass<S: Simd>(centre: f32x16<S>, half: f32x16<S>) -> f32x16<S> {
    let zero = f32x16::splat(centre.simd, 0.0);
    let centre = centre.abs();
    let (near, far) = (centre - half, centre + half);
    // Off to one side, exp(-near^2) is taken out of both tails lest they underflow.
    let aside = near.simd_gt(0.0);
    let near_tail = scaled_erfc(near.abs(), aside.select(zero, near * near)) * 0.5;
    let far_tail = scaled_erfc(far, aside.select(centre * half * 4.0, far * far)) * 0.5;
    let mass = aside.select(near_tail, -near_tail + 1.0) - far_tail;
    // The tails of a narrow cell cancel, so it gets a series about its centre.
    let narrow = half.simd_lt(0.02);
    let square = centre * centre;
    let y = (square * half * half * 4.0).min(4.0);
    let series = y * polynomial(y, [1.0 / 2835.0, -1.0 / 180.0, 1.0 / 6.0]) - half * half / 3.0;
    let factor = narrow.select(half * FRAC_2_SQRT_PI, mass);
    log(factor) + narrow.select(series - square, aside.select(-near * near, zero))
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn the_scaled_erfc_is_within_a_millionth() {
        for step in 0..25_000 {
            let x = step as f32 / 1000.0;
            let fast = dispatch!(Level::new(), simd => {
                scaled_erfc(f32x16::splat(simd, x), f32x16::splat(simd, 0.0))[0]
            });
            let x = f64::from(x);
            let exact = libm::erfc(x) * libm::exp(x * x);
            assert!((f64::from(fast) / exact - 1.0).abs() < 1e-6, "{x}");
        }
    }
}
