import json

import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from tiny import assert_close, base_model, injected_model, random_batch, randomise
from transformers import BitsAndBytesConfig

from senlight import InputError, add_lora, inject, load_injection, load_model, save_model
from senlight_injection.attach import bias_parameters
from senlight_injection.storage import load_base

IDS, AFFECT = random_batch()


def logits(model):
    return model.eval()(IDS, affect=AFFECT).logits


def train_a_step(model):
    optimizer = torch.optim.SGD([weight for weight in model.parameters() if weight.requires_grad], lr=0.5)
    model.train()(IDS, affect=AFFECT, labels=IDS).loss.backward()
    optimizer.step()
    return model


def lora(family="llama", **options):
    return LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear", fan_in_fan_out=family == "gpt2", **options)


def test_reloaded_equals_saved(family, tmp_path):
    model = injected_model(family)
    save_model(model, tmp_path)
    assert torch.equal(logits(load_injection(base_model(family), tmp_path)), logits(model))


def test_a_save_pretrained_folder_reloads_with_its_affect_weights(family, tmp_path, tokenizer):
    model = injected_model(family)
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert torch.equal(logits(load_model(tmp_path)[0]), logits(model))


def test_lora_trains_saves_disables_and_merges_with_the_affect_weights(family, tmp_path):
    untrained = logits(injected_model(family))
    model = train_a_step(add_lora(injected_model(family), lora(family)))
    trained = logits(model)
    assert all(weight.grad.any() for name, weight in bias_parameters(model).items() if "modules_to_save" in name)
    first = model.generate(IDS, affect=AFFECT, max_new_tokens=3, output_logits=True, return_dict_in_generate=True)
    assert_close(first.logits[0], trained[:, -1])
    with model.disable_adapter():
        assert_close(logits(model), untrained)
    save_model(model, tmp_path)
    assert_close(logits(load_injection(base_model(family), tmp_path)), trained)
    assert_close(logits(model.merge_and_unload()), trained)


def test_injecting_after_peft_and_using_dora_are_refused():
    with pytest.raises(InputError, match="inject the base model first"):
        inject(get_peft_model(base_model(), lora()))
    with pytest.raises(InputError, match="DoRA"):
        logits(get_peft_model(injected_model(), lora(use_dora=True)))


def test_a_four_bit_model_steers_trains_and_reloads(family, tmp_path, tokenizer):
    base_model(family).save_pretrained(tmp_path / "base")
    tokenizer.save_pretrained(tmp_path / "base")
    four_bit = BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4")
    model = randomise(inject(load_base(str(tmp_path / "base"), quantization_config=four_bit)[0]))
    assert (logits(model) - model(IDS).logits).abs().max() > 0.01
    before = logits(model)
    model = train_a_step(add_lora(model, lora(family)))
    assert not torch.equal(logits(model), before)
    save_model(model, tmp_path / "run")
    assert_close(logits(load_model(tmp_path / "run", quantization_config=four_bit)[0]), logits(model))


@pytest.mark.parametrize("other", [{"seed": 5}, {"family": "qwen2"}])
def test_weights_for_another_base_model_are_refused(tmp_path, other):
    save_model(injected_model(), tmp_path)
    with pytest.raises(InputError, match="another base model"):
        load_injection(base_model(**other), tmp_path)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_the_same_base_in_half_precision_is_accepted(tmp_path, dtype):
    model = injected_model()
    save_model(model, tmp_path)
    assert_close(bias_parameters(load_injection(base_model().to(dtype), tmp_path)), bias_parameters(model))


def test_missing_weights_and_newer_formats_are_refused(tmp_path):
    save_model(injected_model(), tmp_path)
    weights = load_file(tmp_path / "injection.safetensors")
    save_file({key: value.clone() for key, value in list(weights.items())[1:]}, tmp_path / "injection.safetensors")
    with pytest.raises(InputError, match="does not hold the affect weights"):
        load_injection(base_model(), tmp_path)
    (tmp_path / "injection.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="format 2"):
        load_injection(base_model(), tmp_path)


def test_a_plain_checkpoint_is_not_passed_off_as_injected(base_folder):
    with pytest.raises(InputError, match="plain model"):
        load_model(base_folder)
