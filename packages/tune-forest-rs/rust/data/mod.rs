//! The features, as the caller holds them and as the trees read them.

pub mod key;
pub mod matrix;
pub mod ranks;
pub mod table;
