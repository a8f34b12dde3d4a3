//! Sending rows down fitted trees.

use crate::ensemble::random::RandomState;
use crate::ensemble::sampling::Bootstrap;
use crate::model::tree::{Branch, CheckedTree, Forest, Tree};
use crate::workers::{Outcome, Progress, Workers};

/// This many rows go down a tree together.
const GROUP: usize = 128;
/// Past a balanced tree's depth, those that have arrived are dropped after this many levels.
const LEVELS: usize = 4;
/// One job takes this many rows through every tree, so that it reads each tree's nodes often.
const MAX_BATCH: usize = 32_768;

/// Feature values, row after row.
#[derive(Clone, Copy)]
struct Rows<'a> {
    cells: &'a [f32],
    features: usize,
    has_missing: bool,
}

impl<'a> Rows<'a> {
    fn new(cells: &'a [f32], features: usize) -> Self {
        let has_missing = cells
            .iter()
            .fold(false, |found, value| found | value.is_nan());
        Self {
            cells,
            features,
            has_missing,
        }
    }

    fn len(&self) -> usize {
        self.cells.len() / self.features
    }

    /// Calls `reached` with each row and its leaf.
    #[inline]
    fn descend(
        &self,
        tree: &CheckedTree,
        progress: &mut Progress,
        mut reached: impl FnMut(usize, usize),
    ) -> Outcome<()> {
        let mut leaves = [0; GROUP];
        for (group, cells) in self.cells.chunks(GROUP * self.features).enumerate() {
            let len = cells.len() / self.features;
            let steps = match self.has_missing {
                true => find_leaves::<true>(tree, cells, &mut leaves),
                false => find_leaves::<false>(tree, cells, &mut leaves),
            };
            for (row, &leaf) in leaves[..len].iter().enumerate() {
                reached(group * GROUP + row, leaf as usize);
            }
            progress.advance(steps)?;
        }
        Ok(())
    }
}

/// Moves the rows down together, so that no step waits for another and no branch depends on the
/// data. A row that has arrived stays in its leaf until it is dropped. Returns the steps taken.
fn find_leaves<const MISSING: bool>(
    tree: &CheckedTree,
    cells: &[f32],
    leaves: &mut [u32; GROUP],
) -> usize {
    let (branches, features) = (&tree.branches[..], tree.features());
    let mut rows: [u8; GROUP] = std::array::from_fn(|row| row as u8);
    let mut starts: [usize; GROUP] = std::array::from_fn(|row| row * features);
    let mut nodes = [0; GROUP];
    let (mut moving, mut steps) = (cells.len() / features, 0);
    let mut levels = branches.len().ilog2() as usize;
    while moving > 0 {
        steps += moving * (levels + 1);
        for _ in 0..levels {
            for (node, &start) in nodes[..moving].iter_mut().zip(&starts) {
                // SAFETY: a checked tree has a root, its children are among its nodes, and its
                // features lie within a row. Only the starts of whole rows of `cells` are moving.
                *node = unsafe {
                    let branch = branches.get_unchecked(*node as usize);
                    branch.child::<MISSING>(*cells.get_unchecked(start + branch.feature()))
                };
                // The group is longer than the processor looks ahead.
                prefetch(branches.as_ptr().wrapping_add(*node as usize));
            }
        }
        let mut kept = 0;
        for at in 0..moving {
            let (row, node) = (rows[at], nodes[at]);
            leaves[usize::from(row)] = node;
            (rows[kept], starts[kept], nodes[kept]) = (row, starts[at], node);
            kept += usize::from(!branches[node as usize].is_leaf());
        }
        (moving, levels) = (kept, LEVELS);
    }
    steps
}

#[inline(always)]
fn prefetch(_branch: *const Branch) {
    // SAFETY: a prefetch is a hint, which reads nothing and cannot fault at any address.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_branch.cast());
    }
}

