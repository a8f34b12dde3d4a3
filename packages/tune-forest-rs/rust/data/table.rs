//! One number per row and feature, laid out for the way that nodes will read it.

use crate::workers::{Outcome, Workers};

/// Columns are made this many at a time, and so never exist twice in full.
const BATCH: usize = 16;

/// The features that [`Table::ranges`] takes at a time.
const CHUNK: usize = 16;

pub struct Table<T> {
    /// Ends in a `CHUNK` of padding.
    cells: Vec<T>,
    row_stride: usize,
    feature_stride: usize,
}

/// The least and greatest value of each feature in one node.
pub struct Ranges<T> {
    lows: Vec<T>,
    highs: Vec<T>,
}

impl<T: Copy + Default> Ranges<T> {
    pub fn new(features: usize) -> Self {
        let lows = vec![T::default(); features.next_multiple_of(CHUNK)];
        Self {
            highs: lows.clone(),
            lows,
        }
    }

    #[inline(always)]
    pub fn of(&self, feature: usize) -> [T; 2] {
        [self.lows[feature], self.highs[feature]]
    }
}

#[derive(Clone, Copy)]
pub struct Strided<'a, T> {
    cells: &'a [T],
    stride: usize,
}

impl<T: Copy> Strided<'_, T> {
    #[inline(always)]
    pub fn get(self, row: usize) -> T {
        self.cells[row * self.stride]
    }
}

impl<T: Copy + Default + Send> Table<T> {
    /// Builds the table from what `column` returns for each feature, and lists its other results.
    ///
    /// Row-major order suits nodes that read most features: deep in a tree, all that such a node
    /// needs then lies in a few cache lines.
    pub fn new<Extra: Send>(
        [rows, features]: [usize; 2],
        row_major: bool,
        workers: &Workers,
        column: impl Fn(usize) -> (Vec<T>, Extra) + Sync,
    ) -> Outcome<(Self, Vec<Extra>)> {
        let (row_stride, feature_stride) = if row_major { (features, 1) } else { (1, rows) };
        let mut cells = vec![T::default(); rows * features + CHUNK];
        let mut extras = Vec::with_capacity(features);
        let batch = BATCH.max(workers.count());
        for first in (0..features).step_by(batch) {
            let columns =
                workers.map(first..features.min(first + batch), |feature, progress| {
                    progress.advance(rows)?;
                    Ok(column(feature))
                })?;
            for row in 0..rows {
                for (feature, (column, _)) in (first..).zip(&columns) {
                    cells[row * row_stride + feature * feature_stride] = column[row];
                }
            }
            extras.extend(columns.into_iter().map(|(_, extra)| extra));
        }
        Ok((
            Self {
                cells,
                row_stride,
                feature_stride,
            },
            extras,
        ))
    }

    /// Finds the ranges of `rows`, whose values lie within `bounds`. The table must be row-major.
    #[inline(always)]
    pub fn ranges(&self, rows: &[u32], ranges: &mut Ranges<T>, bounds: [T; 2])
    where
        T: PartialOrd,
    {
        debug_assert_eq!(self.feature_stride, 1);
        let chunks = ranges
            .lows
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(ranges.highs.as_chunks_mut().0);
        for (chunk, range) in chunks.enumerate() {
            let (mut lows, mut highs) = ([bounds[1]; CHUNK], [bounds[0]; CHUNK]);
            for &row in rows {
                let cells = &self.cells[row as usize * self.row_stride + chunk * CHUNK..][..CHUNK];
                for lane in 0..CHUNK {
                    lows[lane] = if cells[lane] < lows[lane] {
                        cells[lane]
                    } else {
                        lows[lane]
                    };
                    highs[lane] = if cells[lane] > highs[lane] {
                        cells[lane]
                    } else {
                        highs[lane]
                    };
                }
            }
            (*range.0, *range.1) = (lows, highs);
        }
    }

    /// A row's cells from `feature` on, and whatever follows them. The table must be row-major.
    #[inline(always)]
    pub fn eight(&self, row: usize, feature: usize) -> [T; 8] {
        let cells = &self.cells[row * self.row_stride + feature..][..8];
        std::array::from_fn(|lane| cells[lane])
    }

    #[inline(always)]
    pub fn column(&self, feature: usize) -> Strided<'_, T> {
        Strided {
            cells: &self.cells[feature * self.feature_stride..],
            stride: self.row_stride,
        }
    }
}
