//! Learns from the trials which parameters exist under which values of the others.

use crate::dimension::Dimension;

/// A switch with more choices than this is not looked for.
const MAX_CASES: usize = 64;
/// After this many trials in a row, a parameter's coming or going is taken to be for good.
const LASTING: usize = 8;

/// When a parameter exists. A switch is always an earlier dimension.
#[derive(Debug, PartialEq)]
enum Condition {
    Constant(bool),
    /// By the switch's choice, where NaN is a case too. Other choices get `otherwise`.
    Cases {
        switch: usize,
        cases: Vec<(u64, bool)>,
        otherwise: bool,
    },
    /// An int, such as a number of layers, is above a bound or is not.
    Threshold {
        switch: usize,
        bound: f64,
        above: bool,
    },
    Unknown,
}

pub struct Branches(Vec<Condition>);

impl Branches {
    /// `points` are those of the trials that were not cut short, in the order of finishing.
    pub fn new(dimensions: &[Dimension], points: &[&[f64]]) -> Self {
        let condition = |child: usize| {
            let has = |point: &&[f64]| !point[child].is_nan();
            let mut runs = points.chunk_by(|a, b| has(a) == has(b));
            let Some(latest) = runs.next_back() else {
                return Condition::Unknown;
            };
            if latest.len() == points.len() {
                return Condition::Constant(has(&latest[0]));
            }
            let choices = (0..child).filter(|&d| dimensions[d].is_categorical());
            let mut ints = (0..child)
                .filter(|&d| !dimensions[d].is_categorical() && !dimensions[d].is_continuous());
            let simplest = choices
                .filter_map(|switch| Some((switch, cases(points, switch, child)?)))
                .min_by_key(|(_, cases)| cases.len());
            if let Some((switch, cases)) = simplest {
                let otherwise = cases.iter().all(|&(case, has)| has || case == u64::MAX);
                return Condition::Cases {
                    switch,
                    cases,
                    otherwise,
                };
            }
            ints.find_map(|switch| threshold(points, switch, child))
                .unwrap_or_else(|| {
                    // The objective may have been edited.
                    if runs.count() == 1 && latest.len() >= LASTING {
                        Condition::Constant(has(&latest[0]))
                    } else {
                        Condition::Unknown
                    }
                })
        };
        Self((0..dimensions.len()).map(condition).collect())
    }

    /// Whether the dimension `child` exists, given the earlier ones of `point`, if that is known.
    pub fn exists(&self, child: usize, point: &[f64]) -> Option<bool> {
        match &self.0[child] {
            Condition::Constant(exists) => Some(*exists),
            Condition::Cases {
                switch,
                cases,
                otherwise,
            } => {
                let found = cases.iter().find(|known| known.0 == case(point[*switch]));
                Some(found.map_or(*otherwise, |known| known.1))
            }
            Condition::Threshold {
                switch,
                bound,
                above,
            } => Some(!point[*switch].is_nan() && (point[*switch] > *bound) == *above),
            Condition::Unknown => None,
        }
    }

    pub fn is_switch(&self, d: usize) -> bool {
        self.0
            .iter()
            .any(|c| matches!(c, Condition::Cases { switch, .. } if *switch == d))
    }
}

fn case(choice: f64) -> u64 {
    if choice.is_nan() {
        u64::MAX
    } else {
        choice as u64
    }
}

/// Whether `child` exists under each choice of `switch`, unless some choice has seen both.
fn cases(points: &[&[f64]], switch: usize, child: usize) -> Option<Vec<(u64, bool)>> {
    let mut cases: Vec<(u64, bool)> = Vec::new();
    for point in points {
        let seen = (case(point[switch]), !point[child].is_nan());
        match cases.iter().find(|known| known.0 == seen.0) {
            None if cases.len() < MAX_CASES => cases.push(seen),
            Some(known) if *known == seen => {}
            _ => return None,
        }
    }
    Some(cases)
}

fn threshold(points: &[&[f64]], switch: usize, child: usize) -> Option<Condition> {
    // The least and the greatest value of the switch without the child, and with it.
    let mut spans = [(f64::INFINITY, f64::NEG_INFINITY); 2];
    for point in points {
        let (value, has) = (point[switch], !point[child].is_nan());
        let span = &mut spans[usize::from(has)];
        *span = (span.0.min(value), span.1.max(value));
        if (has && value.is_nan()) || (spans[0].1 >= spans[1].0 && spans[1].1 >= spans[0].0) {
            return None;
        }
    }
    let [without, with] = spans;
    let above = without.1 < with.0;
    let bound = 0.5
        * if above {
            without.1 + with.0
        } else {
            with.1 + without.0
        };
    Some(Condition::Threshold {
        switch,
        bound,
        above,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const NO: f64 = f64::NAN;

    fn branches(first: Dimension, points: &[[f64; 2]]) -> Branches {
        let points: Vec<_> = points.iter().map(|point| &point[..]).collect();
        Branches::new(
            &[first, Dimension::numeric(0.0, 1.0, 0.0, false).unwrap()],
            &points,
        )
    }

    #[test]
    fn a_choice_decides() {
        let found = branches(
            Dimension::Categorical { choices: 3 },
            &[[0.0, 0.2], [1.0, NO]],
        );
        let exists = [0.0, 1.0, 2.0].map(|choice| found.exists(1, &[choice, NO]).unwrap());
        assert_eq!(exists, [true, false, false]);
        assert!(found.is_switch(0));
    }

    #[test]
    fn a_count_decides() {
        let layers = Dimension::numeric(0.5, 5.5, 1.0, false).unwrap();
        let found = branches(layers, &[[0.7, 0.2], [0.3, NO], [0.5, 0.9]]);
        let exists = [0.1, 0.9].map(|count| found.exists(1, &[count, NO]).unwrap());
        assert_eq!(exists, [false, true]);
    }

    #[test]
    fn a_parameter_that_came_for_good_always_exists() {
        let choice = Dimension::Categorical { choices: 2 };
        let mut points = vec![[0.0, NO], [0.0, 0.5]];
        assert_eq!(branches(choice, &points).exists(1, &[0.0, NO]), None);
        points.extend([[0.0, 0.5]; LASTING]);
        assert_eq!(branches(choice, &points).exists(1, &[0.0, NO]), Some(true));
    }
}
