"""Writing files: never over another unasked, and never in part."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from netsim.core.errors import InputError


def home_expanded(path: str | os.PathLike[str]) -> Path:
    """Like a shell, and unlike pathlib, it leaves the `~name` of an unknown user as it is."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"{path!r} is not a path; give text or a pathlib.Path")
    return Path(os.path.expanduser(path))  # noqa: PTH111


def check_destination(path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name a file")
    if path.exists() and not overwrite:
        mend = "choose another name, or replace it with --overwrite (overwrite=True in Python)"
        raise InputError(f"{path}: already exists; {mend}")


def draft_folder(folder: Path) -> Path:
    """A new hidden folder inside `folder`, for files that move out of it when they are whole."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=".unfinished-", dir=folder))
    except OSError as error:
        raise InputError(f"{folder}: cannot write there ({error.strerror}); choose another folder") from None


@contextmanager
def aside(folder: Path) -> Iterator[Path]:
    """A draft folder that is removed afterwards."""
    draft = draft_folder(folder)
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def replacing(path: str | os.PathLike[str], overwrite: bool) -> Iterator[Path]:
    """A draft to write, with the same name in another folder. It takes the place of `path` when done."""
    path = home_expanded(path)
    check_destination(path, overwrite)
    with aside(path.parent) as folder:
        yield folder / path.name
        (folder / path.name).replace(path)
