//! Splits on categories, which are numbered from 0, and the descent of trees that have them.

use std::hint::select_unpredictable;

use crate::model::descent::{Walk, prefetch};
use crate::model::tree::{Branch, CheckedTree};

/// The most categories that a set has room for, and the most that an `f32` can number.
pub const MAX_IN_SET: usize = 256;
pub const MAX_HASHED: usize = 1 << 24;
/// The multipliers of the reference's hash, which is known as lowbias32.
pub const MIXERS: [u32; 2] = [0x7feb_352d, 0x846c_a68b];

/// The numbers are the reference's.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(i8)]
pub enum SplitKind {
    Leaf = -1,
    Threshold = 0,
    Set = 1,
    Hash = 2,
}

/// What sends a value that is not NaN to the left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    Threshold(f64),
    Set(CategorySet),
    /// The seed of [`hashes_left`].
    Hash(u32),
}

impl Rule {
    pub fn kind(&self) -> SplitKind {
        match self {
            Self::Threshold(_) => SplitKind::Threshold,
            Self::Set(_) => SplitKind::Set,
            Self::Hash(_) => SplitKind::Hash,
        }
    }

    /// The reference's record of a rule for categories.
    pub fn words(&self) -> [u32; 8] {
        match *self {
            Self::Threshold(_) => [0; 8],
            Self::Set(set) => set.0,
            Self::Hash(seed) => [seed, 0, 0, 0, 0, 0, 0, 0],
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CategorySet(pub [u32; MAX_IN_SET / 32]);

impl CategorySet {
    /// The first `count` categories.
    #[inline(always)]
    pub fn first(count: usize) -> Self {
        Self(std::array::from_fn(|word| {
            ((1u64 << count.saturating_sub(32 * word).min(32)) - 1) as u32
        }))
    }

    #[inline(always)]
    pub fn toggle(&mut self, category: u8) {
        self.0[usize::from(category / 32)] ^= 1 << (category % 32);
    }

    #[inline(always)]
    pub fn contains(&self, category: u32) -> bool {
        self.0[usize::from(category as u8 / 32)] >> (category % 32) & 1 == 1
    }
}

/// The side that an extra tree's seed gives to a category.
#[inline(always)]
pub fn hashes_left(seed: u32, category: u32) -> bool {
    let bits = seed ^ category;
    let bits = (bits ^ bits >> 16).wrapping_mul(MIXERS[0]);
    let bits = (bits ^ bits >> 15).wrapping_mul(MIXERS[1]);
    (bits ^ bits >> 16) & 1 == 1
}

impl Branch {
    /// `child`, for a branch of any kind. All rules are tried, so that none needs a jump.
    #[inline(always)]
    pub fn child_by(&self, kind: SplitKind, sets: &[CategorySet], value: f32) -> u32 {
        let (category, is_set) = (value as i32 as u32, kind == SplitKind::Set);
        let is_category_left =
            match sets.get(select_unpredictable(is_set, self.operand(), 0) as usize) {
                Some(set) => set.contains(category),
                // A tree has sets or seeds, and never both.
                None => hashes_left(self.operand(), category),
            };
        let is_right = select_unpredictable(
            kind == SplitKind::Threshold,
            value > self.threshold(),
            !is_category_left,
        );
        let is_right = select_unpredictable(value.is_nan(), !self.missing_left(), is_right);
        self.children[usize::from(is_right)]
    }
}

/// Dense rows, of which some features are categories.
pub struct CategoryWalk<'a> {
    branches: &'a [Branch],
    sets: &'a [CategorySet],
    /// By feature.
    kinds: &'a [SplitKind],
    cells: &'a [f32],
}

impl<'a> CategoryWalk<'a> {
    pub fn new(tree: &'a CheckedTree, kinds: &'a [SplitKind], cells: &'a [f32]) -> Self {
        Self {
            branches: &tree.branches,
            sets: &tree.sets,
            kinds: &kinds[..tree.features()],
            cells,
        }
    }
}

impl Walk for CategoryWalk<'_> {
    fn rows(&self) -> usize {
        self.cells.len() / self.kinds.len()
    }

    fn nodes(&self) -> usize {
        self.branches.len()
    }

    #[inline(always)]
    fn start(&self, row: usize) -> usize {
        row * self.kinds.len()
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    unsafe fn step(&self, place: usize, start: usize) -> u32 {
        // SAFETY: a checked tree has a root, its children are among its nodes, and its features
        // lie within a row, which is as long as `kinds`.
        let child = unsafe {
            let branch = self.branches.get_unchecked(place);
            let kind = *self.kinds.get_unchecked(branch.feature());
            let value = *self.cells.get_unchecked(start + branch.feature());
            branch.child_by(kind, self.sets, value)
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
