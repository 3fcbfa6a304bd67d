"""Small healthy files in each layout. Every writer takes (path, count) and returns the path.

`image(camera_index, index)` gives a frame in RGB, and the writer stores it as that layout's recorder would.
`state` and `action` replace the default motion, in which every joint moves and the gripper closes and opens again.
"""

import io
from functools import partial

import h5py
import numpy as np
import PIL.Image

from act_dataset.layouts import joint
from act_dataset.robots import RM75
from act_dataset.selection.select import select
from episodes_model import ATTRIBUTES, CAMERAS, healthy_rows

SIZE = (48, 64)
ALOHA_CAMERAS = ("cam_high", "cam_left_wrist", "cam_low", "cam_right_wrist")


def red(_camera, _index):
    return np.full((*SIZE, 3), (255, 0, 0), np.uint8)


def numbered(camera, index):
    """Red counts frames, green tells the camera, and blue is constant."""
    return np.full((*SIZE, 3), (index * 4 % 256, 40 + 50 * camera, 200), np.uint8)


def motion(count, width, grippers, lead=0):
    phase = (np.arange(count) + lead) / max(count, 1)
    values = 0.2 * np.sin(2 * phase[:, None] + np.arange(width))
    values[:, grippers] = ((phase < 0.4) | (phase > 0.7))[:, None]
    return values.astype(np.float32)


def cr5_motion(count, lead=0):
    """The measured rx flips between -180 and 180, as a real CR5's does."""
    values = motion(count, 7, [6], lead) * [100, 100, 100, 0, 5, 50, 1000] + [100, -400, 300, 179.986, 0, -30, 0]
    values[:, 6] = np.clip(abs((np.arange(count) + lead) / max(count, 1) - 0.5) * 2500, 300, 1000)
    if not lead:
        values[:, 3] = np.where(np.arange(count) % 3, 179.98, -179.99)
    return values.astype(np.float32)


def write_rm75(path, count=60, *, image=numbered, state=None, action=None, **attributes):
    rows = healthy_rows(count)
    rows[joint.QPOS] = motion(count, 8, [7]) if state is None else state
    rows[joint.ACTION] = motion(count, 8, [7], 1) if action is None else action
    with _create(
        path, ATTRIBUTES | {"episode_status": "saved", "interrupted": False, "complete": True} | attributes
    ) as file:
        for column in joint.columns_of(RM75):
            file[column.path] = rows[column.path]
        for number, camera in enumerate(CAMERAS):
            _write_raw(file, camera.image, count, partial(image, number))
    return path


def write_cr5(path, count=60, *, image=numbered, state=None, action=None, times_s=None, **attributes):
    """BGR and silent about it, unless color_order="RGB" is given."""
    state = cr5_motion(count) if state is None else np.float32(state)
    action = cr5_motion(count, 1) if action is None else np.float32(action)
    step = 1 if attributes.get("color_order") == "RGB" else -1
    with _create(path, {"sim": False, "total_frames": count, "camera_frequency_hz": 30} | attributes) as file:
        file["observations/robot_current"], file["observations/gripper_current"] = state[:, :6], state[:, 6:]
        file["actions/robot_target"], file["actions/gripper_target"] = action[:, :6], action[:, 6:]
        file["timestamp"] = 1.7e9 + (np.arange(count) / 30 if times_s is None else np.asarray(times_s))
        file["camera/intrinsics"] = np.eye(3, dtype=np.float32)
        _write_raw(file, "observations/images/color", count, lambda index: image(0, index)[..., ::step], "gzip")
    return path


def write_aloha(
    path, count=60, *, image=numbered, state=None, action=None, cameras=ALOHA_CAMERAS, jpeg=False, **attributes
):
    with _create(path, {"sim": False} | ({"compress": True} if jpeg else {}) | attributes) as file:
        file["observations/qpos"] = motion(count, 14, [6, 13]) if state is None else np.float32(state)
        file["observations/qvel"] = np.zeros((count, 14), np.float32)
        file["action"] = motion(count, 14, [6, 13], 1) if action is None else np.float32(action)
        if not jpeg:
            for number, camera in enumerate(cameras):
                _write_raw(file, f"observations/images/{camera}", count, partial(image, number))
            return path
        encoded = [
            [_as_opencv_encodes(image(number, index)) for index in range(count)] for number in range(len(cameras))
        ]
        lengths = np.array([[len(frame) for frame in frames] for frames in encoded])
        file["compress_len"] = np.float32(lengths)
        for camera, frames in zip(cameras, encoded, strict=True):
            padded = [np.frombuffer(frame.ljust(lengths.max(), b"\0"), np.uint8) for frame in frames]
            file[f"observations/images/{camera}"] = padded
    return path


WRITERS = {
    "rm75": write_rm75,
    "cr5_bgr": write_cr5,
    "cr5_rgb": partial(write_cr5, color_order="RGB"),
    "aloha": write_aloha,
    "aloha_jpeg": partial(write_aloha, jpeg=True),
}


def _create(path, attributes):
    path.parent.mkdir(parents=True, exist_ok=True)
    file = h5py.File(path, "w")
    file.attrs.update(attributes)
    return file


def _write_raw(file, name, count, frame, compression=None):
    shape = frame(0).shape
    dataset = file.create_dataset(
        name, (count, *shape), np.uint8, chunks=(1, *shape), maxshape=(None, *shape), compression=compression
    )
    for start in range(0, count, 30):
        dataset[start : start + 30] = [frame(index) for index in range(start, min(start + 30, count))]


def _as_opencv_encodes(array):
    output = io.BytesIO()
    PIL.Image.fromarray(array[..., ::-1].copy()).save(output, "JPEG", quality=95)
    return output.getvalue()


def selected(paths):
    """The files that train by default."""
    selection = select(paths)
    selection.require_sound()
    return [each.path for each in selection.used]
