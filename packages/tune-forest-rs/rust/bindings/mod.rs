//! The Python module. Python validates what users give it; the checks here guard only against
//! arrays that do not belong together, such as those of an edited pickle.

use std::cell::Cell;

use fearless_simd::Level;
use numpy::{
    Element, IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2,
    PyUntypedArrayMethods,
};
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyType};

use crate::build::criterion::{Impurity, Loss, Targets};
use crate::build::grow::Growth;
use crate::build::sort::Sorting;
use crate::data::matrix::{Floats, Matrix};
use crate::ensemble::fit::{self, MAX_ROWS, Objective, Settings};
use crate::ensemble::random::RandomState;
use crate::ensemble::sampling::{Bootstrap, Sampling};
use crate::model::codec::{self, Unreadable};
use crate::model::tree::{Forest, Tree};
use crate::workers::{Outcome, Stop, Workers};

type Array<'py, T> = Bound<'py, PyArray1<T>>;

fn require(holds: bool, what: &str) -> PyResult<()> {
    holds
        .then_some(())
        .ok_or_else(|| PyValueError::new_err(format!("The forest needs {what}.")))
}

/// Runs `work` without the GIL, until it ends or a signal handler raises.
fn run<T: Send>(
    py: Python,
    threads: usize,
    work: impl FnOnce(&Workers) -> Outcome<T> + Send,
) -> PyResult<T> {
    py.detach(|| {
        let raised = Cell::new(None);
        // There is no attaching once Python shuts down, and then no use in going on.
        let interrupted = || {
            let checked = Python::try_attach(|py| py.check_signals());
            checked.is_none_or(|checked| checked.map_err(|error| raised.set(Some(error))).is_err())
        };
        Workers::new(threads, &interrupted)
            .and_then(|workers| work(&workers))
            .map_err(|stop| match stop {
                Stop::Interrupted => raised
                    .take()
                    .unwrap_or_else(|| PyKeyboardInterrupt::new_err(())),
                Stop::NoRows => PyValueError::new_err(
                    "A tree drew only rows whose sample_weight is 0. Leave those rows out.",
                ),
                Stop::OutOfMemory => PyMemoryError::new_err("The trees do not fit in memory."),
                Stop::NoThreads => PyRuntimeError::new_err(format!(
                    "Cannot start {threads} threads. Lower n_jobs."
                )),
            })
    })
}

#[derive(FromPyObject)]
enum FloatArray<'py> {
    Single(PyReadonlyArray2<'py, f32>),
    Double(PyReadonlyArray2<'py, f64>),
}

impl FloatArray<'_> {
    fn matrix(&self) -> PyResult<Matrix<'_>> {
        let (cells, shape, row_major) = match self {
            Self::Single(x) => (
                Floats::Single(x.as_slice()?),
                x.shape(),
                x.is_c_contiguous(),
            ),
            Self::Double(x) => (
                Floats::Double(x.as_slice()?),
                x.shape(),
                x.is_c_contiguous(),
            ),
        };
        require(
            (1..=MAX_ROWS).contains(&shape[0]) && (1..1 << 31).contains(&shape[1]),
            "X of a supported size",
        )?;
        Ok(Matrix::new(cells, shape[0], shape[1], row_major))
    }
}

/// Python's `Sampling`.
#[derive(FromPyObject)]
struct PySampling<'py> {
    draws: Option<usize>,
    cumulative: Option<PyReadonlyArray1<'py, f64>>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    single_precision: bool,
    balance_classes: bool,
}

impl PySampling<'_> {
    fn sampling(&self, rows: usize) -> PyResult<Sampling<'_>> {
        let cumulative = self
            .cumulative
            .as_ref()
            .map(|array| array.as_slice())
            .transpose()?;
        let weights = self
            .weights
            .as_ref()
            .map(|array| array.as_slice())
            .transpose()?;
        require(
            [cumulative, weights]
                .iter()
                .flatten()
                .all(|array| array.len() == rows),
            "one weight per row",
        )?;
        Ok(Sampling {
            bootstrap: self.draws.map(|draws| Bootstrap { draws, cumulative }),
            weights,
            single_precision: self.single_precision,
            balance_classes: self.balance_classes,
        })
    }
}

/// Python's `TreeSettings`.
#[derive(FromPyObject)]
struct PySettings {
    criterion: String,
    random_cuts: bool,
    max_depth: usize,
    min_samples_split: usize,
    min_samples_leaf: usize,
    min_weight_fraction_leaf: f64,
    max_features: usize,
    max_leaf_nodes: Option<usize>,
    min_impurity_decrease: f64,
    ccp_alpha: f64,
    monotonic: Option<Vec<i8>>,
    stable_when_short: bool,
}