impl Forest {
    /// Runs `job` on batches of rows, each with its part of `out`.
    fn in_batches<T: Send>(
        &self,
        cells: &[f32],
        out: &mut [T],
        workers: &Workers,
        job: impl Fn(Rows, &mut [T], &mut Progress) -> Outcome<()> + Sync,
    ) -> Outcome<()> {
        let rows = cells.len() / self.features;
        let batch = rows.div_ceil(rows.div_ceil(MAX_BATCH).next_multiple_of(workers.count()));
        let batches = cells
            .chunks(batch * self.features)
            .zip(out.chunks_mut(batch * (out.len() / rows)));
        workers.map(batches, |(cells, out), progress| {
            job(Rows::new(cells, self.features), out, progress)
        })?;
        Ok(())
    }

    /// Fills `means`, which must hold zeros, with the trees' mean values, added in tree order.
    pub fn predict(&self, cells: &[f32], means: &mut [f64], workers: &Workers) -> Outcome<()> {
        self.in_batches(cells, means, workers, |rows, sums, progress| {
            for tree in &self.trees {
                match self.width {
                    1 => {
                        rows.descend(tree, progress, |row, leaf| sums[row] += tree.values[leaf])?
                    }
                    _ => {
                        rows.descend(tree, progress, |row, leaf| self.add(sums, row, tree, leaf))?
                    }
                }
            }
            sums.iter_mut()
                .for_each(|sum| *sum /= self.trees.len() as f64);
            Ok(())
        })
    }

    /// Fills `leaves` with each row's leaf in each tree.
    pub fn apply(&self, cells: &[f32], leaves: &mut [isize], workers: &Workers) -> Outcome<()> {
        self.in_batches(cells, leaves, workers, |rows, leaves, progress| {
            self.trees.iter().enumerate().try_for_each(|(index, tree)| {
                rows.descend(tree, progress, |row, leaf| {
                    leaves[row * self.trees.len() + index] = leaf as isize
                })
            })
        })
    }

    /// For each row, the nodes that it passes, numbered through the whole forest.
    pub fn paths(&self, cells: &[f32], workers: &Workers) -> Outcome<Vec<Vec<isize>>> {
        workers.map(cells.chunks(self.features), |row, progress| {
            let (mut path, mut first_id) = (Vec::new(), 0);
            for tree in &self.trees {
                let mut id = 0;
                loop {
                    path.push((first_id + id) as isize);
                    let branch = &tree.branches[id];
                    if branch.is_leaf() {
                        break;
                    }
                    id = branch.child::<true>(row[branch.feature()]) as usize;
                }
                first_id += tree.len();
            }
            progress.advance(path.len())?;
            Ok(path)
        })
    }

    /// Adds to `sums` what the trees that did not draw a row predict for it, and counts them.
    pub fn out_of_bag(
        &self,
        cells: &[f32],
        bootstrap: Bootstrap,
        seeds: &[u32],
        sums: &mut [f64],
        workers: &Workers,
    ) -> Outcome<Vec<u32>> {
        let rows = Rows::new(cells, self.features);
        let mut votes = vec![0; rows.len()];
        let at_once = 4 * workers.count();
        for (trees, seeds) in self.trees.chunks(at_once).zip(seeds.chunks(at_once)) {
            let reached = workers.map(trees.iter().zip(seeds), |(tree, &seed), progress| {
                let counts = bootstrap.counts(rows.len(), &mut RandomState::new(seed), progress)?;
                let mut reached = Vec::new();
                rows.descend(tree, progress, |row, leaf| {
                    reached.extend((counts[row] == 0).then_some((row, leaf)))
                })?;
                Ok(reached)
            })?;
            for (tree, reached) in trees.iter().zip(reached) {
                for (row, leaf) in reached {
                    self.add(sums, row, tree, leaf);
                    votes[row] += 1;
                }
            }
        }
        Ok(votes)
    }

    #[inline]
    fn add(&self, sums: &mut [f64], row: usize, tree: &Tree, leaf: usize) {
        let values = &tree.values[leaf * self.width..][..self.width];
        sums[row * self.width..]
            .iter_mut()
            .zip(values)
            .for_each(|(sum, value)| *sum += value);
    }
}
