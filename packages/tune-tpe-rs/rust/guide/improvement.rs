//! How much a point is expected to add to the best trials.

use libm::exp;

use super::process::Belief;
use crate::normal::{LOG_SQRT_2PI, cdf};
use crate::random::Random;
use crate::rays::slownesses;

const RAYS: usize = 64;

pub enum Improvement {
    /// No trial is feasible, so any feasible point will do.
    Any,
    /// The expected improvement on a loss (Jones, Schonlau and Welch, 1998).
    Below(f64),
    /// The expected gain in area (Emmerich, Deutz and Klinkenberg, 2011). What a front of two
    /// objectives leaves undominated is a row of strips, each with a right edge and a top.
    Strips(Vec<[f64; 2]>),
    /// The same in any dimension, estimated with one draw from the beliefs for each ray.
    Rays { corner: Vec<f64>, rays: Vec<Ray> },
}

pub struct Ray {
    /// For each objective, the ray's slowness and a standard normal number.
    axes: Vec<(f64, f64)>,
    /// How far the front reaches along it.
    reach: f64,
}

impl Improvement {
    /// `front` has the losses of the points to improve on. Some may be dominated.
    pub fn over(mut front: Vec<Vec<f64>>, random: &mut Random) -> Self {
        front.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let width = match front.first().map(Vec::as_slice) {
            None => return Self::Any,
            Some(&[best]) => return Self::Below(best),
            Some(losses) => losses.len(),
        };
        if width == 2 {
            front.dedup_by(|later, kept| later[1] >= kept[1]);
        }
        // The corner lies as far beyond the front as that is wide, so that its ends grow too.
        let beyond = |objective: usize| {
            let losses = || front.iter().map(|losses| losses[objective]);
            let worst = losses().fold(f64::MIN, f64::max);
            worst + (worst - losses().fold(f64::MAX, f64::min)).max(1.0)
        };
        let corner: Vec<_> = (0..width).map(beyond).collect();
        if let [right, top] = corner[..] {
            let edges = front.iter().map(|losses| losses[0]).chain([right]);
            let tops = [top]
                .into_iter()
                .chain(front.iter().map(|losses| losses[1]));
            return Self::Strips(edges.zip(tops).map(Into::into).collect());
        }
        let columns = slownesses(width, RAYS, random);
        let ray = |index: usize| {
            let axes: Vec<_> = columns
                .iter()
                .map(|c| (c[index], random.normal()))
                .collect();
            let reach = |losses: &Vec<f64>| {
                let leads = corner
                    .iter()
                    .zip(losses)
                    .map(|(corner, loss)| corner - loss);
                leads
                    .zip(&axes)
                    .map(|(lead, axis)| lead * axis.0)
                    .fold(f64::MAX, f64::min)
            };
            Ray {
                reach: front.iter().map(reach).fold(0.0, f64::max),
                axes,
            }
        };
        let rays = (0..RAYS).map(ray).collect();
        Self::Rays { corner, rays }
    }

    /// `beliefs` has one for each objective.
    pub fn expected(&self, beliefs: &[Belief]) -> f64 {
        match self {
            Self::Any => 1.0,
            Self::Below(best) => shortfall(*best, beliefs[0]),
            Self::Strips(strips) => {
                let (mut left, mut area) = (0.0, 0.0);
                for &[edge, top] in strips {
                    let right = shortfall(edge, beliefs[0]);
                    if right > 1e-12 {
                        let height = shortfall(top, beliefs[1]);
                        area += (right - left) * height;
                        if height < 1e-12 {
                            break;
                        }
                    }
                    left = right;
                }
                area
            }
            Self::Rays { corner, rays } => {
                let volume = |reach: f64| corner.iter().fold(1.0, |product, _| product * reach);
                let gain = |ray: &Ray| {
                    let along = |((corner, belief), &(slowness, luck)): ((&f64, &Belief), _)| {
                        (corner - belief.mean - belief.deviation * luck) * slowness
                    };
                    let reach = corner
                        .iter()
                        .zip(beliefs)
                        .zip(&ray.axes)
                        .map(along)
                        .fold(f64::MAX, f64::min);
                    volume(reach.max(ray.reach)) - volume(ray.reach)
                };
                rays.iter().map(gain).sum()
            }
        }
    }
}

/// The expected amount by which the output falls below `level`.
fn shortfall(level: f64, Belief { mean, deviation }: Belief) -> f64 {
    match (level - mean) / deviation {
        ..-20.0 => 0.0,
        6.0.. => level - mean,
        z => deviation * (z * cdf(z) + exp(-0.5 * z * z - LOG_SQRT_2PI)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sure_point_gains_the_area_that_only_it_dominates() {
        let front = vec![
            vec![0.0, 4.0],
            vec![5.0, 5.0],
            vec![4.0, 0.0],
            vec![3.0, 3.0],
        ];
        let strips = Improvement::over(front, &mut Random::new(0, 0));
        let gain = |means: [f64; 2]| {
            strips.expected(&means.map(|mean| Belief {
                mean,
                deviation: 1e-9,
            }))
        };
        assert!((gain([1.0, 1.0]) - 8.0).abs() < 1e-6);
        assert_eq!(gain([3.5, 3.5]), 0.0);
    }
}
