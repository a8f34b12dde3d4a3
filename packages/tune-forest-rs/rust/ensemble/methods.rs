//! Choosing how each tree is grown, and preparing what the trees share.

use super::fit::{Objective, Settings};
use super::random::XorShift;
use super::sampling::numpy_sum;
use crate::build::criterion::{
    AbsoluteError, ClassCounts, Criterion, Impurity, Loss, Means, TargetRanks, Targets,
};
use crate::build::grow::{Builder, Growth};
use crate::build::split::order_free::{
    self, Classes, EveryCut, FixedPoint, Information, Moments, OrderFree, RandomCut, Scorer,
    Target, Tracked,
};
use crate::build::split::replay::{
    BestSearch, FEW_LEVELS, Marks, Orders, RandomSearch, Replay, Screen,
};
use crate::build::split::{FeatureDraw, Limits, Splitter};
use crate::data::column::Column;
use crate::data::key::{Key, bits_for};
use crate::data::table::Table;
use crate::memory::filled;
use crate::model::tree::Tree;
use crate::workers::{Outcome, Progress, Workers};

/// Presorted lists take as much memory as their columns, which on wide data would outweigh the trees.
const MOST_PRESORTED: usize = 512;

enum AnyOrders {
    Narrow(Orders<u32>),
    Wide(Orders<u64>),
}

pub struct Methods<'a> {
    table: &'a Table<'a>,
    targets: Targets<'a>,
    settings: &'a Settings<'a>,
    /// The share of the features that a node draws.
    drawn: f64,
    /// The power of two of which all targets are multiples, if squared error may be summed exactly.
    unit: Option<f64>,
    /// None if no tree will do without the order of its rows.
    tracked: Option<Tracked>,
    information: Option<Information>,
    orders: AnyOrders,
    marks: Marks,
    target_ranks: Option<TargetRanks>,
}

fn are_whole(weights: &[f64]) -> bool {
    const ROUNDER: f64 = (1u64 << 52) as f64;
    weights.iter().fold(true, |whole, &weight| {
        // Adding 2⁵² rounds to a whole number, and vectorises where a cast does not.
        whole
            & (weight >= 0.0)
            & (weight <= f64::from(u32::MAX))
            & (weight + ROUNDER - ROUNDER == weight)
    })
}

/// Whether the reference's sums are all exact, given whole weights.
fn are_sums_exact(
    objective: Objective,
    targets: &Targets,
    unit: Option<f64>,
    weight: impl Fn(usize) -> f64,
) -> bool {
    let squares = || {
        let rows = targets.values.chunks(targets.outputs).enumerate();
        rows.map(|(row, ys)| weight(row) * ys.iter().map(|y| y * y).sum::<f64>())
            .sum()
    };
    matches!(objective, Objective::Classes(_))
        || unit.is_some_and(|unit| order_free::sums_are_exact(squares(), unit))
}

/// Whether the classes are summed apart, and not as one number.
fn is_by_class(objective: Objective, targets: &Targets) -> bool {
    objective == Objective::Classes(Impurity::Entropy) || targets.classes > 2
}

impl<'a> Methods<'a> {
    pub fn new(
        table: &'a Table<'a>,
        targets: Targets<'a>,
        settings: &'a Settings<'a>,
        workers: &Workers,
    ) -> Outcome<Self> {
        let Settings {
            objective,
            sampling,
            shortcuts,
            ..
        } = *settings;
        let drawn = settings.max_features as f64 / table.columns.len() as f64;
        let is_squared = objective == Objective::Mean(Loss::Squared);
        let unit = is_squared
            .then(|| order_free::common_unit(targets.values))
            .flatten();
        let is_whole =
            shortcuts && !sampling.balance_classes && sampling.weights.is_none_or(are_whole);
        // A tree's own weights may still decide otherwise, which only costs time.
        let is_exact = is_whole
            && are_sums_exact(objective, &targets, unit, |row| {
                sampling.weights.map_or(1.0, |weights| weights[row])
            });

        // Presorted lists pay for every feature at every split, drawn or not.
        let may_presort = shortcuts
            && !settings.random_cuts
            && drawn >= 0.125
            && table.unlisted <= MOST_PRESORTED;
        let class_bits = if is_by_class(objective, &targets) {
            bits_for(targets.classes)
        } else {
            0
        };
        let is_order_free = targets.outputs == 1
            && order_free::fits(table, class_bits)
            && match is_exact {
                true => !(may_presort && class_bits == 0 && do_lists_win(table, drawn)),
                false => is_whole && is_squared && settings.order_free,
            };
        let is_presorted = |column: &Column| {
            may_presort && !is_order_free && (is_exact || column.levels.len() > FEW_LEVELS)
        };
        let class = |row: u32| {
            if class_bits > 0 {
                targets.values[row as usize] as u32
            } else {
                0
            }
        };
        let is_entropy = objective == Objective::Classes(Impurity::Entropy);
        Ok(Self {
            table,
            targets,
            settings,
            drawn,
            unit,
            tracked: is_order_free
                .then(|| Tracked::new(table, class_bits, class, drawn))
                .transpose()?,
            information: (is_order_free && is_entropy)
                .then(|| Information::new(table.rows + 1))
                .transpose()?,
            orders: match table.row_bits + bits_for(table.most_levels) <= u32::BITS {
                true => AnyOrders::Narrow(Orders::new(table, is_presorted, workers)?),
                false => AnyOrders::Wide(Orders::new(table, is_presorted, workers)?),
            },
            marks: Marks::new(
                table,
                shortcuts && !settings.random_cuts && !is_order_free && !is_exact,
            )?,
            target_ranks: (objective == Objective::Median)
                .then(|| TargetRanks::new(&targets))
                .transpose()?,
        })
    }

