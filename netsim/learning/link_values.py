"""A link's probability or m: one number, a matrix `[listener][speaker]`, or a function that sees the profile too."""

import functools
import math
import numbers
import sys
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator, TypeAdapter, ValidationInfo

from netsim.core.arrays import Floats, Ints
from netsim.core.errors import InputError, located
from netsim.core.jit import rules
from netsim.core.user_functions import as_written, load_function, locate_function, takes
from netsim.games.base import GameModel
from netsim.games.lineup import NO_CALL, Lineup, Shown, UserCall, new_lineup, profile_in, user_call
from netsim.games.user_rules import as_objects

FORMS = 'A number, a matrix `[listener][speaker]`, or a function `(listener, speaker, profile)` as `"file.py:name"`.'


def _validator(most: float | None) -> PlainValidator:
    number: Any = Annotated[float, Field(ge=0, le=most, strict=True, allow_inf_nan=False)]
    adapter = functools.cache(lambda is_matrix: TypeAdapter(list[list[number]] if is_matrix else number))

    def validate(value: Any, info: ValidationInfo) -> Any:
        if callable(value) or (isinstance(value, str) and (":" in value or value.startswith("<"))):
            return locate_function(value, info)
        return adapter(isinstance(value, list)).validate_python(value)

    return PlainValidator(validate, json_schema_input_type=number | list[list[number]] | str)


LinkProbability = Annotated[Any, _validator(1), PlainSerializer(as_written)]
LinkResistance = Annotated[Any, _validator(None), PlainSerializer(as_written)]


@rules
class LinkFunction(NamedTuple):
    """A user's function, asked once per revision about all the links that are drawn."""

    call: UserCall  # of the listener, and the number of speakers
    lineup: Lineup
    speakers: Ints
    values: Floats  # by speaker: the last answers

    def ask(self, actions: Ints, listener: int, speakers: Ints, count: int) -> None:
        if len(self.values) and count:
            self.lineup.show_all(actions)
            for place in range(count):
                self.speakers[place] = speakers[place]
            self.call.answer(listener, count, 0, 0)


NO_FUNCTION = LinkFunction(NO_CALL, new_lineup(np.zeros(0, np.int64)), np.zeros(0, np.int64), np.zeros(0))


def as_matrix(rows: list[list[float]], agents: int, key: str) -> Floats:
    if len(rows) != agents or any(len(row) != agents for row in rows):
        raise InputError(
            f"{key}: give {agents} rows of {agents} numbers, [listener][speaker], one for each agent"
        )
    return np.array(rows, np.float64)


def link_function(given: Any, game: GameModel | None, key: str, most: float) -> LinkFunction:
    with located(key):
        if game is None:
            raise InputError("a function of the profile needs a [game]; give a number or a matrix")
        function = load_function(given)
        if not takes(function, 3):
            raise InputError("must be a function of (listener, speaker, profile)")
        lineup, labels = new_lineup(game.space.first_row), game.labels_by_row
        speakers, values = np.zeros(game.agent_count, np.int64), np.zeros(game.agent_count)
        label_of, most = as_objects(labels).take, min(most, sys.float_info.max)

        def ask(listener: int, count: int, *_: int) -> float:
            profile = tuple(label_of(lineup.rows).tolist())
            for speaker in speakers[:count].tolist():
                value = function(listener, speaker, profile)
                if not (isinstance(value, float | numbers.Real | np.bool_) and 0 <= float(value) <= most):
                    wanted = "a probability from 0 to 1" if most == 1 else "a finite number from 0"
                    raise InputError(
                        f"{key}: the function returned {value!r} for {(listener, speaker, profile)}; "
                        f"it must return {wanted}"
                    )
                values[speaker] = value
            return 0.0

        call = user_call(function, ask, _caller, lineup, labels, (speakers, values, float(most)))
    return LinkFunction(call, lineup, speakers, values)


def _caller(function: Any) -> Callable[..., float]:
    def ask(shown: Shown, listener: int, count: int, _third: int, _fourth: int) -> float:
        speakers, values, most = shown.extra
        for place in range(count):
            try:
                value = float(function(listener, speakers[place], profile_in(shown)))
            except Exception:
                return math.nan
            if not 0 <= value <= most:
                return math.nan
            values[speakers[place]] = value
        return 0.0

    return ask