impl PySettings {
    fn settings<'a>(&'a self, features: usize, sampling: Sampling<'a>) -> PyResult<Settings<'a>> {
        let monotonic = self.monotonic.as_deref();
        require(
            monotonic.is_none_or(|signs| signs.len() == features),
            "one constraint per feature",
        )?;
        let objective = match self.criterion.as_str() {
            "squared_error" => Objective::Mean(Loss::Squared),
            "poisson" => Objective::Mean(Loss::Poisson),
            "absolute_error" => Objective::Median,
            "gini" => Objective::Classes(Impurity::Gini),
            "entropy" | "log_loss" => Objective::Classes(Impurity::Entropy),
            other => {
                return Err(PyValueError::new_err(format!(
                    "Unknown criterion {other:?}."
                )));
            }
        };
        Ok(Settings {
            objective,
            random_cuts: self.random_cuts,
            max_features: self.max_features.min(features),
            min_leaf_rows: self.min_samples_leaf.clamp(1, MAX_ROWS),
            min_leaf_weight_fraction: self.min_weight_fraction_leaf,
            monotonic,
            growth: Growth {
                max_depth: self.max_depth,
                min_split_rows: self.min_samples_split,
                min_gain: self.min_impurity_decrease,
                max_leaves: self.max_leaf_nodes,
            },
            ccp_alpha: self.ccp_alpha,
            sampling,
            sorting: Sorting {
                stable_when_short: self.stable_when_short,
                level: Level::new(),
            },
            order_free: false,
            shortcuts: true,
        })
    }
}

/// The seeds that `RandomState(seed)` gives to the first `count` trees.
#[pyfunction]
fn tree_seeds(seed: u32, count: usize) -> Vec<u32> {
    let mut random = RandomState::new(seed);
    (0..count).map(|_| random.seed()).collect()
}

/// Grows one tree per seed. `classes` is the most that any output has, or 1 for regression.
#[pyfunction]
fn grow(
    x: FloatArray,
    y: PyReadonlyArray2<f64>,
    classes: usize,
    settings: PySettings,
    sampling: PySampling,
    seeds: Vec<u32>,
    threads: usize,
) -> PyResult<Trees> {
    let matrix = x.matrix()?;
    require(
        y.is_c_contiguous() && y.shape()[0] == matrix.rows && !y.is_empty(),
        "targets for each row",
    )?;
    let targets = Targets {
        values: y.as_slice()?,
        outputs: y.shape()[1],
        classes,
    };
    let settings = settings.settings(matrix.features, sampling.sampling(matrix.rows)?)?;
    run(y.py(), threads, |workers| {
        fit::fit(crate::data::matrix::Input::Dense(matrix), targets, &settings, &seeds, workers)
    })
    .map(Trees)
}

/// Fitted trees. They never change.
#[pyclass(frozen, module = "tune_forest_rs._native")]
struct Trees(Forest);

impl Trees {
    fn cells<'a>(&self, x: &'a PyReadonlyArray2<f32>) -> PyResult<&'a [f32]> {
        let fits = x.is_c_contiguous() && !x.is_empty() && x.shape()[1] == self.0.features;
        require(fits, "rows with the features that its trees were grown on")?;
        Ok(x.as_slice()?)
    }

    fn tree(&self, index: usize) -> PyResult<&Tree> {
        require(index < self.0.trees.len(), "as many trees as seeds")?;
        Ok(&self.0.trees[index])
    }
}

/// NumPy allocates the results, because it reports a lack of memory where Rust would abort.
fn result<'a, T: Element>(
    out: &'a mut PyReadwriteArray2<T>,
    shape: [usize; 2],
) -> PyResult<&'a mut [T]> {
    require(
        out.is_c_contiguous() && out.shape() == shape,
        "a result of the right shape",
    )?;
    Ok(out.as_slice_mut()?)
}

