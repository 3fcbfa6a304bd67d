"""The protocol's two ends over real sockets."""

import contextlib
import socket
import threading
import time
import urllib.request
from types import SimpleNamespace

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra import numpy as arrays
from websockets.sync.server import serve

from act_dataset.finding import DataError
from act_dataset.observation import STATE, build_observation, describe, resize_with_pad
from act_dataset.robots import CR5
from act_lifecycle.errors import Refusal
from act_policy_lifecycle.inference.client import PolicyClient
from act_policy_lifecycle.protocol import pack, unpack
from act_policy_lifecycle.serving.lerobot_policy import unpadded
from act_policy_lifecycle.serving.server import serving

OBSERVATION = build_observation(CR5, np.arange(7), {"top": np.zeros((48, 64, 3), np.uint8)}, "Pick.")


def answering(infer):
    return serving(SimpleNamespace(metadata=describe(CR5), connect=lambda: infer))


@contextlib.contextmanager
def client_of(script):
    def handle(connection):
        connection.send(pack({}))
        script(connection)

    with serve(handle, "127.0.0.1", 0, close_timeout=0.1) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with PolicyClient("127.0.0.1", server.socket.getsockname()[1]) as client:
            yield client


@settings(derandomize=True, max_examples=50, deadline=None)
@given(arrays.arrays(arrays.floating_dtypes() | arrays.integer_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)))
def test_arrays_come_back_as_they_went(array):
    back = unpack(pack({"a": array.T}))["a"]
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.T.shape, array.T.tobytes())


@pytest.mark.parametrize(("dtype", "shape"), [("O", [1]), ("<f8", [2]), ("nonsense", [1])])
def test_an_array_that_its_bytes_cannot_be_is_refused(dtype, shape):
    with pytest.raises(ValueError, match="not an OpenPI message"):
        unpack(msgpack.packb({b"__ndarray__": True, b"data": bytes(8), b"dtype": dtype, b"shape": shape}))


def test_the_server_gives_metadata_actions_timing_and_health():
    with answering(lambda seen: {"actions": seen[STATE] + 1}) as port, PolicyClient("127.0.0.1", port) as client:
        reply = client.infer(OBSERVATION, 10)
        assert client.metadata == describe(CR5)
        assert reply["actions"].tolist() == (OBSERVATION[STATE] + 1).tolist()
        assert reply["server_timing"]["infer_ms"] >= 0
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert direct.open(f"http://127.0.0.1:{port}/healthz", timeout=10).status == 200
        with pytest.raises(DataError, match="choose another --port"), serving(None, port=port):
            pass


@pytest.mark.parametrize(
    ("observation", "words"),
    [
        ({}, "lacks observation/state"),
        (OBSERVATION | {STATE: np.full(7, np.nan)}, "need 7 finite"),
        (OBSERVATION | {"observation/image": np.zeros((3, 8, 8))}, "need RGB uint8"),
    ],
)
def test_a_bad_observation_is_explained_and_the_server_goes_on(observation, words):
    with answering(lambda _: {"actions": 1}) as port:
        with PolicyClient("127.0.0.1", port) as client, pytest.raises(Refusal, match=words):
            client.infer(observation, 10)
        with PolicyClient("127.0.0.1", port) as client:
            assert client.infer(OBSERVATION, 10)["actions"] == 1


def test_a_late_reply_never_answers_the_next_request():
    release = threading.Event()
    with answering(lambda _: {"late": release.wait(10)}) as port, PolicyClient("127.0.0.1", port) as client:
        with pytest.raises(Refusal, match=r"did not send a reply within 0\.1 s"):
            client.infer(OBSERVATION, 0.1)
        release.set()
        with pytest.raises(Refusal, match="is closed"):
            client.infer(OBSERVATION, 10)


def test_a_reply_to_no_request_is_not_kept_for_the_next():
    def eager(connection):
        connection.send(pack({"actions": 1}))
        connection.ping().wait(10)  # the answer shows that the client has read as far as this
        sent.set()
        list(connection)

    sent = threading.Event()
    with client_of(eager) as client, pytest.raises(Refusal, match="a reply to no request"):
        assert sent.wait(10)
        client.infer({}, 10)


@pytest.mark.parametrize(
    ("frames", "words"),
    [
        ([], "closed the connection"),
        (["Traceback:\n  ...\nKeyError: 'state'\n"], "KeyError: 'state'"),
        ([b"\xc1"], "not an OpenPI message"),
        ([pack([1])], "a list in place of a map"),
    ],
)
def test_anything_but_a_reply_is_a_refusal(frames, words):
    def reply(connection):
        connection.recv(10)
        for frame in frames:
            connection.send(frame)

    with client_of(reply) as client, pytest.raises(Refusal, match=words):
        client.infer({}, 10)


def test_closing_ends_a_wait_on_another_thread():
    release, began_s = threading.Event(), time.monotonic()
    with answering(lambda _: {"late": release.wait(60)}) as port, PolicyClient("127.0.0.1", port) as client:
        threading.Timer(0.1, client.close).start()
        with pytest.raises(Refusal, match="closed"):
            client.infer(OBSERVATION, 60)
        release.set()
    assert time.monotonic() - began_s < 30


def test_a_port_that_is_shut_or_silent_is_a_refusal():
    with socket.socket() as mute:
        mute.bind(("127.0.0.1", 0))
        with pytest.raises(Refusal, match="no policy server"):
            PolicyClient(*mute.getsockname())
        mute.listen()
        with pytest.raises(Refusal, match=r"did not send its metadata within 0\.2 s"):
            PolicyClient(*mute.getsockname(), 0.2)


def test_a_checkpoint_gets_its_training_pixels_back_from_a_padded_image():
    image = np.random.default_rng(0).integers(1, 256, (48, 64, 3), np.uint8)
    assert np.array_equal(unpadded(resize_with_pad(image, 64, 64), 48, 64), image)
    assert unpadded(resize_with_pad(image, 22, 22), 48, 64).mean(axis=(1, 2)).min() > 100
