//! Growing one tree, depth first or best first, with any splitter and criterion.

use std::ops::Range;

use crate::build::criterion::Criterion;
use crate::build::split::{Cut, FeatureDraw, Limits, Node, Splitter};
use crate::data::key::Order;
use crate::model::tree::{Branch, Details, Tree};
use crate::workers::{Outcome, Progress};

/// A tree starts with room for this many cuts, so that a small one never grows its lists.
const RESERVED: usize = 512;

/// When to stop splitting.
#[derive(Clone, Copy)]
pub struct Growth {
    pub max_depth: usize,
    pub min_split_rows: usize,
    pub min_gain: f64,
    pub max_leaves: Option<usize>,
}

pub struct Grower<'a, S, C> {
    pub splitter: S,
    pub criterion: C,
    pub features: FeatureDraw,
    pub growth: Growth,
    pub limits: Limits<'a>,
    /// The number of values in each node.
    pub width: usize,
}

/// A node that is yet to be added.
#[derive(Clone)]
struct Bud {
    rows: Range<usize>,
    depth: usize,
    impurity: f64,
    known_constants: usize,
    bounds: [f64; 2],
}

struct Split<Edge> {
    cut: Cut<Edge>,
    gain: f64,
    sides: [Bud; 2],
}

/// The tree so far, and its rows: each node owns a slice of them.
struct Sapling<Edge> {
    tree: Tree,
    rows: Vec<u32>,
    weight: f64,
    /// The nodes that were split, with their cuts and children.
    cuts: Vec<(usize, Cut<Edge>, [usize; 2])>,
}

