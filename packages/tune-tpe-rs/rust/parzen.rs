//! A Parzen estimator: one product kernel for each trial in a set, and a prior.

use fearless_simd::{Level, dispatch};

use crate::dimension::{Cell, Dimension};
use crate::fast_density::FastDensity;
use crate::kernel::Kernel;
use crate::neighbours::Neighbours;
use crate::normal::Truncated;
use crate::summation::pairwise_sum;

pub struct Parzen {
    dimensions: Vec<Dimension>,
    pub points: Neighbours,
    /// By slot, then dimension. Slot 0, whose values are all missing, is the prior.
    kernels: Vec<Kernel>,
    /// One for each of `slots()`.
    weights: Vec<f64>,
    smoothing: f64,
    narrowest: f64,
    /// Whether the last fit was `fit_gaps`, which the next one can build on.
    by_gaps: bool,
    /// How many kernels are centred outside the range, vacant slots included.
    outside: usize,
    fast_density: FastDensity,
}

impl Parzen {
    pub fn new(dimensions: &[Dimension]) -> Self {
        Self {
            dimensions: dimensions.to_vec(),
            points: Neighbours::new(dimensions),
            kernels: Vec::new(),
            weights: Vec::new(),
            smoothing: 1.0,
            narrowest: 1.0,
            by_gaps: false,
            outside: 0,
            fast_density: FastDensity::new(dimensions),
        }
    }

    pub fn dimensions(&self) -> &[Dimension] {
        &self.dimensions
    }

    pub fn len(&self) -> usize {
        self.points.members().len()
    }

    /// The fast estimates, unless a kernel lies so that they would not hold their error.
    pub fn fast_density(&self) -> Option<&FastDensity> {
        (self.outside == 0).then_some(&self.fast_density)
    }

    /// The trials' slots in the order of their numbers, then the prior's.
    fn slots(&self) -> impl Iterator<Item = usize> {
        self.points
            .members()
            .iter()
            .map(|&(_, slot)| slot as usize)
            .chain([0])
    }

    fn row(&self, slot: usize) -> &[Kernel] {
        &self.kernels[slot * self.dimensions.len()..][..self.dimensions.len()]
    }

    /// Gives each kernel its gap as its sigma, but at least `floor`. Only a new floor costs more
    /// than the few kernels that have changed.
    pub fn fit_gaps(&mut self, floor: f64) {
        let kernel = |_, mu, gap: f64| {
            Some(Kernel {
                mu,
                sigma: gap.clamp(floor, 1.0),
            })
        };
        if !self.by_gaps || floor != self.narrowest {
            self.fit_all(floor, kernel);
            self.by_gaps = true;
        }
        self.reserve();
        while let Some((slot, d)) = self.points.changed.pop() {
            self.fit_one(slot as usize, d as usize, &kernel);
        }
    }

    /// Sets each kernel to `kernel(dimension, value, gap)`, with a sigma of `narrowest` or more,
    /// or to the prior for None. A categorical kernel keeps its choice.
    pub fn fit_all(&mut self, narrowest: f64, kernel: impl Fn(usize, f64, f64) -> Option<Kernel>) {
        self.reserve();
        self.points.changed.clear();
        (self.narrowest, self.by_gaps) = (narrowest, false);
        for slot in 0..self.points.n_slots() {
            for d in 0..self.dimensions.len() {
                self.fit_one(slot, d, &kernel);
            }
        }
    }

    fn reserve(&mut self) {
        self.kernels
            .resize(self.points.n_slots() * self.dimensions.len(), Kernel::UNSET);
        self.fast_density.reserve(self.points.n_slots());
    }

    #[inline]
    fn fit_one(
        &mut self,
        slot: usize,
        d: usize,
        kernel: &impl Fn(usize, f64, f64) -> Option<Kernel>,
    ) {
        let (dimension, value) = (&self.dimensions[d], self.points.value(slot, d));
        let fitted = if value.is_nan() {
            None
        } else {
            kernel(d, value, self.points.gap(slot, d))
        };
        let new = match (dimension.is_categorical(), fitted) {
            (false, fitted) => fitted.unwrap_or(Kernel::NUMERIC_PRIOR),
            (true, Some(_)) => Kernel {
                mu: value,
                sigma: 1.0,
            },
            (true, None) => Kernel::CATEGORICAL_PRIOR,
        };
        let old = std::mem::replace(&mut self.kernels[slot * self.dimensions.len() + d], new);
        if old != new {
            self.outside += usize::from(new.is_outside(dimension));
            self.outside -= usize::from(old.is_outside(dimension));
            self.fast_density.set_kernel(slot, d, new.mu, new.sigma);
        }
    }

