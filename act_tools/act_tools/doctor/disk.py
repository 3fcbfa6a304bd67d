"""Whether the disk for episodes has room and keeps up. No folder is made."""

import contextlib
import os
import time
from collections.abc import Iterator

from act_dataset.finding import DataError
from act_dataset.storage import disk
from act_dataset.storage.store import TaskFolder
from act_recorder_lifecycle.settings import RecorderSettings
from act_recorder_lifecycle.storage.speed_check import SpeedCheck
from act_tools.doctor.line import Line


def check_task_folder(recorder: RecorderSettings, *, simulated: bool) -> Iterator[Line]:
    """Takes the folder's lock for a moment, so call it only while no rig runs."""
    if not os.path.isdir(recorder.task_folder):  # noqa: PTH112 - Path.is_dir raises where it may not look
        return
    try:
        with contextlib.closing(TaskFolder(recorder.task_folder)) as folder:
            folder.require_kind(simulated)
            yield Line("ok", "task folder", f"{folder.path}: the next episode is number {folder.next_number()}")
    except DataError as error:
        yield Line("FAIL", "task folder", error.finding.detail)


def check_disk(recorder: RecorderSettings, bytes_per_s: float, *, write: bool) -> Iterator[Line]:
    folder = recorder.task_folder.absolute()
    place = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    needed = round(max(recorder.min_free_gib, recorder.reserve_gib) * disk.GIB)
    try:
        disk.require_mounted(recorder.data_root)
        if not (os.access(place, os.W_OK | os.X_OK) and place.is_dir()):
            raise DataError("write_failed", f"{place} is not a writable folder; fix that, or set another data_root")
        disk.require_room(folder, free := disk.free_bytes(place), needed)
    except DataError as error:
        yield Line("FAIL", "disk room", error.finding.detail)
        return
    shortest = bytes_per_s * recorder.min_duration_s
    if (spare := free - recorder.reserve_gib * disk.GIB) < shortest:
        text = f"{folder}: {spare / 1e6:.0f} MB above reserve_gib, and the shortest episode needs {shortest / 1e6:.0f}"
        yield Line("FAIL", "disk room", f"{text}; make room")
        return
    episodes = int((free - needed) / (bytes_per_s * recorder.max_duration_s))
    text = f"{folder}: {free / disk.GIB:.1f} GiB free, room for {episodes} episodes of {recorder.max_duration_s:g} s"
    yield Line("ok", "disk room", text) if episodes else Line("warn", "disk room", f"{text}; make room")

    if not write:
        yield Line("skip", "disk speed", "a test write could spoil an episode; stop the rig to measure it")
        return
    began_s = time.monotonic()
    try:
        SpeedCheck(bytes_per_s).require(place)  # writes one second of an episode
    except DataError as error:
        yield Line("FAIL", "disk speed", error.finding.detail)
    else:
        speed = bytes_per_s / (time.monotonic() - began_s)
        yield Line("ok", "disk speed", f"about {speed / 1e6:.0f} MB/s, need {bytes_per_s / 1e6:.0f}")
