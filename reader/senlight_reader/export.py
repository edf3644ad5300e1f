"""The network as one int8 ONNX graph, beside the tokenizer and manifest that it is read with."""

import logging
import shutil
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import torch
from peft.tuners.lora import LoraLayer

from senlight_affect.contract import HISTORY
from senlight_reader.inputs import SLOT_WIDTH
from senlight_reader.manifest import GRAPH, MANIFEST, TOKENIZER, read_manifest
from senlight_reader.network import Network
from senlight_reader.quantisation import quantise
from senlight_reader.storage import load_network


def export_onnx(folder: Path, out: Path) -> None:
    """`out` must not exist. It appears whole or not at all."""
    manifest = read_manifest(folder)
    network, tokenizer = load_network(folder)
    graph = quantise(_float_graph(merged(network), manifest.reader.message_width))
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as scratch:
        draft = Path(scratch) / "export"
        draft.mkdir()
        tokenizer.save(str(draft / TOKENIZER), pretty=False)
        onnx.helper.set_model_props(graph, manifest.graph_stamp(draft))
        onnx.save(graph, draft / GRAPH)
        shutil.copyfile(folder / MANIFEST, draft / MANIFEST)
        draft.rename(out)


def merged(network: Network) -> Network:
    """Folds the adapter into the backbone, in place."""
    for name, module in list(network.named_modules()):
        if isinstance(module, LoraLayer):
            module.merge()
            network.set_submodule(name, module.get_base_layer())
    return network.eval()


def _float_graph(network: Network, width: int) -> onnx.ModelProto:
    network.encoder.backbone.set_attn_implementation("eager")
    example = (torch.full((2, 9), 5), torch.zeros(2, HISTORY, width), torch.zeros(2, HISTORY + 1, SLOT_WIDTH))
    free = torch.export.Dim.DYNAMIC
    # The exporter reports optional packages that it did not find, and its own deprecations.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            network,
            example,
            input_names=["ids", "history", "state"],
            output_names=["vector", "outputs"],
            dynamic_shapes=({0: free, 1: free}, {0: free}, {0: free}),
            opset_version=20,
            verbose=False,
        )
    assert program is not None
    return program.model_proto
