//! The steps of the sort where most keys equal the pivot, at a cost that follows the others.

use std::hint::select_unpredictable as select;
use std::ops::Range;

/// The three-way sweep, which makes one swap for each key that differs from the pivot.
///
/// `others` has the positions of those keys, ascending. `moved` is told where each key goes that
/// makes way for one of them. Returns where the keys equal to the pivot end up.
#[inline(always)]
pub fn sweep<K: Copy>(
    keys: &mut [K],
    others: &[u32],
    is_larger: impl Fn(K) -> bool,
    mut moved: impl FnMut(K, u32),
) -> Range<usize> {
    let (mut front, mut back) = (0, others.len());
    let (mut low, mut top) = (0, keys.len());
    while front < back {
        let (at, key) = (others[front], keys[others[front] as usize]);
        let larger = is_larger(key);
        let target = select(larger, top - 1, low);
        let displaced = std::mem::replace(&mut keys[target], key);
        keys[at as usize] = displaced;
        moved(displaced, at);
        // A key from the back that differs too is the next one met.
        let is_other = larger & (others[back - 1] as usize == target);
        (front, back) = (front + usize::from(!is_other), back - usize::from(is_other));
        (low, top) = (low + usize::from(!larger), top - usize::from(larger));
    }
    low..top
}
