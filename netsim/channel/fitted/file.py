"""The file that `netsim fit --out` writes and `channel.fitted` names. It is JSON, and holds no code."""

import functools
import json
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PrivateAttr, ValidationError, model_validator

from netsim.channel.fading import FadingSettings
from netsim.channel.path_loss.log_distance import LogDistance
from netsim.channel.shadowing import ShadowingSettings
from netsim.core.errors import InputError, located
from netsim.core.files import InputFile, check_size, read_text
from netsim.core.settings import Coordinate, Positive, Settings

FORMAT_VERSION = 2
MAX_FILE_MB = 200
_Length = Annotated[float, Field(ge=0, le=1e9)]


class MeasuredRadio(Settings):
    """A fixed radio, and its sites as columns, in random order."""

    name: str
    position_m: list[Coordinate] = Field(min_length=3, max_length=3)
    x_m: list[Coordinate] = Field(min_length=1)
    y_m: list[Coordinate]
    radius_m: list[_Length]
    gap_m: list[_Length]
    readings: list[Positive]
    residual_db: list[float]  # the mean reading, less the fitted line

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if len({len(column) for key, column in self if key not in {"name", "position_m"}}) > 1:
            raise ValueError("columns differ in length")
        return self


class FittedChannel(Settings):
    format_version: int
    result: Literal["fitted channel"]
    path_loss: LogDistance
    shadowing: ShadowingSettings | None  # none from distances alone
    fading: FadingSettings | None
    scatter_db: Positive  # the deviation of one reading that shadowing does not explain
    summary: dict[str, Any]  # for people; a run does not read it
    radios: list[MeasuredRadio]
    knows_tx_power: bool = True  # if not, the loss is counted from 0 dBm
    has_heights: bool = True  # if not, the radios were taken to be level with the readings
    height_m: float = 0.0  # of the readings: their median

    _rasters: list[Any] = PrivateAttr(default_factory=list)  # made for the first world, and kept

    def require_tx_power(self, what: str) -> None:
        if not self.knows_tx_power:
            raise InputError(
                f"{what} needs the transmit power of the measurements, which channel.fitted lacks; "
                "fit again with --tx-power-dbm (tx_power_dbm= in Python)"
            )


class FittedFile(InputFile):
    def read(self) -> FittedChannel:
        with located("fitted"), located(self.path):
            check_size(self.path, MAX_FILE_MB, "is it a fit?")
            return _parse(read_text(self.path))


@functools.lru_cache(maxsize=4)
def _parse(text: str) -> FittedChannel:
    """Cached, so that the points of a sweep share one copy and its rasters."""
    mend = "write it with netsim fit --out"
    try:
        contents = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not a whole JSON file ({error}); {mend}") from None
    if not isinstance(contents, dict) or contents.get("result") != "fitted channel":
        raise InputError(f"not a fitted channel; {mend}")
    if isinstance(version := contents.get("format_version"), int) and version > FORMAT_VERSION:
        raise InputError(f"has format version {version}; upgrade netsim to open it")
    try:
        fit = FittedChannel.model_validate(contents)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"damaged at {'.'.join(map(str, fault['loc']))} ({fault['msg']}); {mend}") from None
    check_radios_apart([radio.position_m for radio in fit.radios])
    return fit


def check_radios_apart(positions_m: list[list[float]]) -> None:
    if len({tuple(position_m[:2]) for position_m in positions_m}) < len(positions_m):
        raise InputError(
            "two radios share a position, so a run could not tell their links apart; "
            "give each its own position, or fit one with --where"
        )
