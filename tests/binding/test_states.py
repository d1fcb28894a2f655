"""Saving a Linear, and loading its own states, checkpoints' and those of version 0.1."""

from __future__ import annotations

import copy
import io
import itertools
from typing import Any

import pytest
from linears import MODES, K, N, each_mode, linear, normal, torch
from test_load import ROOT

from tilecast.binding.library import Library
from tilecast.nn import Linear

pytestmark = pytest.mark.usefixtures("seeded_inference")

STORED = ROOT / "tests/compatibility/fixtures/0.1"


def assert_refused(layer: Linear, state: Any, message: str) -> None:
    """By name, even where keys may differ, and with the layer left as it was."""
    before = layer.weight.clone(), layer.bias.clone()
    model = torch.nn.ModuleDict({"up": layer})
    with pytest.raises(RuntimeError, match=rf"up\.weight: .*{message}"):
        model.load_state_dict({f"up.{key}": value for key, value in state.items()}, strict=False)
    assert all(map(torch.equal, before, (layer.weight, layer.bias)))


@pytest.mark.parametrize(
    ("mode", "keys"),
    [
        ("plain", ""),
        ("preshuffled", "descriptor"),
        ("fp8_block", "weight_scale"),
        ("int4", "weight_scale weight_zero_point group_size has_optional"),
    ],
)
def test_stored_keys_stay(inference: Library, device: str, mode: str, keys: str) -> None:
    layer = Linear.from_linear(inference, linear(device), **MODES[mode][0])
    assert set(layer.state_dict()) == {"weight", "bias", *keys.split()}


@each_mode
def test_state_survives_saving_copying_and_moving(inference: Library, device: str, options: Any) -> None:
    theirs, x = linear("cpu"), normal(device, 3, K)
    ours = Linear.from_linear(inference, copy.deepcopy(theirs), **options).to(device)
    y = ours(x)
    assert all(isinstance(value, torch.Tensor) for value in ours.state_dict().values())

    for state, assign in itertools.product((ours.state_dict(), theirs.state_dict()), (False, True)):
        file = io.BytesIO()
        torch.save(state, file)
        file.seek(0)
        fresh = Linear(inference, K, N, device="meta", dtype=torch.bfloat16, **options)
        fresh = fresh if assign else fresh.to_empty(device=device)
        fresh.load_state_dict(torch.load(file, map_location="cpu", weights_only=True), assign=assign)
        assert torch.equal(fresh.to(device)(x), y)

    file = io.BytesIO()
    torch.save(ours, file)
    file.seek(0)
    for other in (
        torch.load(file, weights_only=False),
        copy.deepcopy(ours).float().to(device, torch.bfloat16),
        copy.deepcopy(ours).type(torch.float32).bfloat16(),
    ):
        assert torch.equal(other(x), y)


@pytest.mark.parametrize(
    ("saved", "loading", "message"),
    [
        ({"preshuffle": True}, {"quantize": "int8"}, r"it is preshuffled \(v1 .* 128x320\)"),
        ({"preshuffle": True}, {}, "descriptor"),
        ({"quantize": "int8"}, {"quantize": "fp8"}, "it is int8, and the layer was made with quantize='fp8'"),
        ({"quantize": "fp8"}, {"quantize": "fp8_block"}, "size mismatch for weight_scale"),
        ({"quantize": "fp8"}, {}, "weight_scale"),
        (
            {"quantize": "int4", "group_size": 160},
            {"quantize": "int4", "group_size": 256},
            "group_size is 160",
        ),
    ],
)
def test_another_forms_state_is_refused(
    inference: Library, device: str, saved: Any, loading: Any, message: str
) -> None:
    source, target = (
        Linear.from_linear(inference, linear(device), **options) for options in (saved, loading)
    )
    assert_refused(target, source.state_dict(), message)


def test_a_descriptor_for_another_target_is_refused(inference: Library, device: str) -> None:
    layer = Linear.from_linear(inference, linear(device), preshuffle=True)
    state = layer.state_dict()
    assert bytes(state["descriptor"].tolist()).decode() == layer.descriptor
    state["descriptor"] = torch.tensor(list(b"v1 gfx0 bfloat16 128x320"), dtype=torch.uint8)
    with pytest.raises(RuntimeError, match="preshuffled as 'v1 gfx0 "):
        layer.load_state_dict(state)


def test_codes_that_were_cast_are_refused(inference: Library, device: str) -> None:
    layer = Linear.from_linear(inference, linear(device), quantize="fp8")
    with pytest.raises(RuntimeError, match="yet has a weight_scale"):
        layer.load_state_dict({key: value.bfloat16() for key, value in layer.state_dict().items()})


def test_lost_zero_points_are_refused(inference: Library, device: str) -> None:
    layer = Linear.from_linear(inference, linear(device), quantize="int4")
    state = layer.state_dict()
    del state["weight_zero_point"]
    with pytest.raises(RuntimeError, match="saved with a weight_zero_point"):
        layer.load_state_dict(state)


@pytest.mark.parametrize("shape", [(N, 1), ()])
def test_an_ocp_checkpoint_loads_on_any_target(inference: Library, device: str, shape: Any) -> None:
    codes, scales = torch.randint(-3, 4, (N, K)).to(torch.float8_e4m3fn), torch.rand(shape).bfloat16()
    layer = Linear(inference, K, N, False, device, torch.bfloat16, quantize="fp8")
    layer.load_state_dict({"weight": codes, "weight_scale": scales})
    assert torch.equal(layer.codes.cpu().double() * layer.weight_scale.cpu(), codes.double() * scales)


