//! A Tree-structured Parzen Estimator that is updated, not refitted, as trials finish.
//!
//! A [`ranking::Ranking`] says which trials are good. A [`model::Model`] keeps a Parzen estimator
//! of the good trials and one of the rest, and proposes the candidate that is likeliest under the
//! first relative to the second. A [`guide::Guide`] proposes by Gaussian processes
//! instead. Only `bindings` knows of Python.

mod bindings;
mod curves;
mod dimension;
mod fast_density;
mod guide;
mod hypervolume;
mod interrupt;
mod kernel;
mod lanes;
mod model;
mod neighbours;
mod normal;
mod pareto;
mod parzen;
mod random;
mod ranking;
mod rays;
mod rule;
mod selection;
mod summation;
