//! Finding each row's leaf in each tree, by the cheapest way to read the rows.

use fearless_simd::{Level, dispatch};

use crate::model::descent::{Walk, descend};
use crate::model::packed::{Layout, MAX_NODES};
use crate::model::rows::{DenseWalk, Filter, Rows, Source, SparseWalk};
use crate::model::tree::{Branch, CheckedTree, Forest};
use crate::workers::{Outcome, Progress};

/// Rows of this size stay in the cache while one tree after another reads them.
const CACHED_BYTES: usize = 1 << 19;
/// The most that a batch's packed rows or filters take.
const MAX_BYTES: usize = 1 << 23;
/// Sparse rows are not packed into more words than this.
const MAX_SPARSE_WORDS: usize = 512;
/// Rewriting this many nodes for packed rows costs about what packing saves on one row and tree.
const NODES_PER_ROW: usize = 4;
/// And so does packing this many cells.
const CELLS_PER_TREE: usize = 128;
/// Dense rows of fewer features take no more room than packed ones.
const MIN_DENSE_FEATURES: usize = 24;
/// With fewer rows, the work for each batch outweighs the rest.
const MIN_BATCH: usize = 64;

/// Takes a tree's index, a row, and the leaves in that tree of the rows from that one on.
pub type Reached<'a> = &'a mut dyn FnMut(usize, usize, &[u32]);

impl Forest {
    /// Tells `reached` of every leaf. Each row meets the trees in their order.
    pub fn find_leaves(
        &self,
        rows: Rows,
        progress: &mut Progress,
        reached: Reached,
    ) -> Outcome<()> {
        let nodes = self.trees.iter().map(|tree| tree.len()).max().unwrap_or(0);
        let layout = self.layout(rows, nodes)?;
        let row_bytes = match (&layout, rows.source) {
            (Some(layout), _) => 4 * layout.words,
            (None, Source::Dense(_)) => 4 * rows.features,
            (None, Source::Sparse(_)) => size_of::<Filter>(),
        };
        // Each batch reads the trees anew, so large trees are worth more rows than the cache holds.
        let worth = if layout.is_some() {
            nodes
        } else {
            2 * nodes * size_of::<Branch>() / row_bytes
        };
        let most = worth.clamp(CACHED_BYTES / row_bytes, MAX_BYTES / row_bytes);
        for batch in rows.batches(rows.batch_len(most.max(MIN_BATCH), 1)) {
            let mut packed = match &layout {
                Some(layout) => Some(dispatch!(level(), _ => layout.pack(batch))?),
                None => None,
            };
            let filters = match (&packed, rows.source) {
                (None, Source::Sparse(matrix)) => Filter::of_rows(&matrix, batch.range())?,
                _ => Vec::new(),
            };
            for (index, tree) in self.trees.iter().enumerate() {
                let offset = batch.first - rows.first;
                let reached = &mut |first, leaves: &[u32]| reached(index, offset + first, leaves);
                match &mut packed {
                    Some(packed) => run(
                        &dispatch!(level(), _ => packed.walk(tree))?,
                        progress,
                        reached,
                    ),
                    None => in_place(tree, batch, &filters, progress, reached),
                }?;
            }
        }
        Ok(())
    }

    /// The way to pack `rows`, if that pays for trees of so many nodes.
    fn layout(&self, rows: Rows, nodes: usize) -> Outcome<Option<Layout>> {
        let trees = self.trees.len();
        let features = match rows.source {
            Source::Dense(_) => MIN_DENSE_FEATURES..=CELLS_PER_TREE * trees,
            Source::Sparse(_) => 1..=rows.len * trees,
        };
        let few_nodes = nodes <= MAX_NODES.min(NODES_PER_ROW * rows.len);
        if !(rows.len >= MIN_BATCH && few_nodes && features.contains(&rows.features)) {
            return Ok(None);
        }
        let Some(layout) = dispatch!(level(), _ => Layout::new(rows))? else {
            return Ok(None);
        };
        let pays = match rows.source {
            Source::Dense(_) => 2 * layout.words <= rows.features,
            Source::Sparse(_) => layout.words <= MAX_SPARSE_WORDS,
        };
        Ok(pays.then_some(layout))
    }
}

fn in_place(
    tree: &CheckedTree,
    rows: Rows,
    filters: &[Filter],
    progress: &mut Progress,
    reached: &mut dyn FnMut(usize, &[u32]),
) -> Outcome<()> {
    match rows.source {
        Source::Dense(cells) if rows.has_missing => run(
            &DenseWalk::<true>::new(tree, rows.part(cells)),
            progress,
            reached,
        ),
        Source::Dense(cells) => run(
            &DenseWalk::<false>::new(tree, rows.part(cells)),
            progress,
            reached,
        ),
        Source::Sparse(matrix) => run(
            &SparseWalk {
                tree,
                matrix,
                first: rows.first,
                filters,
            },
            progress,
            reached,
        ),
    }
}

fn run(
    walk: &impl Walk,
    progress: &mut Progress,
    reached: &mut dyn FnMut(usize, &[u32]),
) -> Outcome<()> {
    dispatch!(level(), _ => descend(walk, progress, reached))
}

/// At most AVX2. Given AVX-512, the compiler turns the steps into gathers, which take 3x as long.
fn level() -> Level {
    let level = Level::new();
    #[cfg(target_arch = "x86_64")]
    let level = level.as_avx2().map_or(level, Level::Avx2);
    level
}
