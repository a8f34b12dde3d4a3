//! The standard normal distribution. It uses `libm`, whose bits are the same on every machine.

use std::f64::consts::FRAC_1_SQRT_2;

use libm::{erfc, exp, expm1, log, log1p};

pub const LOG_SQRT_2PI: f64 = 0.918_938_533_204_672_7;

/// Beyond this many sigmas, a tail is lost in the rounding of a mass near one.
const NEGLIGIBLE_TAIL: f64 = 8.5;

pub fn cdf(x: f64) -> f64 {
    0.5 * erfc(-x * FRAC_1_SQRT_2)
}

/// The mass below `x`, where that is only to be compared with one.
fn tail(x: f64) -> f64 {
    if x < -NEGLIGIBLE_TAIL { 0.0 } else { cdf(x) }
}

fn log_cdf(x: f64) -> f64 {
    if x > -30.0 {
        return log(cdf(x));
    }
    // Abramowitz and Stegun 26.2.12.
    let series = (1..=7)
        .rev()
        .fold(1.0, |sum, i| 1.0 - f64::from(2 * i - 1) / (x * x) * sum);
    -0.5 * x * x - LOG_SQRT_2PI + log(series / -x)
}

/// The logarithm of the mass within `half` of `centre`, however narrow or far out that is.
pub fn log_mass(centre: f64, half: f64) -> f64 {
    let centre = centre.abs();
    let (near, far) = (centre - half, centre + half);
    if half * (1.0 + centre) < 1e-3 {
        let square = centre * centre;
        log(2.0 * half) - 0.5 * square - LOG_SQRT_2PI + half * half * (square - 1.0) / 6.0
    } else if near <= 0.0 {
        log1p(-tail(near) - tail(-far))
    } else {
        let beyond_near = log_cdf(-near);
        beyond_near + log(-expm1(log_cdf(-far) - beyond_near))
    }
}

/// The standard normal distribution cut to `low..high`.
#[derive(Clone, Copy)]
pub struct Truncated {
    low: f64,
    high: f64,
    below: f64,
    above: f64,
}

impl Truncated {
    pub fn new(low: f64, high: f64) -> Self {
        Self {
            low,
            high,
            below: tail(low),
            above: tail(-high),
        }
    }

    /// The value with the fraction `q` of the mass below it.
    #[inline]
    pub fn quantile(&self, q: f64) -> f64 {
        let x = if self.high < 0.0 {
            quantile_in_left_tail(self.low, self.high, q)
        } else if self.low > 0.0 {
            -quantile_in_left_tail(-self.high, -self.low, 1.0 - q)
        } else {
            let mass = 1.0 - self.below - self.above;
            inverse_cdf(self.below + q * mass, self.above + (1.0 - q) * mass)
        };
        x.max(self.low).min(self.high)
    }
}

/// Newton's method on the logarithm of the mass, as the mass itself may underflow.
#[cold]
fn quantile_in_left_tail(low: f64, high: f64, q: f64) -> f64 {
    let top = log_cdf(high);
    let target = top + log(q + (1.0 - q) * exp(log_cdf(low) - top));
    let mut x = high;
    for _ in 0..100 {
        let value = log_cdf(x);
        let step = (value - target) * exp(value + 0.5 * x * x + LOG_SQRT_2PI);
        x -= step;
        if !step.is_finite() || step.abs() < 1e-12 * (1.0 - x) {
            break;
        }
    }
    x
}

/// The coefficients of a numerator and a denominator, highest power first.
type Ratio = [[f64; 8]; 2];

// Wichura (1988), algorithm AS 241.
const CENTRE: Ratio = [
    [
        2509.0809287301227,
        33430.57558358813,
        67265.7709270087,
        45921.95393154987,
        13731.69376550946,
        1971.5909503065513,
        133.14166789178438,
        3.3871328727963665,
    ],
    [
        5226.495278852854,
        28729.085735721943,
        39307.89580009271,
        21213.794301586597,
        5394.196021424751,
        687.1870074920579,
        42.31333070160091,
        1.0,
    ],
];
const TAIL: Ratio = [
    [
        0.0007745450142783414,
        0.022723844989269184,
        0.2417807251774506,
        1.2704582524523684,
        3.6478483247632045,
        5.769497221460691,
        4.630337846156546,
        1.4234371107496835,
    ],
    [
        1.0507500716444169e-09,
        0.0005475938084995345,
        0.015198666563616457,
        0.14810397642748008,
        0.6897673349851,
        1.6763848301838038,
        2.053191626637759,
        1.0,
    ],
];
const FAR_TAIL: Ratio = [
    [
        2.0103343992922881e-07,
        2.7115555687434876e-05,
        0.0012426609473880784,
        0.026532189526576124,
        0.29656057182850487,
        1.7848265399172913,
        5.463784911164114,
        6.657904643501103,
    ],
    [
        2.0442631033899397e-15,
        1.421511758316446e-07,
        1.8463183175100548e-05,
        0.0007868691311456133,
        0.014875361290850615,
        0.1369298809227358,
        0.599832206555888,
        1.0,
    ],
];

/// The value with the masses `below` and `above` on its sides. The smaller is the more precise.
#[inline]
fn inverse_cdf(below: f64, above: f64) -> f64 {
    let ratio = |coefficients: Ratio, x: f64| {
        let [p, q] = coefficients.map(|c| c[1..].iter().fold(c[0], |sum, c| sum * x + c));
        p / q
    };
    let offset = below - 0.5;
    if offset.abs() <= 0.425 {
        return offset * ratio(CENTRE, 0.180625 - offset * offset);
    }
    let r = (-log(below.min(above).max(f64::MIN_POSITIVE))).sqrt();
    let distance = if r <= 5.0 {
        ratio(TAIL, r - 1.6)
    } else {
        ratio(FAR_TAIL, r - 5.0)
    };
    distance.copysign(offset)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quantile_has_its_fraction_of_the_mass_below_it() {
        let mass = |low: f64, high: f64| log_mass((low + high) / 2.0, (high - low) / 2.0);
        for (low, high) in [
            (-0.5, 0.5),
            (-50.0, 50.0),
            (0.0, 9.0),
            (3.0, 4.0),
            (-90.0, -40.0),
        ] {
            for q in [1e-6, 0.01, 0.3, 0.5, 0.9, 0.999] {
                let x = Truncated::new(low, high).quantile(q);
                let found = mass(low, x) - mass(low, high);
                assert!((found - log(q)).abs() < 1e-8, "{low}..{high} at {q}: {x}");
            }
        }
    }

    #[test]
    fn the_extreme_quantiles_stay_within_the_bounds() {
        for (low, high) in [
            (-1e4, 1e4),
            (0.0, 1.0),
            (1e6, 1e6 + 100.0),
            (-1e6 - 100.0, -1e6),
        ] {
            for q in [0.0, 1.0 - f64::EPSILON / 2.0] {
                assert!((low..=high).contains(&Truncated::new(low, high).quantile(q)));
            }
        }
    }

    #[test]
    fn the_formulas_for_a_mass_agree_where_they_meet() {
        assert!((log_mass(0.0, 1.0) - log(0.682_689_492_137_085_9)).abs() < 1e-15);
        assert!((log_mass(3.0, 2.5e-4 + 1e-15) - log_mass(3.0, 2.5e-4 - 1e-15)).abs() < 1e-10);
        assert!((log_cdf(-30.0) - log_cdf((-30.0f64).next_up())).abs() < 1e-12);
    }
}
