"""From a file to rows of cells. A workbook's sheets become text, so that all files are read alike."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from netsim.core.errors import InputError
from netsim.core.files import check_size, is_workbook, read_log
from netsim.core.tables.table import as_text

MAX_WORKBOOK_MB = 50
TITLE_ROWS = 100
SPACES = r"\s+"
Sheets = dict[str, str]  # the text of each by its name, which for a text file is ""
# Not a spreadsheet's #N/A or #NUM!, nor a row named #7. A table pasted from Markdown ends in its fence.
_COMMENT = re.compile(r"^(?:#+(?: .*|[A-Za-z][^,;|\t\n/!]*)?|```)$", re.MULTILINE)
_MEND = "give every row a cell for each column; with decimal commas, separate cells by semicolons"


class Line(NamedTuple):
    row: int  # counted from 1
    separator: str
    cells: list[str]
    is_comment: bool = False


def read_sheets(path: Path) -> Sheets:
    if not path.is_file():
        raise InputError("no such file; check the path")
    if path.suffix.lower() in {".xls", ".ods"}:
        raise InputError("this kind of workbook is not read; save it as .xlsx or CSV")
    if not is_workbook(path):
        return {"": read_log(path)}
    check_size(path, MAX_WORKBOOK_MB, "save it as CSV")
    try:
        sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    except (ValueError, KeyError, SyntaxError, OSError, zipfile.BadZipFile) as error:
        raise InputError(f"not a readable workbook ({error}); save it again, or as CSV") from None
    return {
        name: sheet.map(_on_one_line).to_csv(header=False, index=False, sep=";", lineterminator="\n")
        for name, sheet in sheets.items()
    }


def first_lines(text: str) -> Iterator[Line]:
    """Each of them, split in each way. A header may be written as a comment, as NumPy does."""
    for row, whole in enumerate(text[:10_000_000].split("\n", TITLE_ROWS)[:TITLE_ROWS], 1):
        line = re.sub(r"^[#%]+ *", "", whole[:100_000])
        for separator in ("\t", ";", "|", ",", SPACES):
            cells, mark = (line, separator)
            if separator == SPACES:  # a unit in brackets stays with its name
                cells, mark = re.sub(r" (?=[(\[])", "\N{NO-BREAK SPACE}", " ".join(line.split())), " "
            found = next(csv.reader([cells], delimiter=mark, skipinitialspace=True), [])
            yield Line(row, separator, found, whole.startswith("#"))


def rows_below(text: str, header: Line, dtype: Any) -> pd.DataFrame:
    """The rows that are not empty, indexed by their line, with numbered columns and NaN for an empty cell.

    There are more columns than names if every row has the same number of cells more.
    """
    body = "".join(text.split("\n", header.row)[header.row :])
    if "#" in body or "```" in body:
        body = _COMMENT.sub("", body)
    width = max(len(header.cells), _width_of_first_row(body, header.separator))
    try:
        # Blank lines stand in for the title, so that pandas counts lines as the user does. There is at least
        # one, since pandas would take the extra cells of a first row for an index.
        rows = pd.read_csv(
            io.StringIO("\n" * max(header.row, 1) + body),
            sep=header.separator,
            names=range(width + 1),
            dtype=dtype,
            skip_blank_lines=False,
            skipinitialspace=header.separator != "\t",
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        )
    except (ValueError, OverflowError) as error:
        raise InputError(f"rows do not match the header ({str(error).strip()}); {_MEND}") from None
    rows = rows.set_axis(rows.index + min(header.row, 1)).dropna(how="all")
    uneven = as_text(rows.pop(width).dropna()).ne("").reindex(rows.index, fill_value=False)
    if header.separator == SPACES:  # an empty cell would shift those after it
        uneven |= rows[width - 1].isna()
    if width > len(header.cells) and (rows[width - 1].isna().any() or uneven.any()):
        uneven, width = rows[width - 1].notna(), len(header.cells)
    for row in rows.index[uneven.to_numpy(bool)][:1]:
        raise InputError(f"row {row}: does not have the {width} cells of a row; {_MEND}")
    return rows


def _width_of_first_row(body: str, separator: str) -> int:
    """Up to its last cell that is not empty."""
    for line in first_lines(body[:200_000]):
        filled = [place for place, cell in enumerate(line.cells) if cell.strip()]
        if line.separator == separator and filled:
            return filled[-1] + 1
    return 0


def _on_one_line(cell: Any) -> Any:
    return re.sub(r"[\r\n]+", "\t", cell) if isinstance(cell, str) else cell
