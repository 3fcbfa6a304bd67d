"""The start and end of a ROS process."""

import atexit
import signal
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import rclpy
from rclpy.signals import SignalHandlerOptions

from act_lifecycle.dds import current_domain, parse_domain, prepare_to_join
from act_lifecycle.errors import Refusal
from act_lifecycle.log_relay import log_file
from act_lifecycle.namespace import choose_namespace, namespace_arguments


class Stop:
    """Set by SIGINT or SIGTERM. A plain flag: an Event's lock can deadlock inside a signal handler."""

    def __init__(self) -> None:
        self.signal: int | None = None

    def is_set(self) -> bool:
        return self.signal is not None

    def set(self, signal_number: int = signal.SIGTERM) -> None:
        self.signal = self.signal or signal_number


@contextmanager
def ros_process(namespace: str = "") -> Iterator[Stop]:
    """Run ROS on loopback. A signal only sets the Stop, so last messages can still be sent.

    A launcher gives its nodes their namespace among their arguments. A command uses `ros_command` instead.
    A Refusal ends the process with its one line and status 2.
    """
    stop = Stop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _frame: stop.set(number))
    # Python restores the default handler as it exits, and a launcher's SIGINT would then kill the process.
    atexit.register(signal.signal, signal.SIGINT, signal.SIG_IGN)
    # The relay keeps the log file. ROS would write its own from the thread that logs, and wait for a slow disk.
    no_log_file = ["--ros-args", "--disable-external-lib-logs"] if log_file() else []
    try:
        prepare_to_join(rclpy.get_rmw_implementation_identifier())
        arguments = [*sys.argv, *no_log_file, *namespace_arguments(namespace)]
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
        yield stop
    except Refusal as refusal:
        print(f"error: {refusal}", file=sys.stderr)
        raise SystemExit(2) from None
    finally:
        rclpy.try_shutdown()


def ros_command() -> AbstractContextManager[Stop]:
    """`ros_process` for a command that talks to a running rig: every node that it makes is in that rig's namespace."""
    return ros_process(choose_namespace(parse_domain(current_domain())))
