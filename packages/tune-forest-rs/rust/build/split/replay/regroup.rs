//! The reference's counterpart of a sort for a categorical column: it ranks the categories by
//! their means, as summed in the rows' present order, and then swaps each row into its group.

use crate::build::criterion::Targets;
use crate::build::sort::Sorting;
use crate::build::split::categories::{Ranking, Seen};
use crate::data::key::{ByRow, Key};
use crate::model::categories::MAX_IN_SET;
use crate::workers::OrStop;

#[derive(Clone, Copy, Default)]
struct Bin {
    /// The weighted targets, and the weight.
    sums: [f64; 2],
    rows: u32,
}

/// As in the reference, a weight that is not positive leaves the sum undivided.
#[inline(always)]
fn mean([sum, weight]: [f64; 2]) -> f64 {
    let mean = if weight > 0.0 { sum / weight } else { sum };
    if mean.is_nan() { 0.0 } else { mean }
}

pub struct Regrouper {
    /// The categories of the last regrouping.
    pub ranking: Ranking,
    /// Each row's weighted target, and its weight.
    terms: ByRow<[f64; 2]>,
    /// By category. They are empty between uses.
    bins: [Bin; MAX_IN_SET],
    /// By category: its number of rows, its place in the ranking, and where its free slots end.
    sizes: [u32; MAX_IN_SET],
    places: [u32; MAX_IN_SET],
    ends: [u32; MAX_IN_SET],
}

impl Regrouper {
    pub fn new(targets: &Targets, weights: &[f64], sorting: Sorting) -> OrStop<Self> {
        let mut terms = ByRow::new(weights.len())?;
        for (row, &weight) in weights.iter().enumerate() {
            terms.set(row as u32, [weight * targets.of(row)[0], weight]);
        }
        Ok(Self {
            ranking: Ranking::new(sorting)?,
            terms,
            bins: [Bin::default(); MAX_IN_SET],
            sizes: [0; MAX_IN_SET],
            places: [0; MAX_IN_SET],
            ends: [0; MAX_IN_SET],
        })
    }

    /// Whether the first of two rows in different categories comes first, unless their means tie.
    #[inline(always)]
    pub fn is_in_order(&self, rows: [usize; 2]) -> Option<bool> {
        let [first, second] = rows.map(|row| mean(self.terms.reader()(row as u32)));
        (first != second).then_some(first < second)
    }

    /// Regroups keys whose ranks are categories. They end up with their group's place as a rank.
    #[inline(never)]
    pub fn regroup<K: Key>(&mut self, keys: &mut [K], shift: u32, categories: usize) {
        let category = |key: K| key.rank(shift) as usize % MAX_IN_SET;
        let (terms, bins) = (self.terms.reader(), &mut self.bins);
        let rows = keys.iter().map(|&key| (category(key), terms(key)));
        let seen = Seen::of(rows, categories, |category, term| {
            let bin = &mut bins[category];
            bin.sums = [bin.sums[0] + term[0], bin.sums[1] + term[1]];
            bin.rows += 1;
        });
        let len = seen.each(categories, |index, category| {
            let bin = std::mem::take(&mut bins[category]);
            self.sizes[category] = bin.rows;
            self.ranking.set(index, category, mean(bin.sums));
        });
        self.ranking.rank(len, categories);
        let ranked = || (self.ranking.order().iter()).map(|&index| self.ranking.category(index));
        let mut end = 0;
        for (category, place) in ranked().zip(0..) {
            end += self.sizes[category];
            (self.places[category], self.ends[category]) = (place, end);
        }

        // Each group fills from its end. The row in a group's first slot is swapped away, again
        // and again, until one comes that finds no other slot free.
        let mut start = 0;
        for group in ranked() {
            if self.ends[group] > start {
                let mut key = keys[start as usize];
                loop {
                    let own = category(key);
                    self.ends[own] -= 1;
                    let (to, row) = (self.ends[own], key.row(shift) as u32);
                    let placed = K::pack(self.places[own], row, shift);
                    key = std::mem::replace(&mut keys[to as usize], placed);
                    if to == start {
                        break;
                    }
                }
            }
            start += self.sizes[group];
        }
    }
}
