"""The walls of a fitted channel. Its file holds the floor plan, so that it can be used on its own."""

import base64
import io
import math
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from PIL import Image
from pydantic import Field

from netsim.core.errors import InputError
from netsim.core.settings import Coordinate, Positive, Settings
from netsim.world.floor_plan import FloorPlan, walled_plan
from netsim.world.ros_map import MAX_PIXELS

_Term = Literal["wall_loss_db", "wall_loss_db_per_m", "blocked_loss_db", "detour_loss_db"]


class FittedWalls(Settings):
    losses_db: dict[_Term, Annotated[float, Field(ge=0, le=1e6)]]  # of the terms kept, in the line's order
    free_png: str  # in base 64, one bit a pixel, with row 0 of the plan first
    pixel_m: float = Field(ge=1e-6, le=1e6)
    origin: list[Coordinate] = Field(min_length=3, max_length=3)  # x, y and yaw
    wall_height_m: Positive | None

    @classmethod
    def of(cls, plan: FloorPlan, losses_db: dict[str, float]) -> Self:
        Image.fromarray(plan.free).save(image := io.BytesIO(), "PNG")
        contents = {
            "losses_db": losses_db,
            "free_png": base64.b64encode(image.getvalue()).decode(),
            "pixel_m": plan.pixel_m,
            "origin": [plan.origin_x_m, plan.origin_y_m, math.atan2(plan.sin_yaw, plan.cos_yaw)],
            "wall_height_m": plan.wall_height_m if plan.wall_height_m < math.inf else None,
        }
        return cls.model_validate(contents)

    @cached_property
    def plan(self) -> FloorPlan:
        try:
            with Image.open(io.BytesIO(base64.b64decode(self.free_png)), formats=["PNG"]) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise ValueError("too many pixels")
                free = np.asarray(image) > 0
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            raise InputError("the fitted channel is damaged at walls.free_png; fit it again") from None
        return walled_plan(free, self.pixel_m, *self.origin)._replace(
            wall_height_m=self.wall_height_m or math.inf
        )

    def is_on(self, plan: FloorPlan) -> bool:
        """Whether this is the plan that the losses were fitted on."""
        own = self.plan
        frames = [(at.pixel_m, at.origin_x_m, at.origin_y_m, at.cos_yaw, at.sin_yaw) for at in (own, plan)]
        return np.array_equal(own.free, plan.free) and np.allclose(frames[0], frames[1], rtol=0, atol=1e-6)
