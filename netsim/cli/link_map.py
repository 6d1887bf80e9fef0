"""netsim map"""

from pathlib import Path
from typing import Annotated

import typer

from netsim.cli.options import Json, Overwrite, ScenarioName, Seed, Sets, open_scenario
from netsim.cli.pictures import check_outputs, parse_position, save_picture
from netsim.cli.printing import remark, show_summary, working


def map(
    scenario: ScenarioName,
    sources: Annotated[
        list[str] | None,
        typer.Option(
            "--from",
            metavar="X,Y[,Z]",
            help="A radio. Repeat it for the best of several. By default, a fitted channel's.",
        ),
    ] = None,
    step_m: Annotated[float | None, typer.Option(help="The distance between points.")] = None,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The picture. The arrays go beside it, as .npz.")
    ] = Path("link_map.png"),
    overwrite: Overwrite = False,
    seed: Seed = None,
    replication: Annotated[int | None, typer.Option(help="Which replication's world to map.")] = None,
    sets: Sets = None,
    as_json: Json = False,
) -> None:
    """Map the link probability from one radio, or the best of several, over the world."""
    from netsim.plots.link_map import link_map_overview
    from netsim.simulation.link_map import link_map

    check_outputs(out, [], overwrite)
    check_outputs(None, [arrays := out.with_suffix(".npz")], overwrite)
    source_m = [parse_position(source, "--from") for source in sources] if sources else None
    with working("Mapping"):
        links = link_map(
            open_scenario(scenario, sets, seed), source_m, step_m=step_m, replication=replication
        )
    show_summary(links.summary, as_json)
    save_picture(link_map_overview(links), out, overwrite)
    links.save(arrays, overwrite=overwrite)
    remark(f"Arrays: {arrays}")
