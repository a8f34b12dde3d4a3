//! Fitting a forest: the work that its trees share, and each tree's splitter and criterion.

use std::sync::Arc;

use crate::build::criterion::{
    AbsoluteError, ClassCounts, Criterion, Impurity, Loss, Means, TargetRanks, Targets,
};
use crate::build::grow::{Grower, Growth};
use crate::build::prune::prune;
use crate::build::sort::{MAX_RANK_BITS, Sorting};
use crate::build::split::{BestSplitter, FeatureDraw, Limits, RandomSplitter, Splitter, Values};
use crate::data::key::Key;
use crate::data::matrix::Matrix;
use crate::data::ranks::Ranks;
use crate::ensemble::random::{RandomState, XorShift};
use crate::ensemble::sampling::{Sampling, numpy_sum};

use crate::model::tree::{CheckedTree, Forest, Tree};
use crate::workers::{Outcome, Progress, Stop, Workers};

pub const MAX_ROWS: usize = 1 << MAX_RANK_BITS;

#[derive(Clone, Copy, PartialEq)]
pub enum Objective {
    Mean(Loss),
    Median,
    Classes(Impurity),
}

#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub objective: Objective,
    pub random_cuts: bool,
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

enum Features<'a> {
    NarrowRanks(Ranks<'a, u32>),
    WideRanks(Ranks<'a, u64>),
    Values(Values),
}

struct Shared<'a> {
    settings: &'a Settings<'a>,
    features: Features<'a>,
    feature_count: usize,
    targets: Targets<'a>,
    target_ranks: Option<TargetRanks>,
    /// Whole weights that total less than this make every sum exact.
    exact_below: f64,
}

pub fn fit(
    matrix: Matrix,
    targets: Targets,
    settings: &Settings,
    seeds: &[u32],
    workers: &Workers,
) -> Outcome<Forest> {
    // Presorted lists pay for every feature at every split, drawn or not.
    // They also take as much memory as X, which on wide data would outweigh the trees.
    let reads_most_features = matrix.features <= 512.min(8 * settings.max_features);
    let features = if settings.random_cuts {
        Features::Values(Values::new(matrix, reads_most_features, workers)?)
    } else {
        let presort = reads_most_features && settings.shortcuts;
        match Ranks::new(matrix, presort, workers)? {
            Some(ranks) => Features::NarrowRanks(ranks),
            None => Features::WideRanks(
                Ranks::new(matrix, presort, workers)?.expect("wide keys hold any rank"),
            ),
        }
    };
    let shared = Shared {
        settings,
        features,
        feature_count: matrix.features,
        targets,
        target_ranks: (settings.objective == Objective::Median).then(|| TargetRanks::new(&targets)),
        exact_below: exact_below(settings.objective, &targets),
    };
    let trees = workers.map(seeds, |&seed, progress| {
        let tree = CheckedTree::new(shared.tree(seed, progress)?, shared.feature_count);
        Ok(Arc::new(tree.expect("a grown tree is sound")))
    })?;
    Ok(Forest {
        trees,
        features: matrix.features,
        width: targets.outputs * targets.classes,
    })
}

/// Sums of multiples of one power of two are exact while they stay within 53 bits of it.
fn exact_below(objective: Objective, targets: &Targets) -> f64 {
    const STEPS_PER_UNIT: f64 = 65536.0;
    match objective {
        Objective::Classes(_) => f64::INFINITY,
        Objective::Mean(Loss::Squared) => {
            let (mut any_bits, mut largest) = (0, 1);
            for y in targets.values {
                let steps = y.abs() * STEPS_PER_UNIT;
                if steps != steps as i64 as f64 {
                    return 0.0;
                }
                (any_bits, largest) = (any_bits | steps as u64, largest.max(steps as u64));
            }
            let largest = (largest >> any_bits.trailing_zeros().min(63)) as f64;
            (1u64 << 52) as f64 / (largest * largest * targets.outputs as f64)
        }
        _ => 0.0,
    }
}

