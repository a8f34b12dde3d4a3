//! Makes candidates by changing some parameters of a point.

use libm::pow;

use super::branches::Branches;
use crate::dimension::Dimension;
use crate::random::Random;

/// How likely a choice is to be drawn again, relative to a number's being moved.
const CHOICE_ODDS: f64 = 0.45;
/// The same for a choice of branch.
const SWITCH_ODDS: f64 = 0.3;
/// How far a move past a bound comes back inside, as a share of how far it went past.
const REBOUND: f64 = 1e-4;

pub struct Mutator<'a> {
    dimensions: &'a [Dimension],
    /// The dimensions that are modelled but not proposed.
    frozen: &'a [bool],
    branches: Branches,
    /// Each dimension's value in the best trial that has one.
    donor: Vec<f64>,
    switches: Vec<bool>,
}

impl<'a> Mutator<'a> {
    /// `ranked` has the points of the trials, best first.
    pub fn new(
        dimensions: &'a [Dimension],
        frozen: &'a [bool],
        branches: Branches,
        ranked: &[&[f64]],
    ) -> Self {
        let best = |d: usize| ranked.iter().map(|point| point[d]).find(|x| !x.is_nan());
        let donor = (0..dimensions.len())
            .map(|d| best(d).unwrap_or(f64::NAN))
            .collect();
        let switches = (0..dimensions.len())
            .map(|d| branches.is_switch(d))
            .collect();
        Self {
            dimensions,
            frozen,
            branches,
            donor,
            switches,
        }
    }

    /// A valid point near `parent`, by a stride between the two of `strides`. It moves from one
    /// parameter to all of them.
    pub fn mutate(&self, parent: &[f64], strides: (f64, f64), random: &mut Random) -> Vec<f64> {
        let present = parent.iter().filter(|x| !x.is_nan()).count().max(1) as f64;
        let odds = (0.5 + random.uniform() * (present - 0.5)) / present;
        let stride = strides.0 * pow(strides.1 / strides.0, random.uniform());
        self.rewrite(parent, |d, unit| match self.dimensions[d] {
            Dimension::Categorical { choices } => {
                let moves = random.uniform()
                    < odds
                        * if self.switches[d] {
                            SWITCH_ODDS
                        } else {
                            CHOICE_ODDS
                        };
                (moves || unit >= choices as f64)
                    .then(|| (random.uniform() * choices as f64).floor())
            }
            dimension if random.uniform() < odds => {
                // A stride far below one step could never leave its cell.
                let least = if dimension.is_continuous() {
                    0.0
                } else {
                    1.2 * dimension.cell(unit.clamp(0.0, 1.0)).half
                };
                Some(unit + stride.max(least) * random.bell())
            }
            _ => (!(0.0..=1.0).contains(&unit)).then_some(unit),
        })
    }

    /// A point drawn uniformly from what is known of the space.
    pub fn scatter(&self, parent: &[f64], random: &mut Random) -> Vec<f64> {
        self.rewrite(parent, |d, _| match self.dimensions[d] {
            Dimension::Categorical { choices } => Some((random.uniform() * choices as f64).floor()),
            _ => Some(random.uniform()),
        })
    }

    /// `parent` with any new values from `change`, and with just the parameters that they call for.
    fn rewrite(
        &self,
        parent: &[f64],
        mut change: impl FnMut(usize, f64) -> Option<f64>,
    ) -> Vec<f64> {
        let mut point = parent.to_vec();
        for (d, dimension) in self.dimensions.iter().enumerate() {
            match self.branches.exists(d, &point) {
                Some(false) => point[d] = f64::NAN,
                Some(true) if point[d].is_nan() => point[d] = self.donor[d],
                _ => {}
            }
            if !point[d].is_nan()
                && !self.frozen[d]
                && let Some(unit) = change(d, point[d])
            {
                point[d] = if dimension.is_categorical() {
                    unit
                } else {
                    dimension.cell(inside(unit)).centre
                };
            }
        }
        point
    }
}

/// A point past a bound lands very near it, but not on it. Users write a range from 0 for a value
/// that must be positive, such as an SVM's `C`, because random search and TPE never give 0.
fn inside(unit: f64) -> f64 {
    let bound = unit.clamp(0.0, 1.0);
    bound - REBOUND * (unit - bound)
}
