//! The best cut among a node's drawn features, as random forests choose it.
//!
//! The reference sorts and scans every drawn feature. Here a [`Screen`] first bounds what each
//! could score. Only those that might win are scanned, exactly as the reference scans them, in
//! the row order that the [`Chain`] supplies. Without a screen, that is all of them.

use fearless_simd::{Level, dispatch};

use super::chain::{Chain, Link, SMALL};
use super::presorted::Presorted;
use super::scan::{Spread, scan, spread};
use super::screen::{NO_CUT, Screen};
use super::{Cut, FeatureDraw, Limits, Node, Splitter};
use crate::build::criterion::Criterion;
use crate::build::sort::{Padded, RIGHT, Sorter, Sorting};
use crate::data::key::{Key, Order};
use crate::data::ranks::Ranks;
use crate::data::table::Ranges;
use crate::workers::{Outcome, Progress};

pub struct BestSplitter<'a, K: Key> {
    ranks: &'a Ranks<'a, K>,
    chain: Chain<'a, K>,
    screen: Option<Screen<'a>>,
    partitioner: Sorter<u32>,
    marked: Padded<u32>,
    ranges: Ranges<K::Rank>,
}

/// The best cut so far, which lies between the rows `low` and `high`.
#[derive(Clone, Copy, Default)]
struct Best {
    score: f64,
    link: usize,
    position: usize,
    low: usize,
    high: usize,
    /// Where NaN goes, if the node has any in this feature.
    missing_left: Option<bool>,
}

impl<'a, K: Key> BestSplitter<'a, K> {
    pub fn new(
        ranks: &'a Ranks<'a, K>,
        weights: &[f64],
        sorting: Sorting,
        order_free: bool,
        progress: &mut Progress,
    ) -> Outcome<Self> {
        let len = weights.iter().filter(|&&weight| weight != 0.0).count();
        let presorted = (ranks.presorted && len > SMALL)
            .then(|| Presorted::new(ranks, weights, len, sorting.level, progress));
        let chain = Chain::new(
            ranks,
            presorted.transpose()?,
            Sorter::new(sorting, len),
            order_free,
        );
        Ok(Self {
            ranks,
            chain,
            screen: None,
            partitioner: Sorter::new(sorting, len),
            marked: Padded::new(len),
            ranges: Ranges::new(ranks.columns.len()),
        })
    }

    /// Screens features by their squared error. The weights must be whole numbers.
    pub fn enable_screen(&mut self, targets: &'a [f64], weights: &'a [f64], level: Level) {
        self.screen = Some(Screen::new(targets, weights, level));
    }

    /// Makes a link of each drawn feature whose sort would move any row.
    #[inline]
    fn draw_links(&mut self, rows: &[u32], features: &mut FeatureDraw) -> Outcome<()> {
        let (ranks, mut links) = (self.ranks, std::mem::take(&mut self.chain.links));
        links.clear();
        if ranks.presorted && rows.len() <= SMALL {
            let bounds = [K::stored(0), K::stored(u32::MAX)];
            let level = self.partitioner.sorting.level;
            dispatch!(level, _ => ranks.table.ranges(rows, &mut self.ranges, bounds));
            let ranges = &self.ranges;
            draw_with(ranks, rows, features, &mut links, |feature| {
                let [low, high] = ranges.of(feature);
                Some(high.into() - low.into())
            })?;
        } else {
            draw_with(ranks, rows, features, &mut links, |feature| {
                self.chain
                    .list_of(feature)
                    .map(|list| list.rank(list.len() - 1) - list.rank(0))
            })?;
        }
        self.chain.links = links;
        Ok(())
    }

