//! Growing and pruning one tree.

pub mod criterion;
pub mod grow;
pub mod prune;
pub mod sort;
pub mod split;
