from threading import Thread

import pytest
import torch
from tiny import assert_close, injected_model, random_batch
from transformers import DynamicCache, TextIteratorStreamer

STEPS = 5


def generate(model, ids, **options):
    options = {"attention_mask": torch.ones_like(ids), "eos_token_id": None} | options
    output = model.generate(ids, max_new_tokens=STEPS, output_logits=True, return_dict_in_generate=True, **options)
    return output.sequences, torch.stack(output.logits, dim=1)


def uncached_logits(model, sequences, affect):
    """One forward pass in which the new tokens carry the prompt's last state."""
    states = torch.cat([affect, affect[:, -1:].expand(-1, STEPS, -1)], dim=1)
    return model(sequences, affect=states, use_cache=False).logits[:, -STEPS - 1 : -1]


@pytest.mark.parametrize(
    "options",
    [{}, {"use_cache": False}, {"do_sample": True}, {"prefill_chunk_size": 4}, {"cache_implementation": "static"}],
    ids=str,
)
def test_cached_equals_uncached(family, options):
    model, (ids, affect) = injected_model(family), random_batch()
    sequences, logits = generate(model, ids, affect=affect, **options)
    assert_close(logits, uncached_logits(model, sequences, affect))


def test_the_first_generated_token_is_already_steered(family):
    model, ids = injected_model(family), random_batch()[0]
    on_the_last_token = torch.zeros(*ids.shape, 3)
    on_the_last_token[:, -1] = 1
    plain = generate(model, ids)[1][:, 0]
    for affect in ((1, 1, 1), on_the_last_token):
        assert (generate(model, ids, affect=affect)[1][:, 0] - plain).abs().amax(-1).min() > 0.01


@pytest.mark.parametrize("beams", [1, 3])
def test_a_left_padded_batch_equals_single_rows(family, beams):
    model, (ids, affect), pads = injected_model(family), random_batch(), (0, 3, 5)
    mask = torch.arange(ids.shape[1]) >= torch.tensor(pads)[:, None]
    sequences, logits = generate(model, ids * mask, attention_mask=mask.long(), affect=affect, num_beams=beams)
    for row, pad in enumerate(pads):
        alone = generate(model, ids[None, row, pad:], affect=affect[None, row, pad:], num_beams=beams)
        assert torch.equal(sequences[row, pad:], alone[0][0])
        assert_close(logits[row * beams : (row + 1) * beams], alone[1])


def test_each_of_several_samples_keeps_its_rows_state(family):
    model, (ids, affect) = injected_model(family), random_batch()
    sequences, logits = generate(model, ids, affect=affect[:, 0].tolist(), do_sample=True, num_return_sequences=2)
    per_token = affect[:, :1].expand_as(affect).repeat_interleave(2, dim=0)
    assert_close(logits, uncached_logits(model, sequences, per_token))


def test_a_reused_cache_keeps_the_earlier_turns_states(family):
    model, (ids, affect) = injected_model(family), random_batch()
    cache = DynamicCache(config=model.config)
    model(ids[:, :4], affect=affect[:, :4], cache=cache)
    sequences, logits = generate(model, ids, affect=affect, cache=cache)
    assert_close(logits, uncached_logits(model, sequences, affect))


def test_embeddings_can_stand_in_for_ids(family):
    model, (ids, affect) = injected_model(family), random_batch()
    embedded = model.generate(inputs_embeds=model.get_input_embeddings()(ids), affect=affect, max_new_tokens=STEPS)
    assert torch.equal(embedded, model.generate(input_ids=ids, affect=affect, max_new_tokens=STEPS)[:, ids.shape[1] :])


def test_streaming_from_another_thread_gives_the_same_text(family, tokenizer):
    model, (ids, affect) = injected_model(family), random_batch(rows=1)
    streamer = TextIteratorStreamer(tokenizer, skip_prompt=True, timeout=60)
    Thread(target=generate, args=(model, ids), kwargs={"affect": affect, "streamer": streamer}).start()
    assert "".join(streamer) == tokenizer.decode(generate(model, ids, affect=affect)[0][0, -STEPS:])
