"""BonnMotion's own format: a line for each node, with one waypoint after another as time, x, y and perhaps z."""

import re

import numpy as np

from netsim.core.arrays import Floats
from netsim.core.errors import InputError


def parse_bonnmotion(text: str, height_m: float, widths: tuple[int, ...]) -> Floats:
    """Rows of node, time, x, y and z. `widths` are how many numbers a waypoint may have."""
    lines = {}
    for row, line in enumerate(text.split("\n"), 1):
        try:
            numbers = np.array(line.partition("#")[0].split(), np.float64)
        except ValueError as error:
            raise InputError(f"line {row}: {str(error)[:80]}; BonnMotion writes only numbers") from None
        if not (abs(numbers) <= 1e10).all():
            raise InputError(f"line {row}: has a number that is not within ±1e10; give seconds and meters")
        if numbers.size:
            lines[row] = numbers
    if not lines:
        return np.zeros((0, 5))
    if re.match(r"\s*#\s*3D", text):
        widths = (4,)
    faults = {width: [row for row, own in lines.items() if not _is_route(own, width)] for width in widths}
    width = min(faults, key=lambda width: len(faults[width]))
    if faults[width]:
        form = "time x y z"[: 2 * width + 2]
        raise InputError(f"line {faults[width][0]}: is not whole waypoints of `{form}`, in order of time")
    if len(widths) > 1 and not any(faults.values()):
        raise InputError('may have heights or not; set motion.format to "bonnmotion_2d" or "bonnmotion_3d"')
    waypoints = np.concatenate(list(lines.values())).reshape(-1, width)
    nodes = np.repeat(np.arange(len(lines)), [len(own) // width for own in lines.values()])
    return np.column_stack([nodes, waypoints, np.full(len(nodes), height_m)])[:, :5]


def _is_route(numbers: Floats, width: int) -> bool:
    return len(numbers) % width == 0 and bool((np.diff(numbers[::width]) >= 0).all())
