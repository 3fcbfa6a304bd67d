"""evaluation_N.hdf5: a run's track, and the figures worked out from it."""

import contextlib
import itertools
import math
import os
import re
import uuid
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from act_dataset.evaluation.plot import evaluation_svg
from act_dataset.evaluation.tracking import LIMITS, MAX_CYCLES, MIN_CYCLES, Evaluation, Track, evaluate
from act_dataset.finding import DataError
from act_dataset.storage.disk import rename_new
from act_dataset.storage.hdf5 import Attributes, Dataset, reading
from act_dataset.storage.names import EVALUATIONS_FOLDER

VERSION = 1
_NAME = re.compile(r"evaluation_([0-9]+)\.(hdf5|svg)", re.IGNORECASE)


def save_evaluation(folder: Path, evaluation: Evaluation, about: Mapping[str, Any]) -> Path:
    """Write the next evaluation_N.hdf5 and .svg in folder/evaluations. It never replaces one."""
    folder = folder / EVALUATIONS_FOLDER
    draft = folder / f".{uuid.uuid4().hex}.tmp"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with draft.open("w+b") as stream:
            with h5py.File(stream, "w") as file:
                _fill(file, evaluation, about)
            stream.flush()
            os.fsync(stream.fileno())
        taken = (int(match[1]) for entry in folder.iterdir() if (match := _NAME.fullmatch(entry.name)))
        for number in itertools.count(max(taken, default=-1) + 1):
            with contextlib.suppress(FileExistsError):
                rename_new(draft, path := folder / f"evaluation_{number}.hdf5")
                break
        path.with_suffix(".svg").write_text(evaluation_svg(evaluation), "utf-8")
    except OSError as error:
        raise DataError("write_failed", f"cannot save the evaluation in {folder}: {error.strerror or error}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
    return path


def load_evaluation(path: Path, time_offset_s: float | None = None) -> Evaluation:
    """Work the figures out again from the track, with the offset it was saved under unless one is given."""
    with reading():
        if not path.is_file():
            raise DataError("unreadable", "not a regular file" if path.exists() else "no such file")
        with h5py.File(path, "r") as file:
            attributes = Attributes(file)
            if "evaluation_version" not in attributes:
                raise DataError("bad_layout", f"not an evaluation; give an {EVALUATIONS_FOLDER}/evaluation_N.hdf5")
            if (version := attributes["evaluation_version"]) > VERSION:
                raise DataError("newer_format", f"evaluation_version {version}, this reads {VERSION}; upgrade act-data")
            if time_offset_s is None and attributes["time_offset_given"]:
                time_offset_s = float(attributes["time_offset_s"])
            track = _read_track(file)
    return evaluate(track, time_offset_s)


def _fill(file: h5py.File, evaluation: Evaluation, about: Mapping[str, Any]) -> None:
    for name, value in about.items():
        # A path may hold bytes that are not UTF-8.
        file.attrs[name] = value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value
    file.attrs.update(
        evaluation_version=VERSION,
        grade=evaluation.grade,
        lag_s=math.nan if evaluation.lag_s is None else evaluation.lag_s,
        gripper_lag_s=math.nan if evaluation.gripper_lag_s is None else evaluation.gripper_lag_s,
        time_offset_s=evaluation.offset_s,
        time_offset_given=evaluation.given_offset_s is not None,
    )
    for name, values in vars(evaluation.track).items():
        file[f"track/{name}"] = np.asarray(values, float)
    for name in LIMITS:
        file.create_dataset(f"errors/{name}", data=evaluation.errors[name]).attrs.update(evaluation.figures(name))


def _read_track(file: h5py.File) -> Track:
    count = (Dataset(file, "track/cycle_s").shape or (0,))[0]
    if not MIN_CYCLES <= count <= MAX_CYCLES:
        raise DataError("bad_layout", f"{count} cycles, need {MIN_CYCLES} to {MAX_CYCLES}")
    columns = {}
    for name in (field.name for field in fields(Track)):
        dataset, shape = Dataset(file, f"track/{name}"), (count, 7) if name.endswith("_pose") else (count,)
        if dataset.shape != shape or dataset.dtype != np.float64:
            raise dataset.wrong(f"float64 {shape}")
        columns[name] = values = dataset.read()
        if not np.isfinite(values).all():
            raise DataError("not_finite", f"/track/{name} holds a value that is not a finite number")
        if name.endswith("_pose") and (abs(np.linalg.norm(values[:, 3:], axis=1) - 1) > 0.01).any():
            raise DataError("bad_layout", f"/track/{name} holds a quaternion whose length is not 1")
        if name in ("cycle_s", "sent_s") and (np.diff(values) <= 0).any():
            raise DataError("time_not_increasing", f"/track/{name} does not increase")
    return Track(**columns)
