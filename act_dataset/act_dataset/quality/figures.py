"""Measurements of an episode, from its /debug columns. They need two samples or more."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from act_dataset.layouts.joint import CONTROL_NS, Camera

# In frames a sample. A 60 fps camera whose clock is a little slow still gives two.
_RATE_TOLERANCE = 0.1


class Columns(Protocol):
    """An episode's columns by path: rows in memory, or datasets read from a file."""

    def __getitem__(self, path: str, /) -> NDArray[Any]: ...


def steps(column: NDArray[Any]) -> NDArray[np.int64]:
    """Differences between neighbours, signed even for an unsigned counter."""
    signed = column.astype(np.int64)
    return signed[1:] - signed[:-1]


def span_s(times_ns: NDArray[Any]) -> float:
    return (int(times_ns[-1]) - int(times_ns[0])) / 1e9


def sample_rate_hz(columns: Columns) -> float:
    times_ns = columns[CONTROL_NS]
    return (len(times_ns) - 1) / max(span_s(times_ns), 1e-9)


def frame_ages_ms(columns: Columns, camera: Camera) -> NDArray[np.float64]:
    return np.asarray((columns[CONTROL_NS] - columns[camera.host_ns]) / 1e6)


def camera_skews_ms(columns: Columns, cameras: Sequence[Camera]) -> NDArray[np.float64]:
    """For each sample, the time from the earliest of its frames to the latest."""
    arrivals_ns = np.array([columns[camera.host_ns] for camera in cameras])
    return np.asarray((arrivals_ns.max(axis=0) - arrivals_ns.min(axis=0)) / 1e6)


def qp_failures(columns: Columns) -> NDArray[np.bool_]:
    return columns["debug/qp/attempted"] > columns["debug/qp/success"]


@dataclass(frozen=True)
class CameraFigures:
    fps: float
    """Frames that reached the host, per second."""
    frame_loss_ratio: float
    """Lost frames that the file lacks, as a share of those numbered. A faster camera's spare frames do not count."""
    raw_repeat_skip_ratio: float
    """Samples whose frame is not the usual number of frames after the previous sample's."""
    repeat_skip_ratio: float
    """Those of them that two free-running clocks do not explain."""


def camera_figures(columns: Columns, camera: Camera) -> CameraFigures:
    numbered, received = steps(columns[camera.frame_number]), steps(columns[camera.received_count])
    seconds = max(span_s(columns[camera.host_ns]), 1e-9)
    frame_count = max(int(numbered.sum()), 1)
    usual_step = max(round(frame_count / len(numbered)), 1)
    irregular = numbered != usual_step

    # The file needs one of every `group` frames: 1 at 30 fps, 2 at 60. While fewer than that are lost between two
    # samples, the rest still come as often as a healthy 30 fps camera's. So the rules count whole groups.
    group = max(int(frame_count / len(numbered) + _RATE_TOLERANCE), 1)
    lost = (numbered - received) // group * group

    # When a frame is due at about the time of a control cycle, a millisecond decides which side of
    # it the frame falls. So between healthy clocks a step is within one group of the time that
    # passed. That time is measured, not assumed, so a late control cycle is not blamed on the camera.
    # Delivery may also vary by half a sample period.
    frame_period_s = seconds / frame_count
    passed_s = steps(columns[CONTROL_NS]) / 1e9
    mistimed = abs(numbered * frame_period_s - passed_s) > group * frame_period_s + passed_s.mean() / 2

    # A lost frame shows as a repeat, and then as a skip over the missing number.
    over_loss = lost > 0
    before_loss = np.append(over_loss[1:], False) & (numbered < usual_step)

    return CameraFigures(
        fps=int(received.sum()) / seconds,
        frame_loss_ratio=max(int(lost.sum()), 0) / frame_count,
        raw_repeat_skip_ratio=float(irregular.mean()),
        repeat_skip_ratio=float((irregular & (mistimed | over_loss | before_loss)).mean()),
    )


def summary(columns: Columns, cameras: Sequence[Camera]) -> dict[str, float | int]:
    """The figures that are stored as root attributes."""
    if len(columns[CONTROL_NS]) < 2:
        return {}
    qp_failed = qp_failures(columns)
    run_edges = np.flatnonzero(np.diff(qp_failed, prepend=False, append=False))
    figures: dict[str, float | int] = {
        "duration_s": span_s(columns[CONTROL_NS]),
        "measured_sample_rate_hz": sample_rate_hz(columns),
        "max_sample_gap_ms": int(steps(columns[CONTROL_NS]).max()) / 1e6,
        "qp_failure_count": int(qp_failed.sum()),
        "qp_failure_ratio": float(qp_failed.mean()),
        "qp_longest_failure_run": int((run_edges[1::2] - run_edges[::2]).max(initial=0)),
        "target_clamped_count": int(columns["debug/control/target_clamped"].sum()),
        "max_inter_camera_skew_ms": float(camera_skews_ms(columns, cameras).max()),
    }
    for camera in cameras:
        figures |= {f"{camera.name}_{name}": value for name, value in vars(camera_figures(columns, camera)).items()}
        figures[f"{camera.name}_max_age_ms"] = float(frame_ages_ms(columns, camera).max())
    return figures
