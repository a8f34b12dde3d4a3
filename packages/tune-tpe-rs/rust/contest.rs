//! Finds the candidate with the highest ratio of good density to bad.
//!
//! Part of the bad density already caps a candidate's score. So the candidate with the highest cap
//! is always the one to take further, and most drop out after a few blocks of kernels. Those that
//! the estimates cannot tell apart are scored again in full, which makes the result that of
//! `best_by_plain_scores`.

use fearless_simd::{Level, Simd, dispatch};

use crate::dimension::Cell;
use crate::lanes::Lanes;
use crate::parzen::Parzen;
use crate::screen::Screen;

const FIRST_BLOCKS: usize = 8;

/// The index of the first of the best `candidates`, of which there is at least one.
pub fn best(level: Level, good: &Parzen, bad: &Parzen, candidates: &[&[Cell]]) -> usize {
    let finalists = match (good.screen(), bad.screen()) {
        (Some(good), Some(bad)) => dispatch!(level, simd => shortlist(simd, good, bad, candidates)),
        _ => Vec::new(),
    };
    match finalists[..] {
        [] => best_by_plain_scores(good, bad, candidates),
        [winner] => winner,
        _ => {
            let cells: Vec<_> = finalists.iter().map(|&index| candidates[index]).collect();
            finalists[best_by_plain_scores(good, bad, &cells)]
        }
    }
}

pub fn best_by_plain_scores(good: &Parzen, bad: &Parzen, candidates: &[&[Cell]]) -> usize {
    let (good, bad) = (
        good.log_densities(candidates),
        bad.log_densities(candidates),
    );
    let score = |index: usize| good[index] - bad[index];
    (1..candidates.len()).fold(0, |best, index| {
        if score(index) > score(best) {
            index
        } else {
            best
        }
    })
}

struct Runner {
    index: usize,
    log_good: f64,
    log_bad: f64,
    /// The bad blocks before this one are still to be added. Late trials count most, so go first.
    blocks_left: usize,
    /// The true score is at most this.
    cap: f64,
}

/// The indices of the candidates that may be the best, in order.
#[inline(always)]
fn shortlist<S: Simd>(simd: S, good: &Screen, bad: &Screen, candidates: &[&[Cell]]) -> Vec<usize> {
    let width = candidates[0].len();
    let probes: Vec<_> = candidates
        .iter()
        .flat_map(|cells| good.probe(cells))
        .collect();
    let probe = |index: usize| &probes[index * width..][..width];
    let mut scratch = vec![Lanes::ZERO; good.n_blocks().max(bad.n_blocks() / 2 + FIRST_BLOCKS)];
    // By cap, highest last.
    let mut field = Vec::with_capacity(candidates.len());
    for index in 0..candidates.len() {
        let log_good = good.log_density(simd, probe(index), 0..good.n_blocks(), &mut scratch);
        let blocks_left = bad.n_blocks();
        field.push(Runner {
            index,
            log_good,
            log_bad: f64::MIN,
            blocks_left,
            cap: f64::INFINITY,
        });
    }
    let mut finished = Vec::new();
    // The best true score is at least this.
    let mut to_beat = f64::NEG_INFINITY;
    while let Some(mut runner) = field.pop_if(|runner| runner.cap >= to_beat) {
        let stride = FIRST_BLOCKS.max(bad.n_blocks() - runner.blocks_left);
        let blocks = runner.blocks_left.saturating_sub(stride)..runner.blocks_left;
        runner.blocks_left = blocks.start;
        let more = bad.log_density(simd, probe(runner.index), blocks, &mut scratch);
        runner.log_bad = log_add(runner.log_bad, more);
        let score = runner.log_good - runner.log_bad;
        let error = good.error(runner.log_good) + bad.error(runner.log_bad);
        runner.cap = score + error;
        if runner.blocks_left == 0 {
            to_beat = to_beat.max(score - error);
            finished.push(runner);
        } else {
            field.insert(
                field.partition_point(|other| other.cap < runner.cap),
                runner,
            );
        }
    }
    let mut finalists: Vec<_> = finished
        .iter()
        .filter(|runner| runner.cap >= to_beat)
        .map(|runner| runner.index)
        .collect();
    finalists.sort_unstable();
    finalists
}

fn log_add(a: f64, b: f64) -> f64 {
    let (low, high) = (a.min(b), a.max(b));
    if high - low > 40.0 {
        high
    } else {
        high + (1.0 + (low - high).exp()).ln()
    }
}
