"""Whether both controllers' packets arrive, and how steadily. None is passed on, so none can move the arm."""

import contextlib
import socket
import time
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from act_lifecycle.errors import Refusal
from act_tools.doctor.child import in_child
from act_tools.doctor.line import Line
from xr_rm_teleop.input.packet import BadPacket, parse_packet
from xr_rm_teleop.input.pico.rules import Headset
from xr_rm_teleop.input.pico.settings import BridgeSettings
from xr_rm_teleop.settings import ReceiverSettings

Arrival = tuple[float, str]
"""A packet's time in seconds since listening began, and its hand."""

_HANDS = ("right", "left")
_CONNECT_S, _FIRST_PACKET_S = 3.0, 1.0
_MIN_RATE_HZ = 30  # a packet for each row of an episode
_WIFI_REMEDY = "use 5 GHz Wi-Fi near its access point, and a cable from there to this computer"


def check_headset(receiver: ReceiverSettings, bridge: BridgeSettings | None, listen_s: float, timeout_s: float) -> Line:
    """`timeout_s` is teleop's `input_timeout_s`."""
    where = f"UDP {receiver.host}:{receiver.port}"
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        try:
            udp.bind((receiver.host, receiver.port))
        except OSError as error:
            remedy = "stop the program that has it, or set input.host and input.port"
            return Line("FAIL", "controllers", f"cannot listen on {where}: {error.strerror}; {remedy}")
        try:
            if bridge:
                arrivals = in_child(_listen_to_pico, bridge, listen_s, busy_s=listen_s)
            else:
                arrivals = _listen_to_udp(udp, where, listen_s)
        except Refusal as refusal:
            return Line("FAIL", "controllers", str(refusal))
    return judge_arrivals(arrivals, listen_s, timeout_s)


def judge_arrivals(arrivals: Sequence[Arrival], listen_s: float, timeout_s: float) -> Line:
    counts = Counter(hand for _, hand in arrivals)
    text = ", ".join(f"{hand} {counts[hand] / listen_s:.0f} Hz" for hand in _HANDS)
    if silent := " and ".join(hand for hand in _HANDS if not counts[hand]):
        remedy = f"wake the {silent} controller, in view of a connected headset whose app has Send ticked"
        return Line("FAIL", "controllers", f"{text}; {remedy}")
    if min(counts.values()) < _MIN_RATE_HZ * listen_s:
        return Line("FAIL", "controllers", f"{text}, need {_MIN_RATE_HZ}; keep both in view, and {_WIFI_REMEDY}")
    # A stalled link holds up both hands, and the burst that follows restores the mean rate.
    times_s = [*sorted(time_s for time_s, _ in arrivals), listen_s]
    gaps_s = [later - earlier for earlier, later in pairwise(times_s)]
    text += f", longest gap {max(gaps_s) * 1000:.0f} ms"
    if stalls := sum(gap_s > timeout_s / 2 for gap_s in gaps_s):
        text += f"; stalls that would brake the arm: {stalls} in {listen_s:g} s"
        if lost := sum(gap_s > timeout_s for gap_s in gaps_s):
            text += f", of which {lost} over input_timeout_s, after which Grip must be pressed again"
        return Line("warn", "controllers", f"{text}; {_WIFI_REMEDY}")
    return Line("ok", "controllers", text)


def _listen_to_udp(udp: socket.socket, where: str, listen_s: float) -> list[Arrival]:
    arrivals: list[Arrival] = []
    problem = f"no packet arrives on {where}; start the sender, or set bridge.enabled: true"
    udp.settimeout(0.02)
    began_s = time.monotonic()
    while time.monotonic() - began_s < (listen_s if arrivals else _FIRST_PACKET_S):
        try:
            with contextlib.suppress(TimeoutError):
                hand = parse_packet(udp.recv(65536)).hand
                arrivals.append((time.monotonic() - began_s, hand))
        except BadPacket as bad:
            problem = f"packets on {where} are unusable: {bad}"
    if not arrivals:
        raise Refusal(problem)
    return arrivals


def _listen_to_pico(bridge: BridgeSettings, listen_s: float) -> list[Arrival]:
    from xr_rm_teleop.input.pico.sdk import PicoSdk

    arrivals: list[Arrival] = []
    headset = Headset(bridge)
    with PicoSdk(bridge.service_port) as pico:
        end_s = time.monotonic() + _CONNECT_S
        while not pico.stamp_ns():
            if time.monotonic() > end_s:
                raise Refusal(pico.why_silent())
            time.sleep(0.01)
        began_s, last_stamp_ns = time.monotonic(), 0
        while (time_s := time.monotonic() - began_s) < (listen_s if arrivals else _FIRST_PACKET_S):
            if (stamp_ns := pico.stamp_ns()) != last_stamp_ns and (readings := pico.readings(stamp_ns)):
                last_stamp_ns = stamp_ns
                arrivals += [(time_s, each.hand) for each in headset.packets(stamp_ns, readings, time.monotonic_ns())]
            time.sleep(0.001)
        now_ns = time.monotonic_ns()
        if not arrivals or headset.silent(now_ns):
            raise Refusal(headset.state(now_ns, pico.why_silent))
    return arrivals
