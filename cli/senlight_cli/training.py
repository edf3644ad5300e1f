"""Chains a config's stages into one run folder."""

import shutil
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import torch
from accelerate import Accelerator
from accelerate.utils import set_seed

from senlight_affect.errors import InputError
from senlight_configs.model_folders import model_folder
from senlight_configs.runs import finish_stage, finished_stages, open_run
from senlight_configs.training import TrainConfig
from senlight_corpora.seen import fingerprint, read_seen, write_seen
from senlight_experiments.ablation.trials import Bench
from senlight_experiments.ablation.tuning import Tuner
from senlight_experiments.judges.regressor import Regressor
from senlight_injection.attach import inject, twin
from senlight_injection.decoder import check_fits
from senlight_injection.storage import load_base, load_injection, save_model
from senlight_rl.calibration.stage import calibrate
from senlight_tokenizer.chat import encode_prompt


def run_stages(
    config: TrainConfig, prompts: list[str], dev_prompts: list[str], digests: Mapping[str, str], out: Path
) -> None:
    accelerator = Accelerator()
    set_seed(config.seed)
    base, tokenizer = load_base(config.base_model, dtype=getattr(torch, config.dtype), device_map=accelerator.device)
    longest = max(len(encode_prompt(tokenizer, prompt).ids) for prompt in prompts + dev_prompts)
    check_fits(base, longest, max(config.calibrate.reply_tokens, config.sampling.max_new_tokens))
    model = load_injection(twin(base), config.init) if config.init else inject(twin(base), config.injection)
    if model.config.affect_injection != config.injection.model_dump(mode="json"):
        raise InputError(f"`injection` must match the weights in {config.init}: {model.config.affect_injection}")
    judge = Regressor(config.tune.judge) if "tune" in config.stages else None
    seen = {*map(fingerprint, prompts + dev_prompts), *(read_seen(model_folder(config.init)) if config.init else ())}
    scratch = out / "scratch"
    trainings = {"calibrate": config, "polish": config.for_polishing()}
    # Only the last stage writes to the top of the folder, so a run that was cut short cannot pass as finished.
    folders = {stage: out / stage for stage in config.stages} | {config.stages[-1]: out}

    with ExitStack() as stack:
        if accelerator.is_main_process:
            stack.enter_context(open_run(out, config, digests))
            for folder in folders.values():
                write_seen(folder, seen)
        accelerator.wait_for_everyone()
        done = finished_stages(out)
        for stage in filter(trainings.__contains__, config.stages):
            if stage in done:
                model = load_injection(twin(base), folders[stage])
                continue
            metrics = calibrate(model, tokenizer, trainings[stage], prompts, scratch / stage, accelerator)
            if accelerator.is_main_process:
                save_model(model, folders[stage])
                finish_stage(out, stage, metrics)
        accelerator.end_training()
        if not accelerator.is_main_process:
            return
        if judge and "tune" not in done:
            started = time.monotonic()
            tuner = Tuner(Bench(base, tokenizer, config.sampling), judge, config, dev_prompts, scratch)
            tuned = tuner.injection(model)
            if config.tune.rivals:
                tuner.rivals(prompts[: config.tune.caa_prompts], out)
            save_model(tuned, out)
            finish_stage(out, "tune", {"trials": tuner.log, "seconds": round(time.monotonic() - started)})
        shutil.rmtree(scratch, ignore_errors=True)
    print(f"Trained. Use it with --model {out}", file=sys.stderr)