    /// Sets what bounds can be had without sorting. Says whether the screen can be used.
    fn bound_links(
        &mut self,
        node: &Node,
        criterion: &impl Criterion,
        progress: &mut Progress,
    ) -> Outcome<bool> {
        if let [first, second] = *node.rows {
            self.bound_pair([first as usize, second as usize], &node.limits);
            return Ok(false);
        }
        let Some(screen) = &mut self.screen else {
            return Ok(false);
        };
        if !screen.start(node.rows, criterion.weight(), criterion.mean()) {
            return Ok(false);
        }
        if node.rows.len() <= SMALL {
            screen.bound_small(
                &mut self.chain.links,
                self.ranks,
                node.rows,
                node.limits.min_rows,
            );
            return Ok(true);
        }
        for link in 0..self.chain.links.len() {
            let missing = self.ranks.columns[self.chain.links[link].feature].missing;
            if let Some(list) = self.chain.list(link)
                && Some(list.rank(list.len() - 1)) != missing
            {
                self.chain.links[link].bound = screen.bound(list, node.limits.min_rows);
                progress.advance(node.rows.len())?;
            }
        }
        Ok(true)
    }

    /// Two rows have two orders, and a feature that repeats an earlier order cannot beat it.
    fn bound_pair(&mut self, rows: [usize; 2], limits: &Limits) {
        let mut seen = [false; 2];
        for link in &mut self.chain.links {
            let (column, ranks) = (
                &self.ranks.columns[link.feature],
                self.ranks.of(link.feature),
            );
            link.untied = true;
            if link.varies && column.missing.is_none() && limits.direction(link.feature) == 0 {
                let seen = &mut seen[usize::from(ranks(rows[0]) < ranks(rows[1]))];
                link.bound = if *seen { NO_CUT } else { f32::INFINITY };
                *seen = true;
            }
        }
    }

    /// Scans every link whose bound reaches `floor`.
    fn scan_links(
        &mut self,
        node: &Node,
        criterion: &mut impl Criterion,
        floor: f32,
        screened: bool,
        progress: &mut Progress,
    ) -> Outcome<Best> {
        let mut best = Best {
            score: f64::NEG_INFINITY,
            ..Best::default()
        };
        let (len, limits) = (node.rows.len(), &node.limits);
        for link in 0..self.chain.links.len() {
            let Link { feature, bound, .. } = self.chain.links[link];
            if bound < floor {
                continue;
            }
            let missing = self.chain.sort_through(link, progress)?;
            let passes = match missing {
                0 => &[(1..len, None)][..],
                _ => &[
                    (1..len - missing + 1, Some(false)),
                    (missing + 1..len, Some(true)),
                ],
            };
            for (positions, missing_left) in passes.iter().cloned() {
                if missing_left == Some(true) {
                    self.chain.move_missing_first();
                }
                let order = self.chain.order();
                if let Some(screen) = &mut self.screen
                    && screened
                    && bound == f32::INFINITY
                    && len > SMALL
                    && screen.bound(order, limits.min_rows)
                        < screen.least_merit(criterion.as_squared_error(best.score))
                {
                    continue;
                }
                let positions = positions.start.max(limits.min_rows)
                    ..positions.end.min(len - limits.min_rows + 1);
                let (score, position) = scan(
                    self.ranks, feature, order, positions, limits, criterion, best.score,
                );
                if score > best.score {
                    let (low, high) = (order.row(position - 1), order.row(position));
                    best = Best {
                        score,
                        link,
                        position,
                        low,
                        high,
                        missing_left,
                    };
                }
            }
        }
        Ok(best)
    }

    fn search(
        &mut self,
        node: &Node,
        criterion: &mut impl Criterion,
        progress: &mut Progress,
    ) -> Outcome<Best> {
        let screened = self.bound_links(node, criterion, progress)?;
        let Some(screen) = self.screen.as_ref().filter(|_| screened) else {
            return self.scan_links(node, criterion, 0.0, false, progress);
        };
        let bounds = self.chain.links.iter().map(|link| link.bound);
        let top = bounds.fold(0.0, |top, bound| {
            if bound > top && bound.is_finite() {
                bound
            } else {
                top
            }
        });
        let expected = screen.least_score(top);
        let best = self.scan_links(
            node,
            criterion,
            screen.least_merit(expected),
            true,
            progress,
        )?;
        let score = criterion.as_squared_error(best.score);
        match &self.screen {
            // The most promising cut was forbidden, by a limit that the screen does not know.
            Some(screen) if score < expected => {
                self.chain.restart(node.start, node.rows);
                self.scan_links(node, criterion, screen.least_merit(score), true, progress)
            }
            _ => Ok(best),
        }
    }

