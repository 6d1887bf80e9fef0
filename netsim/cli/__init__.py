"""The command line: parse arguments, call the library, print.

Commands import the library inside their functions, so that `--help` answers at once.
"""

import errno
import gc
import os
import sys
import warnings
from typing import Annotated

import typer

from netsim import __version__
from netsim.cli.analyze import analyze
from netsim.cli.design import design
from netsim.cli.examples import examples
from netsim.cli.export import export
from netsim.cli.fit import fit
from netsim.cli.link_map import map
from netsim.cli.options import StrictCommand
from netsim.cli.path import path
from netsim.cli.place import place
from netsim.cli.printing import remark
from netsim.cli.report import report
from netsim.cli.route import route
from netsim.cli.run import run
from netsim.cli.stopping import stopping_promptly
from netsim.cli.sweep import sweep
from netsim.core.errors import InputError
from netsim.core.text import printable

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (run, sweep, report, export, analyze, design, fit, map, place, path, route, examples):
    app.command(cls=StrictCommand)(command)


@app.callback(invoke_without_command=True)
def _top(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    """A discrete-event wireless network simulator."""
    if version:
        print(f"netsim {__version__}")
        raise typer.Exit


def main() -> None:
    """Exit with 2 on bad input, 1 when the machine fails us, and 130 on Ctrl-C."""
    warnings.formatwarning = lambda message, *_, **__: printable(f"netsim: warning: {message}\n")
    # Importing and compiling make a million objects that all stay, and looking through them takes a tenth of the time.
    gc.set_threshold(100_000)
    try:
        with stopping_promptly():
            app(prog_name="netsim")
    except (InputError, OSError, MemoryError) as error:
        remark(f"netsim: {_explain(error)}")
        sys.exit(2 if isinstance(error, InputError) else 1)


def _explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return f"out of memory ({str(error) or 'no more was granted'}); use fewer agents, cells or events"
    if isinstance(error, OSError) and error.errno in {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}:
        mend = "make room, or choose another --out. Earlier results are whole."
        return f"cannot finish writing ({os.strerror(error.errno)}); {mend}"
    return str(error)
