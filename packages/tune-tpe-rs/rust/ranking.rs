//! Which finished trials are the good ones.

use crate::interrupt::{Interrupted, Poll};
use crate::pareto::Fronts;

/// With one objective, the good set grows no larger than this.
const MAX_GOOD: usize = 25;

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
    count: usize,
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
            count: 0,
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

    pub fn add(&mut self, number: u64, ending: Ending) {
        self.count += 1;
        self.is_current = false;
        let (kind, score) = match (ending, &mut self.fronts) {
            (Ending::Complete { losses }, Some(fronts)) => return fronts.add(number, losses),
            (Ending::Complete { losses }, None) => (0, [losses[0], 0.0]),
            (Ending::Pruned { step, loss }, _) => (1, [-step, loss]),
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
        if self.fronts.is_none() {
            self.standings.truncate(MAX_GOOD);
        }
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
            numbers.extend(
                self.standings
                    .iter()
                    .take(wanted - numbers.len())
                    .map(|s| s.number),
            );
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
