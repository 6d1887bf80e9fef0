"""Arrow tables to the DataFrames that users see."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from netsim.core.events import named

_NULLABLE = {pa.int32(): pd.Int32Dtype(), pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


def to_pandas(table: pa.Table) -> pd.DataFrame:
    """Whole numbers and truth values stay so, also in a column with gaps."""
    table = table if len(table) else table.schema.empty_table()  # Parquet keeps no categories without rows
    columns = {name: _series(table[name]) for name in table.column_names}
    return pd.DataFrame(columns, copy=False)


def _series(column: Any) -> pd.Series:
    return column.to_pandas(types_mapper=_NULLABLE.get if column.null_count else None)


def merge_events(tables: dict[str, pa.Table]) -> pd.DataFrame:
    """In time order. Events of one instant are in the order of their kinds, then as they were logged.

    It empties `tables`.
    """
    if not tables:
        return pd.DataFrame(
            {"time_s": np.zeros(0), "kind": pd.Categorical([]), "agent": np.zeros(0, np.int32)}
        )
    kinds = list(tables)
    merged = pa.concat_tables(
        [_labeled(tables.pop(kind), code, kinds) for code, kind in enumerate(kinds)],
        promote_options="permissive",
    )
    if not len(merged):
        return to_pandas(merged)
    times_s = merged["time_s"].to_numpy()
    order = np.argsort(times_s, kind="stable") if (times_s[1:] < times_s[:-1]).any() else None
    # A column at a time, each let go when done, so that the log is never held twice over.
    columns = dict(zip(merged.column_names, merged.columns, strict=True))
    del merged, times_s
    for name, column in columns.items():
        columns[name] = _series(column if order is None else column.take(order))
    return pd.DataFrame(columns, copy=False)


def _labeled(table: pa.Table, code: int, kinds: list[str]) -> pa.Table:
    return table.add_column(1, "kind", named(np.full(len(table), code, np.int32), kinds))
