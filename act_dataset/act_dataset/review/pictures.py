"""What is drawn of one episode."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from act_dataset.layouts.detection import LayoutKind
from act_dataset.layouts.joint import CONTROL_NS, FEEDBACK_NS, cameras_of
from act_dataset.quality import figures
from act_dataset.quality.limits import QualityLimits
from act_dataset.reader import Episode
from act_dataset.review.film import film_of
from act_dataset.review.plot import HEIGHT, WIDTH, Plot, plot
from act_dataset.review.templates import template
from act_dataset.storage.hdf5 import reading

# A joint that moves less than this is drawn as the nearly flat line that it is.
_MIN_SPANS = {"rad": 0.05, "deg": 3.0, "mm": 5.0}


def time_axis_s(episode: Episode) -> NDArray[np.float64]:
    """The file's times, or nominal ones where it has none that can serve as an axis."""
    times_s = episode.times_s
    if times_s is not None and np.isfinite(times_s).all() and (np.diff(times_s) >= 0).all():
        return times_s
    return np.arange(episode.count) / episode.fps


def pictures_html(episode: Episode) -> str:
    """Needs two samples or more."""
    times_s, film, robot = time_axis_s(episode), film_of(episode), episode.robot
    across = times_s / max(times_s[-1], 1e-9)
    joints = [
        plot(
            f"{name} ({unit})" if unit else name,
            across,
            [episode.state[:, dim], episode.action[:, dim]],
            min_span=_MIN_SPANS.get(unit, robot.gripper_open / 10),
        )
        for dim, (name, unit) in enumerate(zip(robot.state_names, robot.units, strict=True))
    ]
    with reading(), np.errstate(invalid="ignore"):
        timing = list(_timing(episode, across))
    return template("pictures.html").render(
        film=film,
        film_times_s=times_s[film.indices],
        joints=joints,
        timing=timing,
        fps=episode.fps,
        width=WIDTH,
        height=HEIGHT,
    )


def _timing(episode: Episode, across: NDArray[Any]) -> Iterator[Plot]:
    if episode.times_s is None:
        return
    limits = QualityLimits.from_attributes(episode.attributes) if episode.layout.kind is LayoutKind.JOINT else None
    gaps_ms = np.diff(episode.times_s) * 1e3
    gap_limit_ms = limits.max_sample_gap_ms if limits else None
    yield plot("sample gap (ms)", across[1:], [gaps_ms], from_zero=True, limit=gap_limit_ms)
    if limits:
        feedback_ms = (episode[CONTROL_NS] - episode[FEEDBACK_NS]) / 1e6
        yield plot("feedback age (ms)", across, [feedback_ms], from_zero=True, limit=limits.max_feedback_age_ms)
        for camera in cameras_of(episode.robot):
            ages_ms = figures.frame_ages_ms(episode, camera)
            yield plot(f"{camera.name} age (ms)", across, [ages_ms], from_zero=True, limit=limits.max_frame_age_ms)
