//! A row and its rank in some column, packed into one integer so that they move together.

/// The rank sits above the low `shift` bits, which hold the row.
pub trait Key: Copy + Ord + Default + Send + Sync {
    fn pack(rank: u32, row: u32, shift: u32) -> Self;
    fn rank(self, shift: u32) -> u32;
    fn row(self, shift: u32) -> usize;
    /// The keys themselves, if they have the width that the vector kernels take.
    fn narrow(keys: &mut [Self]) -> Option<&mut [u32]>;
}

impl Key for u32 {
    #[inline(always)]
    fn pack(rank: u32, row: u32, shift: u32) -> Self {
        rank << shift | row
    }

    #[inline(always)]
    fn rank(self, shift: u32) -> u32 {
        self >> shift
    }

    #[inline(always)]
    fn row(self, shift: u32) -> usize {
        (self & ((1 << shift) - 1)) as usize
    }

    fn narrow(keys: &mut [Self]) -> Option<&mut [u32]> {
        Some(keys)
    }
}

/// Wide keys have room for any row, and ignore `shift`.
impl Key for u64 {
    #[inline(always)]
    fn pack(rank: u32, row: u32, _: u32) -> Self {
        u64::from(rank) << 32 | u64::from(row)
    }

    #[inline(always)]
    fn rank(self, _: u32) -> u32 {
        (self >> 32) as u32
    }

    #[inline(always)]
    fn row(self, _: u32) -> usize {
        self as u32 as usize
    }

    fn narrow(_: &mut [Self]) -> Option<&mut [u32]> {
        None
    }
}

/// The number of bits that hold every number below `count`.
pub fn bits_for(count: usize) -> u32 {
    count.next_power_of_two().trailing_zeros()
}

/// A node's rows, in the order in which they are summed.
#[derive(Clone, Copy)]
pub struct Order<'a, K> {
    pub keys: &'a [K],
    pub shift: u32,
}

impl<'a> Order<'a, u32> {
    #[inline(always)]
    pub fn of_rows(rows: &'a [u32]) -> Self {
        Self {
            keys: rows,
            shift: 31,
        }
    }
}

impl<K: Key> Order<'_, K> {
    #[inline(always)]
    pub fn len(self) -> usize {
        self.keys.len()
    }

    #[inline(always)]
    pub fn row(self, position: usize) -> usize {
        self.keys[position].row(self.shift)
    }

    #[inline(always)]
    pub fn rank(self, position: usize) -> u32 {
        self.keys[position].rank(self.shift)
    }

    #[inline(always)]
    pub fn rows(self, positions: std::ops::Range<usize>) -> impl DoubleEndedIterator<Item = usize> {
        self.keys[positions]
            .iter()
            .map(move |key| key.row(self.shift))
    }
}
