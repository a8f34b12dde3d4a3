//! Finds the candidate with the highest ratio of good density to bad.
//!
//! Part of the bad density already caps a candidate's score. So the candidate with the highest cap
//! is always the one to take further, and most drop out after a few blocks of kernels. Those that
//! the estimates cannot tell apart are scored again in `f64`, so the winner is the one that scoring
//! all of them in `f64` would give.

use fearless_simd::{Level, Simd, dispatch};

use crate::dimension::Cell;
use crate::fast_density::FastDensity;
use crate::lanes::Lanes;
use crate::parzen::Parzen;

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

/// One candidate's log ratio of the two densities, as far as it is known.
struct Score {
    index: usize,
    good: Estimate,
    bad: Estimate,
}

impl Score {
    fn at_most(&self) -> f64 {
        self.good.value - self.bad.value + (self.good.error + self.bad.error)
    }

    fn at_least(&self) -> f64 {
        self.good.value - self.bad.value - (self.good.error + self.bad.error)
    }
}

/// The index of the first of the best `candidates`.
pub fn best(level: Level, good: &Parzen, bad: &Parzen, candidates: &[&[Cell]]) -> usize {
    let unknown = |index| Score {
        index,
        good: Estimate::UNKNOWN,
        bad: Estimate::UNKNOWN,
    };
    let mut scores = match (good.fast_density(), bad.fast_density()) {
        (Some(good), Some(bad)) => dispatch!(level, simd => estimate(simd, good, bad, candidates)),
        _ => (0..candidates.len()).map(unknown).collect(),
    };
    drop_losers(&mut scores);
    // The good set goes first: it is the smaller, and its sharp kernels have the larger error.
    rescore(&mut scores, good, candidates, |score| &mut score.good);
    rescore(&mut scores, bad, candidates, |score| &mut score.bad);
    scores.iter().map(|score| score.index).min().unwrap_or(0)
}

fn drop_losers(scores: &mut Vec<Score>) {
    let to_beat = scores
        .iter()
        .map(Score::at_least)
        .fold(f64::NEG_INFINITY, f64::max);
    scores.retain(|score| score.at_most() >= to_beat);
}

fn rescore(
    scores: &mut Vec<Score>,
    parzen: &Parzen,
    candidates: &[&[Cell]],
    side: impl Fn(&mut Score) -> &mut Estimate,
) {
    if scores.len() > 1 {
        let cells: Vec<_> = scores.iter().map(|score| candidates[score.index]).collect();
        for (score, value) in scores.iter_mut().zip(parzen.log_densities(&cells)) {
            *side(score) = Estimate { value, error: 0.0 };
        }
        drop_losers(scores);
    }
}

/// The candidates that stayed in until their estimates were whole.
#[inline(always)]
fn estimate<S: Simd>(
    simd: S,
    good: &FastDensity,
    bad: &FastDensity,
    candidates: &[&[Cell]],
) -> Vec<Score> {
    let probes = good.probes(candidates);
    let width = probes.len() / candidates.len();
    let probe = |index: usize| &probes[index * width..][..width];
    let mut scratch = vec![Lanes::ZERO; good.n_blocks().max(bad.n_blocks() / 2 + FIRST_BLOCKS)];
    // (cap, the bad blocks that are still to be added, score), with the highest cap last.
    let mut queue = Vec::with_capacity(candidates.len());
    for index in 0..candidates.len() {
        let value = good.log_density(simd, probe(index), 0..good.n_blocks(), &mut scratch);
        let score = Score {
            index,
            good: Estimate {
                value,
                error: good.error(value),
            },
            bad: Estimate::UNKNOWN,
        };
        queue.push((f64::INFINITY, bad.n_blocks(), score));
    }
    let mut finished = Vec::new();
    let mut to_beat = f64::NEG_INFINITY;
    while let Some((_, left, mut score)) = queue.pop_if(|(cap, ..)| *cap >= to_beat) {
        // Late trials weigh most and lie nearest, so they go first, in strides that double.
        let blocks = left.saturating_sub(FIRST_BLOCKS.max(bad.n_blocks() - left))..left;
        let more = bad.log_density(simd, probe(score.index), blocks.clone(), &mut scratch);
        let value = log_add(score.bad.value, more);
        score.bad = Estimate {
            value,
            error: bad.error(value),
        };
        if blocks.start == 0 {
            to_beat = to_beat.max(score.at_least());
            finished.push(score);
        } else {
            let cap = score.at_most();
            queue.insert(
                queue.partition_point(|other| other.0 < cap),
                (cap, blocks.start, score),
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
                let (fast_density, plain) = (parzen.fast_density().unwrap(), parzen.log_densities(&candidates));
                let mut scratch = vec![Lanes::ZERO; fast_density.n_blocks()];
                for (probe, plain) in fast_density.probes(&candidates).chunks(width).zip(&plain) {
                    let blocks = 0..fast_density.n_blocks();
                    let fast = dispatch!(level, simd => fast_density.log_density(simd, probe, blocks, &mut scratch));
                    assert!((fast - plain).abs() < 0.5 * fast_density.error(fast), "{seed}: {fast}, {plain}");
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
