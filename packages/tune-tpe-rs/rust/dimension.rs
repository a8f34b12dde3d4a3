//! One parameter's range. Inside the model, every numeric range is the interval from 0 to 1.

use libm::{atanh, exp, log, log1p};

/// A value from an earlier range counts as no farther out than this many widths of the present one.
const FARTHEST: f64 = 1e4;

#[derive(Clone, Copy, Debug)]
pub enum Dimension {
    Continuous(Interval),
    /// `count` cells of equal width.
    Grid {
        interval: Interval,
        count: f64,
    },
    /// The whole numbers from `first` to `last`, on an interval of logarithms.
    LogGrid {
        interval: Interval,
        first: f64,
        last: f64,
    },
    Categorical {
        choices: usize,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Interval {
    low: f64,
    high: f64,
}

impl Interval {
    pub fn width(self) -> f64 {
        self.high - self.low
    }

    fn unit(self, position: f64) -> f64 {
        // Two neighbouring floats can share their logarithm, which leaves no width.
        let width = self.width().max(f64::from_bits(1));
        ((position - self.low) / width).clamp(-FARTHEST, FARTHEST)
    }
}

/// A candidate's value in one dimension.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cell {
    /// The middle of all that rounds to the value; for a choice, its index.
    pub centre: f64,
    /// Half the width of all that rounds to the value.
    pub half: f64,
}

impl Dimension {
    /// `low..high` already includes the half steps at the ends, and is in logarithms if `log`.
    pub fn numeric(low: f64, high: f64, step: f64, log: bool) -> Option<Self> {
        let interval = Interval { low, high };
        let sound = (0.0..f64::INFINITY).contains(&interval.width()) && step >= 0.0;
        sound.then(|| match (step > 0.0, log) {
            (false, _) => Self::Continuous(interval),
            (true, false) => Self::Grid {
                interval,
                count: (interval.width() / step).round().max(1.0),
            },
            (true, true) => {
                let (first, last) = ((exp(low) + 0.5).round(), (exp(high) - 0.5).round());
                Self::LogGrid {
                    interval,
                    first,
                    last,
                }
            }
        })
    }

    /// An observed position in the model's units. NaN, for a missing one, stays NaN.
    pub fn unit(&self, position: f64) -> f64 {
        self.interval()
            .map_or(position, |interval| interval.unit(position))
    }

    /// The cell that holds `unit`.
    #[inline]
    pub fn cell(&self, unit: f64) -> Cell {
        match *self {
            Self::Continuous(_) | Self::Categorical { .. } => Cell {
                centre: unit,
                half: 0.0,
            },
            Self::Grid { count, .. } => {
                let rank = (unit * count).floor().min(count - 1.0);
                Cell {
                    centre: (rank + 0.5) / count,
                    half: 0.5 / count,
                }
            }
            Self::LogGrid {
                interval,
                first,
                last,
            } => {
                let value = exp(interval.low + unit * interval.width())
                    .round()
                    .max(first)
                    .min(last);
                let centre = log(value) + 0.5 * log1p(-0.25 / (value * value));
                Cell {
                    centre: interval.unit(centre),
                    half: atanh(0.5 / value) / interval.width(),
                }
            }
        }
    }

    /// A position within `cell`, in the caller's units. A continuous range stops short of its top.
    pub fn position(&self, cell: Cell) -> f64 {
        self.interval().map_or(cell.centre, |interval| {
            let position = interval.low + cell.centre * interval.width();
            position.min(interval.high.next_down()).max(interval.low)
        })
    }

    fn interval(&self) -> Option<Interval> {
        match *self {
            Self::Continuous(interval)
            | Self::Grid { interval, .. }
            | Self::LogGrid { interval, .. } => Some(interval),
            Self::Categorical { .. } => None,
        }
    }

    pub fn is_categorical(&self) -> bool {
        matches!(self, Self::Categorical { .. })
    }

    pub fn is_continuous(&self) -> bool {
        matches!(self, Self::Continuous(_))
    }
}
