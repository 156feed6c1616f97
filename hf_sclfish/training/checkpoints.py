"""Which checkpoint to resume from, and whether the output folder is ours to write in."""

import json
import logging
import re
import shutil
import zipfile
from pathlib import Path

from ..errors import InputError
from ..results.run import RunRecord

logger = logging.getLogger(__name__)

_MODEL_FILES = ("config.json", "model.safetensors", "pytorch_model.bin", "adapter_model.safetensors")
# A run may be resumed to go further, or on other hardware, but not with other data or other rates and rules.
_MAY_CHANGE = (
    *("max_steps", "num_train_epochs", "per_device_train_batch_size", "scl_batch_size", "gradient_accumulation_steps"),
    *("bf16", "fp16", "packing", "eval_strategy", "eval_steps", "save_strategy", "save_steps", "save_on_each_node"),
    "load_best_model_at_end",
)


def checkpoints_in(folder: Path) -> list[Path]:
    """From the earliest to the latest."""
    found = [path for path in folder.glob("checkpoint-*") if re.fullmatch(r"checkpoint-\d+", path.name)]
    return sorted(found, key=lambda path: int(path.name.partition("-")[2]))


def is_whole(checkpoint: Path) -> bool:
    """Trainer writes its state last, but other processes may still be writing their random state."""
    try:
        json.loads((checkpoint / "trainer_state.json").read_bytes())
    except (OSError, ValueError):
        return False
    record = RunRecord.find(checkpoint)
    random_states = list(checkpoint.glob("rng_state*.pth"))
    complete = (
        record is None or record.settings.get("save_on_each_node") or len(random_states) in (0, record.processes)
    )
    has_weights = any(checkpoint.glob("*.safetensors"))
    return bool(complete) and has_weights and all(map(zipfile.is_zipfile, checkpoint.glob("*.pt*")))


def holds_a_run(folder: Path) -> bool:
    return any((folder / name).exists() for name in _MODEL_FILES) or any(map(is_whole, checkpoints_in(folder)))


def refuse_to_overwrite(folder: Path) -> None:
    if holds_a_run(folder):
        raise InputError(
            f"{folder} already holds a run. Choose another output_dir, or continue that run with "
            "resume_from_checkpoint=True (--resume_from_checkpoint true)."
        )


def resume_point(folder: Path, wanted: str | Path | bool, record: RunRecord) -> Path | None:
    """The checkpoint that `wanted` means: a path, or True for the last whole one. None starts from the beginning."""
    if holds_a_run(folder):
        _require_same_run(folder, record)
    if wanted is not True:
        checkpoint = Path(str(wanted))
        if not is_whole(checkpoint):
            raise InputError(
                f"{wanted} is not a whole checkpoint. Pass resume_from_checkpoint=True for the last whole one."
            )
        _require_same_run(checkpoint, record)
        return checkpoint
    if whole := [checkpoint for checkpoint in checkpoints_in(folder) if is_whole(checkpoint)]:
        return whole[-1]
    if holds_a_run(folder):
        raise InputError(f"{folder} holds a finished model and no checkpoint to resume. Choose another output_dir.")
    logger.warning("There is nothing to resume in %s, so training starts from the beginning.", folder)
    return None


def remove_broken(folder: Path) -> None:
    """What a killed save left would count against `save_total_limit`, and push a whole checkpoint out."""
    if RunRecord.find(folder):
        broken = [checkpoint for checkpoint in checkpoints_in(folder) if not is_whole(checkpoint)]
        for path in (*broken, *folder.glob(".partial-*")):
            logger.warning("Removing %s, which was not saved to its end.", path)
            shutil.rmtree(path)


def _require_same_run(folder: Path, record: RunRecord) -> None:
    other = RunRecord.find(folder) or next(filter(None, map(RunRecord.find, checkpoints_in(folder))), None)
    if other is None:
        raise InputError(f"{folder} holds a run that FishTrainer did not make. Choose another output_dir.")
    differences = [
        name
        for name in other.settings | record.settings
        if name not in _MAY_CHANGE and other.settings.get(name) != record.settings.get(name)
    ]
    differences += ["training data"] * (other.fingerprint != record.fingerprint)
    if differences:
        raise InputError(
            f"{folder} holds a run that differs in {' and '.join(differences)}. Resume it with its own settings. To "
            "train anew, move that folder or choose another output_dir."
        )
