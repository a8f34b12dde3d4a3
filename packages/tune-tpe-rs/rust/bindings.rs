//! The Python module: checks arguments, converts them and releases the GIL.

use std::time::{Duration, Instant};

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::curves::Curve;
use crate::dimension::Dimension;
use crate::guide::{self, Outcome};
use crate::interrupt::{Interrupted, Poll};
use crate::model::{self, Stream};
use crate::random::Random;
use crate::ranking::{self, Ending};

fn check(holds: bool, problem: &'static str) -> PyResult<()> {
    holds
        .then_some(())
        .ok_or_else(|| PyValueError::new_err(problem))
}

fn check_point(positions: &[f64], width: usize) -> PyResult<()> {
    check(
        positions.len() == width,
        "expected one position for each range",
    )
}

/// Does `work` without the GIL. Its polls let Python handle signals, whose exception ends it.
fn interruptibly<T: Send>(
    py: Python,
    work: impl FnOnce(Poll) -> Result<T, Interrupted> + Send,
) -> PyResult<T> {
    // A poll can come every few nanoseconds, and taking the GIL can take milliseconds.
    const POLLS_PER_GLANCE: u32 = 16;
    const PATIENCE: Duration = Duration::from_millis(50);
    py.detach(|| {
        let (mut polls, mut since, mut handled) = (0u32, None, Ok(()));
        let result = work(&mut || {
            polls = polls.wrapping_add(1);
            if polls % POLLS_PER_GLANCE == 0
                && since.get_or_insert_with(Instant::now).elapsed() > PATIENCE
            {
                handled = Python::attach(|py| py.check_signals());
                since = None;
            }
            handled.as_ref().map_or(Err(Interrupted), |()| Ok(()))
        });
        handled.map(|()| result.expect("only a signal interrupts"))
    })
}

/// Orders finished trials, to tell which of them are good.
#[pyclass]
struct Ranking(ranking::Ranking);

#[pymethods]
impl Ranking {
    #[new]
    fn new(n_objectives: usize, compat: bool) -> Self {
        Self(ranking::Ranking::new(n_objectives, compat))
    }

    fn add_complete(&mut self, number: u64, losses: Vec<f64>) -> PyResult<()> {
        check(
            losses.len() == self.0.n_objectives(),
            "expected one loss for each objective",
        )?;
        self.0.add(number, Ending::Complete { losses: &losses });
        Ok(())
    }

    fn add_pruned(&mut self, number: u64, step: f64, loss: f64) {
        self.0.add(number, Ending::Pruned { step, loss });
    }

    fn add_curve(&mut self, number: u64, reports: Vec<(f64, f64)>) {
        self.0.add_curve(number, Curve::new(reports));
    }

    fn add_infeasible(&mut self, number: u64, violation: f64) {
        self.0.add(number, Ending::Infeasible { violation });
    }

    fn add_failed(&mut self, number: u64) {
        self.0.add(number, Ending::Failed);
    }
}

#[derive(FromPyObject)]
enum Range {
    Choices(usize),
    /// Low, high, step and log.
    Numeric(f64, f64, f64, bool),
}

impl Range {
    fn dimension(&self) -> PyResult<Dimension> {
        match *self {
            Self::Choices(choices) => (choices > 0).then_some(Dimension::Categorical { choices }),
            Self::Numeric(low, high, step, log) => Dimension::numeric(low, high, step, log),
        }
        .ok_or_else(|| PyValueError::new_err("a range is empty or not finite"))
    }
}

/// The good and the bad density of some parameters.
#[pyclass]
struct Model(model::Model);

#[pymethods]
impl Model {
    #[new]
    fn new(ranges: Vec<Range>, n_candidates: usize) -> PyResult<Self> {
        let dimensions: Vec<_> = ranges
            .iter()
            .map(Range::dimension)
            .collect::<PyResult<_>>()?;
        check(!ranges.is_empty(), "a model needs a range")?;
        check(
            (1..=1 << 20).contains(&n_candidates),
            "n_candidates is out of range",
        )?;
        Ok(Self(model::Model::new(&dimensions, n_candidates)))
    }

    #[getter]
    fn n_uniforms(&self) -> usize {
        self.0.n_uniforms()
    }

    fn observe(&mut self, number: u64, positions: Vec<f64>) -> PyResult<()> {
        self.check_point(&positions)?;
        self.0.observe(number, &positions);
        Ok(())
    }