impl Shared<'_> {
    fn tree(&self, seed: u32, progress: &mut Progress) -> Outcome<Tree> {
        // The bootstrap and the splitter each start their own generator from the tree's seed.
        let mut random = RandomState::new(seed);
        let splitter_seed = random.clone().seed();
        let weights = &self
            .settings
            .sampling
            .row_weights(&self.targets, &mut random, progress)?[..];
        if weights.iter().all(|&weight| weight == 0.0) {
            return Err(Stop::NoRows);
        }
        let total_weight = numpy_sum(weights);
        let whole = self.settings.shortcuts
            && total_weight < f64::from(i32::MAX)
            && weights
                .iter()
                .all(|&weight| weight == f64::from(weight as u32));
        let job = Job {
            shared: self,
            weights,
            random: XorShift::new(splitter_seed),
            total_weight,
            whole,
        };
        let (targets, values) = (self.targets, self.targets.values);
        let mut tree = match (self.settings.objective, &self.target_ranks) {
            (_, Some(ranks)) => job.grow(
                AbsoluteError::new(targets, ranks, weights, self.settings.sorting),
                progress,
            ),
            (Objective::Classes(impurity), _) => {
                let mut counts = ClassCounts::new(impurity, targets, weights);
                if whole {
                    counts.use_whole_weights(total_weight);
                }
                job.grow(counts, progress)
            }
            (Objective::Mean(loss), _) if targets.outputs == 1 => {
                job.grow(Means::new(loss, values, weights, [0.0]), progress)
            }
            (Objective::Mean(loss), _) => job.grow(
                Means::new(loss, values, weights, vec![0.0; targets.outputs]),
                progress,
            ),
            (Objective::Median, None) => unreachable!("the targets are ranked for a median"),
        }?;
        if self.settings.ccp_alpha > 0.0 {
            tree = prune(&tree, self.settings.ccp_alpha, progress)?;
        }
        tree.shrink_to_fit();
        Ok(tree)
    }
}

/// One tree to grow.
struct Job<'a> {
    shared: &'a Shared<'a>,
    weights: &'a [f64],
    random: XorShift,
    total_weight: f64,
    /// Whether the shortcuts that need small whole weights apply.
    whole: bool,
}

impl Job<'_> {
    fn grow(&self, criterion: impl Criterion, progress: &mut Progress) -> Outcome<Tree> {
        match &self.shared.features {
            Features::Values(values) => self.grow_with(
                RandomSplitter::new(values, self.weights.len(), self.shared.settings.sorting),
                criterion,
                progress,
            ),
            Features::NarrowRanks(ranks) => self.grow_best(ranks, criterion, progress),
            Features::WideRanks(ranks) => self.grow_best(ranks, criterion, progress),
        }
    }

    fn grow_best<K: Key>(
        &self,
        ranks: &Ranks<K>,
        criterion: impl Criterion,
        progress: &mut Progress,
    ) -> Outcome<Tree> {
        let Shared {
            settings,
            targets,
            exact_below,
            ..
        } = self.shared;
        let order_free = self.whole && self.total_weight < *exact_below;
        let mut splitter = BestSplitter::<K>::new(
            ranks,
            self.weights,
            self.shared.settings.sorting,
            order_free,
            progress,
        )?;
        if self.whole && criterion.is_squared_error() {
            splitter.enable_screen(targets.values, self.weights, settings.sorting.level);
        }
        self.grow_with(splitter, criterion, progress)
    }

    fn grow_with(
        &self,
        splitter: impl Splitter,
        criterion: impl Criterion,
        progress: &mut Progress,
    ) -> Outcome<Tree> {
        let Shared {
            settings,
            targets,
            feature_count,
            ..
        } = self.shared;
        let limits = Limits {
            min_rows: settings.min_leaf_rows,
            min_weight: settings.min_leaf_weight_fraction * self.total_weight,
            monotonic: settings.monotonic,
            bounds: [f64::NEG_INFINITY, f64::INFINITY],
        };
        let min_split_rows = settings.growth.min_split_rows.max(2 * limits.min_rows);
        let growth = Growth {
            min_split_rows,
            ..settings.growth
        };
        let features = FeatureDraw::new(*feature_count, settings.max_features, self.random);
        let width = targets.outputs * targets.classes;
        Grower {
            splitter,
            criterion,
            features,
            growth,
            limits,
            width,
        }
        .grow(self.weights, progress)
    }
}
