//! The order in which the reference would hold a node's rows, worked out only when asked for.
//!
//! The reference sorts a node by each drawn feature in turn, and each sort starts from the order
//! that the previous one left. These sorts are the links of a chain. A link without ties has only
//! one possible result, so the order after any link follows from the latest such link before it.

use std::ops::Range;

use super::presorted::Presorted;
use crate::build::sort::{MAX_RANK_BITS, Padded, SHORT, Sorter};
use crate::data::key::{ByRow, Key, Order};
use crate::data::ranks::Ranks;
use crate::workers::{Outcome, Progress};

/// Nodes with more rows than this use the presorted lists.
pub const SMALL: usize = 24;
const LARGE: usize = 512;

#[derive(Clone, Copy)]
pub struct Link {
    pub feature: usize,
    /// False for a feature whose values differ too little to be cut, but still reorder the rows.
    pub varies: bool,
    /// True only if no two rows share a value.
    pub untied: bool,
    /// No cut of this feature screens higher.
    pub bound: f32,
}

pub struct Chain<'a, K: Key> {
    pub links: Vec<Link>,
    pub presorted: Option<Presorted<K>>,
    sorter: Sorter<K>,
    /// Whether every sum is exact, so that the order of tied rows has no effect.
    pub order_free: bool,
    ranks: &'a Ranks<'a, K>,
    node: Range<usize>,
    keys: Padded<K>,
    keys_by_row: ByRow<K>,
    /// `keys` holds the order after this many links.
    applied: usize,
    /// How many NaN rows are at the end of `keys`, waiting to be moved to its front.
    missing: usize,
}

impl<'a, K: Key> Chain<'a, K> {
    pub fn new(
        ranks: &'a Ranks<'a, K>,
        presorted: Option<Presorted<K>>,
        sorter: Sorter<K>,
        order_free: bool,
    ) -> Self {
        let (links, keys) = (Vec::new(), Padded::new(ranks.matrix.rows));
        Self {
            links,
            presorted,
            sorter,
            order_free,
            ranks,
            node: 0..0,
            keys,
            keys_by_row: ByRow::new(ranks.matrix.rows),
            applied: 0,
            missing: 0,
        }
    }

    /// Goes back to the order in which the node received its rows.
    #[inline]
    pub fn restart(&mut self, start: usize, rows: &[u32]) {
        self.node = start..start + rows.len();
        self.keys
            .fill(rows.iter().map(|&row| K::pack(0, row, self.ranks.shift)));
        (self.applied, self.missing) = (0, 0);
    }

