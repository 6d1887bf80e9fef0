"""`netsim.compiled`: what it compiles, what it refuses, and that nothing stale is run."""

import pickle
import runpy
from typing import NamedTuple

import cloudpickle
import numpy as np
import pytest

from netsim.core.errors import InputError
from netsim.core.jit import WHOLE, call_native, callee, compiled, compiling, frozen, kernel, python_callee

SCALE = 2.0


@compiled
def scaled(value):
    return SCALE * value


@compiled
class Table(NamedTuple):
    values: np.ndarray

    def read(self, index):
        return scaled(self.values[index])


def read(model, index, _second, _third, _fourth):
    return model.read(index)


@kernel
def call(target, index):
    return call_native(target.address, (target.model, index, 0, 0, 0))


def reader(model):
    with compiling(model):
        return callee(read, frozen(model), WHOLE, WHOLE, WHOLE, WHOLE)


def test_a_changed_global_is_compiled_anew(monkeypatch):
    table = Table(np.array([1.0, 5.0]))
    assert call(reader(table), 1) == 10
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    assert call(reader(table), 1) == 15


def test_an_index_out_of_range_raises():
    with pytest.raises(IndexError):
        call(reader(Table(np.ones(2))), 2)


def test_a_file_is_compiled_again_only_once_edited(tmp_path):
    def load(factor):
        (tmp_path / "own.py").write_text(
            "from netsim.core.jit import compiled\n"
            f"@compiled\ndef inner(x): return {factor} * x\n@compiled\ndef outer(x): return inner(x) + 1\n"
        )
        return runpy.run_path(str(tmp_path / "own.py"))["outer"]

    first = frozen(load(2))
    assert first(3) == 7
    assert frozen(load(2)) is first
    assert frozen(pickle.loads(cloudpickle.dumps(load(5))))(3) == 16


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("return helper(index)", "helper, which needs netsim.compiled"),
        ("return self.values.nothing", "Unknown attribute 'nothing'"),
        ("return self.values['a']", "no getitem"),
        ("return np.zeros(3)[index]", "cannot make an array"),
        ("return np.random.random()", "would not follow the seed"),
        ("return sum(value for value in self.values)", "generator expression"),
        ("import os", "IMPORT_NAME"),
    ],
)
def test_what_cannot_compile_is_named_by_its_line(tmp_path, line, reason):
    (tmp_path / "own.py").write_text(
        "import typing, numpy as np\nfrom netsim.core.jit import compiled\ndef helper(x): return x\n"
        "@compiled\nclass Own(typing.NamedTuple):\n    values: np.ndarray\n"
        f"    def read(self, index):\n        index += 1\n        {line}\n"
    )
    with pytest.raises(InputError, match=rf"own\.py, line 9 .*{reason}") as caught:
        reader(runpy.run_path(str(tmp_path / "own.py"))["Own"](np.ones(2)))
    assert len(str(caught.value).partition("own.py")[2]) < 350


def test_only_functions_and_named_tuples_are_marked():
    with pytest.raises(InputError, match="NamedTuple"):
        compiled(dict)
    with pytest.raises(InputError, match="generator"):
        compiled(lambda: (yield))


def test_python_is_called_by_address_and_its_errors_come_out():
    target = python_callee(lambda index, *_: 1 / index)
    assert call(target, 4) == 0.25
    with pytest.raises(ZeroDivisionError):
        call(target, 0)


def test_closures_of_an_installed_library_are_told_apart():
    library = {}
    source = "def times(factor): return lambda value: factor * value"
    exec(compile(source, np.__file__, "exec"), library)
    assert [frozen(compiled(library["times"](factor)))(1) for factor in (2, 3)] == [2, 3]
