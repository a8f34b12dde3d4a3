//! How the two estimators get their bandwidths and weights.

use fearless_simd::Level;

use crate::parzen::Parzen;
use crate::random::Random;

/// The newest this many trials of a set weigh fully.
const RECENT: usize = 25;

/// Optuna's rule: sigma is the gap to the neighbours, and older trials fade.
pub fn fit_by_gaps(level: Level, parzen: &mut Parzen, fade: bool) {
    let count = parzen.len();
    parzen.fit_gaps(1.0 / (count + 2).min(100) as f64);
    let old = if fade {
        count.saturating_sub(RECENT)
    } else {
        0
    };
    let first = 1.0 / count as f64;
    let step = (1.0 - first) / old.saturating_sub(1).max(1) as f64;
    let weight = |place: usize| {
        if place + 1 < old || (place == 0 && old == 1) {
            place as f64 * step + first
        } else {
            1.0
        }
    };
    parzen.weigh(level, (0..count).map(weight), 1.0 / (count + 1) as f64);
}

pub fn fit_good(
    level: Level,
    parzen: &mut Parzen,
    _ranks: &[usize],
    _n: usize,
    _random: &mut Random,
) {
    fit_by_gaps(level, parzen, false);
}
