"""An open bag: its topics, and the messages of some of them, one at a time."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from netsim.core.errors import InputError, located

_METADATA = "metadata.yaml"


def is_bag(path: Path) -> bool:
    """A bag's file, or the folder of a ROS 2 bag, or the metadata in that folder."""
    is_file = path.suffix in {".bag", ".db3", ".mcap"} or path.name == _METADATA
    return is_file or (path / _METADATA).is_file()


class Message(NamedTuple):
    topic: str
    received_s: float  # on the recorder's clock
    contents: Any

    @property
    def stamp_s(self) -> float | None:
        return stamp_s(self.contents)


def stamp_s(contents: Any) -> float | None:
    """None if there is no stamp, or its publisher left it at 0."""
    stamp: Any = getattr(getattr(contents, "header", contents), "stamp", None)
    return (stamp.sec + stamp.nanosec / 1e9 or None) if hasattr(stamp, "nanosec") else None


class Bag:
    def __init__(self, reader: Any) -> None:
        self.reader = reader
        # The type of each topic that has messages, such as nav_msgs/msg/Odometry.
        self.types: dict[str, str] = {own.topic: own.msgtype for own in reader.connections if own.msgcount}

    def topics_of(self, kinds: Collection[str]) -> list[str]:
        """Those whose type has one of these names, in any package."""
        return sorted(topic for topic in self.types if self.kind(topic) in kinds)

    def kind(self, topic: str) -> str:
        return self.types[topic].rpartition("/")[2]

    def choose_each(self, given: Sequence[str], fitting: list[str], what: str, option: str) -> list[str]:
        return [self.choose(own, fitting, what, option) for own in given] or [
            self.choose(None, fitting, what, option)
        ]

    def choose(self, given: str | None, fitting: list[str], what: str, option: str) -> str:
        """The topic that the user named, or else the only one that fits."""
        listed = ", ".join(f"{topic} ({self.kind(topic)})" for topic in fitting or sorted(self.types))
        choices = f"choose from {listed}" if fitting else f"no topic has {what}, among {listed or 'none'}"
        if given is None:
            if len(fitting) == 1:
                return fitting[0]
            raise InputError(f"{option}: several topics have {what}; {choices}" if fitting else choices)
        topic = next((own for own in self.types if own.lstrip("/") == given.lstrip("/")), None)
        if topic is None:
            raise InputError(f"{option}: the bag has no messages on {given}; {choices}")
        if topic not in fitting:
            raise InputError(f"{option}: {topic} holds {self.types[topic]}, not {what}; {choices}")
        return topic

    def fields(self, type_name: str) -> Any:
        """The name and the description of each."""
        if type_name not in self.reader.typestore.fielddefs:
            raise InputError(
                f"the bag does not define {type_name}, as is usual for .db3 files from before ROS 2 Iron; "
                "convert it to MCAP with ros2 bag convert, where that type is installed"
            )
        return self.reader.typestore.fielddefs[type_name][1]

    def raw_messages(self, topics: Collection[str]) -> Iterator[tuple[Any, int, bytes]]:
        connections = [own for own in self.reader.connections if own.topic in topics]
        with _decoding():
            if connections:  # to rosbags, none means all
                yield from self.reader.messages(connections)

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        with _decoding():
            for connection, received_ns, raw in self.raw_messages(topics):
                yield Message(
                    connection.topic, received_ns / 1e9, self.reader.deserialize(raw, connection.msgtype)
                )


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    with located(path):
        try:
            from rosbags.highlevel import AnyReader
            from rosbags.typesys import Stores, get_typestore
        except ImportError:
            raise InputError('reading a ROS bag needs an extra: pip install "netsim-wireless[ros]"') from None
        if not path.exists():
            raise InputError("there is no such bag")
        whole = path.parent if path.name == _METADATA else path
        with _decoding():
            # Older ROS 2 bags do not define their types.
            reader = AnyReader([whole], default_typestore=get_typestore(Stores.LATEST))
            reader.open()
        try:
            yield Bag(reader)
        finally:
            reader.close()


@contextmanager
def _decoding() -> Iterator[None]:
    """A damaged file fails in SQLite, in a decompressor or in a parser, each with errors of its own."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except OSError as error:
        raise InputError(f"the bag cannot be read: {error.strerror or error}") from None
    except Exception as error:
        raise InputError(
            f"the bag is cut off or damaged ({str(error).rstrip('.')}); copy it again, or mend it with "
            "rosbag reindex, ros2 bag reindex or mcap recover"
        ) from None
