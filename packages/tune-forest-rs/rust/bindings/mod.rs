//! The Python module. Python validates what users give it; the checks here guard only against
//! arrays that do not belong together, such as those of an edited pickle.

mod arrays;
mod call;
mod input;
mod settings;
mod trees;

use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use self::arrays::{Array, array_of};
use self::call::{require, run};
use self::input::Features;
use self::settings::{PySampling, PySettings};
use self::trees::Trees;
use crate::build::criterion::Targets;
use crate::ensemble::fit::{self, MAX_ROWS};
use crate::ensemble::random::RandomState;

/// The seeds that `RandomState(seed)` gives to the first `count` trees.
#[pyfunction]
fn tree_seeds(py: Python<'_>, seed: u32, count: usize) -> PyResult<Array<'_, u32>> {
    let mut random = RandomState::new(seed);
    array_of(py, (0..count).map(|_| random.seed()))
}

/// Grows one tree per seed. `classes` is the most that any output has, or 1 for regression.
#[pyfunction]
fn grow(
    x: Features,
    y: PyReadonlyArray2<f64>,
    classes: usize,
    settings: PySettings,
    sampling: PySampling,
    seeds: PyReadonlyArray1<u32>,
    threads: usize,
) -> PyResult<Trees> {
    let (input, (rows, features)) = (x.input()?, x.shape);
    require(
        y.is_c_contiguous() && y.shape()[0] == rows && !y.is_empty(),
        "targets for each row",
    )?;
    let targets = Targets {
        values: y.as_slice()?,
        outputs: y.shape()[1],
        classes,
    };
    let settings = settings.settings(features, sampling.sampling(rows)?)?;
    let seeds = seeds.as_slice()?;
    run(y.py(), threads, |workers| {
        fit::fit(input, targets, &settings, seeds, workers)
    })
    .map(Trees)
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("MAX_ROWS", MAX_ROWS)?;
    module.add_class::<Trees>()?;
    module.add_function(wrap_pyfunction!(grow, module)?)?;
    module.add_function(wrap_pyfunction!(input::survey, module)?)?;
    module.add_function(wrap_pyfunction!(tree_seeds, module)?)
}