    /// The reference partitions the order left by its last sort, not by the winner's.
    fn partition(&mut self, rows: &mut [u32], best: &Best, progress: &mut Progress) -> Outcome<()> {
        if let [first, second] = rows {
            (*first, *second) = (best.low as u32, best.high as u32);
            return Ok(());
        }
        if !self.chain.order_free {
            self.chain
                .sort_through(self.chain.links.len() - 1, progress)?;
            self.chain.move_missing_first();
        } else if let Some(list) = self.chain.list(best.link)
            && best.missing_left != Some(true)
        {
            rows.iter_mut()
                .zip(list.rows(0..list.len()))
                .for_each(|(slot, row)| *slot = row as u32);
            return Ok(());
        }
        let feature = self.chain.links[best.link].feature;
        let highest_left = self.ranks.of(feature)(best.low);
        let missing = self.ranks.columns[feature].missing;
        let missing_left = missing
            .filter(|_| best.missing_left == Some(true))
            .unwrap_or(u32::MAX);
        self.chain.rekey(best.link);
        let Order { keys, shift } = self.chain.order();
        self.marked.fill(keys.iter().map(|key| {
            let right = (key.rank(shift) > highest_left) & (key.rank(shift) != missing_left);
            key.row(shift) as u32 | (RIGHT * u32::from(right))
        }));
        self.partitioner.partition(&mut self.marked);
        rows.copy_from_slice(&self.marked);
        Ok(())
    }
}

impl<K: Key> Splitter for BestSplitter<'_, K> {
    /// The rows on either side of the cut.
    type Edge = [u32; 2];

    fn split(
        &mut self,
        node: &mut Node,
        criterion: &mut impl Criterion,
        features: &mut FeatureDraw,
        progress: &mut Progress,
    ) -> Outcome<Option<Cut<[u32; 2]>>> {
        self.chain.restart(node.start, node.rows);
        self.draw_links(node.rows, features)?;
        let best = self.search(node, criterion, progress)?;
        if best.position == 0 {
            return Ok(None);
        }
        self.partition(node.rows, &best, progress)?;
        Ok(Some(Cut {
            feature: self.chain.links[best.link].feature,
            edge: [best.low as u32, best.high as u32],
            missing_left: best
                .missing_left
                .unwrap_or(2 * best.position > node.rows.len()),
            position: best.position,
        }))
    }

    #[inline]
    fn threshold(&self, cut: &Cut<[u32; 2]>) -> f64 {
        let [low, high] = cut
            .edge
            .map(|row| f64::from(self.ranks.matrix.get(row as usize, cut.feature)));
        if high.is_nan() {
            f64::INFINITY
        } else {
            low / 2.0 + high / 2.0
        }
    }

    fn descend(&mut self, node: &Node, position: usize, features: &FeatureDraw) {
        let larger = position.max(node.rows.len() - position);
        if let Some(presorted) = &mut self.chain.presorted
            && larger > SMALL
            && larger >= 2 * node.limits.min_rows
        {
            presorted.divide(node.start, node.rows, position, features.varying());
        }
    }
}

/// `gap` gives the difference between a feature's highest and lowest ranks, if that is at hand.
#[inline(never)]
fn draw_with<K: Key>(
    ranks: &Ranks<K>,
    rows: &[u32],
    features: &mut FeatureDraw,
    links: &mut Vec<Link>,
    gap: impl Fn(usize) -> Option<u32>,
) -> Outcome<()> {
    let columns = &ranks.columns[..];
    features.draw(|feature, _| {
        let spread = match (gap(feature), columns[feature].reach) {
            (Some(gap), reach) if gap > reach => Spread::Varied,
            (Some(_), 0) => Spread::Equal,
            _ => spread(ranks, feature, rows),
        };
        let (varies, bound) = match spread {
            Spread::Equal => return Ok(false),
            Spread::Near => (false, NO_CUT),
            Spread::Varied => (true, f32::INFINITY),
        };
        links.push(Link {
            feature,
            varies,
            untied: false,
            bound,
        });
        Ok(varies)
    })
}