#[pymethods]
impl Trees {
    #[new]
    fn decode(stored: &[u8]) -> PyResult<Self> {
        codec::decode(stored).map(Self).map_err(|error| {
            PyValueError::new_err(match error {
                Unreadable::Damaged => "This pickled forest is damaged.".to_owned(),
                Unreadable::Version(version) => format!(
                    "This pickled forest has format version {version}. \
                     It is damaged, or needs a newer tune-forest-rs."
                ),
            })
        })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (Bound<'py, PyBytes>,)) {
        (
            py.get_type::<Self>(),
            (PyBytes::new(py, &codec::encode(&self.0)),),
        )
    }

    fn __len__(&self) -> usize {
        self.0.trees.len()
    }

    #[getter]
    fn features(&self) -> usize {
        self.0.features
    }

    #[getter]
    fn width(&self) -> usize {
        self.0.width
    }

    fn followed_by(&self, more: &Self) -> PyResult<Self> {
        require(
            (self.0.features, self.0.width) == (more.0.features, more.0.width),
            "trees of one shape",
        )?;
        Ok(Self(Forest {
            trees: [&self.0.trees[..], &more.0.trees].concat(),
            ..self.0
        }))
    }

    fn predict(
        &self,
        x: PyReadonlyArray2<f32>,
        mut zeros: PyReadwriteArray2<f64>,
        threads: usize,
    ) -> PyResult<()> {
        let (cells, means) = (
            self.cells(&x)?,
            result(&mut zeros, [x.shape()[0], self.0.width])?,
        );
        run(x.py(), threads, |workers| {
            self.0.predict(cells, means, workers)
        })
    }

    fn apply(
        &self,
        x: PyReadonlyArray2<f32>,
        mut leaves: PyReadwriteArray2<isize>,
        threads: usize,
    ) -> PyResult<()> {
        let (cells, leaves) = (
            self.cells(&x)?,
            result(&mut leaves, [x.shape()[0], self.0.trees.len()])?,
        );
        run(x.py(), threads, |workers| {
            self.0.apply(cells, leaves, workers)
        })
    }

    fn paths<'py>(
        &self,
        x: PyReadonlyArray2<'py, f32>,
        threads: usize,
    ) -> PyResult<(Array<'py, isize>, Vec<usize>)> {
        let cells = self.cells(&x)?;
        let paths = run(x.py(), threads, |workers| self.0.paths(cells, workers))?;
        Ok((
            paths.concat().into_pyarray(x.py()),
            paths.iter().map(Vec::len).collect(),
        ))
    }

    fn out_of_bag<'py>(
        &self,
        x: PyReadonlyArray2<'py, f32>,
        sampling: PySampling,
        seeds: Vec<u32>,
        mut zeros: PyReadwriteArray2<f64>,
        threads: usize,
    ) -> PyResult<Array<'py, u32>> {
        let (cells, sums) = (
            self.cells(&x)?,
            result(&mut zeros, [x.shape()[0], self.0.width])?,
        );
        let bootstrap = sampling.sampling(x.shape()[0])?.bootstrap;
        let bootstrap =
            bootstrap.ok_or_else(|| PyValueError::new_err("Out-of-bag rows need a bootstrap."))?;
        let votes = run(x.py(), threads, |workers| {
            self.0.out_of_bag(cells, bootstrap, &seeds, sums, workers)
        })?;
        Ok(votes.into_pyarray(x.py()))
    }

    fn node_counts(&self) -> Vec<usize> {
        self.0.trees.iter().map(|tree| tree.len()).collect()
    }

    fn depth(&self, index: usize) -> PyResult<usize> {
        Ok(self.tree(index)?.depth())
    }

    fn importances<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Array<'py, f64>> {
        Ok(self
            .tree(index)?
            .importances(self.0.features)
            .into_pyarray(py))
    }

    /// One tree's arrays, under scikit-learn's names and with its marks for leaves.
    fn arrays<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Bound<'py, PyDict>> {
        let Tree {
            branches,
            details,
            values,
        } = self.tree(index)?;
        let or_mark = |mark: isize, field: fn(&crate::model::tree::Branch) -> usize| {
            PyArray1::from_iter(
                py,
                branches.iter().map(|node| {
                    if node.is_leaf() {
                        mark
                    } else {
                        field(node) as isize
                    }
                }),
            )
        };
        let thresholds = branches.iter().zip(details).map(|(branch, node)| {
            if branch.is_leaf() {
                -2.0
            } else {
                node.threshold
            }
        });
        let arrays = PyDict::new(py);
        arrays.set_item(
            "children_left",
            or_mark(-1, |node| node.children[0] as usize),
        )?;
        arrays.set_item(
            "children_right",
            or_mark(-1, |node| node.children[1] as usize),
        )?;
        arrays.set_item("feature", or_mark(-2, |node| node.feature()))?;
        arrays.set_item("threshold", PyArray1::from_iter(py, thresholds))?;
        arrays.set_item(
            "impurity",
            PyArray1::from_iter(py, details.iter().map(|node| node.impurity)),
        )?;
        arrays.set_item(
            "n_node_samples",
            PyArray1::from_iter(py, details.iter().map(|node| node.rows as isize)),
        )?;
        arrays.set_item(
            "weighted_n_node_samples",
            PyArray1::from_iter(py, details.iter().map(|node| node.weight)),
        )?;
        arrays.set_item(
            "missing_go_to_left",
            PyArray1::from_iter(
                py,
                branches.iter().map(|node| u8::from(node.missing_left())),
            ),
        )?;
        arrays.set_item("value", PyArray1::from_slice(py, values))?;
        Ok(arrays)
    }
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("MAX_ROWS", MAX_ROWS)?;
    module.add_class::<Trees>()?;
    module.add_function(wrap_pyfunction!(grow, module)?)?;
    module.add_function(wrap_pyfunction!(tree_seeds, module)?)
}
