//! Fitted trees: what they hold, what they predict and how they are stored.

pub mod codec;
mod descent;
mod leaves;
mod packed;
pub mod predict;
pub mod rows;
pub mod tree;
