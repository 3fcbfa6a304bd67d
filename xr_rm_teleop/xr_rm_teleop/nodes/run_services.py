"""Services that open and close a run, and the topic for its actions. All are queued for the control thread."""

import concurrent.futures
import contextlib
import queue

import numpy as np
from act_lifecycle_msgs.msg import ActionChunk
from act_lifecycle_msgs.srv import CloseRun, OpenRun
from rclpy.node import Node

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces import qos
from act_lifecycle.interfaces.names import ArmNames
from xr_rm_teleop.control.runs.action_queue import Chunk
from xr_rm_teleop.control.runs.rules import Close, Open

_ANSWER_S = 0.4


def serve_runs(node: Node, names: ArmNames, request_queue: "queue.Queue[Open | Close | Chunk]") -> None:
    def enqueue(request: Open | Close | Chunk) -> None:
        # Full means that the cycle has stalled, and then the run ends for silence anyway.
        with contextlib.suppress(queue.Full):
            request_queue.put_nowait(request)

    def on_open(request: OpenRun.Request, response: OpenRun.Response) -> OpenRun.Response:
        queued = Open(request.source, request.goal_kind, np.array(request.goal))
        enqueue(queued)
        try:
            response.run_id = queued.run_id.result(_ANSWER_S)
        except Refusal as refusal:
            response.refusal = str(refusal)
        except concurrent.futures.TimeoutError:
            queued.run_id.cancel()
            response.refusal = f"the control cycle did not answer within {_ANSWER_S:g} s; try again"
        return response

    def on_close(request: CloseRun.Request, response: CloseRun.Response) -> CloseRun.Response:
        enqueue(Close(request.run_id, request.reason))
        return response

    def on_chunk(chunk: ActionChunk) -> None:
        times_ns = np.array(chunk.times_ns, np.int64)
        enqueue(Chunk(chunk.run_id, chunk.kind, times_ns, np.array(chunk.targets), np.array(chunk.gripper)))

    node.create_service(OpenRun, names.open_run_service, on_open)
    node.create_service(CloseRun, names.close_run_service, on_close)
    node.create_subscription(ActionChunk, names.action_chunk_topic, on_chunk, qos.CHUNKS)
