//! Finding each row's leaf in each tree, by the cheapest way to read the rows.

use fearless_simd::{Level, dispatch};

use crate::model::crown::Crown;
use crate::model::descent::{Descent, GROUP};
use crate::model::layout::Layout;
use crate::model::packed::{MAX_NODES, PackedWalk};
use crate::model::rows::{DenseWalk, Filter, Rows, Source, SparseWalk};
use crate::model::tree::{Branch, Forest};
use crate::workers::{Outcome, Progress};

/// Rows of this size stay in the cache while one tree after another reads them.
const CACHED_BYTES: usize = 1 << 19;
/// The most that a batch's packed rows or filters take.
const MAX_BYTES: usize = 1 << 22;
/// Packing pays for at most this many cells of a dense row for each tree,
const CELLS_PER_TREE: usize = 128;
/// a crown for this many words of a packed row for each tree,
const WORDS_PER_TREE: usize = 8;
/// and rewriting a tree for this many nodes for each row.
const NODES_PER_ROW: usize = 4;
/// Longer rows are not packed.
const MAX_WORDS: u16 = 512;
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
        let nodes = self.trees.iter().map(|tree| tree.len()).max().unwrap_or(1);
        let layout = self.layout(rows, nodes)?;
        let row_bytes = match (&layout, rows.source) {
            (Some(layout), _) => 4 * layout.words,
            (None, Source::Dense(_)) => 4 * rows.features,
            (None, Source::Sparse(_)) => size_of::<Filter>(),
        };
        // Each batch reads the trees anew, so large trees are worth more rows than the cache holds.
        let worth = match layout {
            Some(_) => 2 * NODES_PER_ROW * nodes,
            None => 4 * nodes * size_of::<Branch>() / row_bytes,
        };
        let most = worth.clamp(CACHED_BYTES / row_bytes, MAX_BYTES / row_bytes);
        let mut descent = Descent::new(nodes.ilog2() as usize, progress);
        for batch in rows.batches(rows.batch_len(most.max(MIN_BATCH), 1)) {
            let offset = batch.first - rows.first;
            let reached: Reached =
                &mut |index, first, leaves| reached(index, offset + first, leaves);
            match &layout {
                Some(layout) => dispatch!(level(), simd => {
                    let words = layout.pack(simd, batch)?;
                    self.descend_packed(layout, &words, &mut descent, reached)
                }),
                None => self.descend_in_place(batch, &mut descent, reached),
            }?;
        }
        Ok(())
    }

    /// The way to pack `rows`, if that pays for trees of so many nodes.
    fn layout(&self, rows: Rows, nodes: usize) -> Outcome<Option<Layout>> {
        let most_features = match rows.source {
            Source::Dense(_) => CELLS_PER_TREE * self.trees.len(),
            Source::Sparse(_) => rows.len * self.trees.len(),
        };
        let most_nodes = MAX_NODES.min(NODES_PER_ROW * rows.len);
        if rows.len < MIN_BATCH || rows.features > most_features || nodes > most_nodes {
            return Ok(None);
        }
        let layout = dispatch!(level(), _ => Layout::new(rows, MAX_WORDS))?;
        // A dense column gains nothing from a word of its own.
        let is_dense = matches!(rows.source, Source::Dense(_));
        Ok(layout.filter(|layout| !is_dense || 2 * layout.whole_words() <= rows.features))
    }

    #[inline(always)]
    fn descend_packed(
        &self,
        layout: &Layout,
        words: &[u32],
        descent: &mut Descent,
        reached: Reached,
    ) -> Outcome<()> {
        let (mut crown, mut nodes) = (None, Vec::new());
        if words.len() >= 2 * GROUP * layout.words
            && layout.words <= WORDS_PER_TREE * self.trees.len()
        {
            crown = Some(Crown::new(layout, words)?);
        }
        for (index, tree) in self.trees.iter().enumerate() {
            let walk = PackedWalk::new(tree, layout, words, &mut nodes)?;
            let crown = crown.as_mut().map(|crown| crown.select(tree));
            descent.run(&walk, crown, &mut |first, leaves| {
                reached(index, first, leaves)
            })?;
        }
        Ok(())
    }

    fn descend_in_place(&self, rows: Rows, descent: &mut Descent, reached: Reached) -> Outcome<()> {
        let filters = match rows.source {
            Source::Dense(_) => Vec::new(),
            Source::Sparse(matrix) => Filter::of_rows(&matrix, rows.range())?,
        };
        for (index, tree) in self.trees.iter().enumerate() {
            let reached = &mut |first, leaves: &[u32]| reached(index, first, leaves);
            match rows.source {
                Source::Dense(cells) if rows.has_missing => descent.run(
                    &DenseWalk::<true>::new(tree, rows.part(cells)),
                    None,
                    reached,
                ),
                Source::Dense(cells) => descent.run(
                    &DenseWalk::<false>::new(tree, rows.part(cells)),
                    None,
                    reached,
                ),
                Source::Sparse(matrix) => {
                    let walk = SparseWalk {
                        tree,
                        matrix,
                        first: rows.first,
                        filters: &filters,
                    };
                    descent.run(&walk, None, reached)
                }
            }?;
        }
        Ok(())
    }
}

/// At most AVX2. Given AVX-512, the compiler turns the steps into gathers, which are slower.
fn level() -> Level {
    let level = Level::new();
    #[cfg(target_arch = "x86_64")]
    let level = level.as_avx2().map_or(level, Level::Avx2);
    level
}
