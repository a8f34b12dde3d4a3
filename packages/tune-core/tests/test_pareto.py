import numpy as np
import pytest

from tune_core._model import pareto


def by_definition(losses):
    return [not ((losses <= row).all(axis=1) & (losses < row).any(axis=1)).any() for row in losses]


@pytest.mark.parametrize("seed", range(36))
def test_the_front_is_that_of_the_definition(seed, monkeypatch):
    monkeypatch.setattr(pareto, "_PAIRS_AT_ONCE", 4)
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 150), seed % 6 + 1
    losses = [
        rng.choice([-np.inf, -0.0, 0.0, 1, 2, 3, np.inf], shape),
        rng.dirichlet(np.ones(shape[1]), shape[0]).round(1),
        rng.random(shape),
    ][seed // 6 % 3]
    assert pareto.undominated(losses).tolist() == by_definition(losses)


def test_a_wide_front_is_not_compared_pair_by_pair(monkeypatch):
    pairs, covers = [], pareto._covers
    monkeypatch.setattr(
        pareto, "_covers", lambda a, b: pairs.append(len(a) * len(b)) or covers(a, b)
    )
    for n_objectives in 2, 3:
        losses = np.random.default_rng(0).dirichlet(np.ones(n_objectives), 20_000)
        assert pareto.undominated(losses).all()
    assert sum(pairs) < 20_000**2 / 30