    /// Takes in many trials of a model with one range.
    fn observe_column(
        &mut self,
        numbers: PyReadonlyArray1<f64>,
        positions: PyReadonlyArray1<f64>,
    ) -> PyResult<()> {
        self.check_point(&[0.0])?;
        for (&number, &position) in numbers.as_slice()?.iter().zip(positions.as_slice()?) {
            self.0.observe(number as u64, &[position]);
        }
        Ok(())
    }

    /// Like `observe_column`, but only the good trials and the last `n_others` of the rest.
    fn observe_excerpt(
        &mut self,
        numbers: PyReadonlyArray1<f64>,
        positions: PyReadonlyArray1<f64>,
        mut ranking: PyRefMut<Ranking>,
        n_others: usize,
    ) -> PyResult<()> {
        self.check_point(&[0.0])?;
        let (py, ranking) = (ranking.py(), &mut ranking.0);
        let trials = numbers.as_slice()?.iter().zip(positions.as_slice()?);
        interruptibly(py, |poll| {
            ranking.update(poll)?;
            let trials = trials.map(|(&number, &position)| (number as u64, position));
            self.0.observe_excerpt(trials, ranking.good(), n_others);
            Ok(())
        })
    }

    fn propose(
        &mut self,
        mut ranking: PyRefMut<Ranking>,
        running: Vec<(u64, Vec<f64>)>,
        key: u64,
        number: u64,
        fresh: bool,
    ) -> PyResult<Vec<f64>> {
        running
            .iter()
            .try_for_each(|(_, positions)| self.check_point(positions))?;
        let (py, ranking) = (ranking.py(), &mut ranking.0);
        let stream = Stream::Keyed(Random::new(key, number));
        interruptibly(py, |poll| {
            ranking.update(poll)?;
            Ok(self.0.propose(ranking, &running, stream, fresh))
        })
    }

    fn replay(
        &mut self,
        mut ranking: PyRefMut<Ranking>,
        running: Vec<(u64, Vec<f64>)>,
        uniforms: PyReadonlyArray1<f64>,
    ) -> PyResult<Vec<f64>> {
        running
            .iter()
            .try_for_each(|(_, positions)| self.check_point(positions))?;
        let uniforms = uniforms.as_slice()?;
        check(
            uniforms.len() == self.0.n_uniforms(),
            "expected n_uniforms numbers",
        )?;
        let (py, ranking) = (ranking.py(), &mut ranking.0);
        interruptibly(py, |poll| {
            ranking.update(poll)?;
            Ok(self
                .0
                .propose(ranking, &running, Stream::Replayed(uniforms), false))
        })
    }
}

impl Model {
    fn check_point(&self, positions: &[f64]) -> PyResult<()> {
        check_point(positions, self.0.dimensions().len())
    }
}

/// Gaussian processes over all of a study's parameters.
#[pyclass]
struct Guide(guide::Guide);

#[pymethods]
impl Guide {
    #[new]
    fn new(n_objectives: usize) -> PyResult<Self> {
        check(
            (1..=1 << 20).contains(&n_objectives),
            "n_objectives is out of range",
        )?;
        Ok(Self(guide::Guide::new(n_objectives)))
    }

    fn add_dimension(&mut self, range: Range, frozen: bool) -> PyResult<()> {
        self.0.add_dimension(range.dimension()?, frozen);
        Ok(())
    }

    fn observe(
        &mut self,
        positions: Vec<f64>,
        losses: Vec<f64>,
        reports: Vec<(f64, f64)>,
        constraints: Vec<f64>,
        failed: bool,
    ) -> PyResult<()> {
        check_point(&positions, self.0.width())?;
        check(
            losses.is_empty() || losses.len() == self.0.n_objectives(),
            "expected one loss for each objective",
        )?;
        let curve = Curve::new(reports);
        self.0.observe(
            &positions,
            Outcome {
                losses,
                curve,
                constraints,
                failed,
            },
        );
        Ok(())
    }

    fn propose(
        &mut self,
        py: Python,
        running: Vec<Vec<f64>>,
        key: u64,
        number: u64,
        fresh: bool,
    ) -> PyResult<Option<Vec<f64>>> {
        running
            .iter()
            .try_for_each(|point| check_point(point, self.0.width()))?;
        interruptibly(py, |poll| {
            self.0.calibrate(poll)?;
            Ok(self
                .0
                .propose(&running, fresh, &mut Random::new(key, number)))
        })
    }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Guide, Model, Ranking};
}
