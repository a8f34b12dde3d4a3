//! Lets a long computation be called off.

/// The computation was called off. Whatever it was updating is as it was before.
#[derive(Debug, PartialEq)]
pub struct Interrupted;

/// Called between small pieces of work, which go on only if it returns `Ok`.
pub type Poll<'a> = &'a mut dyn FnMut() -> Result<(), Interrupted>;
