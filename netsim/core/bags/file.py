"""A scenario's file that may be a bag. A result keeps only the topics that the scenario could use."""

import functools
import os
import tempfile
from pathlib import Path
from typing import ClassVar, Self

from netsim.core.bags.bag import is_bag, open_bag
from netsim.core.destination import home_expanded
from netsim.core.files import InputFile


class FileOrBag(InputFile):
    kinds: ClassVar[frozenset[str]]  # of the messages to keep
    keeps_last_only: ClassVar[bool] = False  # of each topic

    @classmethod
    def locate(cls, text: str, folder: Path) -> Self:
        path = Path(os.path.realpath(folder / home_expanded(text)))
        return cls(path) if path.is_dir() and is_bag(path) else super().locate(text, folder)

    @property
    def local_name(self) -> str:
        is_ros2 = is_bag(self.path) and self.path.suffix != ".bag"
        return f"{self.path.stem}.mcap" if is_ros2 else self.path.name

    def contents(self) -> dict[str, bytes]:
        if not is_bag(self.path):
            return super().contents()
        return {self.local_name: _excerpt(self.path, version_of(self.path), self.kinds, self.keeps_last_only)}


def version_of(path: Path) -> tuple[tuple[int, int], ...]:
    """What changes when a bag does, so that one of gigabytes need not be read for each run."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return tuple((file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists())


@functools.lru_cache(maxsize=8)
def _excerpt(path: Path, version: object, kinds: frozenset[str], last_only: bool) -> bytes:
    with open_bag(path) as bag, tempfile.TemporaryDirectory() as folder:
        from rosbags import rosbag1, rosbag2

        writer: rosbag1.Writer | rosbag2.Writer
        if bag.reader.is2:
            written = Path(folder, "excerpt", "excerpt.mcap")
            writer = rosbag2.Writer(written.parent, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP)
            writer.set_compression(rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD)
        else:
            writer = rosbag1.Writer(written := Path(folder, "excerpt.bag"))
            writer.set_compression(rosbag1.Writer.CompressionFormat.LZ4)
        store = bag.reader.typestore
        topics = [topic for topic in bag.topics_of(kinds) if bag.types[topic] in store.fielddefs]
        messages = bag.raw_messages(topics)
        if last_only:
            lasts = {message[0].topic: message for message in messages}
            messages = iter(sorted(lasts.values(), key=lambda message: message[1]))
        with writer:
            copies = {
                topic: writer.add_connection(topic, bag.types[topic], typestore=store) for topic in topics
            }
            for connection, received_ns, raw in messages:
                writer.write(copies[connection.topic], received_ns, raw)
        return written.read_bytes()
