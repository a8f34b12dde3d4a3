//! The vectorised process against the textbook's formulas in `f64`.

use super::*;
use crate::random::Random;

struct Case {
    dimensions: Vec<Dimension>,
    points: Vec<Vec<f64>>,
    values: Vec<f64>,
    /// The three variances, then the lengths.
    settings: Vec<f64>,
}

impl Case {
    fn new(count: usize) -> Self {
        let mut random = Random::new(0, count as u64);
        let number = Dimension::numeric(0.0, 1.0, 0.0, false).unwrap();
        let mut point = |index: usize| {
            let absent = if index.is_multiple_of(5) {
                f64::NAN
            } else {
                0.0
            };
            vec![
                random.uniform(),
                random.uniform() + absent,
                random.below(3) as f64,
            ]
        };
        let points: Vec<_> = (0..count).map(&mut point).collect();
        Self {
            dimensions: vec![number, number, Dimension::Categorical { choices: 3 }],
            values: points.iter().map(|p| (5.0 * p[0]).sin() + p[2]).collect(),
            points,
            settings: vec![1.2, 0.4, 0.02, 0.3, 0.8, 1.5],
        }
    }

    fn process(&self, level: Level, known: usize) -> Process {
        let (variances, lengths) = self.settings.split_first_chunk().unwrap();
        let covariance = Covariance::new(&self.dimensions, *variances, lengths);
        let points: Vec<_> = self.points.iter().map(Vec::as_slice).collect();
        Process::new(
            level,
            &self.dimensions,
            covariance,
            &points,
            &self.values[..known],
        )
        .unwrap()
    }

    fn kernel(&self, a: &[f64], b: &[f64]) -> f64 {
        let place = |x: f64| if x.is_nan() { 0.5 } else { x };
        let squares = [0, 1, 2].map(|d| {
            let square = match d {
                2 => 0.5 * f64::from(a[d] != b[d]),
                _ => (place(a[d]) - place(b[d])).powi(2),
            };
            square / self.settings[3 + d].powi(2)
        });
        let r = (5.0 * squares.iter().sum::<f64>()).sqrt();
        let alone: f64 = squares
            .iter()
            .map(|square| 1.0 / (1.0 + 10.0 * square))
            .sum();
        self.settings[0] * (1.0 + r + r * r / 3.0) * (-r).exp() + self.settings[1] * alone
    }

    /// The inverse covariance matrix, the constant mean, and the values less that.
    fn solved(&self) -> (DMatrix<f64>, f64, DVector<f64>) {
        let count = self.points.len();
        let noise = self.settings[2] + JITTERS[0] * self.kernel(&self.points[0], &self.points[0]);
        let entry = |i: usize, j: usize| {
            self.kernel(&self.points[i], &self.points[j]) + noise * f64::from(i == j)
        };
        let inverse = DMatrix::from_fn(count, count, entry).try_inverse().unwrap();
        let values = DVector::from_column_slice(&self.values);
        let constant = (&inverse * &values).sum() / inverse.sum();
        (inverse, constant, values.add_scalar(-constant))
    }

    fn log_likelihood(&self) -> f64 {
        let (inverse, _, residuals) = self.solved();
        0.5 * (inverse.determinant().ln() - residuals.dot(&(&inverse * &residuals)))
    }
}

const PROBE: [f64; 3] = [0.31, 0.77, 1.0];

fn belief(case: &Case, process: &Process, point: &[f64]) -> Belief {
    process.predict(&block(&case.dimensions, &[point]))[0]
}

#[test]
fn beliefs_are_the_textbooks() {
    for case in [1, 5, 16, 37].map(Case::new) {
        let (inverse, constant, residuals) = case.solved();
        let column = DVector::from_fn(residuals.len(), |i, _| case.kernel(&case.points[i], &PROBE));
        let weights = inverse * &column;
        let variance = case.kernel(&PROBE, &PROBE) - weights.dot(&column);
        let found = belief(&case, &case.process(Level::new(), residuals.len()), &PROBE);
        assert!((found.mean - constant - weights.dot(&residuals)).abs() < 1e-3);
        assert!((found.deviation - variance.sqrt()).abs() < 1e-3);
    }
}

#[test]
fn the_gradient_is_that_of_the_likelihood() {
    for mut case in [5, 16, 37].map(Case::new) {
        let gradient = case.process(Level::new(), case.values.len()).gradient();
        for (index, slope) in gradient.into_iter().enumerate() {
            let before = case.log_likelihood();
            case.settings[index] *= 1.0 + 1e-6;
            let expected = (case.log_likelihood() - before) / 1e-6;
            assert!(
                (slope - expected).abs() < 0.02,
                "{index}: {slope}, {expected}"
            );
        }
    }
}

#[test]
fn a_pending_point_takes_away_doubt_and_leaves_the_mean() {
    let mut case = Case::new(20);
    let before = belief(&case, &case.process(Level::new(), 20), &PROBE);
    case.points.push(PROBE.to_vec());
    let after = belief(&case, &case.process(Level::new(), 20), &PROBE);
    assert_eq!(after.mean, before.mean);
    assert!(after.deviation < 0.15 && before.deviation > 0.3);
}

#[test]
fn the_widest_instructions_give_the_same_bits_as_the_narrowest() {
    let case = Case::new(37);
    let results = [Level::baseline(), Level::new()].map(|level| {
        let process = case.process(level, 37);
        let Belief { mean, deviation } = belief(&case, &process, &PROBE);
        (mean, deviation, process.gradient())
    });
    assert_eq!(results[0], results[1]);
}
