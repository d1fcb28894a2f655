"""Writes small random models as their publishers would, each beside a plain copy of the same values."""

import json
import re
import shutil

import numpy as np
import packers
import packers_scaled
import torch
from kinds import BF16, spread, wide
from packers_scaled import FP8, HostTensors
from safetensors.torch import load_file, save_file
from small import model_of

DEVIATION = 0.08
QUANTIZED = re.compile(r".*(_proj(_with_mqa)?|\.w[123])(?=\.weight$)")


def scaled_layer(scheme, n, k, seed):
    """As packers_scaled's, but with weights of a model's size."""
    layer = packers_scaled.Layer.random(scheme, n, k, seed)
    if scheme == "mxfp4":
        scales = np.random.default_rng(seed).integers(120, 124, layer.scales.shape, np.uint8)
        return layer._replace(scales=scales, weights=packers_scaled.values_of(layer.codes, scales, scheme))
    factor = 2.0 ** np.round(np.log2(DEVIATION / layer.weights.std()))
    if scheme == "nvfp4":
        return layer._replace(global_scale=layer.global_scale * factor, weights=layer.weights * factor)
    return layer._replace(scales=(wide(layer.scales) * factor).astype(BF16), weights=layer.weights * factor)


def scaled(writer, scheme):
    def write(n, k, seed):
        layer = scaled_layer(scheme, n, k, seed % 8)
        layer = layer._replace(codes=np.roll(layer.codes, seed, 1)) if "tensor" in scheme else layer
        weights = np.roll(layer.weights, seed, 1) if "tensor" in scheme else layer.weights
        tensors, settings = writer(layer)
        return {name: x for name, x in tensors.items() if name != "bias"}, settings, weights

    return write


def int4(writer, group_size=32, shuffled=False):
    def write(n, k, seed):
        random = np.random.default_rng(seed)
        layer = packers.Layer.random(n, k, group_size, range(6, 10), shuffled)
        scales = random.uniform(0.01, 0.02, layer.scales.shape).astype(BF16)
        layer = layer._replace(nibbles=random.integers(0, 16, (n, k)), scales=scales)
        return *writer(layer), layer.weights()

    return write


def deepseek(n, k, seed):
    random = np.random.default_rng(seed)
    codes = random.normal(0, 100, (n, k)).clip(-448, 448).astype(FP8)
    scales = random.uniform(5e-4, 1e-3, (-(-n // 128), -(-k // 128))).astype(np.float32)
    settings = {
        "quant_method": "fp8",
        "fmt": "e4m3",
        "activation_scheme": "dynamic",
        "weight_block_size": [128, 128],
    }
    return (
        {"weight": codes, "weight_scale_inv": scales},
        settings,
        wide(codes) * spread(scales, 128, 128, (n, k)),
    )


def nvidia(layer):
    """With 4-bit activations, as NVIDIA's own are."""
    tensors, settings = packers_scaled.modelopt(layer)
    return tensors | {"input_scale": np.array(0.1, np.float32)}, settings | {"quant_algo": "NVFP4"}


WRITERS = {
    "fp8 blocks": deepseek,
    "fp8 static": scaled(packers_scaled.modelopt, "fp8 tensor"),
    "int8": scaled(packers_scaled.compressed_tensors, "int8 channel"),
    "int8 weights": scaled(packers_scaled.modelopt, "int8 channel"),
    "gptq": int4(packers.gptq),
    "gptq act-order": int4(packers.gptq, shuffled=True),
    "awq": int4(packers.awq, 128),
    "int4": int4(packers.compressed_tensors, -1),
    "mxfp4": scaled(packers_scaled.quark, "mxfp4"),
    "nvfp4": scaled(nvidia, "nvfp4"),
}


def publish(kind, form, folder, **settings):
    """Returns the quantized checkpoint's folder and the plain one's. `form` is of WRITERS, or "gpt-oss"."""
    plain, quantized = folder / "plain", folder / "quantized"
    model_of(kind, "cpu", **settings).save_pretrained(plain)
    shutil.copytree(plain, quantized)
    values, put = load_file(quantized / "model.safetensors"), HostTensors().put
    tensors = {name: x.clone() for name, x in values.items()}
    for seed, (key, weight) in enumerate(sorted(values.items())):
        if form == "gpt-oss" and key.endswith("_proj"):
            count, k, n = weight.shape
            layers = [scaled_layer("mxfp4", n, k, 100 * seed + expert) for expert in range(count)]
            own, config = packers_scaled.gpt_oss(layers, layers)
            own = {f"{key}_{part}": own[f"down_proj_{part}"] for part in ("blocks", "scales")}
            exact = np.stack([layer.weights.T for layer in layers])
        elif form != "gpt-oss" and (match := QUANTIZED.match(key)):
            own, config, exact = WRITERS[form](*weight.shape, seed)
            own = {f"{match[0]}.{name}": x for name, x in own.items()}
        else:
            continue
        del tensors[key]
        tensors |= {name: put(x).contiguous() for name, x in own.items()}
        values[key] = torch.from_numpy(exact).float().contiguous()
    save_file(values, plain / "model.safetensors", {"format": "pt"})
    save_file(tensors, folder / "new", {"format": "pt"})
    (folder / "new").replace(quantized / "model.safetensors")
    edit_config(quantized, quantization_config=config)
    return quantized, plain


def edit_config(folder, **settings):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def edit_tensors(folder, change):
    tensors = {name: x.clone() for name, x in load_file(folder / "model.safetensors").items()}
    change(tensors)
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
