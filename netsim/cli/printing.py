"""Results go to standard output; progress and remarks go to standard error."""

import contextlib
import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from netsim.core.text import printable, readable


def show_summary(summary: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(_strict_json(summary), allow_nan=False))
    else:
        show_table(None, summary.items())


def show_table(header: Sequence[str] | None, rows: Iterable[Iterable[Any]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*map(_cell, header or ()), box=None, show_header=header is not None, pad_edge=False)
    for row in rows:
        table.add_row(*map(_cell, row))
    # Wide enough never to cut a number short, and without markup, so that users' text stays text.
    Console(markup=False, emoji=False, highlight=False, width=100_000).print(table)


def _cell(value: Any) -> str:
    return printable(readable(value)).replace("\n", "\\n")


def remark(text: str) -> None:
    print(printable(text), file=sys.stderr)


@contextlib.contextmanager
def working(description: str) -> Iterator[Callable[[float], None] | None]:
    """Around the library's work. On a terminal it gives a progress bar's callback, for the share done.

    What a user's own code prints meanwhile goes to standard error, to keep `--json` clean.
    """
    with contextlib.redirect_stdout(sys.stderr):
        if not sys.stderr.isatty():
            yield None
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as progress:
            task = progress.add_task(description, total=None)  # it pulses until it is told a share
            yield lambda share: progress.update(task, completed=share, total=1)


def _strict_json(value: Any) -> Any:
    """JSON has no NaN or infinity: one becomes null, the other the text "inf"."""
    if isinstance(value, Mapping):
        return {key: _strict_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict_json(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
