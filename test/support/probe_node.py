"""A managed node that does nothing but what its parameters say, for testing the lifecycle itself."""

import time

from std_srvs.srv import Trigger

from act_lifecycle.errors import Refusal
from act_lifecycle.nodes.managed_node import ManagedNode
from act_lifecycle.settings import Settings


class ProbeSettings(Settings):
    label: str = "first"
    topic: str = "/probe"
    activate_s: float = 0.0
    refuse: str = ""
    crash: str = ""


class ProbeNode(ManagedNode[ProbeSettings]):
    settings_model = ProbeSettings
    fixed_once_configured = frozenset({"topic"})

    def __init__(self, name, shared, **options):
        super().__init__(name, shared, **options)
        self.held = []
        self._raise_soon = False
        self.create_service(Trigger, "~/raise", self._on_raise)
        self.create_timer(0.05, self._raise_if_asked)

    def configure(self, undo):
        self._acquire_as("configure", undo)

    def activate(self, undo):
        self.stopping.wait(self.settings.activate_s)
        self._acquire_as("activate", undo)

    def health_details(self):
        return {"held": ",".join(self.held)}

    def _acquire_as(self, step, undo):
        self.held.append(f"{step} {self.settings.label}")
        undo.callback(self.held.pop)
        undo.callback(lambda: print(f"{self.get_name()} undid {step} at {time.monotonic()}", flush=True))
        if self.settings.refuse == step:
            raise Refusal(f"{step} was told to refuse")
        if self.settings.crash == step:
            raise KeyError(step)

    def _on_raise(self, _request, response):
        self._raise_soon = True
        return response

    def _raise_if_asked(self):
        if self._raise_soon:
            self._raise_soon = False
            raise RuntimeError("a callback broke")
