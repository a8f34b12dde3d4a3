//! A set of points kept sorted in every dimension, so that a change touches only its neighbours.

use crate::dimension::Dimension;

/// Each point keeps its slot for as long as it is in the set. Slot 0 is never given out.
pub struct Neighbours {
    width: usize,
    /// (trial number, slot), by number.
    members: Vec<(u64, u32)>,
    numbers: Vec<u64>,
    vacant: Vec<u32>,
    /// By slot, then dimension. NaN marks a missing value.
    values: Vec<f64>,
    /// Laid out as `values`: the distance that a kernel's bandwidth is taken from.
    gaps: Vec<f64>,
    /// For each numeric dimension, the slots by value and then by number. Each has its value beside
    /// it, rounded, which spares a search most of its jumps through memory.
    sorted: Vec<(usize, Vec<(f32, u32)>)>,
    /// The (slot, dimension) pairs that are new or have a new gap. The reader empties it.
    pub changed: Vec<(u32, u32)>,
}

impl Neighbours {
    pub fn new(dimensions: &[Dimension]) -> Self {
        let width = dimensions.len();
        let numeric = (0..width).filter(|&d| !dimensions[d].is_categorical());
        Self {
            width,
            members: Vec::new(),
            numbers: vec![0],
            vacant: Vec::new(),
            values: vec![f64::NAN; width],
            gaps: vec![1.0; width],
            sorted: numeric.map(|d| (d, Vec::new())).collect(),
            changed: (0..width as u32).map(|d| (0, d)).collect(),
        }
    }

    pub fn members(&self) -> &[(u64, u32)] {
        &self.members
    }

    pub fn n_slots(&self) -> usize {
        self.numbers.len()
    }

    pub fn value(&self, slot: usize, d: usize) -> f64 {
        self.values[slot * self.width + d]
    }

    /// The members' values in one dimension, in the order of their numbers.
    pub fn values(&self, d: usize) -> impl Iterator<Item = f64> {
        self.members
            .iter()
            .map(move |&(_, slot)| self.value(slot as usize, d))
    }

    /// The larger distance to the two neighbours. The outermost points use their inner one, and a
    /// lone point its farther bound.
    pub fn gap(&self, slot: usize, d: usize) -> f64 {
        self.gaps[slot * self.width + d]
    }

    /// Adds trial `number`, unless it is here already.
    pub fn insert(&mut self, number: u64, point: &[f64]) {
        let Err(place) = self
            .members
            .binary_search_by_key(&number, |member| member.0)
        else {
            return;
        };
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.numbers.push(0);
            self.values.resize(self.numbers.len() * self.width, 0.0);
            self.gaps.resize(self.values.len(), 1.0);
            self.numbers.len() as u32 - 1
        });
        self.members.insert(place, (number, slot));
        self.numbers[slot as usize] = number;
        self.values[slot as usize * self.width..][..self.width].copy_from_slice(point);
        self.changed
            .extend((0..self.width as u32).map(|d| (slot, d)));
        for column in 0..self.sorted.len() {
            if let Some(place) = self.place(column, slot) {
                let (d, slots) = &mut self.sorted[column];
                slots.insert(place, (point[*d] as f32, slot));
                self.measure(column, place.saturating_sub(1)..place + 2);
            }
        }
    }

    /// Takes out trial `number` and returns its point, if it is here.
    pub fn remove(&mut self, number: u64) -> Option<&[f64]> {
        let place = self
            .members
            .binary_search_by_key(&number, |member| member.0)
            .ok()?;
        let (_, slot) = self.members.remove(place);
        for column in 0..self.sorted.len() {
            if let Some(place) = self.place(column, slot) {
                self.sorted[column].1.remove(place);
                self.measure(column, place.saturating_sub(1)..place + 1);
            }
        }
        self.vacant.push(slot);
        Some(&self.values[slot as usize * self.width..][..self.width])
    }

    /// Where `slot` belongs in a sorted column, or None if its value is missing.
    fn place(&self, column: usize, slot: u32) -> Option<usize> {
        let (d, slots) = &self.sorted[column];
        let (value, number) = (self.value(slot as usize, *d), self.numbers[slot as usize]);
        (!value.is_nan()).then(|| {
            slots.partition_point(|&(rounded, other)| {
                if rounded != value as f32 {
                    return rounded < value as f32;
                }
                let theirs = self.value(other as usize, *d);
                if theirs == value {
                    self.numbers[other as usize] < number
                } else {
                    theirs < value
                }
            })
        })
    }

    fn measure(&mut self, column: usize, places: std::ops::Range<usize>) {
        let (d, slots) = &self.sorted[column];
        let last = slots.len().saturating_sub(1);
        for place in places.start..places.end.min(slots.len()) {
            let at = |place: usize| self.values[slots[place].1 as usize * self.width + d];
            let (left, right) = match last {
                0 => (0.0, 1.0),
                _ => (at(place.saturating_sub(1)), at(last.min(place + 1))),
            };
            self.gaps[slots[place].1 as usize * self.width + d] =
                (at(place) - left).max(right - at(place));
            self.changed.push((slots[place].1, *d as u32));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gaps(set: &Neighbours) -> Vec<f64> {
        set.members()
            .iter()
            .map(|&(_, slot)| set.gap(slot as usize, 0))
            .collect()
    }

    #[test]
    fn gaps_follow_insertions_and_removals() {
        let mut set = Neighbours::new(&[Dimension::numeric(0.0, 1.0, 0.0, false).unwrap()]);
        set.insert(3, &[0.25]);
        assert_eq!(gaps(&set), [0.75]);
        set.insert(0, &[0.875]);
        set.insert(1, &[0.25]);
        set.insert(2, &[0.125]);
        // Of two equal values, the earlier trial sorts first.
        assert_eq!(gaps(&set), [0.625, 0.125, 0.125, 0.625]);
        assert_eq!(set.remove(0), Some(&[0.875][..]));
        assert_eq!(gaps(&set), [0.125, 0.125, 0.0]);
    }
}
