//! The order in which a node tries its features.

use std::hint::select_unpredictable;

use crate::ensemble::random::XorShift;
use crate::memory::{collected, filled};
use crate::workers::Outcome;

/// The reference's partial shuffle. Its state carries over from node to node.
///
/// The features known to be constant come first. The reference shuffles those too, but then puts
/// them back, so here they never move.
pub struct FeatureDraw {
    features: Vec<u32>,
    picks: Vec<u32>,
    max_features: usize,
    random: XorShift,
    /// How many of the leading features are constant: a node inherits this and adds to it.
    pub known_constants: usize,
}

/// The features at `constant..undrawn` are yet to be drawn.
struct Unseen {
    constant: usize,
    undrawn: usize,
}

impl Unseen {
    /// Examines the unseen feature at `pick`, and moves it to the end where it belongs.
    #[inline(always)]
    fn take(&mut self, features: &mut [u32], pick: usize, varies: impl FnOnce(usize) -> bool) {
        let at = self.constant + pick;
        let varies = varies(features[at] as usize);
        features.swap(
            at,
            select_unpredictable(varies, self.undrawn - 1, self.constant),
        );
        self.undrawn -= usize::from(varies);
        self.constant += usize::from(!varies);
    }
}

impl FeatureDraw {
    pub fn new(features: usize, max_features: usize, random: XorShift) -> Outcome<Self> {
        Ok(Self {
            features: collected(0..features as u32)?,
            picks: filled(max_features, 0)?,
            max_features,
            random,
            known_constants: 0,
        })
    }

    pub fn most_drawn(&self) -> usize {
        self.max_features
    }

    pub fn all(&self) -> &[u32] {
        &self.features
    }

    /// The features not known to be constant.
    pub fn varying(&self) -> &[u32] {
        &self.features[self.known_constants..]
    }

    /// Draws one node's features. `varies` examines each, and says whether it is not constant.
    ///
    /// The range of a draw shrinks by one whatever comes up, so all that are certain to be made
    /// are made first, where their divisions overlap and no branch waits for them.
    #[inline(always)]
    pub fn draw(&mut self, mut varies: impl FnMut(usize) -> bool) {
        let (features, picks) = (&mut self.features[..], &mut self.picks[..]);
        let (len, known, mut random) = (features.len(), self.known_constants, self.random);
        let mut unseen = Unseen {
            constant: known,
            undrawn: len,
        };
        let (mut drawn, mut known_left, mut certain) = (0, known, self.max_features);
        // Past `max_features`, drawing goes on until a feature varies.
        while unseen.constant < unseen.undrawn && (drawn == 0 || unseen.undrawn == len) {
            let (mut count, unseen_count) = (0, unseen.undrawn - unseen.constant);
            while (drawn < certain || count == 0) && count < unseen_count {
                let pick = random.below(len - drawn);
                picks[count] = pick.wrapping_sub(known_left) as u32;
                let is_known = pick < known_left;
                known_left -= usize::from(is_known);
                count += usize::from(!is_known);
                drawn += 1;
            }
            for &pick in &picks[..count] {
                unseen.take(features, pick as usize, &mut varies);
            }
            certain = 0;
        }
        (self.random, self.known_constants) = (random, unseen.constant);
    }

    /// `draw`, for a `varies` that takes random numbers from the same stream.
    #[inline(always)]
    pub fn draw_sharing(&mut self, mut varies: impl FnMut(usize, &mut XorShift) -> bool) {
        let features = &mut self.features[..];
        let (len, known, mut random) = (features.len(), self.known_constants, self.random);
        let mut unseen = Unseen {
            constant: known,
            undrawn: len,
        };
        let (mut drawn, mut known_left) = (0, known);
        while unseen.constant < unseen.undrawn
            && (drawn < self.max_features || unseen.undrawn == len)
        {
            match random.below(len - drawn).checked_sub(known_left) {
                None => known_left -= 1,
                Some(pick) => unseen.take(features, pick, |feature| varies(feature, &mut random)),
            }
            drawn += 1;
        }
        (self.random, self.known_constants) = (random, unseen.constant);
    }
}
