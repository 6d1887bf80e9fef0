"""Path-loss models. To add one, write its file and name it in `PathLossSettings`."""

from typing import Annotated

from pydantic import Field

from netsim.channel.path_loss.aerial import AerialRuralMacro, AerialUrbanMacro, AerialUrbanMicro
from netsim.channel.path_loss.free_space import FreeSpace
from netsim.channel.path_loss.indoor_factory import IndoorFactory
from netsim.channel.path_loss.indoor_office import IndoorOffice
from netsim.channel.path_loss.log_distance import LogDistance
from netsim.channel.path_loss.python_function import PythonPathLoss
from netsim.channel.path_loss.rural_macro import RuralMacro
from netsim.channel.path_loss.two_ray_ground import TwoRayGround
from netsim.channel.path_loss.urban_macro import UrbanMacro
from netsim.channel.path_loss.urban_micro import UrbanMicro

PathLossSettings = Annotated[
    LogDistance
    | FreeSpace
    | TwoRayGround
    | IndoorOffice
    | IndoorFactory
    | UrbanMicro
    | UrbanMacro
    | RuralMacro
    | AerialUrbanMicro
    | AerialUrbanMacro
    | AerialRuralMacro
    | PythonPathLoss,
    Field(discriminator="model"),
]
