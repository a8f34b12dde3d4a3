//! Which finished trials are the good ones.

use std::collections::HashMap;

use crate::curves::{self, Curve};
use crate::interrupt::{Interrupted, Poll};
use crate::pareto::Fronts;

/// With one objective, the good set grows no larger than this.
const MAX_GOOD: usize = 25;
/// Nor are more trials than this kept in mind for it.
const MAX_CONTENDERS: usize = 2 * MAX_GOOD;
const PRUNED: u8 = 1;

/// How a trial ended. Each kind ranks below all of the kind before it.
pub enum Ending<'a> {
    Complete {
        losses: &'a [f64],
    },
    /// A later step ranks higher, whatever the loss. A trial that reported nothing has step -1.
    Pruned {
        step: f64,
        loss: f64,
    },
    Infeasible {
        violation: f64,
    },
    /// Never good.
    Failed,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Standing {
    kind: u8,
    score: [f64; 2],
    number: u64,
}

pub struct Ranking {
    /// The complete trials, if there are several objectives.
    fronts: Option<Fronts>,
    /// The other trials that may yet be good, best first.
    standings: Vec<Standing>,
    /// The reports of the trials in `standings`, by number.
    curves: HashMap<u64, Curve>,
    count: usize,
    n_pruned: usize,
    good: Vec<Good>,
    is_current: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Good {
    pub number: u64,
    /// From 0 for the best. With several objectives all have rank 0.
    pub rank: usize,
}

impl Ranking {
    pub fn new(n_objectives: usize, compat: bool) -> Self {
        Self {
            fronts: (n_objectives > 1).then(|| Fronts::new(n_objectives, compat)),
            standings: Vec::new(),
            curves: HashMap::new(),
            count: 0,
            n_pruned: 0,
            good: Vec::new(),
            is_current: true,
        }
    }

    pub fn n_objectives(&self) -> usize {
        self.fronts.as_ref().map_or(1, Fronts::n_objectives)
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn n_pruned(&self) -> usize {
        self.n_pruned
    }

    pub fn add(&mut self, number: u64, ending: Ending) {
        self.count += 1;
        self.n_pruned += usize::from(matches!(ending, Ending::Pruned { .. }));
        self.is_current = false;
        let (kind, score) = match (ending, &mut self.fronts) {
            (Ending::Complete { losses }, Some(fronts)) => return fronts.add(number, losses),
            (Ending::Complete { losses }, None) => (0, [losses[0], 0.0]),
            (Ending::Pruned { step, loss }, _) => (PRUNED, [-step, loss]),
            (Ending::Infeasible { violation }, _) => (2, [violation, 0.0]),
            (Ending::Failed, _) => return,
        };
        let score = score.map(|x| if x.is_nan() { f64::INFINITY } else { x });
        let standing = Standing {
            kind,
            score,
            number,
        };
        self.standings.insert(
            self.standings.partition_point(|other| *other < standing),
            standing,
        );
        if self.fronts.is_none()
            && self.standings.len() > MAX_CONTENDERS
            && let Some(last) = self.standings.pop()
        {
            self.curves.remove(&last.number);
        }
    }

    /// Gives a trial that was added its reports, by which pruned trials are placed among the others.
    pub fn add_curve(&mut self, number: u64, curve: Curve) {
        if self.fronts.is_none() && self.standings.iter().any(|s| s.number == number) {
            self.curves.insert(number, curve);
            self.is_current = false;
        }
    }

    /// The numbers of `standings`, with each pruned trial where its curve would have taken it.
    fn contenders(&self) -> Vec<u64> {
        let mut numbers: Vec<_> = self.standings.iter().map(|s| s.number).collect();
        let feasible = &self.standings[..self.standings.partition_point(|s| s.kind <= PRUNED)];
        if !self.curves.is_empty() && feasible.last().is_some_and(|s| s.kind == PRUNED) {
            let silent = Curve::default();
            let curve = |s: &Standing| self.curves.get(&s.number).unwrap_or(&silent);
            let curves: Vec<_> = feasible.iter().map(curve).collect();
            let known = |s: &Standing| {
                if s.kind == PRUNED {
                    f64::NAN
                } else {
                    s.score[0]
                }
            };
            let mut finals: Vec<_> = feasible.iter().map(known).collect();
            curves::extrapolate(&curves, &mut finals);
            let last_if_unknown = |loss: f64| if loss.is_nan() { f64::INFINITY } else { loss };
            let mut ranked: Vec<_> = finals
                .into_iter()
                .map(last_if_unknown)
                .zip(feasible)
                .collect();
            ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (number, (_, standing)) in numbers.iter_mut().zip(ranked) {
                *number = standing.number;
            }
        }
        numbers
    }

    /// The best tenth of the trials, rounded up, in the order of their numbers, as of the last
    /// `update`.
    pub fn good(&self) -> &[Good] {
        &self.good
    }

    /// Brings `good` up to date, which can take long with many objectives.
    pub fn update(&mut self, poll: Poll) -> Result<(), Interrupted> {
        if !self.is_current {
            let wanted = (0.1 * self.count as f64).ceil() as usize;
            let mut numbers = match &mut self.fronts {
                Some(fronts) => fronts.best(wanted, poll)?,
                None => Vec::new(),
            };
            let wanted = if self.fronts.is_none() {
                wanted.min(MAX_GOOD)
            } else {
                wanted
            };
            numbers.extend(self.contenders().into_iter().take(wanted - numbers.len()));
            let ranked = self.fronts.is_none();
            let good = |(rank, number)| Good {
                number,
                rank: if ranked { rank } else { 0 },
            };
            self.good = numbers.into_iter().enumerate().map(good).collect();
            self.good.sort_unstable_by_key(|good| good.number);
            self.is_current = true;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn complete_trials_come_before_pruned_ones_and_those_before_infeasible_ones() {
        let mut ranking = Ranking::new(1, false);
        ranking.add(0, Ending::Infeasible { violation: 2.0 });
        ranking.add(1, Ending::Infeasible { violation: 1.0 });
        ranking.add(
            2,
            Ending::Pruned {
                step: 1.0,
                loss: -9.0,
            },
        );
        ranking.add(
            3,
            Ending::Pruned {
                step: 2.0,
                loss: f64::NAN,
            },
        );
        ranking.add(
            5,
            Ending::Complete {
                losses: &[f64::INFINITY],
            },
        );
        ranking.add(
            4,
            Ending::Complete {
                losses: &[f64::INFINITY],
            },
        );
        (6..100).for_each(|number| ranking.add(number, Ending::Failed));
        ranking.update(&mut || Ok(())).unwrap();
        let ranks: Vec<_> = ranking.good().iter().map(|good| good.rank).collect();
        assert_eq!(ranks, [5, 4, 3, 2, 0, 1]);
    }

    #[test]
    fn the_good_set_is_a_tenth_and_at_most_25() {
        let mut ranking = Ranking::new(1, false);
        for number in 0..300usize {
            ranking.add(
                number as u64,
                Ending::Complete {
                    losses: &[-(number as f64)],
                },
            );
            ranking.update(&mut || Ok(())).unwrap();
            assert_eq!(ranking.good().len(), (number + 1).div_ceil(10).min(25));
        }
    }
}
