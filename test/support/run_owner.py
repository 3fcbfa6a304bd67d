"""A run's owner, for the control cycle on a handed clock."""

import numpy as np

from act_lifecycle.interfaces.codes import Source
from xr_rm_teleop.control.geometry import to_quaternion
from xr_rm_teleop.control.runs.action_queue import JOINTS, Chunk
from xr_rm_teleop.control.runs.rules import Open

STEP_NS = 10**9 // 30


class Owner:
    def __init__(self, bench, source=Source.POLICY, goal=(), goal_kind=JOINTS):
        self.bench, self.runs = bench, bench.cycle.arbiter.runs
        bench.step()
        self.runs.request_queue.put(request := Open(source, goal_kind, np.array(goal, float)))
        bench.step()
        self.id = request.run_id.result(0)

    def send(self, targets, gripper=1.0, kind=JOINTS, first_step=0, run_id=None):
        times_ns = self.bench.now_ns + STEP_NS * (first_step + np.arange(len(targets)))
        values = np.array(targets, float).ravel()
        self.runs.request_queue.put(Chunk(run_id or self.id, kind, times_ns, values, np.full(len(targets), gripper)))

    def wait(self, seconds, *packets):
        outcomes = []
        for _ in range(round(seconds * self.bench.rate_hz)):
            self.send([])
            outcomes.append(self.bench.step(*packets))
        return outcomes


def pose_row(pose):
    return [*pose.position, *to_quaternion(pose.rotation)]