    pub fn grow(
        &self,
        weights: &[f64],
        random: XorShift,
        progress: &mut Progress,
    ) -> Outcome<Tree> {
        let (settings, total_weight) = (self.settings, numpy_sum(weights));
        let is_whole =
            settings.shortcuts && total_weight < f64::from(i32::MAX) && are_whole(weights);
        let job = Job {
            methods: self,
            weights,
            random,
            total_weight,
            is_whole,
            is_exact: is_whole
                && are_sums_exact(settings.objective, &self.targets, self.unit, |row| {
                    weights[row]
                }),
            limits: Limits {
                min_rows: settings.min_leaf_rows,
                min_weight: settings.min_leaf_weight_fraction * total_weight,
                monotonic: settings.monotonic,
                bounds: [f64::NEG_INFINITY, f64::INFINITY],
                is_last_level: false,
            },
        };
        match job.grow_order_free(progress)? {
            Some(tree) => Ok(tree),
            None => job.replay(progress),
        }
    }
}

/// Whether presorted lists beat histograms, which they do where few rows share a level.
fn do_lists_win(table: &Table, drawn: f64) -> bool {
    let is_continuous = |column: &&Column| column.listed().is_none() && column.levels.len() > 4096;
    drawn > 0.3 && 3 * table.columns.iter().filter(is_continuous).count() >= table.columns.len()
}

/// One tree to grow.
struct Job<'a> {
    methods: &'a Methods<'a>,
    weights: &'a [f64],
    random: XorShift,
    total_weight: f64,
    /// Whether the shortcuts that need small whole weights apply, and whether all sums are exact.
    is_whole: bool,
    is_exact: bool,
    limits: Limits<'a>,
}

