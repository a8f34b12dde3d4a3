//! Rows to predict, and how a tree reads them where they are.

use std::ops::Range;

use crate::data::matrix::SparseRows;
use crate::memory;
use crate::model::descent::{Walk, prefetch};
use crate::model::tree::{Branch, CheckedTree};
use crate::workers::Outcome;

#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// Feature values, row after row.
    Dense(&'a [f32]),
    Sparse(SparseRows<'a>),
}

/// `len` rows of a matrix, from row `first` on.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub source: Source<'a>,
    pub first: usize,
    pub len: usize,
    pub features: usize,
    pub has_missing: bool,
}

impl Rows<'_> {
    pub fn range(&self) -> Range<usize> {
        self.first..self.first + self.len
    }

    /// The rows' part of a dense matrix.
    pub fn part<'a>(&self, cells: &'a [f32]) -> &'a [f32] {
        &cells[self.first * self.features..][..self.len * self.features]
    }

    /// Batches of `len` rows, the last of which may be shorter.
    pub fn batches(self, len: usize) -> impl Iterator<Item = Self> {
        let end = self.range().end;
        self.range().step_by(len).map(move |first| Self {
            first,
            len: len.min(end - first),
            ..self
        })
    }

    /// The length of the fewest even batches, in a multiple of `parts`, of at most `most` rows.
    pub fn batch_len(&self, most: usize, parts: usize) -> usize {
        self.len
            .div_ceil(self.len.div_ceil(most.max(1)).next_multiple_of(parts))
    }

    pub fn value(&self, row: usize, feature: usize) -> f32 {
        match self.source {
            Source::Dense(cells) => cells[(self.first + row) * self.features + feature],
            Source::Sparse(matrix) => stored_value(&matrix, self.first + row, feature),
        }
    }
}

#[inline(never)]
fn stored_value(matrix: &SparseRows, row: usize, feature: usize) -> f32 {
    let (columns, values) = matrix.row(row);
    columns
        .binary_search(&(feature as u32))
        .map_or(0.0, |at| values[at])
}

/// Dense rows, which may only hold NaN if `MISSING` is set.
pub struct DenseWalk<'a, const MISSING: bool> {
    branches: &'a [Branch],
    cells: &'a [f32],
    features: usize,
    rows: usize,
}

impl<'a, const MISSING: bool> DenseWalk<'a, MISSING> {
    pub fn new(tree: &'a CheckedTree, cells: &'a [f32]) -> Self {
        Self {
            branches: &tree.branches,
            cells,
            features: tree.features(),
            rows: cells.len() / tree.features(),
        }
    }
}

impl<const MISSING: bool> Walk for DenseWalk<'_, MISSING> {
    fn rows(&self) -> usize {
        self.rows
    }

    fn nodes(&self) -> usize {
        self.branches.len()
    }

    #[inline(always)]
    fn start(&self, row: usize) -> usize {
        row * self.features
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    unsafe fn step(&self, place: usize, start: usize) -> u32 {
        // SAFETY: a checked tree has a root, its children are among its nodes, and its features
        // lie within a row.
        let child = unsafe {
            let branch = self.branches.get_unchecked(place);
            branch.child::<MISSING>(*self.cells.get_unchecked(start + branch.feature()))
        };
        prefetch(self.branches.as_ptr().wrapping_add(child as usize));
        child
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    unsafe fn is_leaf(&self, place: usize) -> bool {
        // SAFETY: as for a step.
        unsafe { self.branches.get_unchecked(place).is_leaf() }
    }
}

const FILTER_WORDS: usize = 64;

/// One bit for each stored feature of a row, modulo the number of bits. Most features that a tree
/// asks for are not stored, and this tells so without a search.
pub struct Filter([u64; FILTER_WORDS]);

impl Filter {
    pub fn of_rows(matrix: &SparseRows, rows: Range<usize>) -> Outcome<Vec<Self>> {
        memory::collected(rows.map(|row| {
            let mut bits = [0; FILTER_WORDS];
            for &feature in matrix.row(row).0 {
                bits[feature as usize / 64 % FILTER_WORDS] |= 1 << (feature % 64);
            }
            Self(bits)
        }))
    }

    #[inline(always)]
    fn may_hold(&self, feature: usize) -> bool {
        self.0[feature / 64 % FILTER_WORDS] >> (feature % 64) & 1 == 1
    }
}

/// Sparse rows from `first` on, one for each filter.
pub struct SparseWalk<'a> {
    pub tree: &'a CheckedTree,
    pub matrix: SparseRows<'a>,
    pub first: usize,
    pub filters: &'a [Filter],
}

impl Walk for SparseWalk<'_> {
    fn rows(&self) -> usize {
        self.filters.len()
    }

    fn nodes(&self) -> usize {
        self.tree.len()
    }

    #[inline(always)]
    fn start(&self, row: usize) -> usize {
        row
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    unsafe fn step(&self, place: usize, row: usize) -> u32 {
        let branch = &self.tree.branches[place];
        let child = match self.filters[row].may_hold(branch.feature()) {
            true => branch.child::<true>(stored_value(
                &self.matrix,
                self.first + row,
                branch.feature(),
            )),
            false => branch.child::<false>(0.0),
        };
        prefetch(self.tree.branches.as_ptr().wrapping_add(child as usize));
        child
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    unsafe fn is_leaf(&self, place: usize) -> bool {
        self.tree.branches[place].is_leaf()
    }
}