impl<S: Splitter, C: Criterion> Grower<'_, S, C> {
    pub fn grow(&mut self, weights: &[f64], progress: &mut Progress) -> Outcome<Tree> {
        let mut rows = vec![0; weights.len()];
        let mut len = 0;
        for (row, &weight) in weights.iter().enumerate() {
            rows[len] = row as u32;
            len += usize::from(weight != 0.0);
        }
        rows.truncate(len);
        let mut sapling = Sapling {
            tree: Tree::with_capacity(2 * len.min(RESERVED)),
            rows,
            weight: 0.0,
            cuts: Vec::with_capacity(len.min(RESERVED)),
        };
        let root = Bud {
            rows: 0..len,
            depth: 0,
            impurity: 0.0,
            known_constants: 0,
            bounds: self.limits.bounds,
        };
        match self.growth.max_leaves {
            None => self.depth_first(&mut sapling, root, progress)?,
            Some(max_leaves) => self.best_first(&mut sapling, root, max_leaves, progress)?,
        }
        // Thresholds may lie far apart in memory, and fetched together their waits overlap.
        let Sapling { mut tree, cuts, .. } = sapling;
        for (id, cut, children) in cuts {
            let threshold = self.splitter.threshold(&cut);
            tree.branches[id] = Branch::new(
                children.map(|id| id as u32),
                cut.feature,
                threshold,
                cut.missing_left,
            );
            tree.details[id].threshold = threshold;
        }
        Ok(tree)
    }

    fn depth_first(
        &mut self,
        sapling: &mut Sapling<S::Edge>,
        root: Bud,
        progress: &mut Progress,
    ) -> Outcome<()> {
        let mut stack: Vec<(Bud, Option<usize>)> = vec![(root, None)];
        while let Some((bud, right_of)) = stack.pop() {
            let id = sapling.tree.len();
            if let Some(parent_cut) = right_of {
                sapling.cuts[parent_cut].2[1] = id;
            }
            if let Some(Split {
                cut,
                sides: [left, right],
                ..
            }) = self.add(sapling, bud, progress)?
            {
                stack.push((right, Some(sapling.cuts.len())));
                stack.push((left, None));
                sapling.cuts.push((id, cut, [id + 1, 0]));
            }
        }
        Ok(())
    }

    fn best_first(
        &mut self,
        sapling: &mut Sapling<S::Edge>,
        root: Bud,
        max_leaves: usize,
        progress: &mut Progress,
    ) -> Outcome<()> {
        let mut frontier = Frontier(Vec::new());
        let mut buds = vec![root];
        let mut leaves = 1;
        loop {
            for bud in buds.drain(..) {
                let id = sapling.tree.len();
                let split = self.add(
                    sapling,
                    Bud {
                        known_constants: 0,
                        ..bud
                    },
                    progress,
                )?;
                if let Some(Split { cut, .. }) = &split {
                    // The reference keeps this flag even if the node stays a leaf.
                    sapling.tree.branches[id] =
                        Branch::new([id as u32; 2], 0, 0.0, cut.missing_left);
                }
                frontier.push(split.as_ref().map_or(0.0, |split| split.gain), (id, split));
            }
            let Some((id, split)) = frontier.pop().filter(|_| leaves < max_leaves) else {
                return Ok(());
            };
            if let Some(Split { cut, sides, .. }) = split {
                let left = sapling.tree.len();
                sapling.cuts.push((id, cut, [left, left + 1]));
                buds.extend(sides);
                leaves += 1;
            }
        }
    }

    /// Adds a node as a leaf, and returns the split that it should get.
    #[inline(always)]
    fn add(
        &mut self,
        sapling: &mut Sapling<S::Edge>,
        mut bud: Bud,
        progress: &mut Progress,
    ) -> Outcome<Option<Split<S::Edge>>> {
        let rows = &mut sapling.rows[bud.rows.clone()];
        progress.advance(rows.len())?;
        self.criterion.start(Order::of_rows(rows));
        let weight = self.criterion.weight();
        if bud.depth == 0 {
            bud.impurity = self.criterion.impurity(Order::of_rows(rows));
            sapling.weight = weight;
        }
        let is_leaf = bud.depth >= self.growth.max_depth
            || rows.len() < self.growth.min_split_rows
            || weight < 2.0 * self.limits.min_weight
            || bud.impurity <= f64::EPSILON;
        let split = if is_leaf {
            None
        } else {
            self.split(&bud, rows, sapling.weight, progress)?
        };

        let details = Details {
            threshold: 0.0,
            impurity: bud.impurity,
            weight,
            rows: rows.len() as u32,
        };
        let value = sapling.tree.push(details, self.width)?;
        self.criterion.value(value);
        if self.limits.monotonic.is_some() {
            self.criterion.clip(value, bud.bounds);
        }
        Ok(split)
    }

    #[inline]
    fn split(
        &mut self,
        bud: &Bud,
        rows: &mut [u32],
        tree_weight: f64,
        progress: &mut Progress,
    ) -> Outcome<Option<Split<S::Edge>>> {
        let criterion = &mut self.criterion;
        let mut node = Node {
            start: bud.rows.start,
            rows,
            limits: Limits {
                bounds: bud.bounds,
                ..self.limits
            },
        };
        self.features.known_constants = bud.known_constants;
        let Some(cut) = self
            .splitter
            .split(&mut node, criterion, &mut self.features, progress)?
        else {
            return Ok(None);
        };
        let order = Order::of_rows(node.rows);
        criterion.rewind(order);
        criterion.advance(order, 0, cut.position);
        let [left, right] = criterion.side_impurities(order, cut.position);
        let (weight, [left_weight, right_weight]) = (criterion.weight(), criterion.side_weights());
        let gain = weight / tree_weight
            * (bud.impurity - right_weight / weight * right - left_weight / weight * left);
        if gain + f64::EPSILON < self.growth.min_gain {
            return Ok(None);
        }
        if bud.depth + 1 < self.growth.max_depth {
            self.splitter.descend(&node, cut.position, &self.features);
        }

        let [low, high] = bud.bounds;
        let middle = || {
            criterion
                .side_values()
                .map(|value| value / 2.0)
                .iter()
                .sum()
        };
        let [left_bounds, right_bounds] = match self.limits.direction(cut.feature) {
            0 => [bud.bounds; 2],
            1 => [[low, middle()], [middle(), high]],
            _ => [[middle(), high], [low, middle()]],
        };
        let (depth, known_constants) = (bud.depth + 1, self.features.known_constants);
        let side = |rows, impurity, bounds| Bud {
            rows,
            depth,
            impurity,
            known_constants,
            bounds,
        };
        let edge = bud.rows.start + cut.position;
        let sides = [
            side(bud.rows.start..edge, left, left_bounds),
            side(edge..bud.rows.end, right, right_bounds),
        ];
        Ok(Some(Split { cut, gain, sides }))
    }
}

/// A max-heap by gain. Among equal gains it yields what the reference's C++ heap does on Linux,
/// which `BinaryHeap` does not promise.
struct Frontier<T>(Vec<(f64, T)>);

impl<T> Frontier<T> {
    fn push(&mut self, gain: f64, item: T) {
        self.0.push((gain, item));
        self.sift_up(self.0.len() - 1);
    }

    fn pop(&mut self) -> Option<T> {
        let len = self.0.len().checked_sub(1)?;
        let (_, top) = self.0.swap_remove(0);
        // The entry from the end sinks to the bottom whatever its gain, and then rises.
        let mut at = 0;
        while 2 * at + 1 < len {
            let (left, right) = (2 * at + 1, 2 * at + 2);
            let child = if right == len || self.0[right].0 < self.0[left].0 {
                left
            } else {
                right
            };
            self.0.swap(at, child);
            at = child;
        }
        self.sift_up(at);
        Some(top)
    }

    fn sift_up(&mut self, mut at: usize) {
        while at > 0 && self.0[(at - 1) / 2].0 < self.0[at].0 {
            self.0.swap(at, (at - 1) / 2);
            at = (at - 1) / 2;
        }
    }
}
