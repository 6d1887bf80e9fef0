"""The [spectrum] table."""

from typing import Literal, Self

from pydantic import model_validator

from netsim.core.errors import InputError
from netsim.core.settings import Duration, Position, Settings, Whole, setting


class SpectrumSettings(Settings):
    """The channels that agents share."""

    channels: Whole = setting(1, "How many. They do not interfere with each other.", ge=1, le=100_000)
    slot_s: Duration | None = setting(
        None, "The length of a slot. With `[traffic]`, by default one frame's airtime."
    )
    reception: Literal["collision", "sinr", "oqpsk"] | None = setting(
        None,
        "`collision`: any overlap on a channel destroys all in it. `sinr`: the `[channel]` decides, by a threshold. "
        "`oqpsk`: likewise, by the bit error curve of IEEE 802.15.4; for frames only. "
        "By default `sinr` if there is a `[channel]`, and else `collision`. LoRa keeps its factors apart under both.",
    )
    capture: Literal["ideal", "first"] | None = setting(
        None,
        "Which of overlapping frames a receiver decodes. `ideal`: the strongest, whenever it starts. "
        "`first`: the first that it could decode, on which it stays locked. "
        "By default `first` under a `radio.standard`, and else `ideal`.",
    )
    base_station_m: Position | None = setting(
        None, "Slots under `sinr`: short for a group `base` of one agent here, which all send to."
    )
    receivers_m: list[Position] | None = setting(None, "Slots under `sinr`: each agent's own receiver.")
    receiver_distance_m: float | None = setting(
        None,
        "Slots under `sinr`: each agent's own receiver is this far away, in a random direction.",
        ge=0,
        le=1e9,
    )
    exact: bool = setting(False, "For frames: work out every link, however weak. Slow in a large network.")

    @model_validator(mode="after")
    def _one_kind_of_receiver(self) -> Self:
        if (
            sum(key is not None for key in (self.base_station_m, self.receivers_m, self.receiver_distance_m))
            > 1
        ):
            raise InputError("give only one of base_station_m, receivers_m and receiver_distance_m")
        return self
