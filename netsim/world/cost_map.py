"""A grid of link probabilities as a ROS map, for a navigation stack's cost or keep-out layer."""

from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from netsim.core.arrays import Floats
from netsim.core.destination import check_destination, replacing
from netsim.core.errors import InputError


def cost_map_files(path: Path) -> tuple[Path, Path]:
    """The YAML file, and the image beside it."""
    if path.suffix.lower() not in {".yaml", ".yml"}:
        raise InputError(f"{path}: a ROS map's name ends in .yaml")
    return path, path.with_suffix(".pgm")


def write_cost_map(
    path: Path,
    probability: Floats,
    step_m: float,
    corner_m: tuple[float, float],
    keep_out_below: float | None,
    overwrite: bool,
) -> None:
    """Row 0 of `probability` is the lowest. Occupancy is the chance of an outage, or with a limit, all or none."""
    path, image = cost_map_files(path)
    check_destination(path, overwrite)
    if keep_out_below is None:
        shades, reading = (
            np.rint(255 * probability),
            {"mode": "scale", "occupied_thresh": 1.0, "free_thresh": 0.0},
        )
    else:
        shades = np.where(probability < keep_out_below, 0, 254)
        reading = {"mode": "trinary", "occupied_thresh": 0.65, "free_thresh": 0.196}
    keys = {"image": image.name, "resolution": step_m, "origin": [*corner_m, 0.0], "negate": 0} | reading
    with replacing(image, overwrite) as draft:
        Image.fromarray(shades[::-1].astype(np.uint8)).save(draft, "PPM")
    with replacing(path, overwrite) as draft:
        draft.write_text(yaml.safe_dump(keys, sort_keys=False, default_flow_style=None), encoding="utf-8")
