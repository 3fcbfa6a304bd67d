"""Runs in openpi's environment, for test_openpi.py: `python openpi_side.py STEP ARGUMENTS...`."""

import dataclasses
import io
import os
import sys
from pathlib import Path

import numpy as np

from act_dataset import observation
from act_dataset.robots import ROBOTS

TOKENIZER = Path(os.environ["OPENPI_DATA_HOME"]) / "big_vision" / "paligemma_tokenizer.model"


def tokenizer():
    """A tiny stand-in for PaliGemma's, which would have to be downloaded, where openpi looks for that."""
    import sentencepiece

    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["Task: pick the tomato, State: -1 23 45 67 890; Action:"]),
        model_writer=model,
        model_type="char",
        byte_fallback=True,
        vocab_size=300,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    TOKENIZER.parent.mkdir(parents=True)
    TOKENIZER.write_bytes(model.getvalue())


def resize():
    from openpi_client import image_tools

    random = np.random.default_rng(0)
    for size in [(480, 640), (720, 1280), (224, 224), (48, 64), *random.integers(20, 700, (100, 2)).tolist()]:
        image = random.integers(0, 256, (*size, 3), np.uint8)
        for target in ((224, 224), (97, 130)):
            ours, theirs = observation.resize_with_pad(image, *target), image_tools.resize_with_pad(image, *target)
            np.testing.assert_array_equal(ours, theirs, strict=True)


def batch(export, robot, model, output):
    """Saves the first batch from upstream's loader, as the model would get it."""
    import sentencepiece
    from openpi.training import data_loader

    from act_dataset.training.openpi.config import train_config

    config = dataclasses.replace(train_config(ROBOTS[robot], model, 10, Path(export)), batch_size=8, num_workers=0)
    loader = data_loader.create_data_loader(config, num_batches=1)
    seen, actions = next(iter(loader))
    decode = sentencepiece.SentencePieceProcessor(model_file=str(TOKENIZER)).decode
    tokens = zip(np.asarray(seen.tokenized_prompt), np.asarray(seen.tokenized_prompt_mask), strict=True)
    stats = loader.data_config().norm_stats
    np.savez(
        output,
        state=seen.state,
        actions=actions,
        text=[decode(row[mask].tolist()) for row, mask in tokens],
        **seen.images,
        **{f"{role}_mask": mask for role, mask in seen.image_masks.items()},
        **{f"{key}_{name}": value for key in stats for name, value in dataclasses.asdict(stats[key]).items()},
    )


def command(*arguments):
    """Our command line, with one learned vector in place of the network of 3 billion weights."""
    import jax.numpy as jnp
    from flax import nnx
    from openpi.models import model, pi0_config
    from openpi.training import weight_loaders

    from act_dataset.training.openpi.__main__ import main

    class Constant(model.BaseModel):
        def __init__(self, config):
            super().__init__(config.action_dim, config.action_horizon, config.max_token_len)
            self.layer = nnx.Linear(1, config.action_dim, kernel_init=nnx.initializers.zeros, rngs=nnx.Rngs(0))

        def sample_actions(self, rng, seen):
            return self.layer(jnp.ones((len(seen.state), self.action_horizon, 1)))

        def compute_loss(self, rng, seen, actions, *, train=False):
            return jnp.square(self.sample_actions(rng, seen) - actions).mean(-1)

    pi0_config.Pi0Config.create = lambda config, rng: Constant(config)
    weight_loaders.CheckpointWeightLoader.load = lambda loader, params: params
    sys.exit(main(arguments))


def ask(port, take, output):
    """Sends an episode's first observation with upstream's client."""
    from openpi_client.websocket_client_policy import WebsocketClientPolicy

    from act_dataset.reader import open_episode

    client = WebsocketClientPolicy("127.0.0.1", int(port))
    metadata = client.get_server_metadata()
    with open_episode(Path(take)) as episode:
        assert observation.describe(episode.robot).items() <= metadata.items()
        images = {camera: episode.image(camera, 0) for camera in episode.cameras}
        sent = observation.build_observation(episode.robot, episode.state[0], images, metadata["prompts"][0])
    np.savez(output, actions=client.infer(sent)["actions"], prompts=metadata["prompts"])


def checkout():
    import openpi

    print(Path(openpi.__file__).parents[2])


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
