"""A tiny DINOv2 with random weights, and the real one where the hub or its cache has it."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from patchforest.core.errors import InputError
from patchforest.features.network.weights import DEFAULT, weights_folder

WIDTH, DEPTH, HEADS, PATCH, SIDE = 48, 4, 2, 14, 6


def real_network():
    try:
        return weights_folder(DEFAULT)
    except InputError:
        pytest.skip(f"needs {DEFAULT} from the Hugging Face hub")


def write_tiny_network(folder, registers=0, swiglu=False, seed=0):
    rng, tensors = np.random.default_rng(seed), {}

    def add(name, *shape, mean=0.0, deviation=0.2):
        tensors[name] = rng.normal(mean, deviation, shape).astype(np.float32)

    def linear(name, *shape):
        add(f"{name}.weight", *shape, deviation=np.prod(shape[1:]) ** -0.5)
        add(f"{name}.bias", shape[0])

    def norm(name):
        add(f"{name}.weight", WIDTH, mean=1)
        add(f"{name}.bias", WIDTH)

    add("embeddings.cls_token", 1, 1, WIDTH)
    add("embeddings.mask_token", 1, WIDTH)
    add("embeddings.position_embeddings", 1, 1 + SIDE**2, WIDTH)
    if registers:
        add("embeddings.register_tokens", 1, registers, WIDTH)
    linear("embeddings.patch_embeddings.projection", WIDTH, 3, PATCH, PATCH)
    for layer in (f"encoder.layer.{i}" for i in range(DEPTH)):
        for part in ("attention.query", "attention.key", "attention.value", "output.dense"):
            linear(f"{layer}.attention.{part}", WIDTH, WIDTH)
        for i in (1, 2):
            norm(f"{layer}.norm{i}")
            add(f"{layer}.layer_scale{i}.lambda1", WIDTH, mean=0.7)
        hidden = WIDTH * 8 // 3 if swiglu else 4 * WIDTH
        linear(f"{layer}.mlp.{'weights_in' if swiglu else 'fc1'}", (1 + swiglu) * hidden, WIDTH)
        linear(f"{layer}.mlp.{'weights_out' if swiglu else 'fc2'}", WIDTH, hidden)
    norm("layernorm")

    config = {
        "model_type": "dinov2_with_registers" if registers else "dinov2",
        "hidden_size": WIDTH,
        "num_hidden_layers": DEPTH,
        "num_attention_heads": HEADS,
        "layer_norm_eps": 1e-6,
        "patch_size": PATCH,
        "image_size": PATCH * SIDE,
        "use_swiglu_ffn": swiglu,
        "num_register_tokens": registers,
    }
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(config))
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    return folder
