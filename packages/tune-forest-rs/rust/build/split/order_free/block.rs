//! A subtree of at most 64 rows, in which a node is a bit mask.
//!
//! So is a column with two levels, a *flag*: whether it varies in a node is one AND. Any other
//! column is read at its first use, and serves all of the subtree's nodes.

use super::sums::Sum;
use crate::data::column::{Column, FromRank};
use crate::data::table::Table;
use crate::memory::{collected, push, with_capacity};
use crate::workers::Outcome;

pub const BLOCK: usize = 64;

/// The positions of a mask's set bits, ascending.
#[derive(Clone, Copy)]
pub struct Bits(pub u64);

impl Iterator for Bits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let at = (self.0 != 0).then(|| self.0.trailing_zeros() as usize % BLOCK)?;
        self.0 &= self.0 - 1;
        Some(at)
    }
}

/// What the block knows of a feature.
#[derive(Clone, Copy)]
pub struct Known {
    /// For a flag, the rows of its higher level. Otherwise it covers the rows that are uncommon.
    pub mask: u64,
    /// `FLAG`, `UNREAD`, or an index into the block's readings.
    reading: u32,
    /// A flag's two values.
    pub levels: [f32; 2],
}

const FLAG: u32 = u32::MAX;
const UNREAD: u32 = u32::MAX - 1;

impl Known {
    fn new(column: &Column) -> Self {
        let (is_listed, is_flag) = (column.listed().is_some(), column.is_flag());
        let is_set = !is_listed || (is_flag && column.common == 1);
        Self {
            mask: if is_set { u64::MAX } else { 0 },
            reading: if is_listed && is_flag { FLAG } else { UNREAD },
            levels: [column.levels[0], column.levels[column.levels.len() - 1]],
        }
    }

    #[inline(always)]
    fn is_flag(self) -> bool {
        self.reading == FLAG
    }

    /// Whether a flag varies in a node. False for a column that `look_up` has left unread.
    #[inline(always)]
    pub fn parts(self, node: u64) -> bool {
        (self.mask & node != 0) & (!self.mask & node != 0)
    }
}

/// A column's ranks or values in the block's rows.
pub struct Reading<T> {
    pub cells: [T; BLOCK],
    /// The rows with NaN.
    pub missing: u64,
    /// The column's `reach`.
    pub reach: u32,
}

pub struct Block<'a, T> {
    pub table: &'a Table<'a>,
    rows: [u32; BLOCK],
    pub len: usize,
    /// Whether some reading has NaN.
    pub has_missing: bool,
    pub terms: [Sum; BLOCK],
    known: Vec<Known>,
    readings: Vec<Reading<T>>,
    read_features: Vec<u32>,
    /// Set if a reading could not be kept, which spoils the search.
    failure: Outcome<()>,
}

impl<'a, T> Block<'a, T> {
    pub fn new(table: &'a Table<'a>) -> Outcome<Self> {
        Ok(Self {
            table,
            rows: [0; BLOCK],
            len: 0,
            has_missing: false,
            terms: [Sum::default(); BLOCK],
            known: collected(table.columns.iter().map(Known::new))?,
            readings: with_capacity(1)?,
            read_features: with_capacity(table.columns.len())?,
            failure: Ok(()),
        })
    }

    #[inline(never)]
    pub fn load(&mut self, rows: &[u32], terms: &[Sum]) {
        for feature in self.read_features.drain(..) {
            let known = &mut self.known[feature as usize];
            if known.is_flag() {
                known.mask = u64::MAX;
            }
            known.reading = UNREAD;
        }
        self.readings.clear();
        self.has_missing = false;
        self.toggle_entries();
        self.len = rows.len();
        self.rows[..rows.len()].copy_from_slice(rows);
        self.toggle_entries();
        for (term, &row) in self.terms.iter_mut().zip(rows) {
            *term = terms[row as usize];
        }
    }

