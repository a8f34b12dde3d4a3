//! Growing and pruning one tree.

pub mod criterion;
mod frontier;
pub mod grow;
pub mod prune;
pub mod sort;
pub mod split;
