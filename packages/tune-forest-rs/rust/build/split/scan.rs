//! The reference's two looks at one feature of a node: whether it varies, and its best cut.

use std::ops::Range;

use super::Limits;
use crate::build::criterion::Criterion;
use crate::data::key::{Key, Order};
use crate::data::ranks::Ranks;

pub enum Spread {
    Equal,
    /// Different values, but too close for a cut.
    Near,
    Varied,
}

#[inline(never)]
pub fn spread<K: Key>(ranks: &Ranks<K>, feature: usize, rows: &[u32]) -> Spread {
    let column = &ranks.columns[feature];
    let by_row = ranks.of(feature);
    let ranked = |row: &u32| (by_row(*row as usize), *row as usize);
    let first = ranked(&rows[0]).0;
    let mut gaps = rows[1..].iter().map(|row| ranked(row).0.abs_diff(first));
    if gaps.any(|gap| gap > column.reach) {
        return Spread::Varied;
    }
    if column.reach == 0 {
        return Spread::Equal;
    }
    match (rows.iter().map(ranked).min(), rows.iter().map(ranked).max()) {
        (Some(low), Some(high)) if low.0 < high.0 => match ranks.near(feature, low.1, high.1) {
            true => Spread::Near,
            false => Spread::Varied,
        },
        _ => Spread::Equal,
    }
}

/// The highest score among the allowed cuts at `positions` and the first position that has it,
/// if that is above `to_beat`.
#[inline(never)]
pub fn scan<K: Key>(
    ranks: &Ranks<K>,
    feature: usize,
    order: Order<K>,
    positions: Range<usize>,
    limits: &Limits,
    criterion: &mut impl Criterion,
    to_beat: f64,
) -> (f64, usize) {
    let (column, direction) = (&ranks.columns[feature], limits.direction(feature));
    let (mut best, mut from) = ((to_beat, 0), 0);
    criterion.rewind(order);
    for position in positions.start.max(1)..positions.end.min(order.len()) {
        let (low, high) = (order.rank(position - 1), order.rank(position));
        if high - low <= column.reach
            && (low == high
                || (column.is_crowded(low)
                    && ranks.near(feature, order.row(position - 1), order.row(position))))
        {
            continue;
        }
        // The same call, but the compiler reduces the first, and commonest, to one addition.
        match from == position - 1 {
            true => criterion.advance(order, position - 1, position),
            false => criterion.advance(order, from, position),
        }
        from = position;
        if limits.allow(criterion, direction) && criterion.may_beat(best.0) {
            let score = criterion.score();
            best = std::hint::select_unpredictable(score > best.0, (score, position), best);
        }
    }
    best
}
