"""The base of every scenario table. A model's keys, checks and documentation live beside its rule."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from netsim.core.errors import InputError, suggest

MAX_TIME_S = 1e9


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


Whole = Annotated[int, BeforeValidator(_whole)]  # accepts 1e3
Probability = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
Decibels = Annotated[float, Field(ge=-1000, le=1000)]
Seconds = Annotated[float, Field(ge=0, le=MAX_TIME_S)]
Duration = Annotated[float, Field(ge=1e-9, le=MAX_TIME_S)]
Seed = Annotated[Whole, Field(ge=0, lt=2**63)]
Coordinate = Annotated[float, Field(ge=-1e9, le=1e9)]
Position = Annotated[list[Coordinate], Field(min_length=2, max_length=3)]


def setting(default: Any, doc: str, **limits: Any) -> Any:
    """A key with its default (`...` if it is required) and its line in the scenario reference."""
    return Field(default, description=doc, **limits)


class Settings(BaseModel):
    """A frozen table that takes no unknown key, no NaN or infinity, and no text for a number."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                raise InputError(f"{key}: unknown key; {suggest(key, cls.model_fields)}")
        return table
