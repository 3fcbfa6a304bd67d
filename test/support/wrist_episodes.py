"""Episodes with a known camera delay and arm lag, from views such as those of `wrist_views`."""

import h5py
import numpy as np

import wrist_views
from act_dataset.evaluation.tracking import interpolate
from act_dataset.layouts import joint
from episode_layouts import numbered, write_rm75
from episodes_model import CAMERAS

WRIST = CAMERAS[1]
START_NS = 10**12  # of healthy_rows


def record(path, views, delay_ms, *, lag_ms=150, stamp_error_ms=None, seed=0):
    """An RM75 file whose wrist pictures arrive `delay_ms` after they were taken, as from an imperfect camera.

    Arrivals jitter, frames are lost and so repeated, the exposure flickers, and a dark patch moves by itself.
    """
    random = np.random.default_rng(seed)
    taken_s = np.arange(len(views["pictures"])) / wrist_views.FPS
    arrival_s = taken_s + delay_ms / 1e3 + random.normal(0, 0.004, len(taken_s))
    delivered = np.flatnonzero(random.random(len(taken_s)) > 0.01)
    start_s = 0.3 + random.uniform(0, 1 / 30)
    row_s = start_s + np.arange(len(taken_s) - 15) / 30
    shown = delivered[np.searchsorted(arrival_s[delivered], row_s) - 1]
    noise = random.normal(0, 3, (11, *views["pictures"].shape[1:])).astype(np.float32)
    gains = random.normal(1, 0.02, len(taken_s)).astype(np.float32)

    def image(camera, row):
        if not camera:
            return numbered(camera, row)
        picture = views["pictures"][frame := shown[row]] * gains[frame]
        side = len(picture) // 6
        left = round(side * (2 + 2 * np.sin(frame / 11)))
        picture[side : 2 * side, left : left + side] = 40
        return (picture + noise[frame % len(noise)]).clip(0, 255).astype(np.uint8)

    def at(times_s, name):
        return interpolate(times_s, views["times_s"], views[name])

    def host_ns(times_s):
        return START_NS + np.int64((times_s - start_s) * 1e9)

    measured_s = row_s - 0.002 + random.normal(0, 0.001, len(row_s))
    gripper = np.ones((len(row_s), 1))
    state, action = (np.hstack([at(times_s, "joints"), gripper]) for times_s in (measured_s, row_s + lag_ms / 1e3))
    write_rm75(path, len(row_s), image=image, state=state, action=action)
    with h5py.File(path, "r+") as file:
        file[WRIST.host_ns][:] = host_ns(arrival_s[shown])
        file[WRIST.hardware_ms][:] = 5e6 + 1001 * taken_s[shown]
        if "poses" in views:
            file[joint.TOOL_POSE][:] = at(measured_s, "poses")
        if stamp_error_ms is not None:
            file[WRIST.exposed_ns] = host_ns(taken_s[shown] + stamp_error_ms / 1e3)
    return path