    #[inline(always)]
    fn toggle_entries(&mut self) {
        let known = &mut self.known[..];
        for (at, &row) in self.rows[..self.len].iter().enumerate() {
            for cell in self.table.listed.of(row) {
                known[cell.feature as usize].mask ^= 1 << at;
            }
        }
    }

    #[inline(always)]
    pub fn rows(&self, mask: u64) -> impl Iterator<Item = u32> {
        Bits(mask).map(|at| self.rows[at])
    }

    #[inline(always)]
    pub fn terms(&self, mask: u64) -> impl Iterator<Item = Sum> {
        Bits(mask).map(|at| self.terms[at])
    }

    /// What is known of a feature, after reading it if it may vary within `node`.
    #[inline(always)]
    pub fn look_up(&mut self, feature: usize, node: u64) -> Known
    where
        T: FromRank,
    {
        let known = self.known[feature];
        if (known.reading == UNREAD) & (known.mask & node != 0) {
            self.read(feature);
        }
        self.known[feature]
    }

    #[inline(always)]
    pub fn known(&self, feature: usize) -> Known {
        self.known[feature]
    }

    /// None for a flag, and for a column that has not been read.
    #[inline(always)]
    pub fn reading(&self, known: Known) -> Option<&Reading<T>> {
        self.readings.get(known.reading as usize)
    }

    /// For a column that has been read, and is no flag.
    #[inline(always)]
    pub fn reading_of(&self, feature: usize) -> &Reading<T> {
        &self.readings[self.known[feature].reading as usize]
    }

    /// Reports a lack of memory that arose in the last search.
    #[inline(always)]
    pub fn check(&mut self) -> Outcome<()> {
        std::mem::replace(&mut self.failure, Ok(()))
    }

    #[inline(never)]
    fn read(&mut self, feature: usize)
    where
        T: FromRank,
    {
        let (column, known) = (&self.table.columns[feature], &mut self.known[feature]);
        let rows = &self.rows[..self.len];
        self.read_features.push(feature as u32);
        if column.is_flag() {
            let mut mask = 0;
            column.each_rank(
                rows.iter().rev(),
                |&&row| row as usize,
                |_, rank| mask = 2 * mask + u64::from(rank),
            );
            (known.mask, known.reading) = (mask, FLAG);
            return;
        }
        let mut reading = Reading {
            cells: [T::from_rank(column, column.common); BLOCK],
            missing: 0,
            reach: column.reach,
        };
        if column.listed().is_some() {
            for at in Bits(known.mask) {
                reading.cells[at] = T::from_rank(column, self.table.listed_rank(rows[at], feature));
            }
        } else {
            let cells = rows.iter().zip(&mut reading.cells);
            column.each_rank(
                cells,
                |&(&row, _)| row as usize,
                |(_, cell), rank| *cell = T::from_rank(column, rank),
            );
        }
        if let Some(missing) = column.missing {
            let cells = reading.cells.iter().rev();
            reading.missing = cells.fold(0, |mask, cell| {
                2 * mask + u64::from(cell.is_missing(missing))
            });
        }
        self.has_missing |= reading.missing != 0;
        known.reading = self.readings.len() as u32;
        if let Err(failure) = push(&mut self.readings, reading) {
            self.failure = Err(failure);
        }
    }
}

/// A node within a block.
pub struct SmallNode<'a, 'b, T> {
    pub block: &'a mut Block<'b, T>,
    pub mask: u64,
    /// The positions of the mask's bits.
    pub members: &'a [u8],
}

impl<T: Copy> SmallNode<'_, '_, T> {
    /// The positions of the first row and the last.
    #[inline(always)]
    pub fn ends(&self) -> [usize; 2] {
        [self.mask.trailing_zeros(), self.mask.ilog2()].map(|at| at as usize % BLOCK)
    }

    #[inline(always)]
    pub fn cells(&self, reading: &Reading<T>) -> impl ExactSizeIterator<Item = T> {
        self.members
            .iter()
            .map(|&at| reading.cells[usize::from(at) % BLOCK])
    }
}
