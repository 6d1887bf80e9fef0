"""A result's folder: written aside and moved in whole, so that no result is lost or left half written."""

import json
import os
import platform
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from netsim.core.destination import DraftFolder, home_expanded
from netsim.core.errors import InputError
from netsim.core.files import read_text
from netsim.scenario.loading import MANIFEST

FORMAT_VERSION = 2
PICTURE = "picture.png"
REPORT = "report.html"
LOGS = "runs"  # a sweep's runs, if it logs events
PROGRESS = "unfinished.sqlite"  # the finished runs of a sweep that has not ended
# Whatever else is in the folder is the user's, and is never touched.
_PARTS = (MANIFEST, "events", "tables", "inputs", PICTURE, REPORT)
PathLike = str | os.PathLike[str]
_Record = TypeVar("_Record", bound=BaseModel)


class _Origin(BaseModel, defer_build=True):
    """What the manifest of every kind of result says."""

    versions: dict[str, str]
    scenario: dict[str, Any]
    inputs: dict[str, str]


class Draft:
    """A result being written. Only `publish` makes it visible."""

    def __init__(self, folder: PathLike, overwrite: bool) -> None:
        self.folder = home_expanded(folder).absolute()
        self._overwrite = overwrite
        self._check_destination()
        self._aside = DraftFolder(self.folder)
        self.path, self.discard = self._aside.path, self._aside.remove

    def publish(self, kind: str, contents: dict[str, Any]) -> None:
        """The manifest is the first to leave and the last to arrive: with it, a result is complete."""
        manifest = {"format_version": FORMAT_VERSION, "result": kind, "versions": _versions(), **contents}
        (self.path / MANIFEST).write_text(json.dumps(manifest, indent=1, allow_nan=False), encoding="utf-8")
        self._check_destination()
        replaced = self.path / "replaced"
        replaced.mkdir()
        moves = [(self.folder / part, replaced / part) for part in _PARTS]
        moves += [(self.path / part, self.folder / part) for part in reversed(_PARTS)]
        moves = [(source, target) for source, target in moves if source.exists()]
        try:
            for source, target in moves:
                source.rename(target)
        except BaseException:
            for source, target in reversed(moves):
                if not source.exists():
                    target.rename(source)
            raise
        self.discard()

    def _check_destination(self) -> None:
        taken = [part for part in _PARTS if (self.folder / part).exists()]
        if not taken:
            return
        try:
            read_manifest(self.folder)
        except InputError:
            raise InputError(
                f"{self.folder}: its {taken[0]} is not part of a result; choose another folder"
            ) from None
        if not self._overwrite:
            mend = "choose another folder, or replace it with --overwrite (overwrite=True in Python)"
            raise InputError(f"{self.folder}: already holds a result; {mend}")


def result_folder(folder: PathLike) -> Path:
    """A result may be named by its folder or by its manifest."""
    path = home_expanded(folder).absolute()
    return path.parent if path.name == MANIFEST else path


def read_record(folder: Path, kind: str, model: type[_Record]) -> _Record:
    manifest = read_manifest(folder)
    if manifest.get("result") != kind:
        mend = "netsim.load_run opens a run, and netsim.load_study a sweep"
        raise InputError(f"{folder}: holds a {manifest.get('result')}, not a {kind}; {mend}")
    try:
        _Origin.model_validate(manifest)
        return model.model_validate(manifest)
    except ValidationError as error:
        place = error.errors()[0]["loc"][0]
        raise InputError(f"{folder / MANIFEST}: damaged at {place}; restore it, or run again") from None


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file() and (folder / PROGRESS).is_file():
        raise InputError(f"{folder}: holds an unfinished sweep; run the same command again to finish it")
    if not path.is_file():
        raise InputError(
            f"{folder}: no {MANIFEST}, so this is not a finished result; check the path, or run again"
        )
    try:
        manifest = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path}: damaged ({error}); restore it, or run again") from None
    if not isinstance(manifest, dict) or not isinstance(manifest.get("format_version"), int):
        raise InputError(f"{path}: not a netsim manifest; check the path")
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path}: has format version {manifest['format_version']}; upgrade netsim to open it"
        )
    return manifest


def netsim_version() -> str:
    return metadata.version("netsim-wireless")


def _versions() -> dict[str, str]:
    packages = ("netsim-wireless", "numba", "numpy", "scipy", "simpy")
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in packages}
