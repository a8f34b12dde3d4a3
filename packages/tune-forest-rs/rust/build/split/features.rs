//! The order in which a node tries its features.

use crate::ensemble::random::XorShift;
use crate::workers::Outcome;

/// The reference's partial shuffle. Its state carries over from node to node.
pub struct FeatureDraw {
    features: Vec<u32>,
    constants: Vec<u32>,
    max_features: usize,
    random: XorShift,
    /// How many of the leading features are constant: a node inherits this and adds to it.
    pub known_constants: usize,
}

impl FeatureDraw {
    pub fn new(features: usize, max_features: usize, random: XorShift) -> Self {
        let (features, constants) = ((0..features as u32).collect(), vec![0; features]);
        Self {
            features,
            constants,
            max_features,
            random,
            known_constants: 0,
        }
    }

    /// The features not known to be constant.
    pub fn varying(&self) -> &[u32] {
        &self.features[self.known_constants..]
    }

    /// Draws one node's features. `varies` examines each, and says whether it is not constant.
    #[inline(always)]
    pub fn draw(
        &mut self,
        mut varies: impl FnMut(usize, &mut XorShift) -> Outcome<bool>,
    ) -> Outcome<()> {
        let (features, known) = (&mut self.features[..], self.known_constants);
        let mut random = self.random;
        let mut undrawn = features.len();
        let (mut drawn, mut redrawn, mut found) = (0, 0, 0);
        while undrawn > known + found && (drawn < self.max_features || drawn <= found + redrawn) {
            drawn += 1;
            let pick = redrawn + random.below(undrawn - found - redrawn);
            if pick < known {
                features.swap(redrawn, pick);
                redrawn += 1;
            } else if varies(features[pick + found] as usize, &mut random)? {
                undrawn -= 1;
                features.swap(undrawn, pick + found);
            } else {
                features.swap(known + found, pick + found);
                found += 1;
            }
        }
        if redrawn + found > 0 {
            features[..known].copy_from_slice(&self.constants[..known]);
            self.constants[known..][..found].copy_from_slice(&features[known..][..found]);
        }
        (self.random, self.known_constants) = (random, known + found);
        Ok(())
    }
}
