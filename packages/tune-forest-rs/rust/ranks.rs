//! Each column as ranks, computed once for the whole forest.

use crate::key::bits_for;
use crate::matrix::{Matrix, near};
use crate::workers::{Outcome, Workers};

pub struct Column {
    /// For each row, the number of distinct values below its own. NaN ranks last.
    pub ranks: Vec<u32>,
    /// The rows by ascending rank. Empty unless the forest is presorted.
    pub sorted_rows: Vec<u32>,
    /// The rank of NaN, if the column has any.
    pub missing: Option<u32>,
    /// Values whose ranks differ by more than this are never near each other.
    pub reach: u32,
    levels: usize,
}

impl Column {
    fn new(values: impl Iterator<Item = f32>, presort: bool) -> Self {
        let mut sorted: Vec<u64> = values
            .zip(0..)
            .map(|(value, row)| u64::from(sortable(value)) << 32 | row)
            .collect();
        sorted.sort_unstable();

        let mut ranks = vec![0; sorted.len()];
        let mut levels = Vec::new();
        for tied in sorted.chunk_by(|a, b| a >> 32 == b >> 32) {
            tied.iter()
                .for_each(|&key| ranks[key as u32 as usize] = levels.len() as u32);
            levels.push(from_sortable((tied[0] >> 32) as u32));
        }

        let (mut reach, mut low) = (0, 0);
        for (high, &value) in levels.iter().enumerate() {
            while low < high && !near(levels[low], value) {
                low += 1;
            }
            reach = reach.max(high - low);
        }
        Self {
            ranks,
            sorted_rows: if presort {
                sorted.iter().map(|&key| key as u32).collect()
            } else {
                vec![]
            },
            missing: levels
                .last()
                .filter(|last| last.is_nan())
                .map(|_| levels.len() as u32 - 1),
            reach: reach as u32,
            levels: levels.len(),
        }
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

pub struct Ranks<'a> {
    pub matrix: Matrix<'a>,
    pub columns: Vec<Column>,
    pub presorted: bool,
    /// The bits that a key needs for its row.
    pub shift: u32,
}

impl<'a> Ranks<'a> {
    pub fn new(matrix: Matrix<'a>, presorted: bool, workers: &Workers) -> Outcome<Self> {
        let columns = workers.map(0..matrix.features, |feature, pulse| {
            pulse.beat(matrix.rows)?;
            Ok(Column::new(matrix.column(feature), presorted))
        })?;
        Ok(Self {
            matrix,
            columns,
            presorted,
            shift: bits_for(matrix.rows),
        })
    }

    pub fn fit_narrow_keys(&self) -> bool {
        self.columns
            .iter()
            .all(|column| bits_for(column.levels) + self.shift <= 32)
    }

    /// Whether the reference refuses to cut between two rows, given in ascending order.
    pub fn near(&self, feature: usize, low: usize, high: usize) -> bool {
        near(
            self.matrix.get(low, feature),
            self.matrix.get(high, feature),
        )
    }
}
