"""What runs the network: the int8 graph, built on first use, or PyTorch as the reference."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from senlight_affect.errors import InputError, first_line
from senlight_reader.manifest import GRAPH, MANIFEST, TOKENIZER, Manifest

Floats = NDArray[np.float32]
Engine = Callable[[NDArray[np.int64], Floats, Floats], tuple[Floats, Floats]]
"""`Network.forward`, on NumPy arrays."""
EXPORT_VERSION = 1


def onnx_engine(folder: Path, manifest: Manifest, threads: int | None) -> tuple[Engine, Tokenizer]:
    export = folder if (folder / GRAPH).is_file() else _built(folder, manifest)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or 0
    # Idle threads would otherwise spin after each call, on the cores that the tokenizer and the LLM need.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        with ThreadPoolExecutor(1) as pool:
            loading = pool.submit(onnxruntime.InferenceSession, export / GRAPH, options, ["CPUExecutionProvider"])
            tokenizer, session = Tokenizer.from_file(str(export / TOKENIZER)), loading.result()
    except Exception as error:  # Both libraries raise plain `Exception`.
        raise InputError(f"{export} is damaged; delete it and export again ({first_line(error)})") from None
    if session.get_modelmeta().custom_metadata_map != manifest.graph_stamp(export):
        raise InputError(f"{export / GRAPH} does not belong with its {MANIFEST} and {TOKENIZER}; export it again")
    return lambda ids, history, state: session.run(None, {"ids": ids, "history": history, "state": state}), tokenizer


def torch_engine(folder: Path) -> tuple[Engine, Tokenizer]:
    import torch

    from senlight_reader.export import merged
    from senlight_reader.storage import load_network

    network, tokenizer = load_network(folder)
    merged(network)

    @torch.inference_mode()
    def run(*arrays: NDArray[np.generic]) -> tuple[Floats, Floats]:
        vector, outputs = network(*map(torch.from_numpy, arrays))
        return vector.numpy(), outputs.numpy()

    return run, tokenizer


def _built(folder: Path, manifest: Manifest) -> Path:
    from platformdirs import user_cache_path

    cache = Path(os.environ.get("SENLIGHT_CACHE_DIR") or user_cache_path("senlight"))
    export = cache / "readers" / f"{manifest.weights_sha256[:24]}-{EXPORT_VERSION}"
    if not export.is_dir():
        from filelock import FileLock

        from senlight_reader.export import export_onnx

        export.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(export.with_suffix(".lock")):
            if not export.is_dir():
                print(f"Building the reader's int8 graph in {export}. This happens once.", file=sys.stderr)
                export_onnx(folder, export)
    return export
