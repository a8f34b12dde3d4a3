import dataclasses
import sys
import textwrap
import types
from typing import Annotated, Optional, Union

import pytest

from tune_core import Categorical, Float, Int, search_space

DEPTH = Int(1, 8)
RATE = Float(0.01, 1.0, log=True)


class Params:
    def get_params(self, deep=True):
        params = dict(vars(self))
        for name, value in vars(self).items() if deep else ():
            if hasattr(value, "get_params") and not isinstance(value, type):
                params |= {f"{name}__{key}": item for key, item in value.get_params().items()}
        return params


class Model(Params):
    def __init__(
        self,
        depth: Annotated[int, "a note", DEPTH, Int(0, 99)] = 3,
        rate: Annotated[float, RATE] = 0.1,
        plain: int = 0,
        bare=None,
    ):
        self.depth, self.rate, self.plain, self.bare = depth, rate, plain, bare


@pytest.fixture
def module(monkeypatch):
    def load(source, name="declaring"):
        loaded = types.ModuleType(name)
        monkeypatch.setitem(sys.modules, name, loaded)
        exec("from __future__ import annotations\n" + textwrap.dedent(source), vars(loaded))
        return loaded

    return load


def with_annotation(annotation):
    def __init__(self, depth=None):
        pass

    __init__.__annotations__["depth"] = annotation
    return type("Model", (), {"__init__": __init__})()


def test_the_first_range_of_each_parameter_is_read():
    model = Model()
    before = model.get_params()
    assert search_space(model) == {"depth": DEPTH, "rate": RATE}
    assert model.get_params() == before


@pytest.mark.parametrize(
    "annotation",
    [
        Optional[Annotated[int, DEPTH]],  # noqa: UP045
        Union[str, Annotated[int, DEPTH], None],  # noqa: UP007
        Annotated[int, DEPTH] | None,
        Annotated[int | None, DEPTH],
        Annotated[Annotated[int, DEPTH] | None, "a note"],
        Optional["Annotated[int, Int(1, 8)]"],
        "Annotated[int, DEPTH] | None",
        "'Annotated[int, DEPTH]'",
        "OnlyForTypeChecking | Annotated[np.typing.NDArray[np.int_], Doc('depth'), DEPTH]",
    ],
    ids=str,
)
def test_ranges_are_found_in_unions_and_strings(annotation):
    assert search_space(with_annotation(annotation)) == {"depth": DEPTH}


@pytest.mark.parametrize(
    "annotation", [list[Annotated[int, DEPTH]], "list[Missing]", "any old prose", "int", None]
)
def test_other_annotations_declare_nothing(annotation):
    assert search_space(with_annotation(annotation)) == {}


@pytest.mark.parametrize(
    ("annotation", "cause"),
    [
        ("Annotated[int, LOCAL]", "LOCAL is not defined"),
        ("Annotated[int, Int(1, LOCAL)]", "LOCAL"),
        ("Annotated[int, Categorical([1, LOCAL])]", "LOCAL is not defined"),
        ("Annotated[int, Categorical(list(LOCAL))]", "LOCAL is not defined"),
        ("Annotated[int, Int(8, 1)]", "low must not exceed high"),
    ],
)
def test_a_range_that_cannot_be_read_is_an_error_that_names_it(annotation, cause):
    with pytest.raises(ValueError, match=f"Model.depth.*{cause}"):
        search_space(with_annotation(annotation))


def test_postponed_annotations_are_read_where_they_were_written(module):
    module(
        """
        from dataclasses import dataclass
        from typing import Annotated
        from tune_core import Int
        WIDTH = Int(2, 4)
        class Plain:
            TOP = 7
            def __init__(self, width: Annotated[int, Int(1, TOP)] = 3, other: Missing = 1): ...
        @dataclass
        class Fields:
            width: Annotated[int, WIDTH] = 3
        """,
        "parents",
    )
    children = module(
        """
        from dataclasses import dataclass
        from typing import Annotated
        import parents, tune_core
        class Plain(parents.Plain): ...
        @dataclass
        class Fields(parents.Fields):
            kind: Annotated[str, tune_core.Categorical(["a", "b"])] = "a"
        """
    )
    assert search_space(children.Plain()) == {"width": Int(1, 7)}
    assert search_space(children.Fields()) == {"width": Int(2, 4), "kind": Categorical(["a", "b"])}


def test_an_overriding_constructor_inherits_only_through_kwargs():
    class Replaces(Model):
        def __init__(self, depth=3):
            super().__init__(depth)

    class Extends(Model):
        def __init__(self, depth=3, **kwargs):
            super().__init__(depth, **kwargs)

    assert search_space(Replaces()) == {}
    assert search_space(Extends()) == {"rate": RATE}


def test_nested_estimators_and_dataclasses_are_followed():
    @dataclasses.dataclass
    class Config:
        model: Model
        width: Annotated[int, DEPTH] = 1

    nested = Model(bare=Model(bare=Model))
    assert list(search_space(nested)) == ["depth", "rate", "bare__depth", "bare__rate"]
    assert list(search_space(Config(Model()))) == ["width", "model__depth", "model__rate"]


def test_a_member_that_is_itself_a_choice_is_not_followed():
    class Wrapper(Params):
        def __init__(self, inner: Annotated[object, Categorical([None, Model()])]):
            self.inner = inner

    assert list(search_space(Wrapper(Model()))) == ["inner"]


def test_another_librarys_ranges_are_read_by_their_shape():
    foreign = dataclasses.make_dataclass("Int", ["low", "high", "log"], frozen=True)
    model = with_annotation(Annotated[int, foreign(5, 1000, True)])
    assert search_space(model) == {"depth": Int(5, 1000, log=True)}


def test_a_class_is_refused():
    with pytest.raises(TypeError, match="class Model"):
        search_space(Model)
