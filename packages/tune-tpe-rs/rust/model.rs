//! The good and the bad estimator of some parameters, and the proposals that come of them.

use std::collections::HashSet;

use fearless_simd::Level;

use crate::dimension::{Cell, Dimension};
use crate::parzen::Parzen;
use crate::random::Random;
use crate::ranking::{Good, Ranking};
use crate::rule;
use crate::selection;

/// Where a proposal's randomness comes from, which also settles how the good set is fitted.
pub enum Stream<'a> {
    /// The default rule.
    Keyed(Random),
    /// Optuna's rule, with a run of numbers for the kernels and one for each dimension.
    Replayed(&'a [f64]),
}

pub struct Model {
    level: Level,
    good: Parzen,
    bad: Parzen,
    n_candidates: usize,
    /// The cells of every observed point, unless a dimension is continuous.
    observed: Option<HashSet<Vec<u64>>>,
}

impl Model {
    /// There is at least one dimension and one candidate.
    pub fn new(dimensions: &[Dimension], n_candidates: usize) -> Self {
        Self {
            level: Level::new(),
            good: Parzen::new(dimensions),
            bad: Parzen::new(dimensions),
            n_candidates,
            observed: (!dimensions.iter().any(Dimension::is_continuous)).then(HashSet::new),
        }
    }

    pub fn dimensions(&self) -> &[Dimension] {
        self.good.dimensions()
    }

    pub fn n_uniforms(&self) -> usize {
        self.n_candidates * (1 + self.dimensions().len())
    }

    /// Takes in a finished trial's positions. Where one is NaN, the prior stands in for it.
    pub fn observe(&mut self, number: u64, positions: &[f64]) {
        let point = self.units(positions);
        self.bad.points.insert(number, &point);
        if let Some(observed) = &mut self.observed {
            observed.insert(key_of_point(self.good.dimensions(), &point));
        }
    }

    /// Of the (number, position) pairs of one dimension, takes in those of the `good` trials and
    /// the last `n_others` of the rest.
    pub fn observe_excerpt(
        &mut self,
        trials: impl DoubleEndedIterator<Item = (u64, f64)>,
        good: &[Good],
        mut n_others: usize,
    ) {
        for (number, position) in trials.rev() {
            let is_good = good
                .binary_search_by_key(&number, |good| good.number)
                .is_ok();
            if is_good || n_others > 0 {
                n_others -= usize::from(!is_good);
                self.observe(number, &[position]);
            }
        }
    }

    /// The positions to try next. `running` trials count as bad for now. With `fresh`, candidates
    /// that were observed or are running drop out, unless that would leave none.
    pub fn propose(
        &mut self,
        ranking: &Ranking,
        running: &[(u64, Vec<f64>)],
        stream: Stream,
        fresh: bool,
    ) -> Vec<f64> {
        let ranks = self.split(ranking.good());
        let running: Vec<_> = running
            .iter()
            .map(|(n, point)| (*n, self.units(point)))
            .collect();
        for (number, point) in &running {
            self.bad.points.insert(*number, point);
        }
        let cells = self.draw_candidates(ranking, &ranks, stream);
        let mut candidates: Vec<_> = cells.chunks_exact(self.dimensions().len()).collect();
        if let Some(observed) = &self.observed {
            // Equal candidates would tie, and a tie is scored the slow way.
            let mut met = HashSet::new();
            candidates.retain(|cells| met.insert(key(cells.iter().copied())));
            if fresh {
                let busy: HashSet<_> = running
                    .iter()
                    .map(|(_, point)| key_of_point(self.dimensions(), point))
                    .collect();
                let is_new = |cells: &&[Cell]| {
                    let key = key(cells.iter().copied());
                    !observed.contains(&key) && !busy.contains(&key)
                };
                if candidates.iter().any(is_new) {
                    candidates.retain(is_new);
                }
            }
        }
        let winner = candidates[selection::best(self.level, &self.good, &self.bad, &candidates)];
        for (number, _) in &running {
            self.bad.points.remove(*number);
        }
        self.dimensions()
            .iter()
            .zip(winner)
            .map(|(d, &cell)| d.position(cell))
            .collect()
    }

    fn units(&self, positions: &[f64]) -> Vec<f64> {
        self.dimensions()
            .iter()
            .zip(positions)
            .map(|(d, &position)| d.unit(position))
            .collect()
    }

    /// Moves trials between the sets until the good one holds all that this model has of `good`.
    /// Returns their ranks, in the order of their numbers.
    fn split(&mut self, good: &[Good]) -> Vec<usize> {
        let before: Vec<u64> = self
            .good
            .points
            .members()
            .iter()
            .map(|member| member.0)
            .collect();
        let mut before = before.into_iter().peekable();
        let mut ranks = Vec::with_capacity(good.len());
        for &Good { number, rank } in good {
            while let Some(demoted) = before.next_if(|&other| other < number) {
                transfer(demoted, &mut self.good, &mut self.bad);
            }
            if before.next_if_eq(&number).is_some()
                || transfer(number, &mut self.bad, &mut self.good)
            {
                ranks.push(rank);
            }
        }
        for demoted in before {
            transfer(demoted, &mut self.good, &mut self.bad);
        }
        ranks
    }

    /// Fits both estimators, and samples the good one.
    fn draw_candidates(
        &mut self,
        ranking: &Ranking,
        ranks: &[usize],
        mut stream: Stream,
    ) -> Vec<Cell> {
        let (good, bad) = (&mut self.good, &mut self.bad);
        match &mut stream {
            Stream::Keyed(random) if ranking.n_objectives() == 1 => {
                rule::fit_default(
                    self.level,
                    (good, bad),
                    ranks,
                    (ranking.count(), ranking.n_pruned()),
                    random,
                );
            }
            // A Pareto front is wanted whole, so nothing is focused with several objectives.
            _ => {
                rule::fit_bad(self.level, bad, 1.0);
                rule::fit_broadly(self.level, good);
            }
        }
        match stream {
            Stream::Replayed(uniforms) => self.good.sample(uniforms, self.n_candidates),
            Stream::Keyed(mut random) => {
                let uniforms: Vec<_> = (0..self.n_uniforms()).map(|_| random.uniform()).collect();
                self.good.sample(&uniforms, self.n_candidates)
            }
        }
    }
}

/// Returns whether `from` had the trial.
fn transfer(number: u64, from: &mut Parzen, to: &mut Parzen) -> bool {
    from.points
        .remove(number)
        .map(|point| to.points.insert(number, point))
        .is_some()
}

fn key(cells: impl Iterator<Item = Cell>) -> Vec<u64> {
    cells.map(|cell| cell.centre.to_bits()).collect()
}

fn key_of_point(dimensions: &[Dimension], point: &[f64]) -> Vec<u64> {
    let cell = |(dimension, &unit): (&Dimension, &f64)| {
        if unit.is_nan() {
            Cell {
                centre: unit,
                half: 0.0,
            }
        } else {
            dimension.cell(unit)
        }
    };
    key(dimensions.iter().zip(point).map(cell))
}
