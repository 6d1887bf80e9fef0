"""Traces in ROS bags."""

import warnings
from pathlib import Path

import numpy as np

from netsim.core.bags.bag import open_bag
from netsim.core.bags.file import FileOrBag
from netsim.core.bags.poses import POSE_KINDS, Poses, read_poses
from netsim.core.errors import InputError, ModelWarning
from netsim.mobility.recording import LEAST_DATE_S, Recording

_LEVEL_M = 0.2  # a robot whose height varies less drives on a floor


class TraceFile(FileOrBag):
    kinds = POSE_KINDS


def read_bag(
    path: Path,
    topics: list[str],
    frames: list[str],
    fixed_frame: str | None,
    height_m: float,
) -> Recording:
    with open_bag(path) as bag:
        robots = [
            _with_fix(own, str(path))
            for own in read_poses(bag, topics, frames, fixed_frame, "motion.{}".format)
        ]
    in_degrees = robots[0].in_degrees
    has_altitudes = in_degrees and all(np.isfinite(own.points[:, 2]).all() for own in robots)
    for own in robots:
        # A ground robot's frame is at its wheels, and says nothing of its antenna.
        if not has_altitudes and (in_degrees or (height_m and np.ptp(own.points[:, 2]) < _LEVEL_M)):
            own.points[:, 2] = height_m
    knots = [
        np.column_stack([np.full(len(own.times_s), agent), own.times_s, own.points])
        for agent, own in enumerate(robots)
    ]
    received_s = np.concatenate([own.received_s for own in robots])
    clocks_s = np.column_stack([received_s, np.concatenate([own.times_s for own in robots])])
    return Recording(np.vstack(knots), "bag", in_degrees, has_altitudes, clocks_s=clocks_s)


def _with_fix(poses: Poses, place: str) -> Poses:
    is_finite = abs(poses.points) <= 1e10
    lacks_altitudes = poses.in_degrees and not is_finite[:, 2].any()
    kept = np.isfinite(poses.times_s) & is_finite[:, : 2 if lacks_altitudes else 3].all(axis=1)
    if poses.in_degrees:
        from netsim.core.tables.degrees import has_fix

        kept &= has_fix(poses.points[:, 0], poses.points[:, 1])
    if not kept.any():
        raise InputError(f"no message of {poses.topic} has a fix")
    if np.median(poses.times_s[kept]) > 2 * LEAST_DATE_S:
        kept &= poses.times_s > LEAST_DATE_S  # the others came before the clock was set
    if not kept.all():
        text = f"skipped {(~kept).sum():,} of {len(kept):,} messages of {poses.topic}, which lack a time or a fix"
        warnings.warn(f"{place}: {text}", ModelWarning, stacklevel=2)
    return poses._replace(
        times_s=poses.times_s[kept], received_s=poses.received_s[kept], points=poses.points[kept]
    )
