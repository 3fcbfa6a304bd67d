"""`act keyboard`: a terminal in place of the headset. It sends the same packets, and moves nothing by itself."""

import contextlib
import os
import signal
import socket
import termios
import time
from collections.abc import Callable, Iterable
from functools import partial

from rclpy.node import Node

from act_lifecycle.dds import unanswered
from act_lifecycle.errors import Refusal
from act_lifecycle.process import Stop, ros_command
from act_lifecycle.settings import BadSetting, validate
from act_lifecycle.spinning import spinning
from xr_rm_teleop.input.keyboard.keys import OTHER, QUIT, KeyReader
from xr_rm_teleop.input.keyboard.operator import KeyboardOperator
from xr_rm_teleop.input.keyboard.port import receiver_port
from xr_rm_teleop.input.keyboard.rig import RigWatcher
from xr_rm_teleop.input.keyboard.screen import screen
from xr_rm_teleop.input.keyboard.terminal import Terminal
from xr_rm_teleop.input.packet import Packet, encode_packet
from xr_rm_teleop.settings import ReceiverSettings

_PERIOD_S = 1 / 90
_DRAW_S = 0.1
_STALL_S = 0.25  # keys that waited longer than this are no longer what the person means
_DISCOVERY_S, _HEARD_S = 10.0, 3.0
_LEAVING_PACKETS = 6  # as long as a click of Grip
_AT_REST = (Packet(hand="left"), Packet(hand="right"))

Send = Callable[[Iterable[Packet]], None]


def keyboard(side: str, udp_port: int | None, *, home: bool) -> int:
    try:
        receiver = validate(ReceiverSettings, {} if udp_port is None else {"port": udp_port})
    except BadSetting as bad:
        raise Refusal(f"--udp-{bad}") from None
    terminal = Terminal()
    with ros_command() as stop, socket.socket(type=socket.SOCK_DGRAM) as udp:
        signal.signal(signal.SIGHUP, lambda number, _frame: stop.set(number))

        node = Node(f"act_keyboard_{os.getpid()}")
        rig = RigWatcher(node, side)
        with spinning(node):
            _wait(lambda: rig.sample is not None, _DISCOVERY_S, unanswered(f"{side} arm"), stop)
            port = receiver_port(node, stop)
            if port is None:
                return 0
            if udp_port not in (None, port):
                raise Refusal(f"the rig does not hear UDP {udp_port}: its input.port is {port}; leave out --udp-port")

            def send(packets: Iterable[Packet]) -> None:
                for packet in packets:
                    udp.sendto(encode_packet(packet), (receiver.host, port))

            _join(rig, side, port, send, stop)
            if stop.is_set():
                return 0  # the hand may be a headset's, whose Grip even one packet from here would release
            with contextlib.suppress(OSError, termios.error), terminal:
                operator = KeyboardOperator(side, home=home)
                try:
                    _drive(terminal, operator, rig, send, stop)
                finally:
                    _leave(operator, rig, send)
    view = rig.view()
    with contextlib.suppress(OSError):
        if view.result:
            print(view.result, flush=True)
        if view.episode_open:
            print("an episode is still open; run act keyboard again to save or discard it", flush=True)
    return 0


def _join(rig: RigWatcher, side: str, port: int, send: Send, stop: Stop) -> None:
    """Wait until the watched rig shows that it receives our packets. No button is pressed before that."""
    in_use = f"a headset or another keyboard is already sending the {side} hand; stop it first"
    _wait(lambda: not rig.hand_is_live, 1.0, in_use, stop)
    not_received = f"the rig does not hear UDP 127.0.0.1:{port}; set its input.host to 127.0.0.1 or 0.0.0.0"
    _wait(lambda: rig.hand_is_live, _HEARD_S, not_received, stop, lambda: send(_AT_REST))


def _wait(
    done: Callable[[], bool], timeout_s: float, otherwise: str, stop: Stop, meanwhile: Callable[[], None] = lambda: None
) -> None:
    deadline_s = time.monotonic() + timeout_s
    while not (done() or stop.is_set()):
        if time.monotonic() > deadline_s:
            raise Refusal(otherwise)
        meanwhile()
        time.sleep(_PERIOD_S)


def _leave(operator: KeyboardOperator, rig: RigWatcher, send: Send) -> None:
    """Stop the arm as any key would. Left to silence, a homing would go on until teleop's input timeout."""
    for count in range(_LEAVING_PACKETS):
        send(operator.step(None if count else OTHER, rig.view(), time.monotonic()))
        time.sleep(_PERIOD_S)
    send(_AT_REST)


def _drive(terminal: Terminal, operator: KeyboardOperator, rig: RigWatcher, send: Send, stop: Stop) -> None:
    keys = KeyReader()
    drawn_s = read_s = time.monotonic()
    while not stop.is_set():
        data = terminal.read()
        before_s, read_s = read_s, time.monotonic()
        key = keys.read(data, read_s)
        if key == QUIT:
            return
        if read_s - before_s > _STALL_S:
            key, keys = None, KeyReader()
            operator.stop()
            terminal.take_over()
        view = rig.view()
        send(operator.step(key, view, read_s))
        if read_s - drawn_s >= _DRAW_S:
            drawn_s = read_s
            terminal.show(partial(screen, operator, view))
        time.sleep(max(read_s + _PERIOD_S - time.monotonic(), 0.0))
