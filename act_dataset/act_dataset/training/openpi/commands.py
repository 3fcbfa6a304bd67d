"""Running upstream's trainer and server with our configs, leaving its checkout as it is."""

import json
import logging
import runpy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import openpi.policies.policy_config as policy_config
import openpi.serving.websocket_policy_server as websocket_policy_server
import openpi.shared.normalize as normalize
import openpi.training.config as upstream
import tyro

from act_dataset.finding import DataError
from act_dataset.robots import ROBOTS
from act_dataset.training.openpi.card import CARD_NAME, make_card
from act_dataset.training.openpi.config import train_config
from act_dataset.training.openpi.exported import Export


def train(export: Export, model: str, horizon: int, script: Path, overrides: Sequence[str]) -> None:
    ours = train_config(export.robot, model, horizon, export.folder)
    config = tyro.cli(upstream.TrainConfig, default=ours, args=list(overrides))
    if (config.model, config.data) != (ours.model, ours.data):
        raise DataError("bad_option", "--model.* and --data.* would not reach the server; use --model and --horizon")
    card = json.dumps(make_card(export, model, horizon), indent=2)
    save_stats = normalize.save

    def save_stats_and_card(directory: Any, stats: Any) -> None:
        save_stats(directory, stats)
        (Path(directory) / CARD_NAME).write_text(card + "\n")

    # Upstream has no hooks. Both of its trainers get their config, and fill a checkpoint's assets, by these two calls.
    upstream.cli = lambda: config
    normalize.save = save_stats_and_card
    runpy.run_path(str(script), run_name="__main__")


def serve(checkpoint: Path, card: Mapping[str, Any], host: str, port: int) -> None:
    logging.basicConfig(level=logging.INFO, force=True)
    config = train_config(ROBOTS[card["robot"]], card["model"], card["action_horizon"])
    only_prompt = card["prompts"][0] if len(card["prompts"]) == 1 else None
    policy = policy_config.create_trained_policy(config, checkpoint, default_prompt=only_prompt)
    websocket_policy_server.WebsocketPolicyServer(policy, host=host, port=port, metadata=dict(card)).serve_forever()
