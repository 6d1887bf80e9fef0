"""Writing files: never over another unasked, and never in part."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import locket

from netsim.core.errors import InputError

_DRAFT_PREFIX = ".unfinished-"
_LOCK = "lock"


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


class DraftFolder:
    """A new hidden folder inside `folder`, for files that move out of its `path` when they are whole.

    It holds a lock, which the system lets go of when a process dies. That tells what a killed run has left.
    """

    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _clear_abandoned(folder)
            root, lock = _new_locked_folder(folder)
            self.remove = weakref.finalize(self, _remove, root, lock)
            self.path = root / "files"
            self.path.mkdir()
        except OSError as error:
            raise InputError(
                f"{folder}: cannot write there ({error.strerror}); choose another folder"
            ) from None


def _locked(draft: Path) -> Any:
    lock = locket.lock_file(str(draft.resolve() / _LOCK), timeout=0)
    lock.acquire()
    return lock


def _new_locked_folder(folder: Path) -> tuple[Path, Any]:
    """Another run may take it for abandoned in the moment before it is locked; then make another."""
    while True:
        draft = Path(tempfile.mkdtemp(prefix=_DRAFT_PREFIX, dir=folder))
        try:
            lock = _locked(draft)
        except (locket.LockError, FileNotFoundError):
            continue
        except OSError:  # this file system has no locks, so no run will clear a draft on it
            return draft, None
        if (draft / _LOCK).exists():
            return draft, lock
        lock.release()


def _clear_abandoned(folder: Path) -> None:
    for draft in folder.glob(f"{_DRAFT_PREFIX}*"):
        if not draft.is_symlink():
            with suppress(locket.LockError, OSError):
                _remove(draft, _locked(draft))


def _remove(draft: Path, lock: Any) -> None:
    shutil.rmtree(draft, ignore_errors=True)
    if lock:
        lock.release()
        shutil.rmtree(draft, ignore_errors=True)  # Windows and NFS keep a file for as long as it is open


@contextmanager
def aside(folder: Path) -> Iterator[Path]:
    """A draft folder that is removed afterwards."""
    draft = DraftFolder(folder)
    try:
        yield draft.path
    finally:
        draft.remove()


@contextmanager
def replacing(path: str | os.PathLike[str], overwrite: bool) -> Iterator[Path]:
    """A draft to write, with the same name in another folder. It takes the place of `path` when done."""
    path = home_expanded(path)
    check_destination(path, overwrite)
    with aside(path.parent) as folder:
        yield folder / path.name
        (folder / path.name).replace(path)
