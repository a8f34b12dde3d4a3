//! Moving many rows down one tree, so that no step waits for another and no branch depends on the
//! data.

use crate::workers::{Outcome, Progress};

/// This many rows take their steps in turn, with their nodes in registers.
const LANES: usize = 8;
/// This many rows reach their leaves before the next ones start.
const GROUP: usize = 256;
/// After the first pass, rows that have arrived are dropped every so many levels.
const LEVELS: usize = 4;

/// A tree with the rows that go down it. A row starts at place 0, and stays once it is in a leaf.
pub trait Walk {
    /// Where a row's values are.
    type Row: Copy;

    /// A node's place is its id times this.
    const STRIDE: u32 = 1;

    fn rows(&self) -> usize;

    fn nodes(&self) -> usize;

    fn row(&self, row: usize) -> Self::Row;

    /// The place of the child that takes `row`.
    ///
    /// # Safety
    /// `place` must be 0 or the result of a step, and `row` one of the first `rows()` rows.
    #[allow(unsafe_code)]
    unsafe fn step(&self, place: usize, row: Self::Row) -> usize;

    /// # Safety
    /// `place` must be 0 or the result of a step.
    #[allow(unsafe_code)]
    unsafe fn is_leaf(&self, place: usize) -> bool;
}

/// A row on its way down.
#[derive(Clone, Copy)]
struct Moving<Row> {
    row: Row,
    place: u32,
    /// Its number in the group.
    number: u8,
}

/// Calls `reached` with the first row and the leaves of each group of rows, in the rows' order.
#[inline(always)]
pub fn descend<W: Walk>(
    walk: &W,
    progress: &mut Progress,
    mut reached: impl FnMut(usize, &[u32]),
) -> Outcome<()> {
    let start = |row: usize| Moving {
        row: walk.row(row),
        place: 0,
        number: row as u8,
    };
    let mut first_levels = walk.nodes().ilog2() as usize;
    let (mut leaves, mut moving) = ([0; GROUP], [start(0); GROUP]);
    for first in (0..walk.rows()).step_by(GROUP) {
        let len = GROUP.min(walk.rows() - first);
        for (row, moving) in (first..).zip(&mut moving[..len]) {
            *moving = start(row);
        }
        let mut left = pass(walk, first_levels, &mut moving, len, &mut leaves);
        progress.advance(len * (first_levels + 1))?;
        // The first pass pays best if about half of the rows arrive in it.
        first_levels += usize::from(4 * left > 3 * len);
        first_levels -= usize::from(3 * left < len && first_levels > 0);
        while left > 0 {
            progress.advance(left * LEVELS)?;
            left = pass(walk, LEVELS, &mut moving, left, &mut leaves);
        }
        reached(first, &leaves[..len]);
    }
    Ok(())
}

/// Takes the first `len` rows down by `levels`, and notes their nodes. Keeps those that are not in
/// a leaf yet, and returns their number.
#[inline(always)]
fn pass<W: Walk>(
    walk: &W,
    levels: usize,
    moving: &mut [Moving<W::Row>; GROUP],
    len: usize,
    nodes: &mut [u32; GROUP],
) -> usize {
    // The last row also fills the lanes that are left over.
    let (last, padded) = (moving[len - 1], len.next_multiple_of(LANES));
    moving[len..padded].fill(last);
    let (mut kept, mut keeps) = (0, false);
    for at in (0..padded).step_by(LANES) {
        let places = steps(walk, &moving[at..at + LANES], levels);
        for (lane, place) in places.into_iter().enumerate() {
            let row = Moving {
                place: place as u32,
                ..moving[at + lane]
            };
            nodes[usize::from(row.number)] = row.place / W::STRIDE;
            moving[kept % GROUP] = row;
            // SAFETY: `place` is the result of steps from 0.
            #[allow(unsafe_code)]
            let is_leaf = unsafe { walk.is_leaf(place) };
            keeps = !is_leaf;
            kept += usize::from(keeps);
        }
    }
    kept - usize::from(keeps) * (padded - len)
}

#[inline(always)]
#[allow(unsafe_code)]
fn steps<W: Walk>(walk: &W, moving: &[Moving<W::Row>], levels: usize) -> [usize; LANES] {
    let mut places = std::array::from_fn(|lane| moving[lane].place as usize);
    for _ in 0..levels {
        for (place, moving) in places.iter_mut().zip(moving) {
            // SAFETY: `descend` starts every row at 0, and moves only rows that `walk` has.
            *place = unsafe { walk.step(*place, moving.row) };
        }
    }
    places
}
