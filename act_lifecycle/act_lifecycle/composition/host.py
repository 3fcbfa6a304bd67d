"""Makes, runs and destroys a container's nodes. `roster` decides which."""

import contextlib
import pkgutil
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from act_lifecycle_msgs.msg import NodeHealth
from diagnostic_msgs.msg import KeyValue
from rclpy.node import Node
from rclpy.parameter import Parameter

from act_lifecycle.composition.component import STOP_DEADLINE_S, Component, close_all
from act_lifecycle.composition.roster import Entry, Plugin, Roster
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.codes import UNLOADED
from act_lifecycle.nodes.health import Heartbeat
from act_lifecycle.nodes.managed_node import ManagedNode
from act_lifecycle.nodes.parameters import read_settings
from act_lifecycle.nodes.persistent_values import PersistentValues


class ComponentHost:
    """Safe from any thread. It sends the heartbeat of each unloaded node, so that nobody takes that node for dead."""

    def __init__(self, node: Node, components: Sequence[str], remember_in: Path | None) -> None:
        """`node` is the container's own. Each of `components` is NAME=MODULE:CLASS."""
        self._node, self._remember_in = node, remember_in
        self._classes: dict[Plugin, type[ManagedNode[Any]]] = {}
        # Unloaded nodes' classes too: an import during an episode would hold the GIL.
        own = [self._import(component) for component in components]
        self._roster = Roster(own, PersistentValues(remember_in and remember_in / "components.json"))
        self._shared: dict[str, object] = {}
        self._changes: dict[str, PersistentValues] = {}
        self._code_in_use: set[str] = set()
        self._lock = threading.Lock()
        self._closed = False
        self._unstarted = {entry: self._make_node(entry, {}) for entry in self._roster.loaded}
        self._components: dict[Entry, Component] = {}
        self._heartbeat = Heartbeat(node, self._describe_unloaded)

    def start(self) -> None:
        self._components = {entry: Component(node) for entry, node in self._unstarted.items()}
        self._unstarted.clear()
        self._heartbeat.start()

    @property
    def finished(self) -> bool:
        """Whether its nodes have been shut down. An empty container is not finished: it waits for a load."""
        nodes = [component.node for component in self._components.copy().values() if not component.unloading]
        awaited = [node for node in nodes if not node.on_demand] or nodes
        return bool(awaited) and all(node.state_label == "finalized" for node in awaited)

    def full_names(self) -> dict[int, str]:
        """Of the nodes that it holds, by id."""
        return dict(sorted((entry.unique_id, self._full_name(entry.name)) for entry in self._components.copy()))

    def load(self, package: str, plugin: str, name: str, parameters: Mapping[str, Any]) -> tuple[int, str]:
        """Returns the node's id and full name. After a Refusal, no node has been added."""
        with self._changing():
            namespace = self._node.get_namespace()
            in_use = [each for each, space in self._node.get_node_names_and_namespaces() if space == namespace]
            entry = self._roster.entry_to_load(package, plugin, name, in_use)
            if any(entry.name == other.name for other in self._components):
                raise Refusal(f"{entry.name} has not finished unloading; unload it again")
            self._check_parameters(entry, parameters)
            added = self._roster.is_added(entry)
            if added:
                self._changes_of(entry.name).clear()  # an earlier node may have had this name
            node = self._make_node(entry, parameters)
            try:
                if parameters or added:
                    read_settings(node, node.settings_model)
                    self._changes_of(entry.name).remember(parameters)
                self._roster.note_loaded(entry)
            except Exception:
                node.destroy_node()
                raise
            self._components[entry] = Component(node)
            self._node.get_logger().info(f"loaded {entry.name}")
            return entry.unique_id, self._full_name(entry.name)

    def unload(self, unique_id: int) -> None:
        with self._changing():
            entry = next((entry for entry in self._components if entry.unique_id == unique_id), None)
            if entry is None:
                raise Refusal(f"no loaded node has the id {unique_id}; see `ros2 component list`")
            component = self._components[entry]
            self._roster.note_unloaded(entry)
            # Before its transitions, which the manager would take for a person's deactivate and shutdown.
            component.node.heartbeat.close()
            self._heartbeat.beat_now()
            if not component.unload():
                raise Refusal(f"{entry.name} did not shut down within {STOP_DEADLINE_S:g} s; unload it again")
            del self._components[entry]
            self._node.get_logger().info(f"unloaded {entry.name}")

    def close(self) -> None:
        """Shut every node down, in the reverse of the start order."""
        with self._lock:
            self._closed = True
            entries = sorted(self._components, key=lambda entry: entry.unique_id, reverse=True)
            close_all([self._components.pop(entry) for entry in entries])
        self._heartbeat.close()

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        with self._lock:
            if self._closed:
                raise Refusal("the container is stopping")
            try:
                yield
            except OSError as error:
                raise Refusal(f"cannot keep this choice for a restart ({error}); check that disk") from None

    def _import(self, component: str) -> tuple[str, Plugin]:
        name, _, class_path = component.partition("=")
        node_class = pkgutil.resolve_name(class_path)
        plugin = Plugin(node_class.__module__.partition(".")[0], node_class.__name__, node_class.single)
        self._classes[plugin] = node_class
        return name, plugin

    def _check_parameters(self, entry: Entry, parameters: Mapping[str, Any]) -> None:
        """Refuses what the node's own settings would let through."""
        for key in self._classes[entry.plugin].code_parameters & parameters.keys():
            if ":" in (value := str(parameters[key])) and value not in self._code_in_use:
                raise Refusal(f"{key} is {value!r:.80}, but a load request cannot name code; set it in the config file")

    def _full_name(self, name: str) -> str:
        return f"{self._node.get_namespace().rstrip('/')}/{name}"

    def _changes_of(self, name: str) -> PersistentValues:
        """Its changed parameters. Without them, a new recorder would write to the old task's folder with no warning."""
        if name not in self._changes:
            self._changes[name] = PersistentValues(self._remember_in and self._remember_in / f"{name}.changes.json")
        return self._changes[name]

    def _make_node(self, entry: Entry, parameters: Mapping[str, Any]) -> ManagedNode[Any]:
        changes = self._changes_of(entry.name)
        overrides = [Parameter(key, value=value) for key, value in {**changes.values, **parameters}.items()]
        node_class = self._classes[entry.plugin]
        # In two steps, because a constructor that raises would otherwise leave its node in the ROS graph.
        node = node_class.__new__(node_class)
        try:
            node_class.__init__(
                node, entry.name, self._shared, context=self._node.context, parameter_overrides=overrides
            )
        except Exception:
            with contextlib.suppress(AttributeError):  # it failed before ROS made the node
                node.destroy_node()
            raise
        node.on_parameters_changed = changes.remember
        self._code_in_use.update(str(node.get_parameter(key).value) for key in node.code_parameters)
        return node

    def _describe_unloaded(self) -> Iterator[NodeHealth]:
        for entry in self._roster.unloaded:
            container = self._full_name(self._node.get_name())
            command = f"ros2 component load {container} {entry.plugin.package} {entry.plugin.name} -n {entry.name}"
            health = NodeHealth(node=entry.name, state=UNLOADED, details=[KeyValue(key="load_with", value=command)])
            health.header.stamp = self._node.get_clock().now().to_msg()
            yield health
