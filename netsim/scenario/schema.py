"""The sections of a scenario. Each is defined beside the rules that it sets."""

import html
from pathlib import Path
from typing import Any, Self

from pydantic import PrivateAttr, model_validator

from netsim.access import AccessSettings
from netsim.access.changes import Change
from netsim.access.packets.traffic import SaturatedTraffic, TrafficSettings
from netsim.access.rational.cheats import CheatSettings, EnforcementSettings
from netsim.access.rational.payoff import PayoffSettings
from netsim.channel.radio import RadioSettings
from netsim.channel.settings import ChannelSettings
from netsim.core.errors import InputError
from netsim.core.events import LogSettings
from netsim.core.settings import Duration, Seconds, Seed, Settings, setting
from netsim.core.text import toml_document
from netsim.games import GameSettings
from netsim.learning.choice import LearningSettings
from netsim.learning.links import LinkSettings
from netsim.spectrum import oqpsk
from netsim.spectrum.settings import SpectrumSettings
from netsim.world.motion import MotionSettings
from netsim.world.settings import AgentSettings, WorldSettings


class Scenario(Settings):
    """A validated scenario. It is frozen: `load_scenario(scenario, overrides)` makes a changed copy."""

    seed: Seed = setting(0, "Every random draw is a function of it.")
    replication: Seed = setting(0, "Which of the seed's independent replications a single run plays.")
    duration_s: Duration | None = setting(None, "Simulated time. A run needs it.")
    warmup_s: Seconds = setting(0.0, "Time at the start that is left out of the summary.")
    log: LogSettings = LogSettings()
    world: WorldSettings | None = None
    agents: AgentSettings = AgentSettings()
    motion: MotionSettings | None = None
    radio: RadioSettings = RadioSettings()
    channel: ChannelSettings | None = None
    game: GameSettings | None = None
    links: LinkSettings | None = None
    learning: LearningSettings | None = None
    spectrum: SpectrumSettings | None = None
    access: AccessSettings | None = None
    traffic: TrafficSettings | None = None
    payoff: PayoffSettings | None = None
    cheats: CheatSettings | None = None
    enforcement: EnforcementSettings | None = None
    changes: list[Change] | None = None

    _source: str = PrivateAttr("")
    _folder: Path = PrivateAttr(default_factory=Path.cwd)  # where relative paths in later overrides start
    _unsaved_code: list[str] = PrivateAttr([])
    _changed_since_saved: list[str] | None = PrivateAttr(None)
    _set_keys: list[str] = PrivateAttr([])

    @model_validator(mode="after")
    def _warmup_ends(self) -> Self:
        if self.duration_s is not None and self.warmup_s >= self.duration_s:
            raise InputError("warmup_s: must be less than duration_s")
        return self

    @model_validator(mode="after")
    def _height_from_fit(self) -> Self:
        """A fit holds at the height of its readings."""
        fit = self.channel.fit if self.channel else None
        if fit and fit.height_m and "height_m" not in self.agents.model_fields_set:
            vars(self)["agents"] = self.agents.model_copy()
            vars(self.agents)["height_m"] = fit.height_m
        return self

    @property
    def reception(self) -> str:
        """How frames and slots are judged: unless `spectrum.reception` says otherwise, a given channel decides."""
        return (self.spectrum and self.spectrum.reception) or ("sinr" if self.channel else "collision")

    @property
    def resolved_radio(self) -> RadioSettings:
        """`radio`, with the defaults that follow from the reception."""
        if self.reception != "oqpsk":
            return self.radio
        frame_bytes = (self.traffic or SaturatedTraffic(model="saturated")).packet_bytes
        defaults = {
            "threshold_db": oqpsk.half_delivery_db(frame_bytes),
            "carrier_sense_dbm": self.radio.noise_dbm + oqpsk.CARRIER_SENSE_DB,
        }
        return self.radio.model_copy(update=defaults | self.radio.model_dump(exclude_none=True))

    @property
    def given_positions_m(self) -> list[list[float]]:
        """Of the agents, their receivers and any base station."""
        spectrum = self.spectrum or SpectrumSettings()
        bases_m = [
            spectrum.base_station_m,
            *(getattr(table, "base_m", None) for table in (self.game, self.motion)),
        ]
        return [*(self.agents.positions_m or ()), *(spectrum.receivers_m or ()), *filter(None, bases_m)]

    @property
    def source(self) -> str:
        """The file that it came from, for messages. Empty for a dict."""
        return self._source

    @property
    def unsaved_code(self) -> list[str]:
        """If it came from a saved result: the arguments, such as "game", that were passed in Python."""
        return self._unsaved_code

    @property
    def changed_since_saved(self) -> list[str] | None:
        """If it came from a saved result: the keys that were overridden since."""
        return self._changed_since_saved

    @property
    def set_keys(self) -> list[str]:
        """Those given a value on the command line, which must take effect."""
        return self._set_keys

    def to_dict(self) -> dict[str, Any]:
        """Plain values, with defaults filled in and paths made absolute. `load_scenario` takes it back."""
        return self.model_dump(exclude_none=True, warnings=False)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(toml_document(self.to_dict()))}</pre>"

    def __eq__(self, other: object) -> bool:
        """Equal keys, wherever they were read from."""
        return isinstance(other, Scenario) and self.to_dict() == other.to_dict()
