"""A stand-in for the XRoboToolkit PC service and its headset: a gRPC server on loopback that the real SDK reads."""

import itertools
import json
import time
from concurrent.futures import ThreadPoolExecutor

import grpc

BRIDGE = ("-m", "xr_rm_teleop.nodes.xrobotoolkit_to_udp_bridge")
_RATE_HZ = 90


def _field(number, content):
    """A length-delimited protobuf field."""
    head, length = bytearray([number << 3 | 2]), len(content)
    while length > 127:
        head.append(length & 127 | 128)
        length >>= 7
    return bytes([*head, length]) + content


def _controller(x_m):
    levers = dict.fromkeys(("trigger", "grip", "axisX", "axisY"), 0.0)
    buttons = dict.fromkeys(("axisClick", "menuButton", "primaryButton", "secondaryButton"), False)
    return {"pose": [x_m, -0.4, -0.3, 0.0, 0.0, 0.0, 1.0], **levers, **buttons}


class PicoService:
    """Change `left` and `right`, which have the service's own keys, and the switches below."""

    def __init__(self, port=0):
        self.port = port
        self.left, self.right = _controller(-0.2), _controller(0.2)
        self.speed_m_s = 0.0  # of the right hand, to the left
        self.sending = True  # the app's Send box
        self.a_toggles_send = False  # its "Switch w/ A Button" box, which acts when A is released
        self.decimal_comma = False  # the app formats poses in the headset's locale
        self.stalled = False  # Wi-Fi holds the messages back, and TCP then delivers them all
        self.clock_runs = True
        self.controller_tracking = True  # off, messages have a timestamp and no controllers
        self.untracked = set()  # hands whose pose repeats exactly; the others tremble
        self.sent = 0
        self._stamp_ns = time.time_ns()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        empty = grpc.unary_unary_rpc_method_handler(lambda _request, _context: b"")
        watch = grpc.unary_stream_rpc_method_handler(self._watch)
        methods = {"SendBeat": empty, "CancelServerFeedback": empty, "WatchServerFeedback": watch}
        handler = grpc.method_handlers_generic_handler("PXREAService.EAService", methods)
        self._server = grpc.server(ThreadPoolExecutor(4), [handler], options=[("grpc.so_reuseport", 0)])
        self.port = self._server.add_insecure_port(f"127.0.0.1:{self.port}")
        self._server.start()

    def stop(self):
        assert self._server.stop(0).wait(10)

    def _watch(self, _request, context):
        queued, a_was_down = [], False
        for tick in itertools.count():
            time.sleep(1 / _RATE_HZ)
            if not context.is_active():
                return
            self.right["pose"][0] -= self.speed_m_s / _RATE_HZ
            a_down = self.right["primaryButton"]
            if self.a_toggles_send and a_was_down and not a_down:
                self.sending = not self.sending
            a_was_down = a_down
            if self.sending:
                state = json.dumps({"functionName": "Tracking", "value": json.dumps(self._state(tick))})
                queued.append(_field(1, b"headset") + _field(2, state.encode()))
            while queued and not self.stalled:
                self.sent += 1
                yield _field(1, b"deviceStateJson") + _field(15, queued.pop(0))

    def _state(self, tick):
        if self.clock_runs:
            self._stamp_ns = time.time_ns()
        controllers = {}
        for hand, values in (("left", dict(self.left)), ("right", dict(self.right))):
            x, *rest = values["pose"]
            tremor_m = 0 if hand in self.untracked else 1e-7 * (tick % 100)
            numbers = (str(value).replace(".", "," if self.decimal_comma else ".") for value in (x + tremor_m, *rest))
            controllers[hand] = values | {"pose": ",".join(numbers)}
        return {"timeStampNs": self._stamp_ns} | ({"Controller": controllers} if self.controller_tracking else {})
