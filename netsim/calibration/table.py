"""Named columns from a table as people save it. Every table here is indexed by the row that a user sees."""

import os
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from netsim.core.destination import home_expanded
from netsim.core.errors import InputError, suggest
from netsim.core.files import MAX_FILE_MB, check_size, read_text
from netsim.core.tables import TITLE_ROWS, possible_headers, rows_below

MAX_WORKBOOK_MB = 50
MAX_ROWS = 2_000_000
# For each column wanted, the names that it may have, the best first.
Wanted = Mapping[str, Sequence[str]]


def read_columns(source: Any, wanted: Wanted, optional: Iterable[str] = ()) -> pd.DataFrame:
    """The wanted columns under their keys, without empty rows. `attrs["names"]` has their own names."""
    needed = {key: names for key, names in wanted.items() if key not in optional}
    if isinstance(source, str | os.PathLike):
        header, body = _read_file(home_expanded(source), needed)
    else:
        try:
            body = pd.DataFrame(source).reset_index(drop=True)
        except (TypeError, ValueError) as error:
            raise InputError(f"measurements are a path, a DataFrame or a dict of columns ({error})") from None
        header = list(body.columns)
    _check_rows(len(body))
    _find_header([header], needed)
    places = {key: found for key, names in wanted.items() if (found := _matches(header, names))}
    for found in places.values():
        if len(found) > 1:
            raise InputError(f"{len(found)} columns are named {header[found[0]]!r}; rename all but one")
    body = body[(body.notna() & body.ne("")).any(axis=1)]
    table = pd.DataFrame({key: body.iloc[:, found[0]] for key, found in places.items()})
    table.attrs = {"names": {key: str(header[found[0]]).strip() for key, found in places.items()}}
    return table


def _read_file(path: Path, needed: Wanted) -> tuple[list[Any], pd.DataFrame]:
    if not path.is_file():
        raise InputError("no such file; check the path")
    suffix = path.suffix.lower()
    is_workbook = suffix in {".xlsx", ".xlsm"}
    check_size(path, MAX_WORKBOOK_MB if is_workbook else MAX_FILE_MB, "keep only the rows and columns to fit")
    if suffix in {".xls", ".ods"}:
        raise InputError("this kind of workbook is not read; save it as .xlsx or CSV")
    if is_workbook:
        return _read_workbook(path, needed)
    return _read_delimited(read_text(path), needed)


def _read_workbook(path: Path, needed: Wanted) -> tuple[list[Any], pd.DataFrame]:
    try:
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, engine="openpyxl")
    except (ValueError, KeyError, SyntaxError, zipfile.BadZipFile) as error:
        raise InputError(f"not a readable workbook ({error}); save it again, or as CSV") from None
    starts = [(name, row) for name, sheet in sheets.items() for row in range(min(len(sheet), TITLE_ROWS))]
    headers = [sheets[name].iloc[row].fillna("").tolist() for name, row in starts]
    found = _find_header(headers, needed)
    if len(names := dict.fromkeys(starts[place][0] for place in found)) > 1:
        raise InputError(f"the sheets {', '.join(names)} all have these columns; save the one to fit alone")
    name, row = starts[found[0]]
    body = sheets[name].iloc[row + 1 :]
    return headers[found[0]], body.set_axis(body.index + 1)


def _read_delimited(text: str, needed: Wanted) -> tuple[list[Any], pd.DataFrame]:
    _check_rows(text.count("\n") - TITLE_ROWS)
    headers = possible_headers(text)
    header = headers[_find_header([header.names for header in headers], needed)[0]]
    return header.names, rows_below(text, header, str)


def _matches(header: Sequence[Any], names: Sequence[str]) -> list[int]:
    """The places of the best name that is there. Letter case counts only where it tells columns apart."""
    cells = [str(cell).strip() for cell in header]
    for name in names:
        for fold in (str, str.casefold):
            if found := [place for place, cell in enumerate(cells) if fold(cell) == fold(name.strip())]:
                return found
    return []


def _find_header(candidates: Sequence[Sequence[Any]], needed: Wanted) -> list[int]:
    """Which candidates have every needed column. If none has, the error speaks of the likeliest."""
    if not any(candidates):
        raise InputError("is empty; it needs a header row and rows of measurements")
    lacking = [[key for key in needed if not _matches(header, needed[key])] for header in candidates]
    if found := [place for place, keys in enumerate(lacking) if not keys]:
        return found
    best = min(range(len(candidates)), key=lambda place: (len(lacking[place]), -len(candidates[place])))
    key = lacking[best][0]
    cells = [cell for cell in (str(cell).strip()[:40] for cell in candidates[best][:40]) if cell]
    nearest = suggest(needed[key][0], cells)
    listed = f" (the header has {', '.join(cells)})" if nearest.endswith("?") else ""
    raise InputError(f"there is no column {needed[key][0]!r} for --{key.split()[0]}; {nearest}{listed}")


def _check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise InputError(f"more than the limit of {MAX_ROWS:,} rows; average or thin the readings")
