"""Writing ROS bags for tests."""

import numpy as np
import pytest

pytest.importorskip("rosbags", reason="the extra `ros` is not installed")

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

_OWN_TYPES = {
    "tf2_msgs/msg/TFMessage": "geometry_msgs/TransformStamped[] transforms",
    "survey/msg/Network": "string bssid\nint8 rssi",
    "survey/msg/Scan": "std_msgs/Header header\nsurvey/Network[] networks",
    "survey/msg/Lists": "std_msgs/Header header\nstring[] names\nfloat32[] levels",
}


class BagWriter:
    """`kind` is bag, db3 or mcap. Fields that are left out are zero or empty."""

    def __init__(self, folder, kind="mcap"):
        self.store = get_typestore(Stores.ROS1_NOETIC if kind == "bag" else Stores.ROS2_JAZZY)
        for name, text in _OWN_TYPES.items():
            if name not in self.store.types:
                self.store.register(get_types_from_msg(text, name))
        self.path, self._connections = folder / ("run.bag" if kind == "bag" else "run"), {}
        if kind == "bag":
            self._writer, self._serialize = rosbag1.Writer(self.path), self.store.serialize_ros1
        else:
            plugin = rosbag2.StoragePlugin.MCAP if kind == "mcap" else rosbag2.StoragePlugin.SQLITE3
            self._writer = rosbag2.Writer(self.path, version=8, storage_plugin=plugin)
            self._serialize = self.store.serialize_cdr
        self.file = self.path if kind == "bag" else self.path / f"run.{kind}"

    def __enter__(self):
        self._writer.open()
        return self

    def __exit__(self, *_):
        self._writer.close()

    def write(self, topic, type_name, received_s, **fields):
        type_name = type_name.replace("/", "/msg/")
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(topic, type_name, typestore=self.store)
        raw = self._serialize(self._message(type_name, fields), type_name)
        self._writer.write(self._connections[topic], round(received_s * 1e9), raw)

    def pose(self, topic, time_s, x, y, frame="map", late_s=0.0):
        pose = {"position": {"x": x, "y": y}}
        self.write(
            topic, "geometry_msgs/PoseStamped", time_s + late_s, header=header(time_s, frame), pose=pose
        )

    def transform(self, time_s, parent, child, x=0.0, y=0.0, yaw=0.0, topic="/tf"):
        moved = {"translation": {"x": x, "y": y}, "rotation": {"z": np.sin(yaw / 2), "w": np.cos(yaw / 2)}}
        stamped = {"header": header(time_s, parent), "child_frame_id": child, "transform": moved}
        self.write(topic, "tf2_msgs/TFMessage", time_s, transforms=[stamped])

    def _message(self, type_name, given):
        values = {}
        for name, (node, details) in self.store.fielddefs[type_name][1]:
            if node.name == "NAME":
                values[name] = self._message(details, given.get(name, {}))
            elif node.name == "BASE":
                values[name] = given.get(name, "" if details[0] == "string" else 0)
            elif (element := details[0])[0].name == "NAME":
                values[name] = [self._message(element[1], own) for own in given.get(name, [])]
            elif element[1][0] == "string":
                values[name] = list(given.get(name, []))
            else:
                values[name] = np.asarray(given.get(name, np.zeros(details[1])), element[1][0])
        return self.store.types[type_name](**values)


def header(time_s, frame=""):
    seconds, nanoseconds = divmod(round(time_s * 1e9), 10**9)
    return {"stamp": {"sec": seconds, "nanosec": nanoseconds}, "frame_id": frame}
