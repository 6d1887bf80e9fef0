"""Who is where, when. To add a model, write its file and name it in `MotionSettings`."""

from typing import Annotated

from pydantic import Field

from netsim.mobility.random_waypoint import RandomWaypoint
from netsim.mobility.static import Static
from netsim.mobility.trace import Trace
from netsim.mobility.waypoints import Waypoints

MotionSettings = Annotated[Waypoints | RandomWaypoint | Trace | Static, Field(discriminator="model")]
