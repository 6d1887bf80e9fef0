"""The runs finished so far, in whatever order they came."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from netsim.core.arrays import Ints
from netsim.study.job import Finished

OWN_COLUMNS = ("point", "replication", "error", "withheld")  # the last: reasons by summary key, as JSON


class Batch(NamedTuple):
    """Finished runs of one point, as columns."""

    point: int
    runs: pa.Table  # OWN_COLUMNS, then the summary's keys
    series: pa.Table | None  # point, replication, then the series' columns


def to_batch(finished: Finished) -> Batch:
    replications, errors, summaries, withheld = zip(*finished.runs, strict=True)
    keys = dict.fromkeys(key for shape in dict.fromkeys(map(tuple, summaries)) for key in shape)
    runs = _place(finished.point, replications) | {"error": pa.array(errors, pa.string())}
    runs["withheld"] = pa.array([json.dumps(own) if own else None for own in withheld], pa.string())
    runs |= {key: pa.array([summary.get(key) for summary in summaries], from_pandas=True) for key in keys}
    # Ctrl-C may come between a run's series and its summary.
    traced = [replication for replication in finished.series if replication <= replications[-1]]
    if not traced:
        return Batch(finished.point, pa.table(runs), None)
    own = [finished.series[replication] for replication in traced]
    series = _place(finished.point, np.repeat(traced, [len(columns["time_s"]) for columns in own]))
    # A user's code may record a series in some runs only.
    for name in dict.fromkeys(name for columns in own for name in columns):
        pieces = [columns.get(name, np.full(len(columns["time_s"]), np.nan)) for columns in own]
        series[name] = np.concatenate(pieces, dtype=np.float64)
    return Batch(finished.point, pa.table(runs), pa.table(series))


def _place(point: int, replications: Sequence[int] | Ints) -> dict[str, object]:
    return {
        "point": np.full(len(replications), point, np.int32),
        "replication": np.asarray(replications, np.int32),
    }


class Ledger:
    def __init__(self, points: int) -> None:
        self._batches: list[list[Batch]] = [[] for _ in range(points)]

    def add(self, batch: Batch) -> None:
        self._batches[batch.point].append(batch)

    def to_do(self, point: int, count: int) -> Ints:
        """Those of the point's first `count` replications that have not run."""
        wanted = np.ones(count, np.bool_)
        for batch in self._batches[point]:
            done = batch.runs["replication"].to_numpy()
            wanted[done[done < count]] = False
        return np.flatnonzero(wanted)

    def runs(self, point: int, count: int) -> pa.Table:
        return _in_order([batch.runs for batch in self._batches[point]], count)

    def series(self, point: int, count: int) -> pa.Table | None:
        tables = [batch.series for batch in self._batches[point] if batch.series]
        if not tables:
            return None
        # So that neither the order of columns nor the kind of gap tells how the runs were batched
        table = _in_order(sorted(tables, key=lambda own: own["replication"][0].as_py()), count)
        return pa.table(
            [own.fill_null(np.nan) if own.null_count else own for own in table.columns], table.column_names
        )


def stack(tables: Iterable[pa.Table]) -> pa.Table:
    """A column that a table lacks is missing in its rows."""
    return pa.concat_tables(tables, promote_options="permissive")


def _in_order(tables: Sequence[pa.Table], count: int) -> pa.Table:
    table = stack(tables)
    replications = table["replication"].to_numpy()
    if (replications[1:] < replications[:-1]).any():
        table = table.take(np.argsort(replications, kind="stable"))
    return table.slice(0, np.count_nonzero(replications < count))
