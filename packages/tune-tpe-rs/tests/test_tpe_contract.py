from tune_core.testing import SamplerContract
from tune_tpe_rs import AutoSampler, TPESampler


class TestDefault(SamplerContract):
    def make_sampler(self, seed):
        return TPESampler(seed=seed)


class TestUnivariate(SamplerContract):
    def make_sampler(self, seed):
        return TPESampler(seed=seed, multivariate=False)


class TestCompat(SamplerContract):
    def make_sampler(self, seed):
        return TPESampler(seed=seed, compat="optuna-5")


class TestAuto(SamplerContract):
    def make_sampler(self, seed):
        return AutoSampler(seed=seed)