@pytest.mark.parametrize("mode", [mode for mode in MODES if mode != "plain"])
def test_an_ordinary_layer_never_takes_codes_for_values(inference: Library, device: str, mode: str) -> None:
    state = Linear.from_linear(inference, linear(device), **MODES[mode][0]).state_dict()
    with pytest.raises(RuntimeError, match="size mismatch for weight"):
        linear(device).load_state_dict(state, strict=False)
    plain = Linear.from_linear(inference, linear(device))
    assert_refused(plain, state, "neither quantize nor preshuffle")
    assert_refused(plain, {"weight": torch.ones(N, K, dtype=torch.int8)}, "it is int8 with no scales")


@pytest.mark.parametrize("key", ["weight_scale", "weight_scale_inv"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float64", "float8_e8m0fnu"])
def test_block_scales_load_as_deepseek_and_qwen_ship_them(
    inference: Library, device: str, key: str, dtype: str
) -> None:
    if not hasattr(torch, dtype):
        pytest.skip(f"this PyTorch has no {dtype}")
    codes, exponents = torch.randint(-3, 4, (200, K)).to(torch.float8_e4m3fn), torch.randint(-9, 3, (2, 3))
    layer = Linear(inference, K, 200, False, device, torch.bfloat16, quantize="fp8_block")
    layer.load_state_dict({"weight": codes, key: (2.0**exponents).to(getattr(torch, dtype))})
    exact = codes.float() * torch.kron(2.0**exponents, torch.ones(128, 128))[:200, :K]
    assert torch.equal(layer.weight.float().cpu(), exact)
    torch.testing.assert_close(layer(torch.eye(4, K).bfloat16().to(device)).cpu(), exact[:, :4].T.bfloat16())


@pytest.mark.parametrize(
    ("quantize", "change", "message"),
    [
        ("fp8", {"weight_scale": torch.full((N, 1), 127, dtype=torch.uint8)}, "weight_scale is uint8"),
        ("fp8_block", {"weight_scale": torch.ones(1, 3, dtype=torch.int32)}, "weight_scale is int32"),
        ("fp8", {"weight_scale": torch.ones(N, 1).to(torch.float8_e4m3fn)}, "weight_scale is float8_e4m3fn"),
        ("fp8", {"weight_scale_inv": torch.ones(N, 1)}, "both a weight_scale and a weight_scale_inv"),
        ("fp8", {"weight_scale_2": torch.ones(())}, "has a weight_scale_2, NVFP4.s global scale"),
        ("fp8", {"weight_scale": None}, "has no weight_scale"),
        ("fp8", {"weight": None}, "must be loaded together with its weight_scale"),
        ("fp8_block", {"weight_scale": torch.ones(2, 5)}, r"weight_scale: it is \(2, 5\)"),
        ("int8", {"weight_zero_point": torch.ones(N, 1, dtype=torch.int8)}, "it has zero points"),
        ("int4", {"weight_scale": torch.ones(N, 3, dtype=torch.uint8)}, "weight_scale is uint8"),
        ("int4", {"weight_zero_point": torch.ones(N, 3, dtype=torch.int8)}, "weight_zero_point is int8"),
        ("int4", {"permutation": torch.arange(K) // 128}, "permutation must have each of 0 to 319"),
    ],
)
def test_a_tensor_that_is_not_understood_is_refused(
    inference: Library, device: str, quantize: str, change: Any, message: str
) -> None:
    source, target = (Linear.from_linear(inference, linear(device), quantize=quantize) for _ in range(2))
    state = {key: value for key, value in {**source.state_dict(), **change}.items() if value is not None}
    assert_refused(target, state, message)


def test_a_missing_weight_is_reported(inference: Library, device: str) -> None:
    layer = Linear.from_linear(inference, linear(device), quantize="fp8")
    assert layer.load_state_dict({"bias": layer.bias}, strict=False).missing_keys == ["weight"]


def test_every_format_that_version_0_1_stored_loads_whole(inference: Library, device: str) -> None:
    """With the results that it gave on gfx942, whose FNUZ codes and preshuffled weights these are."""
    if inference.backend != "emulator":
        pytest.skip("the states are gfx942's")
    stored = torch.load(STORED / "linear_states.pt", weights_only=True)
    assert len(stored["layers"]) == 10
    for each in stored["layers"]:
        layer = Linear(inference, 136, 8, dtype=torch.bfloat16, **each["options"])
        layer.load_state_dict(each["state"])
        torch.testing.assert_close(layer(stored["x"]), each["y"])
        again = layer.state_dict()
        assert set(again) == set(each["state"])
        for key, tensor in each["state"].items():
            assert torch.equal(again[key].flatten().view(torch.uint8), tensor.flatten().view(torch.uint8))


def test_layers_that_version_0_1_saved_whole_still_run(
    inference: Library, tmp_path: Any, monkeypatch: Any
) -> None:
    if inference.backend != "emulator":
        pytest.skip("the layers are gfx942's")
    (tmp_path / "library.so").symlink_to(inference.path)
    monkeypatch.chdir(tmp_path)
    stored = torch.load(STORED / "linear_states.pt", weights_only=True)
    layers = torch.load(STORED / "linear_modules.pt", weights_only=False)
    assert len(layers) == len(stored["layers"])
    for layer, each in zip(layers, stored["layers"]):
        torch.testing.assert_close(layer(stored["x"]), each["y"])
        fresh = Linear(inference, 136, 8, dtype=torch.bfloat16, **each["options"])
        fresh.load_state_dict(layer.state_dict())
        assert torch.equal(fresh.weight, layer.weight)
