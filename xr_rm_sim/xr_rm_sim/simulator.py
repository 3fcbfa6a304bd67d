"""The running simulator: the world, its controllers and cameras, and the requests that its socket answers."""

import contextlib
import os
import socket
import socketserver
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from act_lifecycle.errors import Refusal
from act_lifecycle.priority import Priority, prioritise_process
from xr_rm_sim.cameras.device import CameraDevice
from xr_rm_sim.cameras.renderer import Renderer
from xr_rm_sim.faults import CameraFaults
from xr_rm_sim.link import Link, Message
from xr_rm_sim.robots.controller import Controller
from xr_rm_sim.robots.description import ControllerOptions
from xr_rm_sim.robots.servo import ArmState
from xr_rm_sim.scene.world import World
from xr_rm_sim.settings import Side, SimSettings
from xr_rm_teleop.robots.simulated import announce_simulated

T = TypeVar("T")


@dataclass(frozen=True)
class _MujocoArm:
    """The controller's tick drives the physics, so feedback is as fresh as it can be."""

    world: World
    side: str

    def follow(self, setpoint: ArmState) -> ArmState:
        return self.world.drive(self.side, setpoint, time.monotonic())


class Simulator:
    def __init__(self, settings: SimSettings) -> None:
        self._settings = settings
        self._world = World(settings)
        self._cameras = {
            name: CameraDevice(
                name, camera, settings.seed, self._world.model.camera(name).fovy.item(), settings.camera_realism
            )
            for name, camera in settings.cameras.items()
        }
        self._arms: dict[str, Controller[Any]] = {}

    def run(self, stopping: threading.Event) -> None:
        """Draws on this thread until stopped. Once the socket answers, everything is up."""
        settings = self._settings
        with contextlib.ExitStack() as stack:
            server = stack.enter_context(self._listen(settings.socket))
            stack.callback(settings.socket.unlink, missing_ok=True)
            # Before the controllers, since setting up OpenGL holds the GIL.
            renderer = stack.enter_context(contextlib.closing(Renderer(self._world, list(self._cameras.values()))))
            for side, arm in settings.arms.items():
                controller = self._controller(side)  # it holds its ports now, and answers once entered
                stack.enter_context(announce_simulated(arm.robot, arm.port, arm.motion_port))
                self._arms[side] = stack.enter_context(controller)
            threading.Thread(target=server.serve_forever, args=(0.1,), name="socket", daemon=True).start()
            stack.callback(server.shutdown)
            prioritise_process(Priority.SIMULATOR)
            # Drawing can use a whole core on a slow computer, and must then share it with other programs.
            os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
            renderer.run(stopping)

    def _controller(self, side: Side) -> Controller[Any]:
        settings, arm = self._settings, self._settings.arms[side]
        options = ControllerOptions(
            home_deg=arm.home_deg,
            port=arm.port,
            motion_port=arm.motion_port,
            feedback_port=arm.feedback_port,
            variant=arm.variant,
            generation=settings.generation,
            servo_replies=settings.servo_replies,
            lag_s=settings.arm_lag_s,
        )
        return arm.description.make_controller(options, _MujocoArm(self._world, side))

    def _listen(self, path: Path) -> socketserver.BaseServer:
        if path.is_socket():
            with socket.socket(socket.AF_UNIX) as probe, contextlib.suppress(ConnectionRefusedError):
                probe.settimeout(1)
                probe.connect(str(path))
                raise Refusal(f"{path} is in use; stop the simulator that has it, or choose another socket")
            path.unlink()  # Left by one that was killed.
        try:
            server = socketserver.ThreadingUnixStreamServer(str(path), self._serve)
        except OSError as error:
            raise Refusal(f"cannot make the socket {path} ({error}); choose another path") from error
        server.daemon_threads = True
        return server

    def _serve(self, connection: Any, *_: object) -> Any:
        link = Link(connection)
        try:
            while True:
                try:
                    if message := link.receive(60):
                        self._answer(link, message["request"], message["arguments"])
                except Refusal as refusal:
                    link.send({"refusal": str(refusal)})
                except (ValueError, KeyError, TypeError) as error:
                    link.send({"refusal": f"the request is malformed ({error!r}); use SimClient"})
        except OSError:
            pass  # The other end has gone, or its camera was unplugged.
        finally:
            for camera in self._cameras.values():
                camera.release(link)
            link.close()

    def _answer(self, link: Link, request: str, arguments: Message) -> None:
        result: Any = None
        match request:
            case "open_camera":
                plugged_in = {one.settings.serial: one for one in self._cameras.values() if not one.faults.unplugged}
                return _find(plugged_in, "camera with serial", arguments.pop("serial")).open(link, **arguments)
            case "observe":
                result = self._world.observe().model_dump()
            case "realism":
                result = {"name": self._settings.realism, "seed": self._settings.seed}
            case "place_tomato":
                self._world.place_tomato(**arguments)
            case "inject_arm":
                _find(self._arms, "arm", arguments["side"]).inject(**arguments["faults"])
            case "disconnect_arm":
                _find(self._arms, "arm", arguments["side"]).disconnect()
            case "log":
                result = _find(self._arms, "arm", arguments["side"]).log(arguments["since_ns"])
            case "inject_camera":
                _find(self._cameras, "camera", arguments["name"]).inject(**arguments["faults"])
            case "restart_counter":
                _find(self._cameras, "camera", arguments["name"]).replan(restart_counter=True)
            case "clear_faults":
                for arm in self._arms.values():
                    arm.clear()
                for camera in self._cameras.values():
                    camera.inject(**CameraFaults().model_dump())
            case _:
                raise Refusal(f"the simulator knows no request {request!r:.60}; use SimClient")
        return link.send({"result": result})


def _find(things: Mapping[str, T], kind: str, key: str) -> T:
    if key not in things:
        raise Refusal(f"the simulator has no {kind} {key} (found: {', '.join(things) or 'none'}); use one of those")
    return things[key]
