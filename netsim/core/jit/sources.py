"""Which of the package's source can reach a compiled function, and a digest of it."""

import functools
import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

_PACKAGE = Path(__file__).parents[2]
# Parsing the files would add a fifth of a second to every start. The tests hold this pattern to the parser.
_IMPORT = re.compile(r"^ *(?:from|import) (netsim[\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE)


def _module_name(path: Path) -> str:
    return ".".join(path.relative_to(_PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


_FILES = {_module_name(path): path for path in _PACKAGE.rglob("*.py")}
_STAMPS_AT_START = {module: _stamp(path) for module, path in _FILES.items()}


@functools.cache
def _source(module: str) -> str:
    return _FILES[module].read_text(encoding="utf-8")


@functools.cache
def imports(module: str) -> frozenset[str]:
    """The package's modules that this one names in an import, wherever in the file."""
    named = set()
    for origin, names in _IMPORT.findall(_source(module)):
        named |= {origin, *(f"{origin}.{name}" for name in re.findall(r"\w+", names))}
    return frozenset(named & _FILES.keys())


def digest(modules: Iterable[str]) -> str | None:
    """Of these modules and all that they import. None if the files may not tell what is running.

    That is so for a file edited since the start, and for a user's module: its globals, which Numba
    freezes, may come from anywhere, such as the command line.
    """
    reached: set[str] = set()
    waiting = set(modules)
    while waiting:
        module = waiting.pop()
        if module not in _FILES or _stamp(_FILES[module]) != _STAMPS_AT_START[module]:
            return None
        reached.add(module)
        waiting |= imports(module) - reached
    text = "\0".join(f"{module}\0{_source(module)}" for module in sorted(reached))
    return hashlib.sha256(text.encode()).hexdigest()
