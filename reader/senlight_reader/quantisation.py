"""Int8 weights for the backbone of an ONNX graph.

The stock dynamic quantiser scales activations over the whole batch, so a message's reading would depend on its
neighbours. Here each token has its own scale.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

# Seven bits, because AVX2 adds pairs of 8-bit products in 16 bits, and eight-bit weights could overflow them.
WEIGHT_LEVELS = 63
TOKEN_LEVELS = 127


class _Rewriter:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, np.ndarray] = {}
        self.quantised: dict[str, tuple[str, str]] = {}

    def constant(self, name: str, value: np.ndarray) -> str:
        self.constants[name] = value
        return name

    def node(self, kind: str, inputs: list[str], output: str, **attributes: object) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))  # type: ignore[arg-type]
        return output

    def tokens(self, name: str) -> tuple[str, str]:
        """The bytes of an activation and each token's largest magnitude; shared by every product that reads it."""
        if name not in self.quantised:
            last = self.constant("last_axis", np.array([-1]))
            peak = self.node("ReduceMax", [self.node("Abs", [name], f"{name}.abs"), last], f"{name}.peak")
            unit = self.node("Div", [name, peak], f"{name}.unit")
            step = self.constant("token_step", np.array(1 / TOKEN_LEVELS, np.float32))
            zero = self.constant("token_zero", np.array(128, np.uint8))
            self.quantised[name] = self.node("QuantizeLinear", [unit, step, zero], f"{name}.bytes"), peak
        return self.quantised[name]

    def product(self, node: onnx.NodeProto, weight: np.ndarray) -> None:
        (tokens, peak), out = self.tokens(node.input[0]), node.output[0]
        levels, scales = _levels(weight, 0, WEIGHT_LEVELS)
        weights = self.constant(f"{out}.weight", levels), self.constant(f"{out}.scale", scales.ravel())
        inputs = [tokens, weights[0], "token_step", weights[1], "token_zero"]
        self.node("Mul", [self.node("MatMulIntegerToFloat", inputs, f"{out}.unit", domain="com.microsoft"), peak], out)

    def lookup(self, node: onnx.NodeProto, table: np.ndarray) -> None:
        ids, out = node.input[1], node.output[0]
        levels, scales = _levels(table, 1, 127)
        rows = self.node("Gather", [self.constant(f"{out}.table", levels), ids], f"{out}.rows")
        sizes = self.node("Gather", [self.constant(f"{out}.scale", scales), ids], f"{out}.sizes")
        self.node("Mul", [self.node("Cast", [rows], f"{out}.float", to=TensorProto.FLOAT), sizes], out)


def _levels(values: np.ndarray, axis: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    scales = np.maximum(np.abs(values).max(axis, keepdims=True), 1e-12) / most
    return np.round(values / scales).astype(np.int8), scales.astype(np.float32)


def quantise(model: onnx.ModelProto) -> onnx.ModelProto:
    """In place. The heads, which come after the output `vector`, stay in float32."""
    graph, rewriter = model.graph, _Rewriter()
    weights = {tensor.name: tensor for tensor in graph.initializer if len(tensor.dims) == 2}
    in_encoder = _ancestors(graph, "vector")
    for node in graph.node:
        if node.op_type == "Gather" and node.input[1] == "ids" and node.input[0] in weights:
            rewriter.lookup(node, numpy_helper.to_array(weights[node.input[0]]))
        elif node.op_type == "MatMul" and node.output[0] in in_encoder and node.input[1] in weights:
            rewriter.product(node, numpy_helper.to_array(weights[node.input[1]]))
        else:
            rewriter.nodes.append(node)
    used = {name for node in rewriter.nodes for name in node.input}
    constants = [tensor for tensor in graph.initializer if tensor.name in used]
    constants += [numpy_helper.from_array(value, name) for name, value in rewriter.constants.items()]
    # Notes on nodes hold stack traces, with the paths of the machine that exported them.
    for node in rewriter.nodes:
        node.ClearField("metadata_props")
    return helper.make_model(
        helper.make_graph(rewriter.nodes, "vibrato", graph.input, graph.output, constants),
        opset_imports=[*model.opset_import, helper.make_opsetid("com.microsoft", 1)],
        ir_version=model.ir_version,
    )


def _ancestors(graph: onnx.GraphProto, name: str) -> set[str]:
    needed = {name}
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
    return needed
