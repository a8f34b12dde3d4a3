//! The caller's feature matrix, read as the reference reads it: in single precision.

#[derive(Clone, Copy)]
pub enum Floats<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    cells: Floats<'a>,
    pub rows: usize,
    pub features: usize,
    row_stride: usize,
    feature_stride: usize,
}

impl<'a> Matrix<'a> {
    pub fn new(cells: Floats<'a>, rows: usize, features: usize, row_major: bool) -> Self {
        let (row_stride, feature_stride) = if row_major { (features, 1) } else { (1, rows) };
        Self {
            cells,
            rows,
            features,
            row_stride,
            feature_stride,
        }
    }

    #[inline]
    pub fn get(&self, row: usize, feature: usize) -> f32 {
        let at = row * self.row_stride + feature * self.feature_stride;
        match self.cells {
            Floats::Single(cells) => cells[at],
            Floats::Double(cells) => cells[at] as f32,
        }
    }

    pub fn column(&self, feature: usize) -> impl Iterator<Item = f32> {
        (0..self.rows).map(move |row| self.get(row, feature))
    }
}

/// Whether the reference refuses to cut between `low` and `high`. It adds in single precision.
#[inline]
pub fn near(low: f32, high: f32) -> bool {
    high <= low + 1e-7
}

/// The largest `f32` at or below `threshold`. Any `f32` compares with both alike.
#[inline]
pub fn round_down(threshold: f64) -> f32 {
    let rounded = threshold as f32;
    // `next_down`, without the branch on which way the cast happened to round.
    let step = if rounded.is_sign_negative() { 1 } else { -1 };
    f32::from_bits(
        rounded
            .to_bits()
            .wrapping_add_signed(step * i32::from(f64::from(rounded) > threshold)),
    )
}
