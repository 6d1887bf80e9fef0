"""Readings from the messages of a ROS bag."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from netsim.calibration.options import names_radios, option
from netsim.core.bags.bag import Bag, open_bag
from netsim.core.bags.fields import leaves, path_named, paths_named, rows_of, steps_of
from netsim.core.errors import InputError
from netsim.core.tables.reading import Column, Request, table_of
from netsim.core.tables.table import Table
from netsim.core.tables.units import split_unit

_STAMP, _RECEIVED, _TOPIC = "(stamp)", "(received)", "(topic)"  # no field has such a name
_FOUND_BY_NAME = {
    "power 0",
    "x",
    "y",
    "latitude",
    "longitude",
}  # other fields are read only if the user names them


def read_bag_table(path: Path, topics: Sequence[str], wanted: Mapping[str, Column], most_rows: int) -> Table:
    """A row for each message, or for each element of its lists. Several topics are several radios."""
    wanted = {key: own for key, own in wanted.items() if own.given or key in _FOUND_BY_NAME}
    power, rows = wanted["power 0"], list[dict[str, Any]]()
    with open_bag(path) as bag:
        known = [topic for topic in sorted(bag.types) if bag.types[topic] in bag.reader.typestore.fielddefs]
        fitting = sorted(bag.types) if topics else [own for own in known if _has_power(bag, own, power)]
        what = f"a field {power.given or 'rssi'!r} (name another with {option('power')} and --topic)"
        chosen = bag.choose_each(topics, fitting, "messages" if topics else what, option("topic"))
        paths = {topic: _paths(bag, topic, wanted) for topic in chosen}
        names = {
            key: column.given or paths[chosen[0]][key].rpartition(".")[2] for key, column in wanted.items()
        }
        steps = {topic: {names[key]: steps_of(own) for key, own in paths[topic].items()} for topic in chosen}
        labels = {}  # read only to see whether the readings are of several radios
        if len(chosen) == 1 and "radio" not in wanted:
            fields = [
                own for own in leaves(bag, bag.types[chosen[0]]) if own not in paths[chosen[0]].values()
            ]
            labels = {name: steps_of(own) for own in fields if names_radios(name := own.rpartition(".")[2])}
            steps[chosen[0]] = labels | steps[chosen[0]]
        for message in bag.messages(chosen):
            cells = {name: (message.contents, own) for name, own in steps[message.topic].items()}
            about = {
                _STAMP: message.stamp_s or math.nan,
                _RECEIVED: message.received_s,
                _TOPIC: message.topic,
            }
            rows += [row | about for row in rows_of(cells)]
            if len(rows) > most_rows:
                raise InputError(f"more than the limit of {most_rows:,} rows; is {message.topic} the topic?")
    columns = {key: column._replace(given=names[key]) for key, column in wanted.items()}
    if not columns.keys() & {"time", "x", "latitude", "distance"}:
        columns |= {"time": Column("", "time", _STAMP), "received": Column("", "time", _RECEIVED)}
    if len(chosen) > 1 and "radio" not in columns:
        if "power 1" in columns:
            raise InputError("tell radios apart by several topics or by several --power fields, not both")
        columns["radio"] = Column("", None, _TOPIC)
    used = list(dict.fromkeys([*(column.given for column in columns.values()), *labels]))
    return table_of(pd.DataFrame(rows, columns=used), Request([columns], option))


def _has_power(bag: Bag, topic: str, power: Column) -> bool:
    numbers = _number_fields(bag, topic)
    if power.given:
        return bool(paths_named(power.given, numbers))
    is_named = len(numbers) == 1 and _usual([topic.rpartition("/")[2]], power)
    return bool(is_named or _usual(list(numbers), power))


def _number_fields(bag: Bag, topic: str) -> dict[str, bool]:
    fields = leaves(bag, bag.types[topic])
    return {
        path: True
        for path, is_number in fields.items()
        if is_number and not path.startswith(("header.", "layout."))
    }


def _usual(paths: list[str], column: Column) -> list[str]:
    assert column.quantity
    plain = {path: split_unit(path.rpartition(".")[2], column.quantity)[0] for path in paths}
    groups = [[path for path in paths if plain[path] in names.split()] for names in column.usual]
    return next(filter(None, groups), [])


def _paths(bag: Bag, topic: str, wanted: Mapping[str, Column]) -> dict[str, str]:
    fields, numbers, paths = leaves(bag, bag.types[topic]), list(_number_fields(bag, topic)), {}
    for key, column in wanted.items():
        found = (
            [path_named(column.given, fields, topic)] if column.given else _usual(numbers, column) or numbers
        )
        if len(found) != 1:
            raise InputError(
                f"say which field of {topic} is meant, with {column.option}; its numbers are "
                f"{', '.join(numbers) or 'none'}"
            )
        paths[key] = found[0]
    return paths
