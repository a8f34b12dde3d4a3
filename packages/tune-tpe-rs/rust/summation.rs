//! Sums in NumPy's order. Choices with equal counts tie on paper, and rounding then decides which
//! of them Optuna takes.

use std::ops::Range;

/// The sum of `term` over `range`, pairwise over runs of eight accumulators.
pub fn pairwise_sum(range: Range<usize>, term: &impl Fn(usize) -> f64) -> f64 {
    let Range { start, end } = range;
    let len = end - start;
    if len > 128 {
        let middle = start + len / 16 * 8;
        return pairwise_sum(start..middle, term) + pairwise_sum(middle..end, term);
    }
    let whole = end - len % 8;
    let mut lanes = [0.0; 8];
    for run in (start..whole).step_by(8) {
        for (lane, sum) in lanes.iter_mut().enumerate() {
            *sum += term(run + lane);
        }
    }
    let [a, b, c, d, e, f, g, h] = lanes;
    (whole..end).fold(((a + b) + (c + d)) + ((e + f) + (g + h)), |sum, index| {
        sum + term(index)
    })
}
