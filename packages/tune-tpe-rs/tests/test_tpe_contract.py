from tune_core.testing import SamplerContract
from tune_tpe_rs import TPESampler


class TestDefault(SamplerContract):
    def make_sampler(self, seed):
        return TPESampler(seed=seed)


class TestUnivariate(SamplerContract):
    def make_sampler(self, seed):
        return TPESampler(seed=seed, multivariate=False)


class TestCompat(SamplerContract):
    def make_sampler(self, seed):
        return TPESampler(seed=seed, compat="optuna-5")
