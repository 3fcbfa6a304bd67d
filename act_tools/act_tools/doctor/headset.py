"""Whether both controllers' packets arrive, and how often. None is passed on, so none can move the arm."""

import contextlib
import socket
import time
from collections import Counter
from collections.abc import Mapping

from act_lifecycle.errors import Refusal
from act_tools.doctor.child import in_child
from act_tools.doctor.line import Line
from xr_rm_teleop.input.packet import BadPacket, parse_packet
from xr_rm_teleop.input.pico.rules import Controller
from xr_rm_teleop.input.pico.settings import BridgeSettings
from xr_rm_teleop.settings import ReceiverSettings

_HANDS = ("right", "left")
_CONNECT_S, _LISTEN_S = 3.0, 1.0
_MIN_RATE_HZ = 30  # a packet for each row of an episode


def check_headset(receiver: ReceiverSettings, bridge: BridgeSettings | None) -> Line:
    where = f"UDP {receiver.host}:{receiver.port}"
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        try:
            udp.bind((receiver.host, receiver.port))
        except OSError as error:
            remedy = "stop the program that has it, or set input.host and input.port"
            return Line("FAIL", "controllers", f"cannot listen on {where}: {error.strerror}; {remedy}")
        try:
            counts = in_child(_count_from_pico, bridge) if bridge else _count_from_udp(udp, where)
        except Refusal as refusal:
            return Line("FAIL", "controllers", str(refusal))
    return judge_rates({hand: count / _LISTEN_S for hand, count in counts.items()})


def judge_rates(rates_hz: Mapping[str, float]) -> Line:
    text = ", ".join(f"{hand} {rates_hz.get(hand, 0):.0f} Hz" for hand in _HANDS)
    if silent := " and ".join(hand for hand in _HANDS if not rates_hz.get(hand)):
        return Line("FAIL", "controllers", f"{text}; wake the {silent} controller, in view of a connected headset")
    if min(rates_hz.values()) < _MIN_RATE_HZ:
        return Line("FAIL", "controllers", f"{text}, need {_MIN_RATE_HZ}; use 5 GHz Wi-Fi, near its access point")
    return Line("ok", "controllers", text)


def _count_from_udp(udp: socket.socket, where: str) -> Counter[str]:
    counts, problem = Counter[str](), f"no packet arrives on {where}; start the sender, or set bridge.enabled: true"
    udp.settimeout(0.02)
    end_s = time.monotonic() + _LISTEN_S
    while time.monotonic() < end_s:
        try:
            with contextlib.suppress(TimeoutError):
                counts[parse_packet(udp.recv(65536)).hand] += 1
        except BadPacket as bad:
            problem = f"packets on {where} are unusable: {bad}"
    if not counts:
        raise Refusal(problem)
    return counts


def _count_from_pico(bridge: BridgeSettings) -> Counter[str]:
    from xr_rm_teleop.input.pico.sdk import PicoSdk

    counts, controllers = Counter[str](), [Controller(hand, bridge) for hand in _HANDS]
    with PicoSdk(bridge.service_port) as pico:
        end_s = time.monotonic() + _CONNECT_S
        while not pico.stamp_ns():
            if time.monotonic() > end_s:
                raise Refusal(pico.why_silent())
            time.sleep(0.01)
        end_s = time.monotonic() + _LISTEN_S
        while time.monotonic() < end_s:
            for each in controllers:
                counts[each.hand] += bool(each.packet(pico.stamp_ns(), pico.read(each.hand), time.monotonic_ns()))
            time.sleep(0.001)
    return counts
