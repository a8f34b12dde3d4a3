//! Finds the candidate with the highest ratio of good density to bad.
//!
//! Part of the bad density already caps a candidate's score. So the candidate with the highest cap
//! is always the one to take further, and most drop out after a few blocks of kernels. Those that
//! the estimates cannot tell apart are scored again in `f64`, so the winner is the one that scoring
//! all of them in `f64` would give.

use fearless_simd::{Level, Simd, dispatch};

use crate::dimension::Cell;
use crate::lanes::Lanes;
use crate::parzen::Parzen;
use crate::screen::Screen;

const FIRST_BLOCKS: usize = 4;

/// A logarithm of a density, and how far off it may be.
#[derive(Clone, Copy)]
struct Estimate {
    value: f64,
    error: f64,
}

impl Estimate {
    const UNKNOWN: Self = Self {
        value: -1e300,
        error: f64::INFINITY,
    };
}

struct Runner {
    index: usize,
    good: Estimate,
    bad: Estimate,
}

impl Runner {
    fn at_most(&self) -> f64 {
        self.good.value - self.bad.value + (self.good.error + self.bad.error)
    }

    fn at_least(&self) -> f64 {
        self.good.value - self.bad.value - (self.good.error + self.bad.error)
    }
}

/// The index of the first of the best `candidates`.
pub fn best(level: Level, good: &Parzen, bad: &Parzen, candidates: &[&[Cell]]) -> usize {
    let unknown = |index| Runner {
        index,
        good: Estimate::UNKNOWN,
        bad: Estimate::UNKNOWN,
    };
    let mut field = match (good.screen(), bad.screen()) {
        (Some(good), Some(bad)) => dispatch!(level, simd => race(simd, good, bad, candidates)),
        _ => (0..candidates.len()).map(unknown).collect(),
    };
    drop_losers(&mut field);
    // The good set goes first: it is the smaller, and its sharp kernels have the larger error.
    rescore(&mut field, good, candidates, |runner| &mut runner.good);
    rescore(&mut field, bad, candidates, |runner| &mut runner.bad);
    field.iter().map(|runner| runner.index).min().unwrap_or(0)
}

fn drop_losers(field: &mut Vec<Runner>) {
    let to_beat = field
        .iter()
        .map(Runner::at_least)
        .fold(f64::NEG_INFINITY, f64::max);
    field.retain(|runner| runner.at_most() >= to_beat);
}

fn rescore(
    field: &mut Vec<Runner>,
    parzen: &Parzen,
    candidates: &[&[Cell]],
    side: impl Fn(&mut Runner) -> &mut Estimate,
) {
    if field.len() > 1 {
        let cells: Vec<_> = field
            .iter()
            .map(|runner| candidates[runner.index])
            .collect();
        for (runner, value) in field.iter_mut().zip(parzen.log_densities(&cells)) {
            *side(runner) = Estimate { value, error: 0.0 };
        }
        drop_losers(field);
    }
}

/// The candidates that stayed in until their estimates were whole.
#[inline(always)]
fn race<S: Simd>(simd: S, good: &Screen, bad: &Screen, candidates: &[&[Cell]]) -> Vec<Runner> {
    let probes = good.probes(candidates);
    let width = probes.len() / candidates.len();
    let probe = |index: usize| &probes[index * width..][..width];
    let mut scratch = vec![Lanes::ZERO; good.n_blocks().max(bad.n_blocks() / 2 + FIRST_BLOCKS)];
    // (cap, the bad blocks that are still to be added, runner), with the highest cap last.
    let mut queue = Vec::with_capacity(candidates.len());
    for index in 0..candidates.len() {
        let value = good.log_density(simd, probe(index), 0..good.n_blocks(), &mut scratch);
        let estimate = Estimate {
            value,
            error: good.error(value),
        };
        let runner = Runner {
            index,
            good: estimate,
            bad: Estimate::UNKNOWN,
        };
        queue.push((f64::INFINITY, bad.n_blocks(), runner));
    }
    let mut finished = Vec::new();
    let mut to_beat = f64::NEG_INFINITY;
    while let Some((_, left, mut runner)) = queue.pop_if(|(cap, ..)| *cap >= to_beat) {
        // Late trials weigh most and lie nearest, so they go first, in strides that double.
        let blocks = left.saturating_sub(FIRST_BLOCKS.max(bad.n_blocks() - left))..left;
        let more = bad.log_density(simd, probe(runner.index), blocks.clone(), &mut scratch);
        let value = log_add(runner.bad.value, more);
        runner.bad = Estimate {
            value,
            error: bad.error(value),
        };
        if blocks.start == 0 {
            to_beat = to_beat.max(runner.at_least());
            finished.push(runner);
        } else {
            let cap = runner.at_most();
            queue.insert(
                queue.partition_point(|other| other.0 < cap),
                (cap, blocks.start, runner),
            );
        }
    }
    finished
}

