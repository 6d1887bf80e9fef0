"""The columns that were asked for, and what their cells say."""

import reprlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from netsim.core.arrays import Ints
from netsim.core.errors import InputError
from netsim.core.tables.names import bare, first_part
from netsim.core.tables.times import readings_of, unit_since_1970
from netsim.core.tables.units import UNITS, Quantity, converted

_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#num!", "#value!", "#ref!")
_EMPTY = ("", "-", "--", "—", "–", "na", "n/a", "nan", "-nan", "none", "null", *_SPREADSHEET_ERRORS)
_ROWS_NAMED = 5


@dataclass(frozen=True)
class Table:
    """Its fields have the keys that the columns were asked for by."""

    cells: pd.DataFrame  # indexed by the row that a user sees
    names: dict[str, str]
    quantities: dict[str, Quantity]  # of the columns of numbers
    units: dict[str, str | None]  # as their names state them
    others: pd.DataFrame  # the remaining columns, under their own names

    def only(self, rows: pd.Series) -> Self:
        return replace(self, cells=self.cells[rows], others=self.others[rows])

    def text(self, key: str) -> pd.Series:
        return as_text(self.cells[key])

    def numbers(self) -> pd.DataFrame:
        """Every quantity, in meters, seconds, degrees or dBm, with NaN for an empty cell."""
        texts = {
            key: self.text(key).str.normalize("NFKC").str.replace(r"^[−–](?=[\d.])", "-", regex=True)
            for key in self.quantities
            if self.cells[key].dtype.kind not in "fiu"
        }
        self._check_commas_are_decimal(texts)
        return pd.DataFrame({key: self._numbers(key, texts.get(key)) for key in self.quantities})

    def labels(self, key: str) -> tuple[Ints, list[str]]:
        """Each row's place in the list of names, which are as they first appear. No two are nearly alike."""
        places, cells = self.cells[key].factorize(use_na_sentinel=False)
        merged, names = as_text(pd.Series(cells, dtype=object)).str.normalize("NFC").factorize()
        places, earlier = merged[places], dict[str, str]()
        for place, name in enumerate(names):
            if (twin := earlier.setdefault(bare(name), name)) != name:
                why = f"is nearly the earlier name {reprlib.repr(twin)}; spell the two alike, or rename one"
            elif first_part(name) != name:
                why = "has a tab or a line break inside it; keep the name alone"
            else:
                continue
            self.refuse(key, pd.Series(places == place, self.cells.index), why)
        return places, list(names)

    def refuse(self, key: str, wrong: pd.Series, why: str) -> None:
        """Stop at the first wrong cell of a column, if there is one."""
        for row in wrong.index[wrong.to_numpy(bool)][:1]:
            cell = self.cells[key][row]
            shown = "an empty cell" if pd.isna(cell) else reprlib.repr(str(cell))
            raise InputError(f"row {row}, column {self.names[key]}: {shown} {why}")

    def _numbers(self, key: str, text: pd.Series | None) -> pd.Series:
        quantity, unit = self.quantities[key], self.units[key]
        own_units = pd.Series(dtype="string")
        if text is None:
            values = self.cells[key].to_numpy(float, na_value=np.nan)
        else:
            text = text.mask(text.str.lower().isin(_EMPTY))
            if quantity == "time" and text.str.contains(r"\d:\d\d|^\d{4}-\d\d-|^\d{8}T").any():
                return self._dates(key, text)
            values, own_units = self._parse(key, text.str.replace(",", "."))
        if quantity == "time":
            unit = unit or unit_since_1970(values)
        numbers = pd.Series(converted(values, quantity, unit), self.cells.index, copy=True)
        for own in own_units.unique():
            rows = self.cells.index.isin(own_units.index[own_units == own])
            numbers[rows] = converted(values[rows], quantity, own)
        return numbers

    def _parse(self, key: str, text: pd.Series) -> tuple[np.ndarray, pd.Series]:
        """The numbers, and the units of the cells that state their own."""
        if self.quantities[key] == "angle":
            text = text.str.replace(r"^([\d.]+)[° ]*[NE]$", r"\1", regex=True)
            text = text.str.replace(r"^([\d.]+)[° ]*[SW]$", r"-\1", regex=True)
        values = pd.to_numeric(text, errors="coerce").astype("Float64")
        parts = text[values.isna() & text.notna()].str.extract(r"^([-+.\deE]{1,40}?)\s*([^\d\s.]{1,12})$")
        units = parts[1].str.lower()
        known = units.isin(list(UNITS[self.quantities[key]]))
        values = values.fillna(pd.to_numeric(parts[0][known], errors="coerce").astype("Float64"))
        self.refuse(key, values.isna() & text.notna(), "is not a number; correct it, or delete the row")
        return values.to_numpy(float, na_value=np.nan), units

    def _dates(self, key: str, text: pd.Series) -> pd.Series:
        mend = "write times as 2024-05-01T10:00:00, or as seconds"
        seconds, *swapped = readings_of(text.dropna())
        self.refuse(key, seconds.isna(), f"is not a time like the others; {mend}")
        for other in swapped:
            gap_s = other - seconds
            self.refuse(key, abs(gap_s - gap_s.iloc[0]) > 1, f"may have its day or its month first; {mend}")
        if seconds.max() < 86400:
            self.refuse(key, seconds.diff() < -43200, f"may be past midnight; {mend}")
        return seconds.reindex(text.index).astype(float)

    def _check_commas_are_decimal(self, texts: dict[str, pd.Series]) -> None:
        texts = {key: text[~text.str.contains(":")] for key, text in texts.items()}  # not dates
        commas = {key: text.str.contains(r"\d,\d") for key, text in texts.items()}
        if not any(found.any() for found in commas.values()):
            return
        if any(text.str.contains(r"\d\.\d").any() for text in texts.values()):
            why = "has a comma, but other numbers have a point; use one decimal mark, and no thousands separator"
        elif all(
            texts[key][found].str.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}").all() for key, found in commas.items()
        ):
            why = "may have a decimal comma or a thousands separator; save the file with decimal points"
        else:
            return
        for key, found in commas.items():
            self.refuse(key, found, why)


def as_text(column: pd.Series) -> pd.Series:
    return column.astype("string").fillna("").str.strip()


def name_rows(rows: Iterable[int]) -> str:
    """Such as "rows 13, 39", for a message."""
    distinct = np.unique(np.asarray(rows))
    more = f" and {len(distinct) - _ROWS_NAMED:,} more" if len(distinct) > _ROWS_NAMED else ""
    return f"row{'s' * (len(distinct) > 1)} {', '.join(map(str, distinct[:_ROWS_NAMED]))}{more}"
