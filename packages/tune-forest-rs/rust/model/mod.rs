//! Fitted trees: what they hold, what they predict and how they are stored.

pub mod codec;
pub mod predict;
pub mod tree;
