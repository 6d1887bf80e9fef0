"""The [groups] of a scenario."""

from typing import Annotated, Any

from pydantic import AfterValidator, SerializerFunctionWrapHandler, model_serializer

from netsim.core.errors import InputError
from netsim.core.settings import setting
from netsim.mac import AccessSettings
from netsim.mobility import MotionSettings
from netsim.phy.radio import RadioSettings
from netsim.routing import RoutingSettings
from netsim.scenario.controller import ControllerSettings
from netsim.world.settings import AgentSettings

BASE, ONE_GROUP = "base", "agents"
OWN_TABLES = ("motion", "radio", "access", "routing", "controller")


def _check_name(name: str) -> str:
    if not name.replace("-", "_").isidentifier():
        raise InputError("a name is made of letters, digits, _ and -, and starts with a letter")
    return name


Name = Annotated[str, AfterValidator(_check_name)]


class GroupSettings(AgentSettings):
    """Agents that are alike, with the keys of `[agents]`. They are numbered through the groups in the order written.

    The group `base` holds base stations: they play no game and take no turn in slots without frames.
    """

    motion: MotionSettings | None = setting(None, "Keys that are laid over those of `[motion]`.")
    radio: RadioSettings | None = setting(None, "Likewise for `[radio]`.")
    access: AccessSettings | None = setting(None, "Likewise for `[access]`.")
    routing: RoutingSettings | None = setting(None, "Likewise for `[routing]`.")
    controller: ControllerSettings | None = setting(None, "Likewise for `[controller]`.")

    @model_serializer(mode="wrap")
    def _only_its_own_keys(self, dump: SerializerFunctionWrapHandler) -> Any:
        """The rest stay at the top level, so that an override there still reaches the group."""
        tables = {key: value for key, value in dump(self).items() if key in self.model_fields_set}
        for name in tables.keys() & OWN_TABLES:
            own = getattr(self, name).model_fields_set
            tables[name] = {key: value for key, value in tables[name].items() if key in own}
        return tables
