import pytest
from rcl_interfaces.srv import GetParameters
from rclpy.node import Node
from std_srvs.srv import Trigger

from act_lifecycle.services import ask
from act_lifecycle.spinning import spinning


@pytest.mark.parametrize(("service_type", "timeout_s", "answered"), [(GetParameters, 20, True), (Trigger, 2.5, False)])
def test_after_a_lost_reply_only_a_request_that_changes_nothing_is_sent_again(peer, service_type, timeout_s, answered):
    requests = []

    def serve(request, response):
        requests.append(request)
        return response

    server = Node("server", context=peer.context)
    service = server.create_service(service_type, "subject", serve)
    send = service.send_response
    service.send_response = lambda *reply: len(requests) > 1 and send(*reply)
    with spinning(server):
        client = peer.node.create_client(service_type, "subject")
        assert client.wait_for_service(20)
        assert (ask(client, service_type.Request(), timeout_s) is not None) == answered
    assert (len(requests) > 1) == answered
