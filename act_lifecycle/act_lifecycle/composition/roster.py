"""Which nodes a container holds, and which load requests it accepts. No ROS import."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from act_lifecycle.errors import Refusal
from act_lifecycle.nodes.persistent_values import PersistentValues

MAX_NODES = 16
# The name also names a file. ROS hides a node whose name starts with an underscore.
_NODE_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")


@dataclass(frozen=True)
class Plugin:
    """A node class, under the names that `ros2 component` uses."""

    package: str
    class_name: str
    single: bool = False
    """It may run only under the name that the container was started with."""

    @property
    def name(self) -> str:
        return f"{self.package}::{self.class_name}"


@dataclass(frozen=True)
class Entry:
    """One node. Its id stays the same through an unload, a load and a respawn."""

    unique_id: int
    name: str
    plugin: Plugin


class Roster:
    """The nodes that the container was started with, less those that a person unloaded, plus those they added.

    A request can only choose among the plugins of the first group, so it can never cause an import.
    """

    def __init__(self, nodes: Sequence[tuple[str, Plugin]], choices: PersistentValues) -> None:
        self._own = [Entry(number, name, plugin) for number, (name, plugin) in enumerate(nodes, 1)]
        self._plugins = {entry.plugin.name: entry.plugin for entry in self._own}
        self._choices = choices

    @property
    def loaded(self) -> list[Entry]:
        """In start order."""
        added = [Entry(number, name, self._plugins[plugin]) for number, name, plugin in self._chosen("added")]
        return [entry for entry in self._own if entry not in self.unloaded] + added

    @property
    def unloaded(self) -> list[Entry]:
        """Of the container's own nodes. An added node is forgotten when it is unloaded."""
        return [entry for entry in self._own if entry.name in self._chosen("unloaded")]

    def is_added(self, entry: Entry) -> bool:
        return entry not in self._own

    def entry_to_load(self, package: str, plugin_name: str, name: str, names_in_use: Collection[str]) -> Entry:
        """The node that a request means, or a Refusal. It changes nothing."""
        plugin = self._find_plugin(package, plugin_name)
        name = name or self._default_name(plugin)
        if not _NODE_NAME.fullmatch(name):
            raise Refusal(f"{name!r:.80} is no node name; use up to 64 letters, digits and _, with a letter first")
        loaded = self.loaded
        if any(entry.name == name for entry in loaded):
            raise Refusal(f"{name} is already loaded; unload it first")
        if own := next((entry for entry in self._own if entry.name == name), None):
            if own.plugin != plugin:
                raise Refusal(f"{name} is the name of the rig's {own.plugin.name}; choose another with -n")
            return own
        if plugin.single:
            raise Refusal(f"a rig has one {plugin.name}, named {self._default_name(plugin)}; leave out -n")
        if name in names_in_use:
            raise Refusal(f"another node is named {name}; choose another name with -n")
        entries = loaded + self.unloaded
        if len(entries) >= MAX_NODES:
            raise Refusal(f"the container has {len(entries)} nodes, limit {MAX_NODES}; unload one that you added")
        return Entry(max(entry.unique_id for entry in entries) + 1, name, plugin)

    def note_loaded(self, entry: Entry) -> None:
        if self.is_added(entry):
            self._choices.remember(
                {"added": [*self._chosen("added"), (entry.unique_id, entry.name, entry.plugin.name)]}
            )
        else:
            self._choices.remember({"unloaded": [name for name in self._chosen("unloaded") if name != entry.name]})

    def note_unloaded(self, entry: Entry) -> None:
        if self.is_added(entry):
            self._choices.remember({"added": [row for row in self._chosen("added") if row[0] != entry.unique_id]})
        else:
            self._choices.remember({"unloaded": sorted({*self._chosen("unloaded"), entry.name})})

    def _chosen(self, key: str) -> list[Any]:
        return list(self._choices.values.get(key, ()))

    def _find_plugin(self, package: str, plugin_name: str) -> Plugin:
        # Case is ignored because `ros2 component` prints our errors, and the names in them, in lower case.
        for plugin in self._plugins.values():
            if package == plugin.package and plugin_name.lower() in (plugin.name.lower(), plugin.class_name.lower()):
                return plugin
        known = ", ".join(f"`{plugin.package} {plugin.name}`" for plugin in self._plugins.values())
        raise Refusal(f"this container cannot load `{package:.80} {plugin_name:.80}`; it loads only {known}")

    def _default_name(self, plugin: Plugin) -> str:
        own = [entry for entry in self._own if entry.plugin == plugin]
        candidates = [entry for entry in own if entry in self.unloaded] or own
        if len(candidates) > 1:
            raise Refusal(f"this could be {' or '.join(entry.name for entry in candidates)}; give a name with -n")
        return candidates[0].name
