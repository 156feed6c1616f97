import shutil

import pytest
import torch
from peft import LoraConfig
from safetensors.torch import load_file, save_file
from transformers import TrainerCallback

from hf_sclfish import FishTrainer
from hf_sclfish.errors import InputError
from tests.toys import assert_same_weights, config, tiny_model, tiny_tokenizer, toy_dataset


class Killed(BaseException):
    pass


class KillAt(TrainerCallback):
    def __init__(self, step):
        self.step = step

    def on_step_begin(self, args, state, control, **kwargs):
        if state.global_step == self.step:
            raise Killed


def make(folder, lora=False, callbacks=None, rows=48, **settings):
    """An epoch is four iterations, so the run crosses two boundaries."""
    settings = {
        "max_steps": 10,
        "warmup_steps": 2,
        "save_strategy": "steps",
        "save_steps": 2,
        "save_total_limit": 2,
    } | settings
    return FishTrainer(
        tiny_model(hidden_dropout_prob=0.1),
        config(folder, **settings),
        train_dataset=toy_dataset(rows=rows),
        processing_class=tiny_tokenizer(),
        peft_config=LoraConfig(r=2, target_modules="all-linear") if lora else None,
        callbacks=callbacks,
    )


def unbroken(folder, **settings):
    trainer = make(folder / "unbroken", **settings)
    trainer.train()
    return trainer.model


@pytest.mark.parametrize(
    ("step", "settings"),
    [
        (1, {}),
        (5, {}),
        (7, {}),
        (7, {"lora": True}),
        (7, {"bf16": True}),
        (7, {"algorithm": "scl-erm", "gradient_accumulation_steps": 2, "rows": 96}),
        (7, {"domains_per_step": 2, "balance_classes": True}),
    ],
)
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path, step, settings):
    with pytest.raises(Killed):
        make(tmp_path / "run", callbacks=[KillAt(step)], **settings).train()
    resumed = make(tmp_path / "run", **settings)
    resumed.train(resume_from_checkpoint=True)
    assert_same_weights(resumed.model, unbroken(tmp_path, **settings))


@pytest.mark.parametrize("name", ["optimizer.pt", "rng_state.pth"])
def test_a_run_killed_while_saving_resumes_from_the_checkpoint_before(tmp_path, monkeypatch, name):
    save = torch.save

    def dying(content, path, *args, **kwargs):
        save(content, path, *args, **kwargs)
        if str(path).endswith(f"checkpoint-6/{name}"):
            with open(path, "r+b") as file:
                file.truncate(100)
            raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(torch, "save", dying)
        make(tmp_path / "run", save_total_limit=1).train()
    resumed = make(tmp_path / "run", save_total_limit=1)
    resumed.train(resume_from_checkpoint=True)
    assert_same_weights(resumed.model, unbroken(tmp_path))


def test_a_model_with_legacy_weight_names_resumes_whole(tmp_path):
    tiny_model().save_pretrained(tmp_path / "legacy")
    path = tmp_path / "legacy/model.safetensors"
    renamed = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): weight
        for name, weight in load_file(path).items()
    }
    save_file(renamed, path)

    def run(resume=None):
        args = config(tmp_path / ("resumed" if resume else "whole"), max_steps=4, save_strategy="steps", save_steps=2)
        trainer = FishTrainer(path.parent, args, train_dataset=toy_dataset(), processing_class=tiny_tokenizer())
        trainer.train(resume)
        return trainer.model

    whole = run()
    assert_same_weights(run(tmp_path / "whole/checkpoint-2"), whole)


def test_resuming_a_finished_run_adds_no_step(tmp_path):
    expected = unbroken(tmp_path, lr_scheduler_type="constant")
    resumed = make(tmp_path / "unbroken", lr_scheduler_type="constant")
    assert resumed.train(resume_from_checkpoint=True).global_step == 10
    assert_same_weights(resumed.model, expected)


def test_another_runs_folder_is_left_as_it_is(tmp_path):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    first = make(tmp_path)
    first.train()
    first.save_model()
    before = contents()
    with pytest.raises(InputError, match="already holds a run"):
        make(tmp_path).train()
    with pytest.raises(InputError, match="differs in algorithm and training data"):
        make(tmp_path, algorithm="erm", rows=60).train(resume_from_checkpoint=True)
    with pytest.raises(InputError, match="differs in meta_learning_rate and balance_classes"):
        make(tmp_path, meta_learning_rate=0.9, balance_classes=True).train(resume_from_checkpoint=True)
    assert contents() == before

    for checkpoint in tmp_path.glob("checkpoint-*"):
        shutil.rmtree(checkpoint)
    with pytest.raises(InputError, match="finished model"):
        make(tmp_path).train(resume_from_checkpoint=True)
