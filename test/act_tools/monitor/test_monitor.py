"""The monitor's rules with handed time, and its server on a real socket."""

import http.client
import socket
import threading

import pytest
from act_lifecycle_msgs.msg import ActControlSample

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.recorder_status import EpisodeOutcome, RecorderState, RecorderStatus
from act_tools.monitor.board import Board, Health
from act_tools.monitor.hub import BACKLOG, Hub, Pictures
from act_tools.monitor.server import Server, require_port
from act_tools.monitor.settings import MonitorSettings
from isolation import free_port

IDLE, ARMED, RECORDING, SAVING = (
    RecorderStatus(RecorderState[name]) for name in ("IDLE", "ARMED", "RECORDING", "SAVING")
)
SAVED, REJECTED, DISCARDED = (RecorderStatus(RecorderState.FINISHED, 0, outcome) for outcome in EpisodeOutcome)
REFUSED = RecorderStatus(RecorderState.IDLE, reason="homing")
CANCELLED = RecorderStatus(RecorderState.IDLE, reason="cancelled")
SLIP = RecorderStatus(RecorderState.RECORDING, 0, reason="camera_frame_stale", detail="top 71 ms, limit 50")


def unavailable(detail):
    return RecorderStatus(RecorderState.UNAVAILABLE, reason="not_active", detail=detail)


@pytest.fixture
def cues():
    return []


@pytest.fixture
def board(cues):
    board = Board("recorder", ["top"], 500, cues.append)
    board.on_status(IDLE, 0)
    return board


def test_an_unloaded_recorder_is_shown_as_unloaded_also_by_a_monitor_that_never_saw_it():
    board = Board("recorder", [], None, lambda _cue: None)
    board.on_health("recorder", Health("unloaded", "", {}, 1.0))
    board.tick(1.0)
    view = board.view(1.0)
    assert (view["state"], view["detail"]) == ("UNAVAILABLE", "the recorder was unloaded by hand")
    assert view["nodes"][-1] == {"name": "recorder", "ok": False, "text": "unloaded"}


def beat(board, now_s):
    board.on_health("recorder", Health("active", "", {"max_duration_s": "60"}, now_s))
    board.tick(now_s)


def play(board, *samples):
    for cycle, fields in enumerate(samples):
        board.on_sample(ActControlSample(gripper_initialised=True, **fields), cycle / 90)


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        ([ARMED, RECORDING, SAVING, SAVED, IDLE], ["armed", "recording", "saved"]),
        ([REFUSED] * 2, ["refused", "refused"]),
        ([ARMED, CANCELLED], ["armed", "discarded"]),
        ([ARMED, DISCARDED, IDLE], ["armed", "discarded"]),
        ([RECORDING, REJECTED, unavailable("x"), unavailable("y")], ["recording", "rejected", "unavailable"]),
        ([RECORDING, SLIP], ["recording", "rejected"]),
        ([RECORDING, SLIP, REJECTED], ["recording", "rejected"]),
        ([RECORDING, SLIP, SAVING, REJECTED], ["recording", "rejected", "rejected"]),
    ],
)
def test_statuses_a_second_apart_sound_as_they_happen(board, cues, statuses, expected):
    for now_s, status in enumerate(statuses):
        board.on_status(status, now_s)
    assert cues == expected


@pytest.mark.parametrize("status", [ARMED, RECORDING, SLIP, REFUSED, unavailable("x")])
def test_the_status_found_at_start_is_silent_and_has_no_clock(cues, status):
    board = Board("recorder", [], None, cues.append)
    board.on_status(status, 0)
    assert (cues, board.view(1)["elapsed_s"]) == ([], None)


def test_ten_seconds_left_sounds_once_in_each_episode(board, cues):
    for start_s in (0, 100):
        board.on_status(RECORDING, start_s)
        cues.clear()
        beat(board, start_s + 49.9)
        assert cues == []
        beat(board, start_s + 50)
        beat(board, start_s + 51)
        assert cues == ["ten_seconds"]
        board.on_status(IDLE, start_s + 52)


def test_a_recorder_that_dies_is_unavailable_once(board, cues):
    beat(board, 0)
    board.tick(1.1)
    assert board.view(1.1)["state"] == "UNAVAILABLE"
    board.on_status(unavailable("the recorder is unconfigured"), 3)
    assert cues == ["unavailable"]


HELD, DRIVING = {"right_grip": True}, {"right_grip": True, "teleop_active": True}


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        ([DRIVING] * 3 + [HELD] * 90, ["grip_again"]),
        ([{}, HELD] + [DRIVING] * 30 + [{}] * 30, []),
        ([DRIVING] + [HELD | {"control_fault": True}] * 30, []),
        ([{}, {"gripper_pending": True}, {}, {}], ["gripper"]),
        ([{}, {"gripper_pending": True}, {"gripper_failed": True}], []),
        ([DRIVING] + [DRIVING | {"right_secondary": True}] * 3, ["refused"]),
        ([{}, {"right_secondary": True}], []),
    ],
)
def test_samples_sound_a_dropped_clutch_a_confirmed_gripper_and_an_ignored_b(board, cues, samples, expected):
    play(board, *samples)
    assert cues == expected


def test_a_page_that_stops_reading_is_dropped_and_a_new_one_gets_no_history():
    hub = Hub()
    with hub.listen() as stalled:
        for _ in range(BACKLOG + 1):
            hub.send({"cues": ["saved"]})
        with hub.listen() as new:
            assert stalled.fell_behind
            assert new.events.empty()


def test_an_old_picture_is_not_served_and_previews_lapse():
    pictures = Pictures(["top"])
    pictures.put("top", (2, 2), bytes(12), 0)
    assert pictures.jpeg("top", 0.5).startswith(b"\xff\xd8")
    assert pictures.jpeg("top", 1.5) == b""
    assert (pictures.wanted(2), pictures.wanted(4)) == (True, False)


def test_the_server_only_reads_only_under_a_local_name_and_holds_its_port():
    settings = MonitorSettings(port=free_port(socket.SOCK_STREAM))

    def status(method, path, host):
        connection = http.client.HTTPConnection("127.0.0.1", settings.port, timeout=5)
        connection.request(method, path, headers={"Host": host})
        with connection.getresponse() as response:
            connection.close()
            return response.status

    with Server(settings, Hub(), Pictures([])) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            assert status("GET", "/", "localhost:9000") == 200
            assert status("GET", "/", "example.invalid") == 403
            assert status("GET", "/server.py", "localhost") == 404
            assert status("POST", "/", "localhost") == 501
            with pytest.raises(Refusal, match=r"monitor\.port"):
                require_port(settings)
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("target", "measured", "shown"),
    [(0, 56 / 95, "holding"), (0, 70 / 95, "holding"), (0, 0, "closed"), (0.6, 0.6, "closed to 60%"), (1, 1, "open")],
)
def test_the_gripper_is_shown_by_its_target_as_well_as_its_opening(board, target, measured, shown):
    fields = {"gripper_target": float(target), "gripper_state": float(measured)}
    play(board, *(fields | {"gripper_monotonic_ns": cycle * 10**7} for cycle in range(1, 45)))
    assert board.view(0.5)["gripper"] == shown
    assert board.view(5)["gripper"] == "unknown"


def test_the_obstacle_that_holds_the_arm_back_is_shown_while_teleop_is_heard(board):
    play(board, {"obstacle": "the wrist is at obstacle shelf"})
    assert board.view(0.5)["obstacle"] == "the wrist is at obstacle shelf"
    assert board.view(5)["obstacle"] == ""
