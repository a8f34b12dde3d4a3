//! One trial's kernel in one dimension.

use crate::dimension::{Cell, Dimension};
use crate::normal::{LOG_SQRT_2PI, log_mass};
use crate::summation::pairwise_sum;

/// A normal distribution cut to the range; or, with `mu` as the index of a choice, a distribution
/// that puts some `smoothing` on every choice and 1 more on that one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kernel {
    pub mu: f64,
    pub sigma: f64,
}

impl Kernel {
    pub const UNSET: Self = Self {
        mu: f64::NAN,
        sigma: 1.0,
    };
    pub const NUMERIC_PRIOR: Self = Self {
        mu: 0.5,
        sigma: 1.0,
    };
    pub const CATEGORICAL_PRIOR: Self = Self {
        mu: -1.0,
        sigma: 1.0,
    };

    pub fn is_outside(self, dimension: &Dimension) -> bool {
        !dimension.is_categorical() && (self.mu - 0.5).abs() > 0.5 + 1e-9
    }

    /// The choice at the fraction `q` of the cumulative probability.
    pub fn choose(self, choices: usize, smoothing: f64, q: f64) -> f64 {
        let extra = if self.mu < 0.0 { 0.0 } else { 1.0 / smoothing };
        let reached = q * (choices as f64 + extra);
        let choice = if reached < self.mu {
            reached
        } else {
            (reached - extra).max(self.mu)
        };
        choice.floor().min(choices as f64 - 1.0)
    }

    /// What to take from `log_unnormalised`: the logarithms of the mass within the range, and of
    /// sigma in the caller's units.
    pub fn normalisers(self, dimension: &Dimension) -> [f64; 2] {
        let mass = || log_mass((0.5 - self.mu) / self.sigma, 0.5 / self.sigma);
        match dimension {
            Dimension::Categorical { .. } => [0.0, 0.0],
            Dimension::Continuous(interval) => {
                [mass(), (self.sigma * interval.width().max(1e-300)).ln()]
            }
            _ => [mass(), 0.0],
        }
    }

    #[inline]
    pub fn log_unnormalised(self, dimension: &Dimension, cell: Cell, smoothing: f64) -> f64 {
        let z = (cell.centre - self.mu) / self.sigma;
        match *dimension {
            Dimension::Continuous(_) => -0.5 * z * z - LOG_SQRT_2PI,
            Dimension::Categorical { choices } => {
                let weight = |choice: usize| smoothing + f64::from(choice as f64 == self.mu);
                let total = match choices {
                    ..=128 => pairwise_sum(0..choices, &weight),
                    _ => smoothing * choices as f64 + f64::from(self.mu >= 0.0),
                };
                (weight(cell.centre as usize) / total).ln()
            }
            _ => log_mass(z, cell.half / self.sigma),
        }
    }
}
