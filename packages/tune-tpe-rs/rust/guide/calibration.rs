//! Fits a kernel's variances and lengths, by a few steps uphill from the last fit.

use fearless_simd::Level;
use libm::exp;

use super::covariance::Covariance;
use super::process::Process;
use crate::dimension::Dimension;

/// The median of each variance's log-normal prior, and the deviation of its logarithm. The
/// additive variance is shared out among the parameters.
const JOINT: (f64, f64) = (1.0, 1.0);
const ADDITIVE: (f64, f64) = (3.0, 1.0);
const NOISE: (f64, f64) = (0.003, 1.5);
/// The same for a length, which grows with the root of the number of parameters (Hvarfner, Hellsten
/// and Nardi, 2024).
const LENGTH: (f64, f64) = (0.5, 1.0);
const FIRST_STEPS: usize = 8;

/// One logarithm on its way up the posterior, by Rprop (Riedmiller and Braun, 1993).
#[derive(Clone, Copy)]
struct Climber {
    /// From the prior's mean.
    offset: f64,
    stride: f64,
    rising: Option<bool>,
}

impl Climber {
    const START: Self = Self {
        offset: 0.0,
        stride: 0.3,
        rising: None,
    };

    fn step(&mut self, slope: f64, prior_deviation: f64) {
        let slope = slope - self.offset / (prior_deviation * prior_deviation);
        if !slope.is_normal() {
            return;
        }
        let change = if self.rising == Some(slope > 0.0) {
            1.3
        } else {
            0.6
        };
        self.stride = (self.stride * change).clamp(0.04, 0.4);
        self.offset += self.stride.copysign(slope);
        self.rising = Some(slope > 0.0);
    }
}

/// The joint variance, the additive variance, the noise, and then each dimension's length.
#[derive(Clone, Default)]
pub struct Calibration(Vec<Climber>);

impl Calibration {
    /// The kernel as fitted so far. Its prior follows how many parameters the `points` have.
    pub fn covariance(&self, dimensions: &[Dimension], points: &[&[f64]]) -> Covariance {
        let present = points.iter().flat_map(|p| p.iter()).filter(|x| !x.is_nan());
        let width = (present.count() as f64 / points.len() as f64).max(1.0);
        let fitted =
            |index: usize, prior: f64| prior * exp(self.0.get(index).map_or(0.0, |c| c.offset));
        let variances = [
            fitted(0, JOINT.0),
            fitted(1, ADDITIVE.0 / width),
            fitted(2, NOISE.0),
        ];
        let length = LENGTH.0 * width.sqrt();
        let lengths: Vec<_> = (0..dimensions.len())
            .map(|d| fitted(3 + d, length))
            .collect();
        Covariance::new(dimensions, variances, &lengths)
    }

    pub fn improve(
        &mut self,
        level: Level,
        dimensions: &[Dimension],
        (points, values): (&[&[f64]], &[f64]),
        steps: usize,
    ) {
        let steps = if self.0.is_empty() {
            FIRST_STEPS
        } else {
            steps
        };
        self.0.resize(3 + dimensions.len(), Climber::START);
        for _ in 0..steps {
            let covariance = self.covariance(dimensions, points);
            let Some(process) = Process::new(level, dimensions, covariance, points, values) else {
                return;
            };
            let deviations = [JOINT.1, ADDITIVE.1, NOISE.1]
                .into_iter()
                .chain(std::iter::repeat(LENGTH.1));
            for ((climber, slope), deviation) in
                self.0.iter_mut().zip(process.gradient()).zip(deviations)
            {
                climber.step(slope, deviation);
            }
        }
    }
}
