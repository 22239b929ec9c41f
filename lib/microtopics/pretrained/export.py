"""The weights of a BERT or DistilBERT model as an ONNX graph, without PyTorch."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

_RUNTIME_OPS = "com.microsoft"  # the domain of ONNX Runtime's fused operators
_WORD_VECTORS = "embeddings.word_embeddings.weight"
_LARGEST_WEIGHT = 63  # with all 8 bits, sums overflow on processors without VNNI


class _Layer(NamedTuple):
    """What an architecture calls the parts of a transformer layer."""

    query: str
    key: str
    value: str
    attended: str
    first_norm: str
    expanded: str
    contracted: str
    second_norm: str


_LAYERS = {
    "bert": (
        "encoder.layer",
        "attention.self.query attention.self.key attention.self.value attention.output.dense "
        "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm",
    ),
    "distilbert": (
        "transformer.layer",
        "attention.q_lin attention.k_lin attention.v_lin attention.out_lin "
        "sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm",
    ),
}


def can_export(config: Mapping[str, Any]) -> bool:
    activation = config.get("hidden_act") or config.get("activation") or ""
    is_plain = config.get("position_embedding_type", "absolute") == "absolute"
    return config.get("model_type") in _LAYERS and "gelu" in activation and is_plain


class _Graph:
    def __init__(self, safetensors: Path, config: Mapping[str, Any]) -> None:
        self.kind = config["model_type"]
        # A model with a head, such as a classifier, has its architecture's name before the other weights' names.
        self.weights = {
            name.removeprefix(f"{self.kind}."): value.astype(np.float32, copy=False)
            for name, value in load_file(safetensors).items()
        }
        self.config = config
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

    def normed_sum(self, first: str, second: str, part: str) -> str:
        total = self.add("Add", first, second)
        return self.add("LayerNormalization", total, *self.pair(part), epsilon=self.config.get("layer_norm_eps", 1e-12))

    def serialised(self, inputs: list[str], output: str, width: int) -> bytes:
        """The ONNX file. The last node's result is named `output`, and has `width` numbers for each token."""
        self.nodes[-1].output[0] = output
        shape = ["batch", "tokens"]
        fed = [helper.make_tensor_value_info(name, TensorProto.INT64, shape) for name in inputs]
        given = helper.make_tensor_value_info(output, TensorProto.FLOAT, [*shape, width])
        whole = helper.make_graph(self.nodes, self.kind, fed, [given], self.constants)
        # The opset and IR versions are no newer than the ONNX Runtime in Spark NLP can read.
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME_OPS, 1)]
        return bytes(helper.make_model(whole, opset_imports=operators, ir_version=8).SerializeToString())


_Dense = Callable[[_Graph, str, str], str]


def classifier_onnx(safetensors: Path, config: Mapping[str, Any]) -> bytes:
    """From padded token ids to `logits`, in the form that Spark NLP loads."""
    graph = _Graph(safetensors, config)
    mask = graph.add("Cast", "attention_mask", to=TensorProto.INT32)
    words = graph.add("Gather", graph.weights[_WORD_VECTORS], "input_ids")
    hidden = _transformer(graph, words, mask, _dense_by_batch)
    weight, bias = graph.pair("classifier")
    graph.add("Add", graph.add("MatMul", hidden, weight.T), bias)
    inputs = ["input_ids", "attention_mask"] + (["token_type_ids"] if graph.kind == "bert" else [])
    return graph.serialised(inputs, "logits", len(bias))


def encoder_onnx(safetensors: Path, config: Mapping[str, Any]) -> bytes:
    """From the token ids of texts of one length to `last_hidden_state`. No text affects another of its batch."""
    graph = _Graph(safetensors, config)
    # The word embeddings are quantised too, since they are most of a multilingual model.
    rounded, scale = _quantise(graph.weights[_WORD_VECTORS], np.iinfo(np.int8).max)
    words = graph.add("Cast", graph.add("Gather", rounded, "input_ids"), to=TensorProto.FLOAT)
    _transformer(graph, graph.add("Mul", words, graph.add("Gather", scale[:, None], "input_ids")), "", _dense_by_token)
    return graph.serialised(["input_ids"], "last_hidden_state", rounded.shape[1])


def _transformer(graph: _Graph, words: str, mask: str, dense: _Dense) -> str:
    positions = graph.weights["embeddings.position_embeddings.weight"]
    if (segments := graph.weights.get("embeddings.token_type_embeddings.weight")) is not None:
        positions = positions + segments[0]  # every token is in the first segment
    in_order = graph.add("Slice", positions, np.array([0], np.int64), graph.add("Shape", "input_ids", start=1))
    hidden = graph.normed_sum(words, in_order, "embeddings.LayerNorm")
    (prefix, parts), config = _LAYERS[graph.kind], graph.config
    heads = config.get("num_attention_heads") or config["n_heads"]
    for number in range(config.get("num_hidden_layers") or config["n_layers"]):
        layer = _Layer(*(f"{prefix}.{number}.{part}" for part in parts.split()))
        projected = [dense(graph, hidden, part) for part in (layer.query, layer.key, layer.value)]
        attention = graph.add("MultiHeadAttention", *projected, "", mask, num_heads=heads, domain=_RUNTIME_OPS)
        hidden = graph.normed_sum(dense(graph, attention, layer.attended), hidden, layer.first_norm)
        expanded = graph.add("Gelu", dense(graph, hidden, layer.expanded), domain=_RUNTIME_OPS)
        hidden = graph.normed_sum(dense(graph, expanded, layer.contracted), hidden, layer.second_norm)
    return hidden


def _dense_by_batch(graph: _Graph, value: str, part: str) -> str:
    """An int8 linear layer that quantises the whole batch with one scale."""
    weight, bias = graph.pair(part)
    rounded, scale = _quantise(weight, _LARGEST_WEIGHT)
    return graph.add("DynamicQuantizeMatMul", value, rounded.T, scale, "", bias, domain=_RUNTIME_OPS)


def _dense_by_token(graph: _Graph, value: str, part: str) -> str:
    """An int8 linear layer that quantises each token with its own scale."""
    weight, bias = graph.pair(part)
    rounded, scale = _quantise(weight, _LARGEST_WEIGHT)
    peak = graph.add("ReduceMax", graph.add("Abs", value), axes=[-1])
    step, zero = np.array(1 / 127, np.float32), np.array(128, np.uint8)  # maps [-1, 1] to the bytes 1 to 255
    quantised = graph.add("QuantizeLinear", graph.add("Div", value, peak), step, zero)
    product = graph.add("MatMulIntegerToFloat", quantised, rounded.T, step, scale, zero, domain=_RUNTIME_OPS)
    return graph.add("Add", graph.add("Mul", product, peak), bias)


def _quantise(weight: np.ndarray, largest: int) -> tuple[np.ndarray, np.ndarray]:
    """The weights as integers of at most `largest` in size, and the scale of each row."""
    scale = np.abs(weight).max(axis=1).clip(1e-12) / largest
    return np.rint(weight / scale[:, None]).astype(np.int8), scale
