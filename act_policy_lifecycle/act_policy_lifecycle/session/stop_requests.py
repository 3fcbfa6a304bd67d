"""Everything that tells a command to stop the arm: a signal, a key, or the loss of its terminal or its reader."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from act_lifecycle.process import Stop
from act_policy_lifecycle.session.keyboard import KEY_PRESSED, TERMINAL_CLOSED, Keyboard
from act_policy_lifecycle.session.output import output_closed, queued_stdout

_SIGNALS: dict[int | None, str] = {signal.SIGINT: "Ctrl+C", signal.SIGHUP: TERMINAL_CLOSED}


@contextmanager
def stop_requests(stop: Stop) -> Iterator[tuple[Keyboard, Callable[[], str]]]:
    """The keyboard, and a function that says why to stop, or nothing."""
    # Under nohup too: with the terminal gone, nobody could stop the arm.
    signal.signal(signal.SIGHUP, lambda number, _frame: stop.set(number))
    keyboard = Keyboard()

    def cancelled() -> str:
        # Read in this order, a closing terminal is never mistaken for a key or a closed pipe.
        pressed, unread = keyboard.pressed(), output_closed()
        if stop.is_set():
            return _SIGNALS.get(stop.signal, "told to terminate")
        if keyboard.closed():
            return TERMINAL_CLOSED
        if unread:
            return "the output was closed"
        return KEY_PRESSED if pressed else ""

    with queued_stdout(), keyboard.watching():
        yield keyboard, cancelled
