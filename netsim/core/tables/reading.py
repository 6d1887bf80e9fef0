"""Finding the columns that are asked for, among sheets, titles and names spelled in many ways."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

from netsim.core.errors import InputError, suggest
from netsim.core.tables.table import Table, as_text
from netsim.core.tables.text import Line, Sheets, first_lines, rows_below
from netsim.core.tables.units import UNITS, Quantity, plain, split_unit, words_of

_NO_UNIT_OF_OURS = re.compile(r"(?i)[(\[]\s*(px|pixels?|%|asu)\s*[)\]]|[ _](pixels?|percent|pct|asu)$")
_NUMBER = re.compile(r"\s*([-+−]?[.,]?\d|nan\s*$)", re.IGNORECASE)


class Column(NamedTuple):
    option: str  # how a user names it, for messages
    quantity: Quantity | None  # None for text
    given: str | None = None
    usual: tuple[str, ...] = ()  # groups of plain names without units; the first group that is there counts
    is_optional: bool = False


Wanted = Mapping[str, Column]


@dataclass(frozen=True)
class Request:
    choices: Sequence[Wanted]  # the first whose columns are all there is read
    option: Callable[[str], str]  # how a user gives `sheet` or `header`, for messages
    sheet: str | None = None
    header: Sequence[str] | None = None  # the names of the columns, if the file has none


def read_table(sheets: Sheets, request: Request) -> Table:
    if not any(text.strip() for text in sheets.values()):
        raise InputError("is empty")
    sheets = _chosen(sheets, request)
    found = {name: own for name, text in sheets.items() if (own := _find_header(text, request))}
    if not found:
        raise _no_header([line for text in sheets.values() for line in first_lines(text)], request)
    if len(found) > 1:
        raise InputError(
            f"the sheets {', '.join(found)} all have these columns; choose one with {request.option('sheet')}"
        )
    ((name, (header, wanted)),) = found.items()
    places = _places(header.cells, wanted)
    numeric = [place for key, place in places.items() if wanted[key].quantity]
    # Names stay text: as floats, SUMO's vehicles 0.1 and 0.10 would be one.
    rows = rows_below(sheets[name], header, {place: str for place in places.values() if place not in numeric})
    if any(rows[place].dtype.kind not in "fiu" for place in numeric):
        rows = rows_below(sheets[name], header, str)  # beside decimal commas, a point could mark thousands
        # Logs that were joined repeat their header.
        rows = rows[as_text(rows[numeric[0]]) != header.cells[numeric[0]].strip()]
    if rows.shape[1] > len(header.cells):
        _check_extra_cells_trail(rows, header, max(places.values()), request)
    return _table(rows, header.cells, wanted)


def table_of(frame: pd.DataFrame, request: Request) -> Table:
    """The same, of a table in memory. Its rows count from 0."""
    if request.sheet is not None:
        raise InputError(f"{request.option('sheet')} is for a workbook; remove it")
    names = list(request.header or map(str, frame.columns))
    if len(names) != frame.shape[1]:
        raise InputError(f"{request.option('header')} has {len(names)} names for {frame.shape[1]} columns")
    if (wanted := _choice(names, request)) is None:
        raise _no_column([names], request)
    rows = frame.reset_index(drop=True).set_axis(range(len(names)), axis=1)
    return _table(rows[(rows.notna() & rows.ne("")).any(axis=1)], names, wanted)


def _table(rows: pd.DataFrame, header: list[str], wanted: Wanted) -> Table:
    places = _places(header, wanted)
    names = {key: header[place].strip() for key, place in places.items()}
    quantities = {key: quantity for key in places if (quantity := wanted[key].quantity)}
    units = {key: split_unit(names[key], quantity)[1] for key, quantity in quantities.items()}
    for key in quantities:
        if unit := _NO_UNIT_OF_OURS.search(names[key]):
            raise InputError(
                f"the column {names[key]!r} is in {unit[1] or unit[2]}; convert it to meters or dBm, and rename it"
            )
    if len(rows):  # some loggers write the units in a row of their own
        cells = {key: rows[places[key]].iloc[0] for key in quantities}
        stated = {key: plain(cell) for key, cell in cells.items() if isinstance(cell, str)}
        is_text = stated and all(key in stated or pd.isna(cell) for key, cell in cells.items())
        if is_text and all(not unit or unit in UNITS[quantities[key]] for key, unit in stated.items()):
            units, rows = units | {key: unit for key, unit in stated.items() if unit}, rows.iloc[1:]
    rest = [place for place in range(len(header)) if place not in places.values()]
    others = rows[rest].set_axis([header[place].strip() for place in rest], axis=1)
    return Table(rows[list(places.values())].set_axis(list(places), axis=1), names, quantities, units, others)


def _chosen(sheets: Sheets, request: Request) -> Sheets:
    if request.sheet is None:
        return sheets
    if "" in sheets:
        raise InputError(f"{request.option('sheet')} is for a workbook, and this is text; remove it")
    for name, text in sheets.items():
        if name.strip().casefold() == str(request.sheet).strip().casefold():
            return {name: text}
    raise InputError(f"there is no sheet {request.sheet!r}; {suggest(request.sheet, sheets)}")


def _find_header(text: str, request: Request) -> tuple[Line, Wanted] | None:
    if request.header is None:
        return next(((at, own) for at in first_lines(text) if (own := _choice(at.cells, request))), None)
    names = list(request.header)
    if (wanted := _choice(names, request)) is None:
        raise _no_column([names], request)
    for line in first_lines(text):
        if _is_data(line) and len(line.cells) >= len(names) and not "".join(line.cells[len(names) :]).strip():
            return Line(line.row - 1, line.separator, names), wanted
    return None


def _is_data(line: Line) -> bool:
    return not line.is_comment and sum(bool(_NUMBER.match(cell)) for cell in line.cells) >= 2


def _choice(header: list[str], request: Request) -> Wanted | None:
    return next((wanted for wanted in request.choices if not _lacking(header, wanted)), None)


def _lacking(header: list[str], wanted: Wanted) -> list[Column]:
    needed = [column for column in wanted.values() if column.given or not column.is_optional]
    return [column for column in needed if not _matches(header, column)]


def _places(header: list[str], wanted: Wanted) -> dict[str, int]:
    found = {key: own for key, column in wanted.items() if (own := _matches(header, column))}
    taken = {own[0] for key, own in found.items() if wanted[key].given and wanted[key].quantity}
    for key, own in list(found.items()):
        if wanted[key].is_optional and not wanted[key].given and taken.issuperset(own):
            del found[key]
        elif len(own) > 1:
            first, second = (header[place].strip() for place in own[:2])
            if first == second:
                raise InputError(f"{len(own)} columns are named {first!r}; rename all but one")
            raise InputError(
                f"both {first!r} and {second!r} could be meant; choose with {wanted[key].option}"
            )
    return {key: own[0] for key, own in found.items()}


@lru_cache(maxsize=4096)
def _spellings(name: str, quantity: Quantity | None) -> tuple[str, ...]:
    """From the most exact to the least, which has no unit."""
    name = name.strip()[:200]
    return name, name.casefold(), plain(name), split_unit(name, quantity)[0] if quantity else plain(name)


def _matches(header: list[str], column: Column) -> list[int]:
    """Letter case, punctuation and units count only where they tell columns apart."""
    cells = [_spellings(cell, column.quantity) for cell in header]
    if column.given:
        given = _spellings(column.given, column.quantity)
        # A unit that the user wrote must be the column's own.
        tests = (0, 0), (1, 1), (2, 2), (2, 3)
        groups = [[at for at, cell in enumerate(cells) if cell[of] == given[own] != ""] for own, of in tests]
    else:
        usual = [set(names.split()) for names in column.usual]
        groups = [[at for at, cell in enumerate(cells) if names & {*cell[2:]}] for names in usual]
    return next(filter(None, groups), [])


def _check_extra_cells_trail(rows: pd.DataFrame, header: Line, last_used: int, request: Request) -> None:
    """Cells without a name are passed over, unless they may have pushed the named ones aside."""
    sample = rows.iloc[:1000]
    numbers = sample.apply(lambda cells: pd.to_numeric(as_text(cells).str.replace(",", "."), errors="coerce"))
    steps = numbers[0].diff().dropna()
    if header.separator == "," and not (numbers.fillna(0) % 1 != 0).any(axis=None):
        cause = "with decimal commas, separate cells by semicolons; or else"
    elif numbers.iloc[:, :last_used].isna().all().any():
        cause = "text may have been split in two; quote it, or"
    elif len(steps) and (steps > 0).all() and (steps % 1 == 0).all() and not _is_counter(header.cells[0]):
        cause = "the first may be the row's number;"
    else:
        return
    raise InputError(
        f"row {rows.index[0]}: has {rows.shape[1]} cells for {len(header.cells)} names; {cause} "
        f"name every column with {request.option('header')}"
    )


def _is_counter(name: str) -> bool:
    return not {"t", "time", "timestamp", "seq", "index", "n"}.isdisjoint(words_of(name))


def _no_header(lines: list[Line], request: Request) -> InputError:
    data = next(filter(_is_data, lines), None)
    mend = f"name every column, in order, with {request.option('header')}"
    if request.header is not None:
        seen = f", but row {data.row} has {len(data.cells)} cells" if data else ", and no row has numbers"
        return InputError(f"{len(request.header)} columns are named{seen}; {mend}")
    above = [line.cells for line in lines if line.cells and (data is None or line.row < data.row)]
    if data and not any(len(cells) >= len(data.cells) for cells in above):
        return InputError(f"no header names the {len(data.cells)} columns of row {data.row}; {mend}")
    return _no_column(above, request)


def _no_column(headers: list[list[str]], request: Request) -> InputError:
    """It speaks of the likeliest header."""
    tries = [(_lacking(header, wanted), header) for header in headers or [[]] for wanted in request.choices]
    (column, *_), header = min(tries, key=lambda pair: (len(pair[0]), -len(pair[1])))
    name = column.given or column.usual[0].split()[0]
    cells = [cell for cell in (cell.strip()[:40] for cell in header[:40]) if cell]
    return InputError(
        f"there is no column {name!r} among {', '.join(map(repr, cells)) or 'none'}; "
        f"name it with {column.option}"
    )
