"""Chains the reader's stages into one run folder."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import torch
from accelerate import Accelerator

from senlight_configs.files import write_json
from senlight_configs.reader import ReaderConfig
from senlight_configs.runs import finish_stage, finished_stages, open_run
from senlight_reader.inputs import Windower
from senlight_reader.manifest import MANIFEST, WEIGHTS, Manifest, file_sha256, reader_folder
from senlight_reader.storage import load_network, load_weights, new_network, save_weights
from senlight_reader.training.adapt import adapt
from senlight_reader.training.calibration import calibrate
from senlight_reader.training.context import train_context
from senlight_reader.training.encoding import message_vectors
from senlight_reader.training.histories import Histories, texts_of
from senlight_reader.training.plan import Plan


def train_reader(config: ReaderConfig, plan: Plan, out: Path) -> None:
    """Only `adapt` is long, so only it is checkpointed and shared between processes."""
    if (out / MANIFEST).exists():
        return
    accelerator = Accelerator()
    torch.manual_seed(config.seed)
    network, tokenizer = load_network(reader_folder(config.init)) if config.init else new_network(config.reader)
    network.to(accelerator.device)
    windower, scratch = Windower(tokenizer, config.reader), out / "scratch"
    with ExitStack() as stack:
        if accelerator.is_main_process:
            stack.enter_context(open_run(out, config, plan.digests))
        accelerator.wait_for_everyone()
        if "adapt" in finished_stages(out):
            load_weights(network, scratch / WEIGHTS)
        elif config.adapt:
            metrics = adapt(network, windower, plan.adapt, config.adapt, config.seed, scratch / "adapt.pt", accelerator)
            if accelerator.is_main_process:
                save_weights(network, scratch / WEIGHTS)
                finish_stage(out, "adapt", metrics)
        accelerator.end_training()
        if not accelerator.is_main_process:
            return

        examples = [example for example, _ in plan.context] + [example for dev in plan.dev for example in dev]
        histories = Histories(network, message_vectors(network.encoder, windower, texts_of(examples)))
        if config.context:
            finish_stage(out, "context", train_context(network, histories, plan.context, config.context, config.seed))
        metrics = calibrate(network, histories, plan.dev, config.calibrate)
        finish_stage(out, "calibrate", metrics)
        save_weights(network, out / WEIGHTS, torch.float16)
        manifest = Manifest(
            reader=config.reader,
            weights_sha256=file_sha256(out / WEIGHTS),
            crisis_threshold=metrics["crisis_threshold"],
            unsure_below=metrics["unsure_below"],
            tolerance=config.calibrate.tolerance,
            has_ekman=plan.has_ekman,
        )
        # Written last, so that a run which was cut short cannot pass as finished.
        write_json(out / MANIFEST, manifest.model_dump(mode="json"))
        shutil.rmtree(scratch, ignore_errors=True)
