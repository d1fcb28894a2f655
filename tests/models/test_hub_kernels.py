"""Models to which transformers has given kernels from the Hub, for which local layers stand in."""

import copy
import functools
import io
import itertools
from collections import Counter
from types import MethodType

import kernels
import pytest
import torch
from small import assert_as_close, compiled, distance, model_of, tokens, widened
from transformers.integrations import hub_kernels
from transformers.models.llama.modeling_llama import rotate_half

from tilecast.nn import accelerate, from_pretrained

pytestmark = pytest.mark.filterwarnings("error:accelerate")
MLP = "model.layers.0.mlp"
RAN = []
OF_A_FUSED_LAYER = {"norm": 3, "rotary": 1}


def launch(name, x):
    """As a GPU's kernel, it cannot run on the samples by which an activation is recognised."""
    if x.dtype != torch.bfloat16:
        raise NotImplementedError(f"{name} has no kernel for {x.dtype} on {x.device}")
    RAN.append(name)


class Silu(torch.nn.Module):
    can_torch_compile = True

    def forward(self, x):
        launch("silu", x)
        return torch.nn.functional.silu(x)


class Norm(torch.nn.Module):
    can_torch_compile = True

    def forward(self, x):
        launch("norm", x)
        return torch.nn.functional.rms_norm(x, x.shape[-1:], self.weight, self.variance_epsilon)


class Rotary(torch.nn.Module):
    can_torch_compile = True

    def forward(self, q, k, cos, sin, unsqueeze_dim=1):
        launch("rotary", q)
        return tuple(x * cos[:, None] + rotate_half(x) * sin[:, None] for x in (q, k))


class Repository(kernels.LocalLayerRepository):
    def load(self):
        return globals()[self.layer_name]


@pytest.fixture(autouse=True)
def hub(device, monkeypatch):
    layers = {"SiLU": "Silu", "RMSNorm": "Norm", "rotary_pos_emb": "Rotary"}
    mapping = {name: {device: Repository(__file__, layer_name=layer)} for name, layer in layers.items()}
    monkeypatch.setattr(hub_kernels, "get_kernel_mapping_transformers", lambda: mapping)
    monkeypatch.delenv("USE_HUB_KERNELS", raising=False)
    with kernels.use_kernel_mapping({}, inherit_mapping=False):
        yield


def kernelized(model):
    model.set_use_kernels(True)
    assert any(name.endswith("act_fn") for name in kernels.get_kernelized_layers(model).layers)
    return model


def run(model, ids, calls):
    """The logits, our products and mixtures, and the Hub's kernels that ran."""
    calls.clear()
    RAN.clear()
    return model(ids, use_cache=False).logits, (calls["gemm"], calls["moe"]), Counter(RAN)


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize(("kind", "ours"), [("llama", (5, 0)), ("mixtral", (3, 1))])
def test_an_activation_is_fused_and_the_other_kernels_run(library, device, calls, kind, ours, when):
    theirs, ids = model_of(kind, device, num_hidden_layers=1), tokens(device, 2, 5)
    model = copy.deepcopy(theirs)
    assert not accelerate(kernelized(model) if when == "before" else model, library).unfused
    kernelized(model).train().eval()
    logits, *counts = run(model, ids, calls)
    assert counts == [ours, OF_A_FUSED_LAYER]
    assert_as_close(logits, theirs(ids).logits, widened(theirs)(ids).logits)

    for other in (copy.deepcopy(model), compiled(model, device)):
        same, *counts = run(other, ids, calls)
        assert counts == [ours, OF_A_FUSED_LAYER]
        assert distance(same, logits) <= (0 if device == "cpu" else 0.02)  # Inductor rounds less often


@pytest.mark.parametrize("kind", ["llama", "mixtral"])
def test_training_runs_the_hubs_activation(library, device, calls, kind):
    model = kernelized(model_of(kind, device, num_hidden_layers=1))
    accelerate(model, library)
    with torch.enable_grad():
        logits, _, ran = run(model.train(), tokens(device, 1, 5), calls)
        logits.sum().backward()
    assert ran["silu"]
    assert all(parameter.grad is not None for parameter in model.parameters())


def test_a_pickled_model_stays_fused(library, device):
    model, file = kernelized(model_of("llama", device, num_hidden_layers=1)), io.BytesIO()
    torch.save(model, file)
    file.seek(0)
    assert MLP in accelerate(torch.load(file, weights_only=False), library).fused


@pytest.mark.parametrize(
    ("change", "when"),
    [
        *itertools.product(("hook", "function", "method", "wrapper"), ("before", "after")),
        ("method", "compiled"),
    ],
)
def test_a_change_to_the_hubs_activation_keeps_gate_and_up_apart(library, device, calls, change, when):
    theirs, ids = model_of("llama", device, num_hidden_layers=1), tokens(device, 1, 5)
    ours = kernelized(copy.deepcopy(theirs))
    models = [ours, theirs, widened(theirs)]
    if when != "before":
        accelerate(ours, library)
    if when == "compiled":
        models[0] = compiled(ours, device)
        assert run(models[0], ids, calls)[1] == (5, 0)

    for model in (ours, *models[1:]):
        activation = model.get_submodule(f"{MLP}.act_fn")
        if change == "hook":
            activation.register_forward_hook(lambda _, inputs, __: inputs[0].tanh())
        elif change == "function":
            activation.forward = torch.tanh
        else:
            decorate = functools.wraps(Silu.forward) if change == "wrapper" else lambda function: function
            activation.forward = MethodType(decorate(lambda _, x: x.tanh()), activation)
    if when == "before":
        assert "hooks or a forward of its own" in accelerate(ours, library).unfused[MLP]
    logits, counts, _ = run(models[0], ids, calls)
    assert counts == (6, 0)
    assert_as_close(logits, *(model(ids).logits for model in models[1:]))


@pytest.mark.parametrize("quantize", [None, "int4"])
def test_from_pretrained_takes_them_on_request(library, device, calls, tmp_path, quantize):
    model, ids = model_of("llama", device, num_hidden_layers=1), tokens(device, 1, 5)
    accelerate(model, library, quantize)
    model.save_pretrained(tmp_path)
    for options in ({}, {"use_kernels": True}, {"kernels_mode": kernels.Mode.INFERENCE}):
        expected = OF_A_FUSED_LAYER if options else {}
        assert run(from_pretrained(tmp_path, library, **options), ids, calls)[1:] == ((5, 0), expected)
