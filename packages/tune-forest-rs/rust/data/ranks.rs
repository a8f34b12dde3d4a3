//! Each column as ranks, computed once for the whole forest.

use crate::data::key::{Key, bits_for};
use crate::data::matrix::{Matrix, near};
use crate::data::table::Table;
use crate::workers::{Outcome, Workers};

const NEW_RANK: u32 = 1 << 31;

pub struct Column {
    /// The rows by ascending rank, marked where the rank rises. Empty unless presorted.
    sorted_rows: Vec<u32>,
    /// The rank of NaN, if the column has any.
    pub missing: Option<u32>,
    /// Values whose ranks differ by more than this are never near each other.
    pub reach: u32,
    /// The bits that a rank needs.
    pub bits: u32,
    /// One bit per rank, set if its value is near the next one.
    crowded: Vec<u64>,
}

impl Column {
    fn new<K: Key>(values: impl Iterator<Item = f32>, presort: bool) -> (Vec<K::Rank>, Self) {
        let mut sorted: Vec<u64> = values
            .zip(0..)
            .map(|(value, row)| u64::from(sortable(value)) << 32 | row)
            .collect();
        sorted.sort_unstable();

        let mut ranks = vec![K::stored(0); sorted.len()];
        let mut levels = Vec::new();
        let mut sorted_rows = Vec::with_capacity(if presort { sorted.len() } else { 0 });
        for tied in sorted.chunk_by(|a, b| a >> 32 == b >> 32) {
            tied.iter()
                .for_each(|&key| ranks[key as u32 as usize] = K::stored(levels.len() as u32));
            if presort {
                let first = sorted_rows.len();
                sorted_rows.extend(tied.iter().map(|&key| key as u32));
                sorted_rows[first] |= if first > 0 { NEW_RANK } else { 0 };
            }
            levels.push(from_sortable((tied[0] >> 32) as u32));
        }

        let (mut reach, mut low) = (0, 0);
        let mut crowded = vec![0; levels.len().div_ceil(64)];
        for (high, &value) in levels.iter().enumerate() {
            while low < high && !near(levels[low], value) {
                low += 1;
            }
            reach = reach.max(high - low);
            if low < high {
                crowded[(high - 1) / 64] |= 1 << ((high - 1) % 64);
            }
        }
        let column = Self {
            sorted_rows,
            missing: levels
                .last()
                .filter(|last| last.is_nan())
                .map(|_| levels.len() as u32 - 1),
            reach: reach as u32,
            bits: bits_for(levels.len()),
            crowded,
        };
        (ranks, column)
    }

    /// Each rank and row of a presorted column, in ascending order.
    #[inline]
    pub fn sorted(&self) -> impl Iterator<Item = (u32, u32)> {
        let mut rank = 0;
        self.sorted_rows.iter().map(move |&marked| {
            rank += marked / NEW_RANK;
            (rank, marked & !NEW_RANK)
        })
    }

    /// Whether any greater value is near the one of this rank.
    #[inline(always)]
    pub fn is_crowded(&self, rank: u32) -> bool {
        self.crowded[rank as usize / 64] >> (rank % 64) & 1 == 1
    }
}

/// An integer that sorts as `value` does, with one code for both zeros and NaN last.
fn sortable(value: f32) -> u32 {
    let bits = (value + 0.0).to_bits();
    match value {
        _ if value.is_nan() => u32::MAX,
        _ if value < 0.0 => !bits,
        _ => bits | 1 << 31,
    }
}

fn from_sortable(code: u32) -> f32 {
    f32::from_bits(if code >> 31 == 1 {
        code ^ 1 << 31
    } else {
        !code
    })
}

pub struct Ranks<'a, K: Key> {
    pub matrix: Matrix<'a>,
    pub columns: Vec<Column>,
    /// The number of distinct values below each one in its column. NaN ranks last.
    pub table: Table<K::Rank>,
    /// Whether the columns have `sorted_rows` and the table is row-major.
    pub presorted: bool,
    /// The bits that a key needs for its row.
    pub shift: u32,
}

impl<'a, K: Key> Ranks<'a, K> {
    /// None if some rank does not fit in a key of this type.
    pub fn new(matrix: Matrix<'a>, presorted: bool, workers: &Workers) -> Outcome<Option<Self>> {
        let column = |feature| Column::new::<K>(matrix.column(feature), presorted);
        let (table, columns) =
            Table::new([matrix.rows, matrix.features], presorted, workers, column)?;
        let shift = bits_for(matrix.rows);
        let fits = columns
            .iter()
            .all(|column| column.bits <= K::rank_bits(shift));
        Ok(fits.then_some(Self {
            matrix,
            columns,
            table,
            presorted,
            shift,
        }))
    }

    /// Looks up one feature's rank by row.
    #[inline(always)]
    pub fn of(&self, feature: usize) -> impl Fn(usize) -> u32 + Copy + use<'_, 'a, K> {
        let column = self.table.column(feature);
        move |row| column.get(row).into()
    }

    /// Whether the reference refuses to cut between two rows, given in ascending order.
    #[cold]
    pub fn near(&self, feature: usize, low: usize, high: usize) -> bool {
        near(
            self.matrix.get(low, feature),
            self.matrix.get(high, feature),
        )
    }
}
