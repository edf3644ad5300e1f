"""Tiny random models of each family, so that the tests need no download."""

import re
from collections import Counter

import torch
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer
from transformers import AutoConfig, AutoModelForCausalLM, BertConfig, BertModel, PreTrainedTokenizerFast

from senlight import inject
from senlight_corpora.catalogue import named_set
from senlight_corpora.prompt_sets import read_prompts
from senlight_injection.attach import biases

VOCABULARY = 600
SHAPE = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
}
# Several have queries wider than the hidden size, or a sliding window shorter than the test prompts.
FAMILIES = {
    "llama": SHAPE,
    "mistral": SHAPE | {"head_dim": 16, "sliding_window": 5},
    "qwen2": SHAPE,
    "qwen3": SHAPE | {"head_dim": 16},
    "gemma3_text": SHAPE
    | {"head_dim": 16, "sliding_window": 5, "layer_types": ["sliding_attention", "full_attention"]},
    "phi3": SHAPE,
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4, "attn_pdrop": 0.0, "resid_pdrop": 0.0, "embd_pdrop": 0.0},
}
TEMPLATE = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)


def base_model(family="llama", seed=0, **options):
    torch.manual_seed(seed)
    tokens = {"vocab_size": VOCABULARY, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    config = AutoConfig.for_model(family, initializer_range=0.2, **FAMILIES[family], **tokens)
    return AutoModelForCausalLM.from_config(config, **options).eval()


def randomise(model):
    torch.manual_seed(1)
    for bias in biases(model).values():
        bias.up.data.normal_(std=0.4)
    return model


def injected_model(family="llama", spec=None, **options):
    return randomise(inject(base_model(family, **options), spec))


def tokenizer():
    trained = ByteLevelBPETokenizer()
    special = ["<|pad|>", "<|start|>", "<|end|>"]
    trained.train_from_iterator(read_prompts("chat-train"), VOCABULARY, special_tokens=special, show_progress=False)
    return PreTrainedTokenizerFast(
        tokenizer_object=trained._tokenizer,
        pad_token="<|pad|>",
        bos_token="<|start|>",
        eos_token="<|end|>",
        chat_template=TEMPLATE,
    )


def save_encoder(folder):
    # Counted, not trained: the trainer breaks ties differently from run to run.
    texts = [example.text.lower() for example in named_set("own")["train"]]
    words = Counter(word for text in texts for word in re.findall(r"[a-z]+|\S", text))
    names = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *(word for word, _ in words.most_common(2996))]
    counted = BertWordPieceTokenizer({name: number for number, name in enumerate(names)})
    PreTrainedTokenizerFast(tokenizer_object=counted._tokenizer, pad_token="[PAD]").save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = BertConfig(vocab_size=3000, hidden_dropout_prob=0.05, initializer_range=0.1, **shape)
    BertModel(config).save_pretrained(folder)


def random_batch(rows=3, length=9):
    """Ids, and a different state for every token."""
    generator = torch.Generator().manual_seed(2)
    ids = torch.randint(3, VOCABULARY, (rows, length), generator=generator)
    return ids, torch.rand(rows, length, 3, generator=generator) * 2 - 1


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)
