"""Which protocol each agent runs."""

import math
from typing import NamedTuple

import numpy as np

from netsim.core.arrays import Bools
from netsim.core.errors import InputError, required
from netsim.layers.mac import MacContext, MacSettings
from netsim.mac import AccessSettings
from netsim.mac.custom import PythonAccess, UserProtocol, UsersMac, is_mac_class
from netsim.mac.slotted.base import SignalKeys
from netsim.mac.slotted.user_class import is_slotted_class
from netsim.scenario.groups import BASE
from netsim.simulation.component import Setting
from netsim.simulation.roster import Roster


class Access(NamedTuple):
    """Groups with equal [access] tables run one protocol together, as they share one schedule under TDMA."""

    settings: AccessSettings | UsersMac
    members: Bools  # by agent
    groups: list[str]
    generator: UserProtocol | None
    is_slotted: bool
    is_replaced: bool  # by `protocol=`

    def longest_frame_bytes(self, context: MacContext) -> float:
        context = context._replace(agents=np.flatnonzero(self.members))
        if isinstance(self.settings, MacSettings):
            return self.settings.longest_frame_bytes(context)
        return context.slot_bytes if self.is_slotted else math.inf


def list_accesses(setting: Setting, roster: Roster) -> list[Access]:
    """The group `base` may have none."""
    cheats, spectrum, accesses = setting.scenario.cheats, setting.scenario.spectrum, list[Access]()
    passed = None if cheats and cheats.strategy == "python" and not cheats.source else setting.code.protocol
    tables: list[object] = []
    if passed is not None and not callable(passed):
        raise InputError("protocol=: give a generator function or a class, and not an instance")
    for group in roster.groups:
        settings: AccessSettings | UsersMac | None = group.settings.access
        if passed and not isinstance(
            settings, PythonAccess
        ):  # it takes the protocol's place, and keeps its signal
            kept = {key: getattr(settings, key) for key in SignalKeys.model_fields if hasattr(settings, key)}
            settings = PythonAccess(protocol="python", **kept)
        if settings is None and group.name == BASE:
            continue
        with roster.in_group(group.name):
            settings = required(settings, "access", "add an [access] table with a protocol")
            access = accesses[tables.index(settings)] if settings in tables else None
            if access is None:
                tables.append(settings)
                generator, is_slotted = None, not isinstance(settings, MacSettings)
                if isinstance(settings, PythonAccess):
                    generator = (
                        passed
                        or required(settings.source, "access.source", "name it, or pass protocol=").load()
                    )
                    is_slotted = (
                        bool(spectrum and spectrum.slot_s) if settings.slotted is None else settings.slotted
                    )
                    if is_mac_class(generator):
                        settings, generator, is_slotted = UsersMac(rules=generator), None, False
                    elif is_slotted_class(generator) and not is_slotted:
                        raise InputError("spectrum.slot_s: missing; a class with `choose` works in slots")
                members = np.zeros(roster.count, np.bool_)
                accesses.append(
                    access := Access(settings, members, [], generator, is_slotted, passed is not None)
                )
        access.members[group.agents] = True
        access.groups.append(group.name)
    return accesses
