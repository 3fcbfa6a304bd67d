import os
import pty
import signal
import socket
import subprocess

import pytest
from act_lifecycle_msgs.msg import ActControlSample

from act_lifecycle.interfaces import qos
from commands import ACT
from isolation import wait_for


def test_a_keyboard_stopped_before_it_has_joined_sends_nothing(peer):
    keys, terminal = pty.openpty()
    samples = peer.node.create_publisher(ActControlSample, "/xr_rm/right_rm75/act_control_sample", qos.SAMPLES)
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        command = [*ACT, "keyboard", "--udp-port", str(udp.getsockname()[1])]
        with subprocess.Popen(command, stdin=terminal, stdout=terminal) as keyboard:
            wait_for(samples.get_subscription_count, "the keyboard to listen")
            keyboard.send_signal(signal.SIGINT)
            assert keyboard.wait(20) == 0
        with pytest.raises(BlockingIOError):
            udp.recv(65536, socket.MSG_DONTWAIT)
    os.close(keys)
    os.close(terminal)
