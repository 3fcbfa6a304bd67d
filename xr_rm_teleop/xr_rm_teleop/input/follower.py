"""One press of Grip: the hand's believed poses, through the clutch and then the smoother.

The clutch comes first, so that the smoother holds back no motion beyond the clutch's greatest lead.
"""

import itertools

import numpy as np

from xr_rm_teleop.control.geometry import Array, Pose, from_rotation_vector
from xr_rm_teleop.input.clutch import MAX_LEAD_M, MAX_LEAD_RAD, Clutch
from xr_rm_teleop.input.hand import Hand, pose_of
from xr_rm_teleop.input.smoothing import NOISE, Smoother, Target
from xr_rm_teleop.input.tracking import Sample
from xr_rm_teleop.settings import TeleopSettings

_REST_SAMPLES = 12


class HandFollower:
    def __init__(self, settings: TeleopSettings, hand: Hand, tcp: Pose, base_from_headset: Array) -> None:
        self._settings, self._hand, self._tcp, self._axes = settings, hand, tcp, base_from_headset
        self._tracking = hand.tracking
        self._newest = self._tracking.samples[-1]
        self._engaged: tuple[Clutch, Smoother] | None = None
        self._engage()

    def target(self, commanded: Pose, now_ns: int) -> Pose | None:
        if self._engaged is None:
            self._engage()
            return None
        clutch, smoother = self._engaged
        targets = [
            Target(sample.time_s, clutch.target(pose_of(sample.packet), commanded), sample.continuous)
            for sample in self._take_samples()
        ]
        smoothed = smoother.step(targets, now_ns / 1e9, noisy=self._tracking.noisy)
        return commanded.toward(smoothed, MAX_LEAD_M, MAX_LEAD_RAD)

    def wait_at(self, tcp: Pose) -> None:
        """Call in place of `target` while the packets are late, with the pose at which the arm comes to rest."""
        if self._engaged is not None:
            self._engaged[1].hold(tcp)

    def _engage(self) -> None:
        """Only on a pose that is believed. Measured from a glitch, the hand's true pose would be motion."""
        self._newest = self._tracking.samples[-1]
        if self._newest.packet is self._hand.packet:
            clutch = Clutch(self._starting_pose(), self._tcp, self._axes, self._settings.position_scale)
            start = Target(self._newest.time_s, self._tcp)
            self._engaged = clutch, Smoother(start, 1 / self._settings.control_rate_hz)

    def _starting_pose(self) -> Pose:
        """For a hand at rest, the mean of its last poses. Else one pose's noise would move the arm at each press."""
        newest = pose_of(self._newest.packet)
        if not self._tracking.noisy:
            return newest
        recent = itertools.islice(reversed(self._tracking.samples), _REST_SAMPLES)
        shift, turn = np.mean([newest.displacement_to(pose_of(sample.packet)) for sample in recent], axis=0)
        mean = Pose(newest.position + shift, from_rotation_vector(turn) @ newest.rotation)
        return mean if newest.toward(mean, *NOISE) is mean else newest

    def _take_samples(self) -> list[Sample]:
        samples = self._tracking.samples
        new = list(itertools.takewhile(lambda sample: sample is not self._newest, reversed(samples)))
        self._newest = samples[-1]
        return new[::-1]