fn log_add(a: f64, b: f64) -> f64 {
    let (low, high) = (a.min(b), a.max(b));
    if high - low > 20.0 {
        high
    } else {
        high + f64::from((1.0 + ((low - high) as f32).exp()).ln())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dimension::Dimension;
    use crate::kernel::Kernel;
    use crate::random::Random;

    /// Every instruction set that this CPU has.
    fn levels() -> Vec<Level> {
        #[allow(unused_mut)]
        let mut levels = vec![Level::baseline(), Level::new()];
        #[cfg(target_arch = "x86_64")]
        {
            levels.extend(Level::new().as_sse4_2().map(Level::Sse4_2));
            levels.extend(Level::new().as_avx2().map(Level::Avx2));
        }
        levels
    }

    fn random_dimension(random: &mut Random, kinds: f64) -> Dimension {
        let count = (2.0 * 1e3f64.powf(random.uniform().powi(3) * 3.0)).floor();
        match (random.uniform() * kinds) as usize {
            0 => Dimension::numeric(0.0, 1.0, 0.0, false).unwrap(),
            1 => Dimension::numeric(0.5, count + 0.5, 1.0, false).unwrap(),
            2 => Dimension::numeric(0.5f64.ln(), (count + 0.5).ln(), 1.0, true).unwrap(),
            _ => Dimension::Categorical {
                choices: count.min(200.0) as usize,
            },
        }
    }

    /// Points that crowd at one end, some of them incomplete, under sigmas down to `floor`.
    fn random_parzen(
        level: Level,
        dimensions: &[Dimension],
        (count, floor): (u64, f64),
        random: &mut Random,
    ) -> Parzen {
        let mut parzen = Parzen::new(dimensions);
        for number in 0..count {
            let reach = random.uniform().powi(4);
            let value = |dimension: &Dimension| match (dimension, reach * random.uniform()) {
                _ if random.uniform() < 0.02 => f64::NAN,
                (Dimension::Categorical { choices }, unit) => (unit * *choices as f64).floor(),
                (_, unit) => dimension.cell(unit).centre,
            };
            parzen
                .points
                .insert(number, &dimensions.iter().map(value).collect::<Vec<_>>());
        }
        parzen.points.remove(count / 2);
        parzen.fit_all(floor, |_, mu, gap| {
            Some(Kernel {
                mu,
                sigma: (gap * gap).max(floor),
            })
        });
        let weights: Vec<_> = (0..parzen.len()).map(|_| 1e-3 + random.uniform()).collect();
        parzen.weigh(level, weights.into_iter(), 1.0 / (count + 1) as f64);
        parzen
    }

    #[test]
    fn estimates_hold_their_error_and_the_plain_winner_wins_on_every_instruction_set() {
        for (seed, level) in (0..40).flat_map(|seed| levels().into_iter().map(move |l| (seed, l))) {
            let mut random = Random::new(0, seed);
            let width = [1, 1, 2, 5, 12][seed as usize % 5] * (1 + 3 * usize::from(seed == 4));
            let kinds = [1.0, 4.0, 4.0][seed as usize % 3];
            let dimensions: Vec<_> = (0..width)
                .map(|_| random_dimension(&mut random, kinds))
                .collect();
            let floor = 0.1 * 1e-4f64.powf(random.uniform());
            let good = random_parzen(level, &dimensions, (seed % 26, floor), &mut random);
            let bad = random_parzen(level, &dimensions, (seed * 6, 0.01), &mut random);
            let uniforms: Vec<_> = (0..24 * (width + 1)).map(|_| random.uniform()).collect();
            let cells = good.sample(&uniforms, 24);
            let candidates: Vec<_> = cells.chunks(width).collect();

            let [log_good, log_bad] = [&good, &bad].map(|parzen| {
                let (screen, plain) = (parzen.screen().unwrap(), parzen.log_densities(&candidates));
                let mut scratch = vec![Lanes::ZERO; screen.n_blocks()];
                for (probe, plain) in screen.probes(&candidates).chunks(width).zip(&plain) {
                    let blocks = 0..screen.n_blocks();
                    let fast = dispatch!(level, simd => screen.log_density(simd, probe, blocks, &mut scratch));
                    assert!((fast - plain).abs() < 0.5 * screen.error(fast), "{seed}: {fast}, {plain}");
                }
                plain
            });
            let score = |index: usize| log_good[index] - log_bad[index];
            let plain = (1..24).fold(0, |best, i| if score(i) > score(best) { i } else { best });
            assert_eq!(
                best(level, &good, &bad, &candidates),
                plain,
                "seed {seed}, {level:?}"
            );
        }
    }
}
