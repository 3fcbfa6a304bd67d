"""Following one camera from episode to episode."""

import math
from dataclasses import dataclass, field

import numpy as np

from act_dataset.finding import Finding
from act_dataset.review.drift.episode_start import Start
from act_dataset.review.drift.view_match import Array, View, angle_deg, turn_between
from act_dataset.robots.description import moves_with_arm

LIMIT_DEG = 1.0
# With the limit, this stays well under 3 degrees even where the arm's turn hides part of the camera's.
_MAX_POSE_ALLOWANCE_DEG = 0.9
_MAX_POSES = 8


@dataclass(frozen=True, eq=False)
class _FirstFrame:
    episode: str
    view: View
    start: Start
    turn: Array = field(default_factory=lambda: np.eye(3))
    """Since the origin of its track."""


class _Track:
    """Episodes from one place. They are measured against the first, not the last, so that slow drift adds up."""

    def __init__(self, origin: _FirstFrame) -> None:
        self.origin = self.reference = self.last = origin
        self.unmatched: _FirstFrame | None = None
        """The last episode, if it matched nothing."""
        self.counted = False

    def turn_to(self, view: View) -> Array | None:
        # Plants grow. Once the reference is no longer recognised, the last episode carries on from it.
        for known in dict.fromkeys((self.reference, self.last)):
            if (turn := turn_between(known.view, view)) is not None:
                self.reference = known
                return np.asarray(known.turn @ turn)
        return None


class CameraWatch:
    """Keeps a few reduced pictures, however many episodes it sees."""

    def __init__(self, camera: str) -> None:
        self.camera = camera
        self.compared = 0
        self._tracks: list[_Track] = []

    def see(self, episode: str, view: View, start: Start) -> list[tuple[str, Finding]]:
        """Episodes come oldest first. Returns each change found, with the episode in which it first showed."""
        now = _FirstFrame(episode, view, start)
        track = min(self._tracks, key=lambda each: self._pose_allowance_deg(each.origin, now), default=None)
        if track is None or self._pose_allowance_deg(track.origin, now) > _MAX_POSE_ALLOWANCE_DEG:
            if view.has_detail():
                self._tracks = [*self._tracks[1 - _MAX_POSES :], _Track(now)]
            return []
        self._tracks.sort(key=lambda each: each is track)  # The one unused for longest is dropped first.
        changes = []
        if (turn := track.turn_to(view)) is None:
            # One episode that matches nothing may have someone in the way. Two that match each other are a new view.
            unmatched = track.unmatched
            if unmatched is None or (turn := turn_between(unmatched.view, view)) is None:
                track.unmatched = now if view.has_detail() else unmatched
                return []
            detail = f"{self.camera} no longer shows what it did in {track.last.episode}: moved far, or another scene"
            changes.append((unmatched.episode, Finding("view_changed", detail)))
            self._tracks = [track := _Track(unmatched)]
        self.compared += 1 if track.counted else 2
        now = _FirstFrame(episode, view, start, turn)
        if angle_deg(turn) > LIMIT_DEG + self._pose_allowance_deg(track.origin, now):
            changes.append((episode, self._moved(track, now)))
            self._tracks = [track := _Track(_FirstFrame(episode, view, start))]
        else:
            track.last, track.unmatched = now, None
        track.counted = True
        return changes

    def _pose_allowance_deg(self, one: _FirstFrame, other: _FirstFrame) -> float:
        return one.start.wrist_view_change_deg(other.start) if moves_with_arm(self.camera) else 0.0

    def _moved(self, track: _Track, now: _FirstFrame) -> Finding:
        step = track.last.turn.T @ now.turn
        sudden = angle_deg(step) > LIMIT_DEG
        turn, since = (step, track.last) if sudden else (now.turn, track.origin)
        if now.view.calibrated and since.view.calibrated:
            sines = {"pan": turn[0, 2], "tilt": -turn[1, 2], "roll": turn[1, 0]}
            parts = (f"{axis} {round(math.degrees(math.asin(sine)), 1) + 0:+.1f}°" for axis, sine in sines.items())
            size = f"{angle_deg(turn):.1f}° ({', '.join(parts)})"
        else:
            size = f"{now.view.shift_px(turn):.0f} px"
        return Finding("camera_moved", f"{self.camera} {'moved' if sudden else 'crept'} {size} since {since.episode}")
