//! Choosing where to cut a node.

mod best;
mod chain;
mod features;
mod presorted;
mod random;
mod scan;
mod screen;

pub use best::BestSplitter;
pub use features::FeatureDraw;
pub use random::{RandomSplitter, Values};

use crate::build::criterion::Criterion;
use crate::workers::{Outcome, Progress};

#[derive(Clone, Copy)]
pub struct Cut<Edge> {
    pub feature: usize,
    pub edge: Edge,
    pub missing_left: bool,
    /// The number of rows that go left.
    pub position: usize,
}

/// What a cut must satisfy.
#[derive(Clone, Copy)]
pub struct Limits<'a> {
    pub min_rows: usize,
    pub min_weight: f64,
    /// For each feature, the sign with which predictions may follow it, or 0.
    pub monotonic: Option<&'a [i8]>,
    /// The range that constraints higher up have left for this node's predictions.
    pub bounds: [f64; 2],
}

impl Limits<'_> {
    #[inline(always)]
    pub fn direction(&self, feature: usize) -> i8 {
        self.monotonic.map_or(0, |directions| directions[feature])
    }

    /// Whether the criterion's present cut is heavy enough and runs in the given direction.
    #[inline(always)]
    fn allow(&self, criterion: &impl Criterion, direction: i8) -> bool {
        let [left_weight, right_weight] = criterion.side_weights();
        if left_weight < self.min_weight || right_weight < self.min_weight {
            return false;
        }
        direction == 0 || {
            let [left, right] = criterion.side_values();
            let bounds = self.bounds[0]..=self.bounds[1];
            bounds.contains(&left)
                && bounds.contains(&right)
                && (left - right) * f64::from(direction) <= 0.0
        }
    }
}

/// The node to split. The criterion has already been started on it.
pub struct Node<'a> {
    /// Where `rows` begins among the rows of the whole tree.
    pub start: usize,
    pub rows: &'a mut [u32],
    pub limits: Limits<'a>,
}

pub trait Splitter {
    /// What a cut's threshold follows from.
    type Edge: Copy;

    /// Finds the node's cut, and partitions its rows by it.
    fn split(
        &mut self,
        node: &mut Node,
        criterion: &mut impl Criterion,
        features: &mut FeatureDraw,
        progress: &mut Progress,
    ) -> Outcome<Option<Cut<Self::Edge>>>;

    fn threshold(&self, cut: &Cut<Self::Edge>) -> f64;

    /// Says that the two sides of the cut just found will be searched too.
    fn descend(&mut self, _node: &Node, _position: usize, _features: &FeatureDraw) {}
}
