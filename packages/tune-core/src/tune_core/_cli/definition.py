"""What a study remembers of the command line, so that later calls need not repeat it."""

import zlib
from argparse import Namespace
from typing import Any

from .._engine.engine import Engine
from .._engine.strategy import Strategy
from .._model.direction import check_directions, direction_names
from .._model.history import History, new_history
from ..distributions import BaseDistribution
from ..storages._events.codec import decode_distribution, encode_distribution
from ..study import Study, create_study, get_all_study_names, load_study
from . import locations, syntax, terminal
from .strategies import PRUNERS, SAMPLERS, Space

_KEY = "command_line:1"
_DEFAULT_NAME = "study"


class Definition:
    """The options over what the study remembers. It is checked before anything is written.

    Attributes:
        space: The parameters.
        directions: One for each objective.
        sampler: Its name, if one was ever given.
    """

    def __init__(self, options: Namespace) -> None:
        self.storage = locations.storage_at(options.storage, may_be_new=bool(options.param))
        self._objectives = _objectives(options)
        self._changes: list[str] = []
        self.name, before = self._find(options.name, bool(options.param))
        self._check_objectives(before)
        remembered = before.system_attrs.get(_KEY, {})
        self.space = self._space(options, before, remembered)
        self._settings = {
            key: self._setting(key, getattr(options, key, None), remembered.get(key))
            for key in ("sampler", "pruner", "seed")
        }
        self.directions = direction_names(before.directions)
        self.sampler: str | None = self._settings["sampler"]
        self._strategy(0)  # the sampler may lack its wheel, or refuse the space

    def _find(self, name: str | None, may_be_new: bool) -> tuple[str, History]:
        names = get_all_study_names(self.storage)
        if may_be_new and not (names if name is None else name in names):
            name = _DEFAULT_NAME if name is None else name
            wanted: Any = [direction for _, direction in self._objectives] or ["minimize"]
            self._changes.append(f"started the study {name!r} in {locations.label(self.storage)}")
            return name, new_history(name, check_directions(None, wanted))
        name = locations.chosen_name(names, name, locations.label(self.storage))
        return name, load_study(study_name=name, storage=self.storage, read_only=True)._history()

    def _check_objectives(self, before: History) -> None:
        stored = direction_names(before.directions)
        wanted = [direction for _, direction in self._objectives]
        stored_names, names = before.system_attrs.get("metric_names"), self._metric_names()
        if stored_names and names and stored_names != names:
            stored, wanted = stored_names, names
        if wanted and wanted != stored:
            raise ValueError(
                f"The study {self.name!r} has the objectives {','.join(stored)}, not "
                f"{','.join(wanted)}. Give another --name for a new study."
            )

    def _metric_names(self) -> list[str]:
        return [name for name, _ in self._objectives if name]

    def _space(self, options: Namespace, before: History, remembered: dict[str, Any]) -> Space:
        old: dict[str, BaseDistribution] = dict(before.distributions)  # of a study from Python
        if remembered:
            old = {name: decode_distribution(data) for name, data in remembered["params"]}
        new = syntax.without_repeats("The parameter", options.param) or old
        if not new:
            raise ValueError(f"The study {self.name!r} has no parameters yet. Give them with -p.")
        if old and old.keys() != new.keys() and not options.redefine:
            raise ValueError(
                f"The study {self.name!r} has the parameters {', '.join(old)}, but -p gives "
                f"{', '.join(new)}. Give all or none of them, or --redefine, or another --name."
            )
        # Choices from Python keep their types, which -p cannot spell.
        same = {n: d for n, d in old.items() if n in new and _spell(d) == _spell(new[n])}
        for name in {**old, **new} if old else ():
            if name not in same:
                self._changes.append(
                    f"changed {name} from {_spell(old.get(name))} to {_spell(new.get(name))}"
                )
        return new | same

    def _setting(self, key: str, given: Any, remembered: Any) -> Any:
        if None not in (given, remembered) and given != remembered:
            self._changes.append(f"changed the {key} from {remembered} to {given}")
        return remembered if given is None else given

    def _strategy(self, default_seed: int) -> Strategy:
        sampler, pruner, seed = map(self._settings.get, ("sampler", "pruner", "seed"))
        seed = default_seed if seed is None else seed
        strategy = Strategy(None, pruner and PRUNERS[pruner](), seed)
        # Left out, the sampler is warned of if the study has had another, from Python.
        built = SAMPLERS[sampler or "auto"](self.space, seed)
        if sampler is not None:
            strategy.set_sampler(built)
        return strategy

    def open(self, **settings: Any) -> Engine:
        """Create or load the study, and have it remember. `settings` are `create_study`'s."""
        study: Study = create_study(
            storage=self.storage,
            study_name=self.name,
            directions=self.directions,
            load_if_exists=True,
            **settings,
        )
        writer = study._engine.writer
        params = [[name, encode_distribution(each)] for name, each in self.space.items()]
        with writer.lock:
            if writer.history.system_attrs.get(_KEY) != (
                now := self._settings | {"params": params}
            ):
                writer.write(("study_entry", "system_attrs", _KEY, now))
        if (names := self._metric_names()) and names != study.metric_names:
            study.set_metric_names(names)
        for change in self._changes:
            terminal.say(f"tune-study: {change}.")
        # Without --seed, every call and every machine must still agree on one.
        return Engine(writer, self._strategy(zlib.crc32(writer.history.study_id.encode())))


def _objectives(options: Namespace) -> list[tuple[str, str]]:
    if options.maximize and options.directions:
        raise ValueError("Give --maximize or --directions, not both.")
    return [("", "maximize")] if options.maximize else options.directions or []


def _spell(distribution: BaseDistribution | None) -> str:
    return "nothing" if distribution is None else syntax.spelled(distribution)
