//! The order in which the reference would hold a node's rows, worked out only when asked for.
//!
//! The reference sorts a node by each drawn feature in turn, and each sort starts from the order
//! that the previous one left. These sorts are the links of a chain. A link without ties has only
//! one possible result, so the order after any link follows from the latest such link before it.

use std::ops::Range;

use super::presorted::Presorted;
use crate::key::{Key, Order};
use crate::ranks::Ranks;
use crate::sort::{Sorter, move_missing_last};
use crate::workers::{Outcome, Pulse};

/// Nodes with more rows than this use the presorted lists.
pub const SMALL: usize = 24;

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

pub struct Chain<'a, K> {
    pub links: Vec<Link>,
    pub presorted: Option<Presorted<K>>,
    pub sorter: Sorter,
    /// Whether every sum is exact, so that the order of tied rows has no effect.
    pub order_free: bool,
    ranks: &'a Ranks<'a>,
    node: Range<usize>,
    keys: Vec<K>,
    /// `keys` holds the order after this many links.
    applied: usize,
    /// How many NaN rows are at the end of `keys`, waiting to be moved to its front.
    missing: usize,
}

impl<'a, K: Key> Chain<'a, K> {
    pub fn new(
        ranks: &'a Ranks,
        presorted: Option<Presorted<K>>,
        sorter: Sorter,
        order_free: bool,
    ) -> Self {
        let (links, keys) = (Vec::new(), Vec::new());
        Self {
            links,
            presorted,
            sorter,
            order_free,
            ranks,
            node: 0..0,
            keys,
            applied: 0,
            missing: 0,
        }
    }

    /// Goes back to the order in which the node received its rows.
    #[inline]
    pub fn restart(&mut self, start: usize, rows: &[u32]) {
        self.node = start..start + rows.len();
        self.keys.clear();
        self.keys
            .extend(rows.iter().map(|&row| K::pack(0, row, self.ranks.shift)));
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
        let presorted = self
            .presorted
            .as_ref()
            .filter(|_| varies && self.node.len() > SMALL)?;
        Some(Order {
            keys: presorted.list(feature, self.node.clone()),
            shift: self.ranks.shift,
        })
    }

    /// Moves on to the order after `last`, and counts the NaN rows at its end.
    #[inline]
    pub fn sort_through(&mut self, last: usize, pulse: &mut Pulse) -> Outcome<usize> {
        let mut first = last;
        while first > self.applied && !self.stands_alone(first) {
            first -= 1;
        }
        for link in first.max(self.applied)..=last {
            self.move_missing_first();
            self.apply(link);
            pulse.beat(self.keys.len())?;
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

    /// Whether the links before this one have no bearing on its result.
    #[inline]
    fn stands_alone(&self, link: usize) -> bool {
        self.order_free || self.links[link].untied || self.list(link).is_some_and(untied)
    }

    #[inline]
    fn apply(&mut self, link: usize) {
        let Link {
            feature, varies, ..
        } = self.links[link];
        let (column, shift) = (&self.ranks.columns[feature], self.ranks.shift);
        if let Some(presorted) = &self.presorted
            && varies
            && self.node.len() > SMALL
            && self.stands_alone(link)
        {
            self.keys
                .copy_from_slice(presorted.list(feature, self.node.clone()));
            let is_missing = |key: &&K| Some(key.rank(shift)) == column.missing;
            self.missing = self.keys.iter().rev().take_while(is_missing).count();
            return;
        }
        for key in &mut self.keys {
            let row = key.row(shift);
            *key = K::pack(column.ranks[row], row as u32, shift);
        }
        self.missing = column
            .missing
            .map_or(0, |rank| move_missing_last(&mut self.keys, shift, rank));
        let numbers = self.keys.len() - self.missing;
        self.sorter.sort(&mut self.keys[..numbers], shift);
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
