"""The services that `ros2 component` calls. The PyPI builds of ROS have neither that command nor their types."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from composition_interfaces.srv import ListNodes, LoadNode, UnloadNode
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python

from act_lifecycle.composition.host import ComponentHost
from act_lifecycle.errors import Refusal


class ComponentServices:
    def __init__(self, node: Node, host: ComponentHost) -> None:
        self._node, self._host = node, host
        node.create_service(ListNodes, "~/_container/list_nodes", self._list)
        node.create_service(LoadNode, "~/_container/load_node", self._load)
        node.create_service(UnloadNode, "~/_container/unload_node", self._unload)

    def _list(self, _request: ListNodes.Request, response: ListNodes.Response) -> ListNodes.Response:
        names = self._host.full_names()
        response.unique_ids, response.full_node_names = list(names), list(names.values())
        return response

    def _load(self, request: LoadNode.Request, response: LoadNode.Response) -> LoadNode.Response:
        with self._answering(response):
            namespace = self._node.get_namespace()
            if request.node_namespace and request.node_namespace.strip("/") != namespace.strip("/"):
                raise Refusal(f"nodes run in the container's namespace, {namespace}; leave out --node-namespace")
            if request.remap_rules or request.extra_arguments or request.log_level:
                raise Refusal("this container takes no remap rule, extra argument or log level; use -n and -p")
            parameters = {message.name: parameter_value_to_python(message.value) for message in request.parameters}
            response.unique_id, response.full_node_name = self._host.load(
                request.package_name, request.plugin_name, request.node_name, parameters
            )
        return response

    def _unload(self, request: UnloadNode.Request, response: UnloadNode.Response) -> UnloadNode.Response:
        with self._answering(response):
            self._host.unload(request.unique_id)
        return response

    @contextmanager
    def _answering(self, response: Any) -> Iterator[None]:
        """Every request gets a reply, because `ros2 component` waits for one without a deadline."""
        try:
            yield
            response.success = True
        except Refusal as refusal:
            response.error_message = str(refusal)
        except Exception as error:
            self._node.get_logger().error(traceback.format_exc())
            response.error_message = f"{type(error).__name__}: {error}"
