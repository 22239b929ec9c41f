"""A BERT or DistilBERT token classifier's weights as an ONNX model, without PyTorch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

_RUNTIME_OPS = "com.microsoft"
_LARGEST_WEIGHT = 63  # with all 8 bits, sums overflow on processors without VNNI


class _Layer(NamedTuple):
    """What an architecture calls the parts of a transformer layer."""

    query: str
    key: str
    value: str
    attended: str
    first_norm: str
    widened: str
    narrowed: str
    second_norm: str


_LAYERS = {
    "bert": (
        "bert.encoder.layer",
        "attention.self.query attention.self.key attention.self.value attention.output.dense "
        "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm",
    ),
    "distilbert": (
        "distilbert.transformer.layer",
        "attention.q_lin attention.k_lin attention.v_lin attention.out_lin "
        "sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm",
    ),
}


class _Graph:
    def __init__(self, weights: Mapping[str, np.ndarray], epsilon: float) -> None:
        self.weights, self.epsilon = weights, epsilon
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, op: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(op, names, [f"value{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def _constant(self, value: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def pair(self, part: str) -> tuple[np.ndarray, np.ndarray]:
        return self.weights[f"{part}.weight"], self.weights[f"{part}.bias"]

    def dense(self, value: str, part: str) -> str:
        """With the weights as bytes, one scale for each output."""
        weight, bias = self.pair(part)
        scale = np.abs(weight).max(axis=1).clip(1e-12) / _LARGEST_WEIGHT
        rounded = np.rint(weight.T / scale).astype(np.int8)
        return self.add("DynamicQuantizeMatMul", value, rounded, scale, "", bias, domain=_RUNTIME_OPS)

    def normed_sum(self, first: str, second: str, part: str) -> str:
        total = self.add("Add", first, second)
        return self.add("LayerNormalization", total, *self.pair(part), epsilon=self.epsilon)


def write_onnx(safetensors: Path, config: Mapping[str, Any], target: Path) -> None:
    kind = config["model_type"]
    weights = {name: value.astype(np.float32) for name, value in load_file(safetensors).items()}
    graph = _Graph(weights, config.get("layer_norm_eps", 1e-12))
    mask = graph.add("Cast", "attention_mask", to=TensorProto.INT32)
    hidden = _embeddings(graph, f"{kind}.embeddings")
    prefix, parts = _LAYERS[kind]
    for number in range(config.get("num_hidden_layers") or config["n_layers"]):
        layer = _Layer(*(f"{prefix}.{number}.{part}" for part in parts.split()))
        hidden = _layer(graph, hidden, mask, layer, config.get("num_attention_heads") or config["n_heads"])
    weight, bias = graph.pair("classifier")
    graph.add("Add", graph.add("MatMul", hidden, weight.T), bias)
    graph.nodes[-1].output[0] = "logits"

    shape = ["batch", "tokens"]
    fed = ["input_ids", "attention_mask"] + (["token_type_ids"] if kind == "bert" else [])
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, shape) for name in fed]
    logits = helper.make_tensor_value_info("logits", TensorProto.FLOAT, [*shape, len(bias)])
    whole = helper.make_graph(graph.nodes, kind, inputs, [logits], graph.constants)
    # No newer than the ONNX Runtime in Spark NLP.
    operators = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME_OPS, 1)]
    onnx.save(helper.make_model(whole, opset_imports=operators, ir_version=8), target)


def _embeddings(graph: _Graph, prefix: str) -> str:
    positions = graph.weights[f"{prefix}.position_embeddings.weight"]
    if (segments := graph.weights.get(f"{prefix}.token_type_embeddings.weight")) is not None:
        positions = positions + segments[0]  # every token is in the first segment
    length = graph.add("Shape", "input_ids", start=1)
    placed = graph.add("Slice", positions, np.array([0], np.int64), length)
    words = graph.add("Gather", graph.weights[f"{prefix}.word_embeddings.weight"], "input_ids")
    return graph.normed_sum(words, placed, f"{prefix}.LayerNorm")


def _layer(graph: _Graph, hidden: str, mask: str, layer: _Layer, heads: int) -> str:
    projected = [graph.dense(hidden, part) for part in (layer.query, layer.key, layer.value)]
    attention = graph.add("MultiHeadAttention", *projected, "", mask, num_heads=heads, domain=_RUNTIME_OPS)
    hidden = graph.normed_sum(graph.dense(attention, layer.attended), hidden, layer.first_norm)
    widened = graph.add("Gelu", graph.dense(hidden, layer.widened), domain=_RUNTIME_OPS)
    return graph.normed_sum(graph.dense(widened, layer.narrowed), hidden, layer.second_norm)
