"""What a search is worth, judged from its trials' scores on each fold."""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

_CONFIDENCE = 0.9
_FEW_TRIALS = 15


@dataclass(frozen=True)
class Verdict:
    """Gains are in the units of the score, and higher is better. NaN is what cannot be known.

    Attributes:
        given_score, best_score: Those of the estimator as given and of the winner, over all folds.
        gain: What to expect of the winner on new data, over the estimator as given. Each fold is
            judged with the winner of the other folds, since the best of many is partly lucky.
        gain_low, gain_high: A 90% interval for it.
        beats_constant: Whether the winner beats always predicting the same, by a standard error.
            None if the metric cannot tell.
        improved: Whether the interval lies above zero, and `beats_constant` is not False.
        at_edge: The best parameters that lie at the "low" or "high" end of their range.
        more_time_may_help: Whether the search had few trials, or was still gaining as it ended.
    """

    given_score: float
    best_score: float
    gain: float
    gain_low: float
    gain_high: float
    beats_constant: bool | None
    improved: bool
    at_edge: dict[str, str]
    more_time_may_help: bool

    def _sentences(self) -> list[str]:
        scores = f"{self.given_score:.4g} as given and {self.best_score:.4g} tuned"
        if math.isnan(self.gain):
            finding = "The gain cannot be judged: that needs the estimator's score on two folds."
        elif self.beats_constant is False:
            finding = "The folds do not show that the tuned model beats always predicting the same."
        elif self.gain_low == self.gain_high == 0:
            finding = "Tuning found nothing better than the estimator as given."
        else:
            claim = "Tuning helped" if self.improved else "The folds do not show that tuning helped"
            finding = (
                f"{claim}: expect a gain of {self.gain:.3g} on new data "
                f"(90% interval {self.gain_low:.3g} to {self.gain_high:.3g})."
            )
        edges = (
            f"{n} is at the {end} end of its range: widen it." for n, end in self.at_edge.items()
        )
        outlook = "may" if self.more_time_may_help else "are unlikely to"
        return [
            finding,
            f"The cross-validated score is {scores}.",
            *edges,
            f"More trials {outlook} help.",
        ]

    def __repr__(self) -> str:
        return "\n".join(self._sentences())

    def _repr_html_(self) -> str:
        finding, *details = map(html.escape, self._sentences())
        return f"<p><b>{finding}</b></p><ul>{''.join(f'<li>{d}</li>' for d in details)}</ul>"


def judge(
    scores: NDArray[np.float64],
    best: int,
    test_share: float,
    at_edge: dict[str, str],
    is_used_up: bool,
    constant: Sequence[float] | None = None,
) -> Verdict:
    """`scores` has a row for each trial, the estimator as given first, and a column for each fold.

    `test_share` is the size of a fold's test part over that of its training part.
    `constant` has the scores of always predicting the same.
    """
    sound = np.asarray(np.isfinite(scores).all(axis=1))
    means = np.where(sound, np.nan_to_num(scores).mean(axis=1), -np.inf)
    n_folds = scores.shape[1]
    gain = margin = math.nan
    beats_constant = None
    if sound[0] and n_folds > 1:
        # A winner that was picked by another rule than the best score is judged as it is.
        rivals = scores[sound] if best and means[best] == means.max() else scores[best : best + 1]
        winners = (rivals.sum(axis=1, keepdims=True) - rivals).argmax(axis=0)
        won = rivals[winners, np.arange(n_folds)]
        gain, error = _mean_and_error(won - scores[0], test_share)
        margin = error * float(stats.t.ppf((1 + _CONFIDENCE) / 2, n_folds - 1))
        if constant is not None:
            lead, error = _mean_and_error(won - constant[:n_folds], test_share)
            beats_constant = lead > error
    lately = float(means.max()) - float(means[: max(len(means) // 2, 1)].max())
    is_gaining = lately > (0 if math.isnan(margin) else margin / 4)
    given_score, best_score = (float(means[row]) if sound[row] else math.nan for row in (0, best))
    return Verdict(
        given_score=given_score,
        best_score=best_score,
        gain=gain,
        gain_low=float(gain - margin),
        gain_high=float(gain + margin),
        beats_constant=beats_constant,
        improved=gain > margin and beats_constant is not False,
        at_edge=at_edge,
        more_time_may_help=not is_used_up and bool(len(scores) < _FEW_TRIALS or is_gaining),
    )


def _mean_and_error(gains: NDArray[np.float64], test_share: float) -> tuple[float, float]:
    # Folds share training rows, so they vary less than new data (Nadeau and Bengio, 2003).
    error = math.sqrt(gains.var(ddof=1) * (1 / len(gains) + test_share))
    return float(gains.mean()), error
