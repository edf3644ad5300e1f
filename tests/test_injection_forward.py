import copy
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from tiny import SHAPE, VOCABULARY, assert_close, base_model, injected_model, random_batch, randomise
from transformers import AttentionInterface, AttentionMaskInterface, AutoConfig, AutoModelForCausalLM
from transformers.masking_utils import eager_mask

from senlight import InjectionSpec, InputError, inject
from senlight_injection.attach import bias_parameters, biases, remixed
from senlight_injection.families import decoder_layers, find_site


def explicit_attention(module, query, key, value, attention_mask, scaling, **_):
    """softmax(QK^T / sqrt(d) + B)V, with B as a whole seq x seq matrix."""
    key, value = (tensor.repeat_interleave(query.shape[1] // key.shape[1], dim=1) for tensor in (key, value))
    bias = module.query_shift @ key.transpose(2, 3) * scaling
    weights = (query @ key.transpose(2, 3) * scaling + bias + attention_mask).softmax(-1)
    return (weights @ value).transpose(1, 2), weights


AttentionInterface.register("explicit", explicit_attention)
AttentionMaskInterface.register("explicit", eager_mask)


@pytest.mark.parametrize("family", ["llama", "mistral", "qwen2", "phi3", "gpt2"])
@pytest.mark.parametrize("kernel", ["sdpa", "eager"])
def test_equals_an_explicit_bias_on_the_attention_scores(family, kernel):
    model, reference = (
        injected_model(family, attn_implementation=kernel),
        base_model(family, attn_implementation="explicit"),
    )
    ids, affect = random_batch()
    weights = {name.removesuffix(".affect_bias"): bias for name, bias in biases(model).items()}
    for name, bias in weights.items():

        def compute_shift(attention, args, kwargs, bias=bias):
            features = (args[0] if args else kwargs["hidden_states"]) @ bias.down.T
            shift = sum(affect[..., axis, None] * features @ up for axis, up in enumerate(bias.up.chunk(3)))
            shift = shift.unflatten(-1, (4, -1)).transpose(1, 2)
            if family != "gpt2":
                rotate = sys.modules[type(attention).__module__].apply_rotary_pos_emb
                shift = rotate(shift, shift, *kwargs["position_embeddings"])[0]
            attention.query_shift = shift

        reference.get_submodule(name).register_forward_pre_hook(compute_shift, with_kwargs=True)
    assert_close(model(ids, affect=affect).logits, reference(ids).logits)


@pytest.mark.parametrize("site", ["query", "value"])
def test_equals_three_merged_lora_updates(family, site):
    model, merged = injected_model(family, InjectionSpec(site=site)), base_model(family)
    ids, state = random_batch()[0], (0.7, -0.4, 1.0)
    for layer, bias in zip(decoder_layers(merged), biases(model).values(), strict=True):
        update = sum(level * up.T @ bias.down for level, up in zip(state, bias.up.chunk(3), strict=True))
        weight = find_site(merged.config, layer, site).target.weight.data
        weight = weight.T if family == "gpt2" else weight
        (weight[: len(update)] if site == "query" else weight[-len(update) :]).add_(update.detach())
    assert_close(model(ids, affect=state).logits, merged(ids).logits)


@pytest.mark.parametrize("site", ["query", "value", "residual"])
@pytest.mark.parametrize("form", ["low_rank", "constant"])
def test_only_a_nonzero_state_changes_the_logits(family, site, form):
    model, ids = injected_model(family, InjectionSpec(site=site, form=form)), random_batch()[0]
    plain = base_model(family)(ids).logits
    assert torch.equal(model(ids, affect=(0, 0, 0)).logits, plain)
    assert torch.equal(model(ids).logits, plain)
    for state in torch.eye(3):
        assert (model(ids, affect=state).logits - plain).abs().max() > 0.01


def test_fresh_weights_change_nothing(family):
    ids, affect = random_batch()
    assert torch.equal(inject(base_model(family))(ids, affect=affect).logits, base_model(family)(ids).logits)


def test_a_state_reaches_only_its_own_row_and_later_tokens(family):
    model, (ids, affect) = injected_model(family), random_batch()
    changed = affect.clone()
    changed[1, 4] *= -1
    moved = (model(ids, affect=affect).logits - model(ids, affect=changed).logits).abs().amax(-1)
    assert moved[1, 4] > 0.01
    assert moved[[0, 2]].max() == moved[1, :4].max() == 0


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("site", ["query", "residual"])
def test_checkpointed_gradients_equal_plain_ones(family, site, reentrant):
    def gradients(checkpointed):
        model, (ids, affect) = injected_model(family, InjectionSpec(site=site)).train(), random_batch()
        if checkpointed:
            model.activation_checkpointing_enable({"use_reentrant": reentrant})
        model(ids, affect=affect, labels=ids, use_cache=False).loss.backward()
        assert all(weight.grad.abs().max() > 0 for weight in bias_parameters(model).values())
        return {name: weight.grad for name, weight in model.named_parameters()}

    assert_close(gradients(True), gradients(False))


def test_the_backbone_takes_the_state_when_called_directly(family):
    model, (ids, affect) = injected_model(family), random_batch()
    hidden = model.base_model(input_ids=ids, affect=affect).last_hidden_state
    assert_close(model.lm_head(hidden), model(ids, affect=affect).logits)


def test_threads_keep_their_own_states():
    model, ids = injected_model(), random_batch()[0]
    states = list(torch.rand(8, 3) * 2 - 1)
    expected = [model(ids, affect=state).logits for state in states]
    with ThreadPoolExecutor(4) as pool:
        assert_close(list(pool.map(lambda state: model(ids, affect=state).logits, states * 25)), expected * 25)


def test_a_deep_copy_uses_its_own_weights():
    model, (ids, affect) = injected_model(), random_batch()
    duplicate, expected = copy.deepcopy(model), model.generate(ids, affect=affect, max_new_tokens=4)
    for weight in model.parameters():
        weight.data.zero_()
    assert torch.equal(duplicate.generate(ids, affect=affect, max_new_tokens=4), expected)


def test_remixing_the_weights_equals_remixing_the_state():
    model, (ids, affect), mixing = injected_model(), random_batch(), torch.rand(3, 3) / 3
    assert_close(remixed(model, mixing)(ids, affect=affect).logits, model(ids, affect=affect @ mixing.T).logits)


def test_a_layer_range_leaves_the_other_layers_alone():
    assert list(biases(injected_model(spec=InjectionSpec(layers=(1, 2))))) == ["model.layers.1.self_attn.affect_bias"]
    with pytest.raises(InputError, match="has 2 layers"):
        injected_model(spec=InjectionSpec(layers=(1, 3)))


def test_a_half_precision_model_keeps_full_precision_affect_weights():
    model, (ids, affect) = injected_model(dtype=torch.bfloat16), random_batch()
    assert {weight.dtype for weight in bias_parameters(model).values()} == {torch.float32}
    assert not torch.equal(model(ids, affect=affect).logits, model(ids).logits)


def test_gemma3_with_a_vision_tower_is_injected_on_its_text_side():
    vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = SHAPE | {"head_dim": 16, "vocab_size": VOCABULARY, "initializer_range": 0.2}
    config = AutoConfig.for_model("gemma3", text_config=text, vision_config=vision)
    model, (ids, affect) = randomise(inject(AutoModelForCausalLM.from_config(config).eval())), random_batch()
    steered = model(ids, affect=affect).logits[:, -1]
    assert not torch.equal(steered, model(ids).logits[:, -1])
    output = model.generate(ids, affect=affect, max_new_tokens=2, output_logits=True, return_dict_in_generate=True)
    assert_close(output.logits[0], steered)


def test_other_architectures_are_refused_by_name():
    config = AutoConfig.for_model("gpt_neox", vocab_size=VOCABULARY, **SHAPE)
    with pytest.raises(InputError, match=r"'gpt_neox'.*llama"):
        inject(AutoModelForCausalLM.from_config(config))


def test_injecting_twice_is_refused():
    with pytest.raises(InputError, match="already"):
        inject(injected_model())


@pytest.mark.parametrize(
    "affect", [torch.zeros(1, 3), torch.zeros(3, 1, 3), torch.zeros(1, 9, 3), (0, 0), (1.1, 0, 0), (float("nan"), 0, 0)]
)
def test_a_misshapen_or_out_of_range_state_is_refused(affect):
    model, ids = injected_model(), random_batch()[0]
    with pytest.raises(InputError, match="affect"):
        model(ids, affect=affect)
    with pytest.raises(InputError, match="affect"):
        model.generate(ids, affect=affect, max_new_tokens=1)


def test_training_without_a_state_is_an_error():
    with pytest.raises(InputError, match="no `affect`"):
        injected_model().train()(random_batch()[0])


def test_replacing_the_projection_is_an_error_not_a_lost_state():
    model, (ids, affect) = injected_model(), random_batch()
    model.model.layers[1].self_attn.q_proj = torch.nn.Linear(32, 32)
    with pytest.raises(RuntimeError, match="replaced after inject"):
        model(ids, affect=affect)
