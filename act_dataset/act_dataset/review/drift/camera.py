"""Following one camera from take to take."""

import math
from dataclasses import dataclass, field

import numpy as np

from act_dataset.finding import Finding
from act_dataset.review.drift.episode_start import Start
from act_dataset.review.drift.view_match import Array, View, angle_deg, turn_between

LIMIT_DEG = 1.0
# With the limit, this stays well under 3 degrees even where the arm's turn hides part of the camera's.
_MAX_SWAY_DEG = 0.9
_MAX_POSES = 8


@dataclass(frozen=True, eq=False)
class _Sighting:
    take: str
    view: View
    start: Start
    turn: Array = field(default_factory=lambda: np.eye(3))
    """Since the origin of its track."""


class _Track:
    """Takes from one place. They are measured against the first, not the last, so that creep adds up."""

    def __init__(self, origin: _Sighting) -> None:
        self.origin = self.reference = self.last = origin
        self.stranger: _Sighting | None = None
        """The last take, if it matched nothing."""
        self.counted = False

    def turn_to(self, view: View) -> Array | None:
        # Plants grow. Once the reference is no longer recognised, the last take carries on from it.
        for known in dict.fromkeys((self.reference, self.last)):
            if (turn := turn_between(known.view, view)) is not None:
                self.reference = known
                return np.asarray(known.turn @ turn)
        return None


class CameraWatch:
    """Keeps a few reduced pictures, however many takes it sees."""

    def __init__(self, camera: str) -> None:
        self.camera = camera
        self.compared = 0
        self._tracks: list[_Track] = []

    def see(self, take: str, view: View, start: Start) -> list[tuple[str, Finding]]:
        """Takes come oldest first. Returns each change that this one reveals, with the take where it first showed."""
        now = _Sighting(take, view, start)
        track = min(self._tracks, key=lambda each: self._sway_deg(each.origin, now), default=None)
        if track is None or self._sway_deg(track.origin, now) > _MAX_SWAY_DEG:
            if view.has_detail():
                self._tracks = [*self._tracks[1 - _MAX_POSES :], _Track(now)]
            return []
        self._tracks.sort(key=lambda each: each is track)  # The one unused for longest is dropped first.
        changes = []
        if (turn := track.turn_to(view)) is None:
            # One take that matches nothing may have someone in the way. Two that match each other are a new view.
            stranger = track.stranger
            if stranger is None or (turn := turn_between(stranger.view, view)) is None:
                track.stranger = now if view.has_detail() else stranger
                return []
            detail = f"{self.camera} no longer shows what it did in {track.last.take}: moved far, or another scene"
            changes.append((stranger.take, Finding("view_changed", detail)))
            self._tracks = [track := _Track(stranger)]
        self.compared += 1 if track.counted else 2
        now = _Sighting(take, view, start, turn)
        if angle_deg(turn) > LIMIT_DEG + self._sway_deg(track.origin, now):
            changes.append((take, self._moved(track, now)))
            self._tracks = [track := _Track(_Sighting(take, view, start))]
        else:
            track.last, track.stranger = now, None
        track.counted = True
        return changes

    def _sway_deg(self, one: _Sighting, other: _Sighting) -> float:
        return one.start.wrist_sway_deg(other.start) if "wrist" in self.camera else 0.0

    def _moved(self, track: _Track, now: _Sighting) -> Finding:
        step = track.last.turn.T @ now.turn
        sudden = angle_deg(step) > LIMIT_DEG
        turn, since = (step, track.last) if sudden else (now.turn, track.origin)
        if now.view.calibrated and since.view.calibrated:
            sines = {"pan": turn[0, 2], "tilt": -turn[1, 2], "roll": turn[1, 0]}
            parts = (f"{axis} {round(math.degrees(math.asin(sine)), 1) + 0:+.1f}°" for axis, sine in sines.items())
            size = f"{angle_deg(turn):.1f}° ({', '.join(parts)})"
        else:
            size = f"{now.view.shift_px(turn):.0f} px"
        return Finding("camera_moved", f"{self.camera} {'moved' if sudden else 'crept'} {size} since {since.take}")