    /// Ends a fit. `weights` are the trials', in the order of their numbers, beside a prior of 1.
    /// A categorical kernel puts `smoothing` on every choice and 1 more on its own.
    pub fn weigh(&mut self, level: Level, weights: impl Iterator<Item = f64>, smoothing: f64) {
        self.weights.clear();
        self.weights.extend(weights);
        self.weights.push(1.0);
        self.smoothing = smoothing;
        let slots = self
            .points
            .members()
            .iter()
            .map(|&(_, slot)| slot as usize)
            .chain([0]);
        let total = self.total_weight();
        self.fast_density
            .set_weights(slots.zip(self.weights.iter().copied()), total);
        dispatch!(level, simd => self.fast_density.settle(simd, self.narrowest, smoothing));
    }

    fn total_weight(&self) -> f64 {
        pairwise_sum(0..self.weights.len(), &|index| self.weights[index])
    }

    /// Draws `count` candidates, one row each. `uniforms` is read in Optuna's order: `count` to
    /// pick the kernels, then `count` for each categorical dimension, then for each numeric one.
    pub fn sample(&self, uniforms: &[f64], count: usize) -> Vec<Cell> {
        let width = self.dimensions.len();
        let mut runs = uniforms.chunks_exact(count);
        let picks = self.pick(runs.next().unwrap_or_default());
        let categorical = (0..width).filter(|&d| self.dimensions[d].is_categorical());
        let numeric = (0..width).filter(|&d| !self.dimensions[d].is_categorical());
        let mut cells = vec![Cell::default(); count * width];
        for (d, run) in categorical.chain(numeric).zip(runs) {
            let dimension = &self.dimensions[d];
            for alike in picks.chunk_by(|a, b| a.0 == b.0) {
                let kernel @ Kernel { mu, sigma } = self.row(alike[0].0)[d];
                if let Dimension::Categorical { choices } = *dimension {
                    for &(_, row) in alike {
                        cells[row * width + d].centre =
                            kernel.choose(choices, self.smoothing, run[row]);
                    }
                } else {
                    let normal = Truncated::new(-mu / sigma, (1.0 - mu) / sigma);
                    for &(_, row) in alike {
                        let unit = mu + sigma * normal.quantile(run[row]);
                        cells[row * width + d] = dimension.cell(unit.clamp(0.0, 1.0));
                    }
                }
            }
        }
        cells
    }

    /// (slot, candidate) pairs, sorted so that candidates share the work on their kernel.
    fn pick(&self, uniforms: &[f64]) -> Vec<(usize, usize)> {
        let mut total = 0.0;
        let running_totals = self.weights.iter().map(|weight| {
            total += weight;
            total
        });
        let bounds: Vec<(f64, usize)> = running_totals.zip(self.slots()).collect();
        let slot = |uniform: f64| {
            let place = bounds.partition_point(|&(bound, _)| bound <= uniform * total);
            bounds.get(place).map_or(0, |&(_, slot)| slot)
        };
        let mut picks: Vec<_> = uniforms
            .iter()
            .map(|&uniform| slot(uniform))
            .zip(0..)
            .collect();
        picks.sort_unstable();
        picks
    }

    /// The log density at each candidate, kernel by kernel in `f64`: the plain twin of `FastDensity`.
    ///
    /// Candidates can tie on paper: choices with equal counts, or points that only the prior
    /// reaches. Rounding then decides, so this adds and subtracts in the order that Optuna does.
    pub fn log_densities(&self, candidates: &[&[Cell]]) -> Vec<f64> {
        let total = self.total_weight();
        let mut terms = vec![Vec::with_capacity(self.weights.len()); candidates.len()];
        let (mut normalisers, mut continuous) = (Vec::new(), Vec::new());
        for (slot, weight) in self.slots().zip(&self.weights) {
            let kernels = || self.dimensions.iter().zip(self.row(slot));
            normalisers.clear();
            normalisers.extend(kernels().map(|(dimension, kernel)| kernel.normalisers(dimension)));
            let log_weight = (weight / total).ln();
            for (terms, cells) in terms.iter_mut().zip(candidates) {
                let mut countable = 0.0;
                continuous.clear();
                for (((dimension, kernel), cell), [mass, scale]) in
                    kernels().zip(*cells).zip(&normalisers)
                {
                    let value = kernel.log_unnormalised(dimension, *cell, self.smoothing);
                    if dimension.is_continuous() {
                        continuous.push(value - mass - scale);
                    } else {
                        countable = countable + value - mass;
                    }
                }
                let continuous = pairwise_sum(0..continuous.len(), &|d| continuous[d]);
                terms.push(countable + continuous + log_weight);
            }
        }
        let log_sum = |terms: &Vec<f64>| {
            let peak = terms.iter().copied().fold(f64::MIN, f64::max);
            pairwise_sum(0..terms.len(), &|index| (terms[index] - peak).exp()).ln() + peak
        };
        terms.iter().map(log_sum).collect()
    }
}
