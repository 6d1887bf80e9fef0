"""Floor plans in the format of ROS map_server: a YAML file that names an image."""

import os
import warnings
from collections import Counter
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath
from typing import Any, Literal

import numpy as np
import yaml
from PIL import Image
from pydantic import BaseModel, Field, ValidationError, field_validator

from netsim.core.arrays import Floats
from netsim.core.bags.bag import is_bag
from netsim.core.bags.file import FileOrBag
from netsim.core.errors import InputError, located, suggest
from netsim.core.files import read_bytes, read_text
from netsim.core.settings import Coordinate, Probability
from netsim.world.floor_plan import FloorPlan, walled_plan
from netsim.world.occupancy_grid import GRID_KINDS, read_grid

MAX_PIXELS = 80_000_000
# The occupancies of the two grays that map_saver writes beside black: 254 and 205.
_SAVED_FREE, _SAVED_UNKNOWN = np.round([1 / 255, 50 / 255], 12)


class _Description(BaseModel, allow_inf_nan=False):
    image: str
    resolution: float = Field(ge=1e-6, le=1e6)
    origin: list[Coordinate] = Field(min_length=3, max_length=3)  # x, y and yaw
    negate: bool
    occupied_thresh: Probability
    free_thresh: Probability
    mode: Literal["trinary", "scale", "raw"] = "trinary"

    @field_validator("mode", mode="before")
    @classmethod
    def _in_any_case(cls, mode: Any) -> Any:
        return mode.lower() if isinstance(mode, str) else mode

    @field_validator("origin", mode="before")
    @classmethod
    def _without_nan_yaw(cls, origin: Any) -> Any:
        """map_saver writes that for a map whose orientation was never set."""
        if isinstance(origin, list) and len(origin) == 3 and str(origin[2]).lower().lstrip("+-") == "nan":
            return [*origin[:2], 0.0]
        return origin


class MapFile(FileOrBag):
    """The YAML file of a ROS map, or a bag with an occupancy grid."""

    kinds = GRID_KINDS
    keeps_last_only = True

    def contents(self) -> dict[str, bytes]:
        if is_bag(self.path):
            return super().contents()
        described = self._describe()
        image = self._image(described)
        keys = described.model_dump() | {"image": image.name, "negate": int(described.negate)}
        return {self.path.name: yaml.safe_dump(keys).encode(), image.name: read_bytes(image)}

    def read(self, gray_is_floor: bool | None = None, topic: str | None = None) -> FloorPlan:
        """Unknown space blocks like occupied space."""
        if is_bag(self.path):
            return read_grid(self.path, topic, bool(gray_is_floor), "world.topic")
        described = self._describe()
        image = self._image(described)
        if image != self.path.parent / described.image:
            note = f"there is no image {described.image!r}, so the one beside this file is used"
            warnings.warn(f"{self.path}: {note}", stacklevel=1)
        brightness = read_brightness(image)
        if described.mode == "raw":
            occupancy = brightness * (255 / 100)
        else:
            occupancy = brightness if described.negate else 1 - brightness
        occupancy = occupancy.round(12)  # so that a gray of 204 is exactly a threshold of 0.2
        free = occupancy <= max(min(described.free_thresh, described.occupied_thresh), _SAVED_FREE)
        gray = occupancy == _SAVED_UNKNOWN  # never so in raw mode
        if gray_is_floor:
            free |= gray
        # A saved map has mostly this one gray, where a drawing has a few such pixels among others.
        elif 2 * (free & gray).sum() > (free & (occupancy >= _SAVED_UNKNOWN)).sum():
            free &= occupancy < _SAVED_UNKNOWN
            if gray_is_floor is None:
                warnings.warn(
                    f"{self.path}: gray 205 is unknown space and blocks, though free_thresh would free it; "
                    "set world.gray_is_floor to true if it is floor, or to false if this is right",
                    stacklevel=1,
                )
        if not free.any():
            mend = "set world.gray_is_floor = true" if gray.any() else "check negate and free_thresh"
            raise InputError(f"{self.path}: no pixel is free; {mend}")
        return walled_plan(free, described.resolution, *described.origin)

    def _image(self, described: _Description) -> Path:
        """A saver writes the path that it was given, which is wrong once the two files have moved."""
        named = self.path.parent / described.image
        beside = self.path.parent / PureWindowsPath(described.image).name  # with either kind of slash
        # Unlike `Path.is_file`, this does not raise for another user's folder.
        return next(filter(os.path.isfile, (named, beside)), named)

    def _describe(self) -> _Description:
        with located(self.path):
            if self.path.suffix.lower() in {".pgm", ".png"}:
                raise InputError("this is the image; name the map's YAML file")
            try:
                return _Description.model_validate(_read_keys(read_text(self.path)))
            except ValidationError as error:
                fault = error.errors()[0]
                raise InputError(f"{fault['loc'][0]}: {fault['msg'].lower()}") from None


def _read_keys(text: str) -> dict[str, Any]:
    """Other programs add keys of their own, so only a repeated or a nearly right one is refused."""
    try:
        keys, tree = yaml.safe_load(text), yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"not valid YAML: {error}") from None
    if tree is None or not isinstance(keys, dict):
        raise InputError("not a ROS map, which has keys such as image and resolution")
    absent = [name for name in _Description.model_fields if name not in keys]
    for key, count in Counter(str(node.value) for node, _ in tree.value).items():
        if count > 1:
            raise InputError(f"{key}: given {count} times; keep one")
        if key not in _Description.model_fields and get_close_matches(key.lower(), absent, cutoff=0.75):
            raise InputError(f"{key}: unknown key; {suggest(key, absent)}")
    return keys


def read_brightness(path: Path) -> Floats:
    """An image from 0 (black) to 1 (white), bottom row first. Colors are averaged; see-through is NaN."""
    too_large = InputError(f"{path}: more than {MAX_PIXELS:,} pixels; crop it or lower its resolution")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            if image.mode.startswith("I"):
                return np.asarray(image, np.float64)[::-1] / 65535
            pixels = np.asarray(image.convert("RGBA"))[::-1]
    except Image.DecompressionBombError:
        raise too_large from None
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{path}: cannot be read as an image: {error}") from None
    brightness: Floats = (pixels[..., 0].astype(np.uint16) + pixels[..., 1] + pixels[..., 2]) / (3 * 255.0)
    brightness[pixels[..., 3] < 255] = np.nan
    return brightness
