"""PettingZoo parallel environments. They need the extra `learning`."""

from netsim.envs.channels import ChannelsEnv
from netsim.envs.robots import RobotsEnv

__all__ = ["ChannelsEnv", "RobotsEnv"]
