"""Files that a scenario names. Knowing them all lets a result keep its inputs, and a sweep ship them."""

import gzip
import hashlib
import os
import runpy
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel
from pydantic_core import PydanticSerializationUnexpectedValue, core_schema

from netsim.core.destination import home_expanded
from netsim.core.errors import InputError, suggest

MAX_FILE_MB = 500


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path}: not a whole gzip file; copy it again") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def check_size(path: Path, most_mb: int, mend: str) -> None:
    with _reading(path):
        if path.stat().st_size > most_mb * 2**20:
            raise InputError(f"{path}: larger than the limit of {most_mb} MB; {mend}")


def read_text(path: Path) -> str:
    with _reading(path):
        return path.read_text(encoding="utf-8-sig")


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in {".xlsx", ".xlsm", ".xls", ".ods"}


def read_log(path: Path) -> str:
    """Text that a logger or a spreadsheet wrote. Unlike TOML or JSON, it has no one encoding."""
    from bs4 import UnicodeDammit

    check_size(path, MAX_FILE_MB, "thin it out")
    with _reading(path), gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        contents = file.read(MAX_FILE_MB * 2**20 + 1)
    if len(contents) > MAX_FILE_MB * 2**20:
        raise InputError(f"{path}: unpacks to more than the limit of {MAX_FILE_MB} MB; thin it out")
    if not contents:
        return ""
    text = UnicodeDammit(contents, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path}: holds bytes that are not text; save it as CSV in UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path) -> bytes:
    check_size(path, MAX_FILE_MB, "thin it out")
    with _reading(path):
        return path.read_bytes()


@dataclass(frozen=True)
class InputFile:
    """The type of a key that names a file. A relative path is relative to the scenario file."""

    path: Path

    def __str__(self) -> str:
        return str(self.path)

    @classmethod
    def locate(cls, text: str, folder: Path) -> Self:
        path = Path(os.path.realpath(folder / home_expanded(text)))  # `resolve` raises on a loop of links
        if not path.is_file():
            raise InputError(f"there is no file {path}; a relative path starts at the scenario's folder")
        return cls(path)

    @property
    def local_name(self) -> str:
        """How a scenario in the same folder would name it."""
        return self.path.name

    def contents(self) -> dict[str, bytes]:
        """This file and those that it names in turn, by the names of their copies in one folder."""
        return {self.path.name: read_bytes(self.path)}

    def fingerprint(self) -> str:
        return hashlib.sha256(b"".join(self.contents().values())).hexdigest()

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        return core_schema.with_info_after_validator_function(
            lambda text, info: cls.locate(text, (info.context or {}).get("folder", Path.cwd())),
            core_schema.str_schema(),
            serialization=core_schema.plain_serializer_function_ser_schema(cls._serialize),
        )

    @staticmethod
    def _serialize(value: object) -> str:
        if not isinstance(value, InputFile):  # of a key that also takes other types, such as a list
            raise PydanticSerializationUnexpectedValue("not a file")
        return str(value)


@dataclass(frozen=True)
class PythonObject(InputFile):
    """`"file.py:name"`, the only way that a scenario runs Python. Nothing runs before `load`."""

    name: str = ""

    def __str__(self) -> str:
        return f"{self.path}:{self.name}"

    @classmethod
    def locate(cls, text: str, folder: Path) -> Self:
        file, _, name = text.rpartition(":")
        if not file.endswith(".py") or not name.isidentifier():
            raise InputError(f'{text!r} does not name Python code; write "file.py:name"')
        return cls(InputFile.locate(file, folder).path, name)

    @property
    def local_name(self) -> str:
        return f"{self.path.name}:{self.name}"

    def load(self) -> Any:
        defined = runpy.run_path(str(self.path))
        if self.name not in defined:
            public = [name for name in defined if not name.startswith("_")]
            raise InputError(f"{self.path} defines no {self.name!r}; {suggest(self.name, public)}")
        return defined[self.name]


def input_files(value: Any, key: str = "") -> Iterator[tuple[str, InputFile]]:
    """Every file named in a table or below it, with its dotted key."""
    if isinstance(value, InputFile):
        yield key, value
    elif isinstance(value, dict):
        for name, child in value.items():
            yield from input_files(child, f"{key}.{name}")
    elif isinstance(value, BaseModel | list):
        for name, child in value if isinstance(value, BaseModel) else enumerate(value):
            if isinstance(child, InputFile | BaseModel) or isinstance(value, BaseModel):
                yield from input_files(child, f"{key}.{name}" if key else str(name))
