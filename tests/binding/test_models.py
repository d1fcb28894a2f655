"""Published models, cut to two layers, against PyTorch's own simulation of each format."""

from __future__ import annotations

import copy
import functools
import os
from typing import Any

import pytest
from linears import MODES, simulated_input, simulated_weight, torch
from test_states import STORED

from tilecast.binding.library import Library
from tilecast.nn import Linear, replace_linears

if not os.environ.get("TILECAST_REQUIRE_TOOLCHAINS"):
    pytest.importorskip("transformers")

import transformers
from safetensors.torch import load_file

pytestmark = [
    pytest.mark.usefixtures("seeded_inference"),
    pytest.mark.filterwarnings("error:replace_linears"),
    pytest.mark.filterwarnings(r"ignore:replace_linears[\s\S]*lm_head. its weight is tied"),
]

MODELS = {
    "HuggingFaceTB/SmolLM2-135M-Instruct": ("AutoModelForCausalLM", {"num_hidden_layers": 2}, 15),
    "openai-community/gpt2": ("AutoModelForCausalLM", {"n_layer": 2}, 9),
    "google-t5/t5-small": ("AutoModelForSeq2SeqLM", {"num_layers": 2, "num_decoder_layers": 2}, 33),
}
TOKENS = [[464, 318, 262]]
VOCABULARY = 500  # the emulator would spend most of its time on the whole head


@functools.lru_cache(maxsize=1)
def published(name: str) -> Any:
    kind, two_layers, _ = MODELS[name]
    try:
        model = getattr(transformers, kind).from_pretrained(name, dtype=torch.bfloat16, **two_layers)
    except OSError as error:
        (pytest.fail if os.environ.get("TILECAST_REQUIRE_TOOLCHAINS") else pytest.skip)(str(error))
    model.resize_token_embeddings(VOCABULARY)
    return model


def logits(model: Any, tokens: Any = TOKENS) -> Any:
    ids = torch.tensor(tokens, device=model.device)
    return model(ids, **({"decoder_input_ids": ids} if model.config.is_encoder_decoder else {})).logits


def distance(ours: Any, reference: Any) -> float:
    return float((ours.float() - reference.float()).norm() / reference.float().norm())


def simulation(library: Library, layer: Any, options: Any) -> Any:
    weight = layer.weight if isinstance(layer, torch.nn.Linear) else layer.weight.T
    values, bias = simulated_weight(library, weight, **options), 0 if layer.bias is None else layer.bias
    return lambda x: (simulated_input(library, x, **options) @ values.T + bias).bfloat16()


def assert_same_layers(model: Any, other: Any) -> None:
    for name, ours in model.named_modules():
        if isinstance(ours, Linear):
            assert torch.equal(ours.weight, other.get_submodule(name).weight), name


@pytest.mark.parametrize("mode", ["plain", "preshuffled", "fp8", "fp8_block", "int8", "int4"])
@pytest.mark.parametrize("name", MODELS)
def test_each_format_matches_its_simulation(
    inference: Library, device: str, name: str, mode: str, tmp_path: Any
) -> None:
    options = MODES[mode][0]
    model, simulated = (copy.deepcopy(published(name)).to(device) for _ in range(2))
    report = replace_linears(model, inference, **options)
    model.tie_weights()
    assert len(report.replaced) == MODELS[name][2] - (mode != "plain")  # each has a tied head

    calls, distances = {}, {}
    for each in report.replaced:
        theirs = simulated.get_submodule(each)
        theirs.forward = simulation(inference, theirs, options)

        def note(_: Any, inputs: Any, y: Any, each: str = each) -> None:
            calls[each] = inputs[0].clone(), y.clone()

        def compare(_: Any, inputs: Any, expected: Any, each: str = each) -> Any:
            """Goes on with our result, since rounding the next input to 8 bits would magnify a last place."""
            x, y = calls[each]
            torch.testing.assert_close(x, inputs[0], rtol=0, atol=0)
            distances[each] = distance(y, expected)
            return y

        model.get_submodule(each).register_forward_hook(note)
        theirs.register_forward_hook(compare)
    assert torch.equal(logits(model), logits(simulated))
    assert sorted(distances) == sorted(report.replaced)
    # Only the order of the sums differs, which moves a few results by one step of bfloat16.
    assert max(distances.values()) < 2**-9

    model.save_pretrained(tmp_path)
    if mode == "plain":
        assert_same_layers(model, type(model).from_pretrained(tmp_path).to(device))
    else:
        with pytest.raises(RuntimeError, match="ignore_mismatched_sizes"):
            type(model).from_pretrained(tmp_path)
    fresh = copy.deepcopy(published(name)).to(device)
    for parameter in fresh.parameters():
        parameter.zero_()
    replace_linears(fresh, inference, **options)
    assert not fresh.load_state_dict(load_file(tmp_path / "model.safetensors"), strict=False).unexpected_keys
    assert_same_layers(model, fresh)
    assert all(map(torch.equal, model.parameters(), fresh.parameters()))


def test_a_tied_head_follows_its_embedding(inference: Library, device: str) -> None:
    model = copy.deepcopy(published("openai-community/gpt2")).to(device)
    replace_linears(model, inference, quantize="int8")
    model.resize_token_embeddings(VOCABULARY + 4, mean_resizing=False)
    model.get_input_embeddings().weight.data[-1] = 0
    assert logits(model).shape[-1] == VOCABULARY + 4
    assert not logits(model)[..., -1].any()


def test_a_mixture_of_experts_says_what_is_left(inference: Library) -> None:
    sizes = {"hidden_size": 64, "intermediate_size": 256, "num_attention_heads": 2, "num_key_value_heads": 2}
    config = transformers.MixtralConfig(num_hidden_layers=1, vocab_size=32, **sizes)
    with torch.device("meta"):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    with pytest.warns(
        UserWarning, match=r"(?s)with 4\.\d% of the weights.*left model\.layers\.0\.mlp\.experts"
    ):
        replace_linears(model, inference, quantize="fp8")


@pytest.mark.parametrize("name", ["gpt2", "llama"])
def test_what_version_0_1_gave_save_pretrained_loads_whole(inference: Library, name: str) -> None:
    """It left GPT-2's Conv1D layers as they were, so unless they are skipped they are quantized now."""
    if inference.backend != "emulator":
        pytest.skip("the codes are gfx942's")
    stored = torch.load(STORED / "linear_states.pt", weights_only=True)["models"][name]
    state = load_file(STORED / f"{name}_fp8.safetensors")
    for skip, limit in ((["transformer"] if name == "gpt2" else [], 0.01), ([], 0.1)):
        config = transformers.AutoConfig.for_model(**stored["config"])
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
        replace_linears(model, inference, quantize="fp8", skip=skip)
        model.load_state_dict(state)
        assert distance(logits(model, [[1, 5, 9]]), stored["logits"]) <= limit
