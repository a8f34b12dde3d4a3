//! The reference's two random streams.

use rand_mt::Mt;

const RAND_MAX: u32 = i32::MAX as u32;

/// NumPy's `RandomState`.
#[derive(Clone)]
pub struct RandomState(Mt);

impl RandomState {
    pub fn new(seed: u32) -> Self {
        Self(Mt::new(seed))
    }

    /// One attempt of `randint(bound)`, which repeats it until the result is below `bound`.
    #[inline]
    pub fn attempt(&mut self, bound: u32) -> u32 {
        self.0.next_u32() & (bound.next_power_of_two() - 1)
    }

    /// `randint(2**31 - 1)`, which seeds trees and splitters.
    pub fn seed(&mut self) -> u32 {
        loop {
            let seed = self.attempt(RAND_MAX);
            if seed < RAND_MAX {
                return seed;
            }
        }
    }

    /// `random_sample()`.
    #[inline]
    pub fn uniform(&mut self) -> f64 {
        let high = u64::from(self.0.next_u32() >> 5);
        let low = u64::from(self.0.next_u32() >> 6);
        (high << 26 | low) as f64 / (1u64 << 53) as f64
    }
}

/// The splitter's own generator.
#[derive(Clone, Copy)]
pub struct XorShift(u32);

impl XorShift {
    pub fn new(seed: u32) -> Self {
        Self(seed.max(1))
    }

    #[inline]
    fn next(&mut self) -> u32 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 17;
        self.0 ^= self.0 << 5;
        self.0 & RAND_MAX
    }

    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound as u32) as usize
    }

    #[inline]
    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        (high - low) * f64::from(self.next()) / f64::from(RAND_MAX) + low
    }
}
