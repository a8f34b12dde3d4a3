//! Fitting a forest: what to grow, and each tree's weights.

use std::sync::Arc;

use super::methods::Methods;
use super::plan::Plan;
use super::random::{RandomState, XorShift};
use super::sampling::Sampling;
use crate::build::criterion::{Impurity, Loss, Targets};
use crate::build::grow::Growth;
use crate::build::prune::prune;
use crate::build::sort::{MAX_RANK_BITS, Sorting};
use crate::data::matrix::Input;
use crate::data::table::Table;
use crate::memory::{check_headroom, collected};
use crate::model::categories::SplitKind;
use crate::model::tree::{CheckedTree, Forest};
use crate::workers::{OrStop, Stop, Workers};

pub const MAX_ROWS: usize = 1 << MAX_RANK_BITS;

#[derive(Clone, Copy, PartialEq)]
pub enum CriterionKind {
    Mean(Loss),
    Median,
    Classes(Impurity),
}

#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub criterion_kind: CriterionKind,
    pub random_cuts: bool,
    /// Whether a random cut draws the side for NaN before its threshold.
    pub draws_side_first: bool,
    /// By feature, or empty. Such a column must hold NaN, and each number from 0 to its highest.
    pub is_categorical: &'a [bool],
    pub max_features: usize,
    pub min_leaf_rows: usize,
    pub min_leaf_weight_fraction: f64,
    pub monotonic: Option<&'a [i8]>,
    pub growth: Growth,
    pub ccp_alpha: f64,
    pub sampling: Sampling<'a>,
    pub sorting: Sorting,
    /// Whether float targets are rounded so that their sums do not depend on the rows' order.
    pub order_free: bool,
    /// Without shortcuts, every drawn feature is sorted and scanned. Tests compare the two.
    pub shortcuts: bool,
}

pub fn fit(
    input: Input,
    targets: Targets,
    settings: &Settings,
    seeds: &[u32],
    workers: &Workers,
) -> OrStop<Forest> {
    let mut table = Table::new(input, settings.is_categorical, settings.shortcuts, workers)?;
    let (plan, features) = (Plan::new(&table, &targets, settings), table.columns.len());
    // Order-free trees read each of their small nodes once, and gain nothing from a copy.
    if settings.shortcuts && !plan.is_order_free {
        table.copy_by_row(settings.random_cuts)?;
    }
    let methods = Methods::new(&table, targets, settings, plan, workers)?;
    let trees = workers.map(seeds, |&seed, progress| {
        // The bootstrap and the splitter each start their own generator from the tree's seed.
        let mut random = RandomState::new(seed);
        let splitter_seed = random.clone().seed();
        let weights = settings
            .sampling
            .row_weights(&targets, &mut random, progress)?;
        if weights.iter().all(|&weight| weight == 0.0) {
            return Err(Stop::NoRows);
        }
        let mut tree = methods.grow(&weights, XorShift::new(splitter_seed), progress)?;
        if settings.ccp_alpha > 0.0 {
            tree = prune(&tree, settings.ccp_alpha, progress)?;
        }
        tree.shrink_to_fit();
        check_headroom()?;
        Ok(Arc::new(
            CheckedTree::new(tree, features).expect("a grown tree is sound"),
        ))
    })?;
    let kinds = settings
        .is_categorical
        .iter()
        .map(|&is_categorical| match is_categorical {
            true if settings.random_cuts => SplitKind::Hash,
            true => SplitKind::Set,
            false => SplitKind::Threshold,
        });
    let kinds = collected(kinds)?;
    check_headroom()?;
    Ok(Forest {
        trees,
        features,
        kinds: Arc::new(kinds),
        width: targets.outputs * targets.classes,
    })
}
