//! Trials sorted into Pareto fronts, kept up to date one trial at a time.

use std::cmp::Ordering;

use crate::interrupt::{Interrupted, Poll};
use crate::{hypervolume, rays};

/// The cost of an exact hypervolume grows exponentially with the objectives.
const MAX_EXACT_OBJECTIVES: usize = 3;

pub struct Fronts {
    n_objectives: usize,
    /// Whether a front is cut by exact volumes.
    exact: bool,
    numbers: Vec<u64>,
    /// One row for each of `numbers`.
    losses: Vec<f64>,
    /// Rows, best front first. Each front is sorted by losses and then by number.
    fronts: Vec<Vec<usize>>,
    /// The last front that was cut: its rows, and the numbers that were kept of it.
    last_cut: (Vec<usize>, Vec<u64>),
}

impl Fronts {
    /// With `compat`, volumes are exact however long that takes, as Optuna's are.
    pub fn new(n_objectives: usize, compat: bool) -> Self {
        Self {
            n_objectives,
            exact: compat || n_objectives <= MAX_EXACT_OBJECTIVES,
            numbers: Vec::new(),
            losses: Vec::new(),
            fronts: Vec::new(),
            last_cut: Default::default(),
        }
    }

    pub fn n_objectives(&self) -> usize {
        self.n_objectives
    }

    fn losses(&self, row: usize) -> &[f64] {
        &self.losses[row * self.n_objectives..][..self.n_objectives]
    }

    fn order(&self, a: usize, b: usize) -> Ordering {
        let by_losses = self
            .losses(a)
            .partial_cmp(self.losses(b))
            .unwrap_or(Ordering::Equal);
        by_losses.then(self.numbers[a].cmp(&self.numbers[b]))
    }

    /// Whether any of the rows of a sorted `front` dominates `row`.
    fn dominates(&self, front: &[usize], row: usize) -> bool {
        let losses = self.losses(row);
        let before = &front[..front.partition_point(|&other| self.losses(other) < losses)];
        // With two objectives, the last of these has the least second loss.
        let rivals = if self.n_objectives == 2 {
            1
        } else {
            before.len()
        };
        let covers = |&other: &usize| self.losses(other).iter().zip(losses).all(|(a, b)| a <= b);
        before.iter().rev().take(rivals).any(covers)
    }

    pub fn add(&mut self, number: u64, losses: &[f64]) {
        let row = self.numbers.len();
        self.numbers.push(number);
        self.losses.extend(
            losses
                .iter()
                .map(|&x| if x.is_nan() { f64::INFINITY } else { x }),
        );
        // Whatever the newcomers to a front dominate moves on to the next one.
        let mut newcomers = vec![row];
        for level in
            self.fronts
                .partition_point(|front| self.dominates(front, row))..self.fronts.len()
        {
            let mut front = std::mem::take(&mut self.fronts[level]);
            let beaten = front
                .extract_if(.., |other| self.dominates(&newcomers, *other))
                .collect();
            for row in std::mem::replace(&mut newcomers, beaten) {
                front.insert(
                    front.partition_point(|&other| self.order(other, row).is_lt()),
                    row,
                );
            }
            self.fronts[level] = front;
            if newcomers.is_empty() {
                return;
            }
        }
        self.fronts.push(newcomers);
    }

    /// The numbers of up to `wanted` trials: whole fronts, and the best part of the next one.
    pub fn best(&mut self, wanted: usize, poll: Poll) -> Result<Vec<u64>, Interrupted> {
        let mut best = Vec::with_capacity(wanted);
        for front in &self.fronts {
            let left = wanted - best.len();
            if front.len() <= left {
                best.extend(front.iter().map(|&row| self.numbers[row]));
                continue;
            }
            if self.last_cut.0 != *front || self.last_cut.1.len() != left {
                self.last_cut = (front.clone(), self.cut(front, left, poll)?);
            }
            best.extend(&self.last_cut.1);
            break;
        }
        Ok(best)
    }

    /// `size` trials of `front` that together dominate much. Repeated losses are taken last.
    fn cut(&self, front: &[usize], size: usize, poll: Poll) -> Result<Vec<u64>, Interrupted> {
        let alike = || front.chunk_by(|&a, &b| self.losses(a) == self.losses(b));
        let distinct: Vec<_> = alike().map(|rows| rows[0]).collect();
        if distinct.len() <= size {
            let mut repeats: Vec<_> = alike().flat_map(|rows| &rows[1..]).collect();
            repeats.sort_unstable_by_key(|&&row| self.numbers[row]);
            return Ok(distinct
                .iter()
                .chain(repeats)
                .take(size)
                .map(|&row| self.numbers[row])
                .collect());
        }
        let points: Vec<_> = distinct.iter().map(|&row| self.losses(row)).collect();
        let select = if self.exact {
            hypervolume::select
        } else {
            rays::select
        };
        Ok(select(&points, size, poll)?
            .into_iter()
            .map(|index| self.numbers[distinct[index]])
            .collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn updated_fronts_equal_fronts_peeled_from_scratch() {
        for n_objectives in 2..=4 {
            let mut random = Random::new(0, n_objectives as u64);
            let mut fronts = Fronts::new(n_objectives, false);
            for number in 0..200 {
                let losses = (0..n_objectives).map(|_| (random.uniform() * 9.0).floor());
                fronts.add(number, &losses.collect::<Vec<_>>());
            }
            let beats = |a: usize, b: usize| {
                let (a, b) = (fronts.losses(a), fronts.losses(b));
                a != b && a.iter().zip(b).all(|(a, b)| a <= b)
            };
            let mut left: Vec<usize> = (0..200).collect();
            for front in &fronts.fronts {
                let (mut top, rest): (Vec<_>, _) = left
                    .iter()
                    .partition(|&&b| !left.iter().any(|&a| beats(a, b)));
                top.sort_by(|&a, &b| fronts.order(a, b));
                assert_eq!(*front, top);
                left = rest;
            }
            assert!(left.is_empty());
        }
    }
}
