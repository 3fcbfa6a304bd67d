"""OpenPI's data and training configs for our robots."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import openpi.models.pi0_config as pi0_config
import openpi.shared.normalize as normalize
import openpi.training.config as upstream
import openpi.training.optimizer as optimizer
import openpi.training.weight_loaders as weight_loaders
import openpi.transforms as transforms

from act_dataset.observation import ACTIONS, describe, repack_map
from act_dataset.robots import ROBOTS, Robot
from act_dataset.training.openpi.exported import norm_stats, read_export
from act_dataset.training.openpi.transforms import Inputs, Outputs

_LORA = {"paligemma_variant": "gemma_2b_lora", "action_expert_variant": "gemma_300m_lora"}
# pi0.5 has no input for the state but the prompt's tokens: without discrete_state_input it never sees the state.
_PI05 = {"pi05": True, "discrete_state_input": True}
_MODELS: dict[str, dict[str, Any]] = {"pi05": _PI05, "pi05_lora": _PI05 | _LORA, "pi0": {}, "pi0_lora": _LORA}


@dataclass(frozen=True)
class RobotData(upstream.DataConfigFactory):
    repo_id: str | None = None
    """The export's folder. None when serving, where the statistics come from the checkpoint."""
    robot: str = "rm75"

    def create(self, assets_dirs: Path, model_config: Any) -> Any:
        robot, stats = ROBOTS[self.robot], None
        if self.repo_id is not None:
            # Computed on every start, which takes seconds, so that they can be neither missing nor stale.
            computed = norm_stats(read_export(Path(self.repo_id)), model_config.action_horizon)
            stats = {key: normalize.NormStats(**dataclasses.asdict(values)) for key, values in computed.items()}
        columns = repack_map(robot)
        return upstream.DataConfig(
            repo_id=self.repo_id,
            # The default is repo_id, and an absolute one would put the statistics outside the checkpoint.
            asset_id=robot.name,
            norm_stats=stats,
            use_quantile_norm=model_config.pi05,
            repack_transforms=transforms.Group(inputs=[transforms.RepackTransform(columns)]),
            data_transforms=transforms.Group(inputs=[Inputs(robot)], outputs=[Outputs(robot)]),
            model_transforms=upstream.ModelTransformFactory()(model_config),
            action_sequence_keys=(columns[ACTIONS],),
            prompt_from_task=True,
        )


def train_config(robot: Robot, model: str, horizon: int, export_folder: Path | None = None) -> Any:
    """The TrainConfig named MODEL_ROBOT, such as pi05_rm75, which fine-tunes the published base weights."""
    network = pi0_config.Pi0Config(action_horizon=horizon, **_MODELS[model])
    base = model.removesuffix("_lora")
    return upstream.TrainConfig(
        name=f"{model}_{robot.name}",
        model=network,
        data=RobotData(repo_id=None if export_folder is None else str(export_folder.resolve()), robot=robot.name),
        weight_loader=weight_loaders.CheckpointWeightLoader(f"gs://openpi-assets/checkpoints/{base}_base/params"),
        freeze_filter=network.get_freeze_filter(),
        ema_decay=0.999 if model == base else None,
        lr_schedule=optimizer.CosineDecaySchedule(warmup_steps=1000, peak_lr=5e-5, decay_steps=30_000, decay_lr=5e-6),
        num_train_steps=30_000,
        # Upstream's default sends camera images to an outside service.
        wandb_enabled=False,
        policy_metadata=describe(robot),
    )
