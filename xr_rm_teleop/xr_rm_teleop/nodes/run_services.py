"""Teleop's door for runs: two services and a topic, passed on to the control thread as mail."""

import concurrent.futures
import contextlib
import queue

import numpy as np
from act_lifecycle_msgs.msg import ActionChunk
from act_lifecycle_msgs.srv import CloseRun, OpenRun
from rclpy.node import Node

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces import qos
from xr_rm_teleop.control.runs.action_queue import Chunk
from xr_rm_teleop.control.runs.rules import Close, Open

_ANSWER_S = 0.4


def serve_runs(node: Node, arm_name: str, mail: "queue.Queue[Open | Close | Chunk]") -> None:
    def post(letter: Open | Close | Chunk) -> None:
        # Full means that the cycle has stalled, and then the run ends for silence anyway.
        with contextlib.suppress(queue.Full):
            mail.put_nowait(letter)

    def on_open(request: OpenRun.Request, response: OpenRun.Response) -> OpenRun.Response:
        post(wish := Open(request.source, request.goal_kind, np.array(request.goal)))
        try:
            response.run_id = wish.run_id.result(_ANSWER_S)
        except Refusal as refusal:
            response.refusal = str(refusal)
        except concurrent.futures.TimeoutError:
            wish.run_id.cancel()
            response.refusal = f"the control cycle did not answer within {_ANSWER_S:g} s; try again"
        return response

    def on_close(request: CloseRun.Request, response: CloseRun.Response) -> CloseRun.Response:
        post(Close(request.run_id, request.reason))
        return response

    def on_chunk(chunk: ActionChunk) -> None:
        times_ns = np.array(chunk.times_ns, np.int64)
        post(Chunk(chunk.run_id, chunk.kind, times_ns, np.array(chunk.targets), np.array(chunk.gripper)))

    node.create_service(OpenRun, f"/xr_rm/{arm_name}/open_run", on_open)
    node.create_service(CloseRun, f"/xr_rm/{arm_name}/close_run", on_close)
    node.create_subscription(ActionChunk, f"/xr_rm/{arm_name}/action_chunk", on_chunk, qos.CHUNKS)
