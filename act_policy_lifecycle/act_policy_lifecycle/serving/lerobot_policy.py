"""An ACT checkpoint from lerobot's trainer, as a policy to serve. Runs in lerobot's environment."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import pyarrow.parquet as pq

from act_dataset.finding import DataError
from act_dataset.layouts.table import Image
from act_dataset.observation import IMAGE_KEYS, STATE, describe, repack_map
from act_dataset.robots import ROBOTS


def checkpoint_in(path: Path) -> Path | None:
    """`path` may be the trainer's output folder, one of its checkpoints, or the model folder in that."""
    folders = (path, path / "pretrained_model", path / "checkpoints" / "last" / "pretrained_model")
    return next((folder for folder in folders if (folder / "model.safetensors").is_file()), None)


class LerobotPolicy:
    """A checkpoint names neither its robot, its rate nor its start pose, so those come from its export."""

    def __init__(self, checkpoint: Path, export: Path | None = None) -> None:
        try:
            import torch
            from lerobot.policies.act.modeling_act import ACTPolicy
            from lerobot.policies.factory import make_pre_post_processors
        except ImportError as error:
            raise DataError(
                "no_lerobot", f"{checkpoint} needs lerobot ({error}); serve it from the environment that trained it"
            ) from error
        try:
            trained = json.loads((checkpoint / "train_config.json").read_bytes())
            kind, export = trained["policy"]["type"], export or Path(trained["dataset"]["root"])
            info = json.loads((export / "meta" / "info.json").read_bytes())
            self._robot = ROBOTS[info["robot_type"]]
            firsts = pq.read_table(export / "data", columns=["observation.state"], filters=[("frame_index", "=", 0)])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise DataError(
                "bad_export", f"cannot read what {checkpoint} was trained on ({error}); name its export with --export"
            ) from error
        if kind != "act":
            raise DataError("not_act", f"{checkpoint} is a {kind} policy; only act can be served")
        self._torch, device = torch, "cuda" if torch.cuda.is_available() else "cpu"
        self._model = ACTPolicy.from_pretrained(checkpoint).to(device).eval()
        self._before, self._after = make_pre_post_processors(
            self._model.config, str(checkpoint), preprocessor_overrides={"device_processor": {"device": device}}
        )
        self._columns = repack_map(self._robot)
        self._sizes = {
            key: tuple(self._model.config.input_features[column].shape[1:])
            for key, column in self._columns.items()
            if key in IMAGE_KEYS.values() and column in self._model.config.input_features
        }
        self.metadata: dict[str, Any] = describe(self._robot) | {
            "policy": "an ACT checkpoint",
            "fps": float(info["fps"]),
            "start_state": np.median(firsts["observation.state"].to_pylist(), axis=0).tolist(),
            # At this size the client pads its images and leaves their pixels as they were in training.
            "resize_size": max(map(max, self._sizes.values())),
        }

    def connect(self) -> Callable[[Mapping[str, Any]], dict[str, Any]]:
        return self._infer

    def _infer(self, observation: Mapping[str, Any]) -> dict[str, Any]:
        torch = self._torch
        batch = {self._columns[STATE]: torch.tensor(np.array(observation[STATE], np.float32))}
        for key, size in self._sizes.items():
            batch[self._columns[key]] = torch.tensor(unpadded(observation[key], *size)).permute(2, 0, 1) / 255
        with torch.inference_mode():
            actions = self._after(self._model.predict_action_chunk(self._before(batch)))
        return {"actions": actions[0].cpu().numpy()}


def unpadded(image: Image, height: int, width: int) -> Image:
    """Undoes `resize_with_pad` of an image that was this size."""
    shrink = max(height / image.shape[0], width / image.shape[1])
    rows, columns = int(height / shrink), int(width / shrink)
    top, left = (image.shape[0] - rows) // 2, (image.shape[1] - columns) // 2
    return np.array(PIL.Image.fromarray(image[top : top + rows, left : left + columns]).resize((width, height)))
