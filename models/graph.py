"""Compiles a BERT or RoBERTa base, what was trained on it and a head to a fused int8 ONNX graph.

PyTorch's exporter leaves attention unfused and takes seconds to import and trace.
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from firstlight.models.quantization import Tensors, quantize


class _Graph:
    def __init__(self, weights: Tensors, lora_scale: float, epsilon: float) -> None:
        self.weights = {
            re.sub(r"^(?:ro)?berta?\.", "", name): tensor.astype(np.float32, copy=False)
            for name, tensor in weights.items()
        }
        self.lora_scale = lora_scale
        self.epsilon = epsilon
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = []
        for given in inputs:
            if not isinstance(given, str):
                self.constants.append(numpy_helper.from_array(given, f"c{len(self.constants)}"))
            names.append(given if isinstance(given, str) else self.constants[-1].name)
        output = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def fused(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        return self.add(operator, *inputs, domain="com.microsoft", **attributes)

    def linear(self, source: str, name: str) -> str:
        weight = self.weights[f"{name}.weight"]
        if f"{name}.lora_A.weight" in self.weights:
            update = self.weights[f"{name}.lora_B.weight"] @ self.weights[f"{name}.lora_A.weight"]
            weight = weight + self.lora_scale * update
        quantized, scale = quantize(weight)
        bias = self.weights[f"{name}.bias"]
        return self.fused("DynamicQuantizeMatMul", source, quantized.T, scale, "", bias)

    def normalized(self, operator: str, name: str, *inputs: str | NDArray[Any]) -> str:
        gain, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self.fused(operator, *inputs, gain, bias, epsilon=self.epsilon)

    def residual(self, source: str, name: str, skip: str) -> str:
        projected = self.linear(source, f"{name}.dense")
        return self.normalized("SkipLayerNormalization", name, projected, skip)


def compile_encoder(
    weights: Tensors, config: Mapping[str, Any], layers: int, lora_scale: float
) -> bytes:
    """A graph from one unpadded window's `ids` and `types` to the head's logits for each token."""
    graph = _Graph(weights, lora_scale, config["layer_norm_eps"])
    tables = [
        graph.weights[f"embeddings.{table}_embeddings.weight"]
        for table in ("word", "position", "token_type")
    ]
    if "roberta" in config["model_type"]:  # its positions start after the padding token's id
        tables[1] = tables[1][config["pad_token_id"] + 1 :]
    state = graph.normalized("EmbedLayerNormalization", "embeddings", "ids", "types", *tables)
    graph.nodes[-1].output.append("mask_index")  # the operator insists on it; nothing reads it
    for layer in (f"encoder.layer.{index}" for index in range(layers)):
        projections = [
            graph.linear(state, f"{layer}.attention.self.{part}")
            for part in ("query", "key", "value")
        ]
        attended = graph.fused(
            "MultiHeadAttention", *projections, num_heads=config["num_attention_heads"]
        )
        state = graph.residual(attended, f"{layer}.attention.output", state)
        widened = graph.fused("Gelu", graph.linear(state, f"{layer}.intermediate.dense"))
        state = graph.residual(widened, f"{layer}.output", state)
    projected = graph.add("MatMul", state, graph.weights["head.weight"].T)
    logits = graph.add("Add", projected, graph.weights["head.bias"])

    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT32, [1, "tokens"])
        for name in ("ids", "types")
    ]
    output = helper.make_tensor_value_info(logits, TensorProto.FLOAT, [1, "tokens", None])
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=9,
    )
    return bytes(model.SerializeToString())