impl Job<'_> {
    /// None if the order of the rows matters to this tree.
    fn grow_order_free(&self, progress: &mut Progress) -> Outcome<Option<Tree>> {
        let Methods {
            table,
            targets,
            settings,
            ..
        } = self.methods;
        let Some(tracked) = self.methods.tracked.as_ref().filter(|_| self.is_whole) else {
            return Ok(None);
        };
        let class = |row: usize| i64::from(targets.values[row] as i32);
        if is_by_class(settings.objective, targets) {
            let scorer = Classes::new(
                targets.classes,
                self.methods.information.as_ref(),
                &table.columns,
                self.limits,
            )?;
            return self.score_by(scorer, tracked, &|row, _| class(row), progress);
        }
        let moments =
            |target| Moments::new(target, &table.columns, self.limits, settings.sorting.level);
        if let Objective::Classes(_) = settings.objective {
            return self.score_by(
                moments(Target::Class),
                tracked,
                &|row, weight| weight * class(row),
                progress,
            );
        }
        let point = match self.methods.unit.filter(|_| self.is_exact) {
            Some(unit) => Some(FixedPoint::exact(targets.values, unit)),
            None => (settings
                .order_free
                .then(|| FixedPoint::rounded(targets.values, self.weights)))
            .flatten(),
        };
        let Some(point) = point else {
            return Ok(None);
        };
        let term = |row, weight: i64| weight.wrapping_mul(point.of_row(row).0);
        self.score_by(moments(Target::Number(point)), tracked, &term, progress)
    }

    fn score_by(
        &self,
        scorer: impl Scorer,
        tracked: &Tracked,
        term: &dyn Fn(usize, i64) -> i64,
        progress: &mut Progress,
    ) -> Outcome<Option<Tree>> {
        let Methods {
            table, settings, ..
        } = self.methods;
        let (level, shape) = (
            settings.sorting.level,
            (self.limits.min_rows, settings.growth.max_leaves.is_some()),
        );
        if !settings.random_cuts {
            let search = EveryCut::new(
                table.columns.len(),
                settings.max_features,
                settings.monotonic.is_some(),
            )?;
            let mut splitter = OrderFree::new(
                (table, tracked),
                (search, scorer),
                self.weights,
                term,
                shape,
                level,
            )?;
            return self.build(&mut splitter, progress).map(Some);
        }
        let search = RandomCut::new(settings.max_features, level)?;
        let mut splitter = OrderFree::new(
            (table, tracked),
            (search, scorer),
            self.weights,
            term,
            shape,
            level,
        )?;
        let tree = self.build(&mut splitter, progress)?;
        Ok((!(splitter.search.source.met_signed_zero && self.is_exact)).then_some(tree))
    }

    fn replay(&self, progress: &mut Progress) -> Outcome<Tree> {
        let Methods {
            targets,
            settings,
            target_ranks,
            ..
        } = self.methods;
        let (values, weights) = (targets.values, self.weights);
        match (settings.objective, target_ranks) {
            (_, Some(ranks)) => self.replay_with(
                AbsoluteError::new(*targets, ranks, weights, settings.sorting)?,
                progress,
            ),
            (Objective::Classes(impurity), _) => {
                let mut counts = ClassCounts::new(impurity, *targets, weights)?;
                if self.is_whole {
                    counts.use_whole_weights(self.total_weight)?;
                }
                self.replay_with(counts, progress)
            }
            (Objective::Mean(loss), _) if targets.outputs == 1 => {
                self.replay_with(Means::new(loss, values, weights, [[0.0]; 2])?, progress)
            }
            (Objective::Mean(loss), _) => {
                let sums = [filled(targets.outputs, 0.0)?, filled(targets.outputs, 0.0)?];
                self.replay_with(Means::new(loss, values, weights, sums)?, progress)
            }
            (Objective::Median, None) => unreachable!("the targets are ranked for a median"),
        }
    }

    fn replay_with(&self, criterion: impl Criterion, progress: &mut Progress) -> Outcome<Tree> {
        let Methods {
            table,
            settings,
            drawn,
            orders,
            ..
        } = self.methods;
        match orders {
            _ if settings.random_cuts => {
                let search = RandomSearch::new(table, *drawn, settings.sorting)?;
                self.build(&mut Replay::new(search, criterion, self.weights)?, progress)
            }
            AnyOrders::Narrow(orders) => self.replay_best(orders, criterion, progress),
            AnyOrders::Wide(orders) => self.replay_best(orders, criterion, progress),
        }
    }

    fn replay_best<K: Key>(
        &self,
        orders: &Orders<K>,
        criterion: impl Criterion,
        progress: &mut Progress,
    ) -> Outcome<Tree> {
        let Methods {
            table,
            targets,
            settings,
            drawn,
            ..
        } = self.methods;
        let mut search = BestSearch::new(
            (table, orders, &self.methods.marks),
            self.weights,
            *drawn,
            (settings.sorting, self.is_exact),
            progress,
        )?;
        search.keeps_all_lists = settings.growth.max_leaves.is_some();
        if self.is_whole && criterion.is_squared_error() {
            search.screen = Some(Screen::new(
                targets.values,
                self.weights,
                settings.sorting.level,
            )?);
        }
        self.build(&mut Replay::new(search, criterion, self.weights)?, progress)
    }

    fn build(&self, splitter: &mut impl Splitter, progress: &mut Progress) -> Outcome<Tree> {
        let Methods {
            table,
            targets,
            settings,
            ..
        } = self.methods;
        let growth = Growth {
            min_split_rows: settings.growth.min_split_rows.max(2 * self.limits.min_rows),
            ..settings.growth
        };
        let features = FeatureDraw::new(
            table.columns.len(),
            settings.max_features,
            self.random,
            settings.sorting.level,
        )?;
        let rows = self.weights.iter().filter(|&&weight| weight != 0.0).count();
        let most_leaves = (rows / self.limits.min_rows)
            .min(growth.max_leaves.unwrap_or(rows))
            .min(1 << growth.max_depth.min(31));
        let mut tree = Tree::with_capacity(2 * most_leaves);
        Builder::grow(
            splitter,
            features,
            (growth, self.limits),
            (&mut tree, targets.outputs * targets.classes),
            progress,
        )?;
        Ok(tree)
    }
}