    #[inline]
    pub fn order(&self) -> Order<'_, K> {
        Order {
            keys: &self.keys,
            shift: self.ranks.shift,
        }
    }

    /// The node sorted by a link's feature, with ties in no particular order, if that is at hand.
    #[inline]
    pub fn list(&self, link: usize) -> Option<Order<'_, K>> {
        let Link {
            feature, varies, ..
        } = self.links[link];
        self.list_of(feature).filter(|_| varies)
    }

    /// The list of a feature that is constant here may hold the rows of an ancestor.
    #[inline(always)]
    pub fn list_of(&self, feature: usize) -> Option<Order<'_, K>> {
        let presorted = self
            .presorted
            .as_ref()
            .filter(|_| self.node.len() > SMALL)?;
        Some(Order {
            keys: presorted.list(feature, self.node.clone()),
            shift: self.ranks.shift,
        })
    }

    /// Moves on to the order after `last`, and counts the NaN rows at its end.
    #[inline]
    pub fn sort_through(&mut self, last: usize, progress: &mut Progress) -> Outcome<usize> {
        let mut first = last;
        while first > self.applied && !self.stands_alone(first) {
            first -= 1;
        }
        let mut next = first.max(self.applied);
        while next <= last {
            self.move_missing_first();
            next += self.apply(next..last + 1);
            progress.advance(self.keys.len())?;
        }
        self.applied = last + 1;
        Ok(self.missing)
    }

    /// The reference's second pass over a feature with NaN.
    #[inline]
    pub fn move_missing_first(&mut self) {
        if self.missing > 0 {
            self.keys.rotate_right(self.missing);
            self.missing = 0;
        }
    }

    /// Gives the rows their ranks in a link's feature, without moving them.
    #[inline(always)]
    pub fn rekey(&mut self, link: usize) {
        let Link {
            feature, varies, ..
        } = self.links[link];
        let shift = self.ranks.shift;
        // A long list is still in the cache, where its rows of the table would not be.
        if let Some(presorted) = &self.presorted
            && varies
            && self.keys.len() > LARGE
        {
            for &key in presorted.list(feature, self.node.clone()) {
                self.keys_by_row.set(key.row(shift) as u32, key);
            }
            let rekeyed = self.keys_by_row.reader();
            self.keys.iter_mut().for_each(|key| *key = rekeyed(*key));
            return;
        }
        let ranks = self.ranks.of(feature);
        for key in self.keys.iter_mut() {
            let row = key.row(shift);
            *key = K::pack(ranks(row), row as u32, shift);
        }
    }

    /// Whether the links before this one have no bearing on its result.
    #[inline]
    fn stands_alone(&self, link: usize) -> bool {
        self.order_free || self.links[link].untied || self.list(link).is_some_and(untied)
    }

    /// Applies the first of `links`, or several at once, and says how many.
    #[inline]
    fn apply(&mut self, links: Range<usize>) -> usize {
        let Link {
            feature, varies, ..
        } = self.links[links.start];
        let column = &self.ranks.columns[feature];
        let (shift, len) = (self.ranks.shift, self.keys.len());
        let range = self.node.clone();
        let listed = varies && len > SMALL;
        if let Some(presorted) = &self.presorted
            && listed
            && self.stands_alone(links.start)
        {
            self.keys.copy_from_slice(presorted.list(feature, range));
            let is_missing = |key: &&K| Some(key.rank(shift)) == column.missing;
            self.missing = self.keys.iter().rev().take_while(is_missing).count();
            return 1;
        }
        self.rekey(links.start);
        if let Some(presorted) = &self.presorted
            && listed
            && column.missing.is_none()
            && self
                .sorter
                .sort_ties(&mut self.keys, presorted.list(feature, range), shift)
        {
            return 1;
        }
        let mut applied = 1;
        if let Some(rank) = column.missing {
            self.missing = self.sorter.move_missing_last(&mut self.keys, shift, rank);
        } else if len <= SHORT && self.sorter.sorting.stable_when_short {
            // The last link stays apart, because a scan may read its ranks.
            applied += self.prefix_ranks(column.bits, links.start + 1..links.end - 1);
        }
        self.sorter.sort(&mut self.keys, len - self.missing, shift);
        applied
    }

    /// Stable sorts in a row equal one sort by their ranks written side by side, the latest first.
    /// Puts the ranks of as many `links` as fit before the `bits` in use, and counts those links.
    #[inline]
    fn prefix_ranks(&mut self, mut bits: u32, links: Range<usize>) -> usize {
        let shift = self.ranks.shift;
        let room = K::rank_bits(shift).min(MAX_RANK_BITS);
        for link in links.clone() {
            let column = &self.ranks.columns[self.links[link].feature];
            if column.missing.is_some() || bits + column.bits > room {
                return link - links.start;
            }
            let ranks = self.ranks.of(self.links[link].feature);
            for key in self.keys.iter_mut() {
                *key |= K::pack(ranks(key.row(shift)) << bits, 0, shift);
            }
            bits += column.bits;
        }
        links.len()
    }
}

fn untied<K: Key>(list: Order<K>) -> bool {
    let (lows, highs) = (list.keys.chunks(64), list.keys[1..].chunks(64));
    // Whole chunks are compared without a branch, so that they vectorise.
    lows.zip(highs).all(|(lows, highs)| {
        let pairs = lows.iter().zip(highs);
        pairs.fold(true, |untied, (low, high)| {
            untied & (low.rank(list.shift) != high.rank(list.shift))
        })
    })
}
