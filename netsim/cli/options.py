"""Arguments that several commands take."""

import tomllib
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

from netsim.core.errors import InputError

if TYPE_CHECKING:
    from netsim.scenario import Scenario

ScenarioName = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A file, a bundled name or a saved result.")
]
ResultFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A saved run or sweep.")]
Sets = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a scenario key; null removes it."),
]
Seed = Annotated[int | None, typer.Option(help="Override the scenario's seed.")]
Engine = Annotated[str, typer.Option(help="auto, compiled or simpy. All give the same result.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Save the result in this folder.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a result that is already there.")]
Json = Annotated[bool, typer.Option("--json", help="Print the summary as one JSON object.")]


class StrictCommand(TyperCommand):
    """Refuses a value that is given twice, where the parser would keep the last and say nothing."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        rest = super().parse_args(ctx, args)  # first, so that --help still answers
        for option, count in Counter(given).items():
            if count > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                raise InputError(f"{option.opts[0]}: given {count} times, but it takes one value; keep one")
        overrides = parse_assignments(ctx.params.get("sets"), "--set")
        for key in ("seed", "replication"):
            if key in overrides and ctx.params.get(key) is not None:
                raise InputError(f"--{key}: also given by --set {key}; keep one")
        return rest


def parse_value(text: str) -> Any:
    """A TOML value, null, or else plain text."""
    text = text.strip()
    if text == "null":
        return None
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        if text.startswith(("[", "{")):
            raise InputError(f'{text}: not valid TOML; write it like [1, 2] or {{model = "name"}}') from None
    try:
        return float(text)  # such as .5, which TOML lacks
    except ValueError:
        return text


def split_assignment(assignment: str, option: str) -> tuple[str, str]:
    key, equals, text = assignment.partition("=")
    if not equals or not key.strip():
        raise InputError(f"{option} {assignment}: write KEY=VALUE, such as learning.temperature=0.2")
    return key.strip(), text


def parse_assignments(assignments: list[str] | None, option: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for assignment in assignments or ():
        key, text = split_assignment(assignment, option)
        if key in values:
            raise InputError(f"{option} {key}: given twice; keep one")
        values[key] = parse_value(text)
    return values


def open_scenario(name: str, sets: list[str] | None, seed: int | None = None) -> "Scenario":
    from netsim.scenario.loading import insist_on, load_scenario

    overrides = parse_assignments(sets, "--set")
    return insist_on(
        load_scenario(name, overrides if seed is None else overrides | {"seed": seed}), overrides
    )
