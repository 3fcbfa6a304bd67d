"""Run by openpi's interpreter: upstream's packer, server and client, with nothing of ours but `message`."""

import sys

import numpy as np


def message():
    random = np.random.default_rng(0)
    kinds = ("u1", "i2", "<i8", ">f4", "f2", "f4", "f8", "?")
    return {
        "observation/image": random.integers(0, 256, (224, 224, 3), np.uint8),
        "prompt": 'Pick the "ripe" 番茄.',
        "arrays": [random.integers(0, 100, (3, 4)).astype(kind) for kind in kinds],
        "scalars": [np.dtype(kind).type(1) for kind in kinds],
        "odd": [np.zeros((0, 8)), np.array(2.5), np.arange(12).reshape(3, 4).T[::-2], np.array(["a", "番茄"])],
        "plain": {"none": None, "nested": (1, -(2**40), 0.1, True, b"\x00", float("inf"))},
    }


class Echo:
    def infer(self, observation):
        if "fail" in observation:
            raise RuntimeError("out of memory")
        return observation


if __name__ == "__main__":
    from openpi_client import msgpack_numpy

    match sys.argv[1:]:
        case ["pack"]:
            sys.stdout.buffer.write(msgpack_numpy.packb(message()))
        case ["serve", port]:
            import logging

            from openpi.serving.websocket_policy_server import WebsocketPolicyServer

            logging.basicConfig(stream=sys.stdout)
            WebsocketPolicyServer(Echo(), "127.0.0.1", int(port), {"reset_pose": np.arange(3.0)}).serve_forever()
        case ["ask", port]:
            from openpi_client.websocket_client_policy import WebsocketClientPolicy

            client = WebsocketClientPolicy("127.0.0.1", int(port))
            reply = client.infer(message() | {"observation/state": np.zeros(1)})
            sys.stdout.buffer.write(msgpack_numpy.packb([client.get_server_metadata(), reply]))
