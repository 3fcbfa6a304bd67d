"""What a checkpoint was trained on. It is stored inside the checkpoint, and the server tells it to each client."""

import json
from pathlib import Path
from typing import Any

from act_dataset.finding import DataError
from act_dataset.observation import describe
from act_dataset.robots import ROBOTS
from act_dataset.training.openpi.exported import Export

MODELS = ("pi05", "pi05_lora", "pi0", "pi0_lora")
CARD_NAME = "trained_on.json"


def make_card(export: Export, model: str, horizon: int) -> dict[str, Any]:
    trained = {"model": model, "action_horizon": horizon, "fps": export.fps, "prompts": list(export.prompts)}
    return describe(export.robot) | trained


def read_card(checkpoint: Path) -> dict[str, Any]:
    """Raises DataError unless this version builds the observations that the checkpoint learned from."""
    if not (found := sorted(checkpoint.glob(f"assets/*/{CARD_NAME}"))):
        remedy = "give one step's folder that `train` wrote, such as checkpoints/pi05_rm75/NAME/29999"
        raise DataError("bad_checkpoint", f"{checkpoint} has no assets/ROBOT/{CARD_NAME}; {remedy}")
    try:
        card = dict(json.loads(found[0].read_bytes()))
        expected = describe(ROBOTS[card["robot"]])
        if card["model"] not in MODELS or card["action_horizon"] < 1 or not card["prompts"]:
            raise ValueError("unknown model, no horizon or no prompt")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DataError("bad_checkpoint", f"{found[0]} cannot be read ({error!r}); copy it again") from error
    for key, value in expected.items():
        if card.get(key) != value:
            detail = f"{checkpoint} was trained with {key} {card.get(key)}, but this version has {value}"
            raise DataError("other_observation", f"{detail}; serve it with the version that trained it")
    return card
