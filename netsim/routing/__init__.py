"""A packet's way to its destination. To add a protocol, write its file and name it in `RoutingSettings`."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from netsim.routing.custom import PythonRouting
from netsim.routing.direct import DirectSettings
from netsim.routing.flood import FloodSettings

RoutingSettings = Annotated[
    DirectSettings | FloodSettings | PythonRouting,
    Field(discriminator="protocol"),
    BeforeValidator(lambda table: {"protocol": "direct"} | table if isinstance(table, dict) else table),
]
