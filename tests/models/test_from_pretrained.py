"""Checkpoints in their publishers' formats, and our own, against transformers with the same values."""

import json

import pytest
import torch
import transformers
from published import WRITERS, edit_config, edit_tensors, publish
from safetensors.torch import load_file, save_file
from small import assert_as_close_in, model_of, tokens
from torch.utils._python_dispatch import TorchDispatchMode

import tilecast
from tilecast.checkpoints import UnsupportedCheckpointError
from tilecast.nn import Linear, accelerate, from_pretrained, replace_linears

pytestmark = pytest.mark.filterwarnings("error:accelerate")
LAYER = "model.layers.0"
CHECKPOINTS = [
    *(("llama", form) for form in WRITERS),
    *(("qwen3_moe", form) for form in ("fp8 blocks", "fp8 static", "int8 weights", "gptq", "int4", "nvfp4")),
    ("mixtral", "awq"),  # whose names transformers changes
    ("deepseek_v3", "fp8 blocks"),
    ("gpt_oss", "gpt-oss"),
]
INPUTS = {"fp8 blocks": "fp8_block", "fp8 static": "fp8", "int8": "int8"}  # the others stay in 16 bits


def by_transformers(folder, device, dtype):
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, use_kernels=False).to(
        device
    )


@pytest.mark.parametrize(("kind", "form"), CHECKPOINTS)
def test_a_checkpoint_matches_and_saves(library, device, calls, kind, form, tmp_path):
    layers = 2 if kind == "deepseek_v3" else 1
    quantized, plain = publish(kind, form, tmp_path, num_hidden_layers=layers, num_key_value_heads=4)
    ours, info = from_pretrained(quantized, library, output_loading_info=True)
    assert not any(info.values())
    theirs, ids = by_transformers(plain, device, torch.bfloat16), tokens(device, 2, 5)
    for name, layer in ours.named_modules():
        if isinstance(layer, Linear) and ".experts." not in name:
            assert torch.equal(layer.weight, theirs.get_submodule(name).weight), name
            assert (layer.codes is None) == (name == "lm_head" or kind == "gpt_oss")

    calls.clear()
    logits = ours(ids).logits
    products = {"llama": 8 if "act-order" in form else 5, "deepseek_v3": 13}.get(kind, 3)
    assert (calls["gemm"], calls["moe"], calls["attention"]) == (products, kind != "llama", layers)
    assert_as_close_in(INPUTS.get(form), library, logits, theirs, ids)

    ours.save_pretrained(tmp_path / "ours")
    assert "quantiz" not in (tmp_path / "ours/config.json").read_text().replace(str(tmp_path), "")
    again, info = from_pretrained(tmp_path / "ours", library, output_loading_info=True)
    assert not any(info.values())
    assert torch.equal(again(ids).logits, logits)
    with pytest.raises(RuntimeError, match="ignore_mismatched_sizes"):
        by_transformers(tmp_path / "ours", "cpu", torch.bfloat16)


@pytest.mark.parametrize("kind", ["llama", "qwen3_moe", "gpt_oss", "deepseek_v3"])
def test_a_plain_checkpoint_is_as_if_accelerated(library, device, kind, tmp_path):
    model_of(kind, "cpu", tie_word_embeddings=True).save_pretrained(tmp_path, max_shard_size="300KB")
    model, ours = by_transformers(tmp_path, device, "auto"), from_pretrained(tmp_path, library)
    assert accelerate(model, library) == accelerate(ours, library)
    ids = tokens(device, 1, 3)
    assert torch.equal(ours(ids).logits, model(ids).logits)
    assert ours.lm_head.weight is ours.model.embed_tokens.weight
    assert ours.config.to_dict() == model.config.to_dict()


@pytest.mark.parametrize("quantize", ["fp8", "fp8_block", "int4", "mxfp4"])
def test_a_model_that_we_quantized_comes_back(library, device, quantize, tmp_path):
    model, ids = model_of("gpt_oss", device, num_hidden_layers=1), tokens(device, 1, 3)
    accelerate(model, library, quantize)
    model.save_pretrained(tmp_path)
    again = from_pretrained(tmp_path, library)
    again.save_pretrained(tmp_path)  # over the file that it came from
    assert torch.equal(again(ids).logits, model(ids).logits)


@pytest.mark.parametrize("quantize", ["fp8", "int4"])
@pytest.mark.parametrize("is_loaded", [False, True])
def test_layers_that_the_publisher_stores_as_one_come_back(library, device, quantize, is_loaded, tmp_path):
    """This model's checkpoints have Q, K and V as one weight, and save_pretrained joins them again."""
    experts = {"num_experts": 2, "num_experts_per_tok": 2, "moe_intermediate_size": 128}
    model, ids = model_of("sarvam_moe", device, **experts), tokens(device, 1, 3)
    if is_loaded:
        model.save_pretrained(tmp_path)
        model = transformers.AutoModelForCausalLM.from_pretrained(tmp_path).to(device)
    accelerate(model, library, quantize)
    for _ in range(2):
        model.save_pretrained(tmp_path)
        logits, model = model(ids).logits, from_pretrained(tmp_path, library)
        assert torch.equal(model(ids).logits, logits)


def test_replaced_conv1d_layers_come_back_unless_preshuffled(library, device, tmp_path):
    config = transformers.GPT2Config(n_embd=64, n_head=2, n_layer=1, vocab_size=64)
    for options in ({"quantize": "int8"}, {"preshuffle": True}):
        model = transformers.GPT2LMHeadModel(config).to(device, torch.bfloat16).eval()
        replace_linears(model, library, skip=["lm_head"], **options)
        model.save_pretrained(tmp_path)
        if "preshuffle" in options:
            with pytest.raises(UnsupportedCheckpointError, match="it is preshuffled"):
                from_pretrained(tmp_path, library)
        else:
            with pytest.warns(UserWarning, match="own attention"):
                again = from_pretrained(tmp_path, library)
            assert torch.equal(again.transformer.h[0].mlp.c_fc.weight, model.transformer.h[0].mlp.c_fc.weight)


@pytest.mark.parametrize(
    ("kind", "form"), [("qwen3_moe", "fp8 blocks"), ("llama", "gptq"), ("gpt_oss", "gpt-oss")]
)
def test_no_weight_is_ever_widened(library, device, kind, form, tmp_path):
    """Only the quantized weights have this many elements."""
    sizes = {"intermediate_size": 512, "moe_intermediate_size": 512, "num_hidden_layers": 1}
    quantized, _ = publish(kind, form, tmp_path, **sizes)
    largest = [0]

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
            y = function(*arguments, **keywords or {})
            if isinstance(y, torch.Tensor) and y.is_floating_point() and y.itemsize > 1 and not y.is_meta:
                largest.append(y.numel())
            return y

    with Watch():
        model = from_pretrained(quantized, library)
    assert 0 < max(largest) < 512 * 128
    held = {
        x.untyped_storage().data_ptr(): x.untyped_storage().nbytes()
        for x in (*model.parameters(), *model.buffers())
    }
    assert sum(held.values()) < 1.05 * (quantized / "model.safetensors").stat().st_size


def test_transformers_options_and_shards(library, device, tmp_path):
    quantized, _ = publish("llama", "nvfp4", tmp_path)
    expected = from_pretrained(quantized, library).model.layers[0].mlp.up_proj.weight
    tensors = load_file(quantized / "model.safetensors")
    files = {
        name: f"{number % 2}.safetensors" for number, name in enumerate(tensors)
    }  # each layer spans both
    for file in set(files.values()):
        save_file({name: x for name, x in tensors.items() if files[name] == file}, quantized / file)
    (quantized / "model.safetensors").unlink()
    (quantized / "model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": files}))
    # As ModelOpt's earlier checkpoints have it.
    (quantized / "hf_quant_config.json").write_text(
        '{"quantization": {"quant_algo": "NVFP4", "group_size": 16}}'
    )
    edit_config(quantized, quantization_config=None, dtype="float16")
    model = from_pretrained(
        tmp_path, library, subfolder="quantized", num_hidden_layers=1, dtype=torch.bfloat16
    )
    assert len(model.model.layers) == 1
    assert torch.equal(model.model.layers[0].mlp.up_proj.weight, expected)
    with pytest.raises(TypeError, match="no_such_option"):
        from_pretrained(quantized, library, no_such_option=1)


def test_the_library_is_built_for_the_checkpoint(library, device, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(tilecast, "build", lambda **options: asked.append(options) or library, raising=False)
    for form in ("awq", "gptq"):
        quantized, plain = publish("llama", form, tmp_path / form, num_hidden_layers=1)
        from_pretrained(quantized).save_pretrained(tmp_path / "ours")
        from_pretrained(tmp_path / "ours")
    from_pretrained(plain)
    awq, ours, _, unusual, plain = asked
    assert (awq["model"].quantization_config["quant_method"], awq["dtype"]) == ("awq", torch.bfloat16)
    assert (ours["quantize"], unusual, plain["quantize"]) == ("int4", {}, None)
    assert not hasattr(plain["model"], "quantization_config")


def without(*names):
    return lambda tensors: [tensors.pop(name) for name in names]


UP, EXPERT = f"{LAYER}.self_attn.o_proj", f"{LAYER}.mlp.experts.1.up_proj"
FAULTS = {
    "no scale": (without(f"{UP}.weight_scale_inv"), {}, f"there is no tensor {UP}.weight_scale_inv"),
    "no weight": (without(f"{UP}.weight"), {}, f"there is no tensor {UP}.weight"),
    "no layer": (without(f"{UP}.weight", f"{UP}.weight_scale_inv"), {}, f"lacks {UP}.weight"),
    "no expert": (
        without(f"{EXPERT}.weight", f"{EXPERT}.weight_scale_inv"),
        {},
        "up projection of expert 1 is miss",
    ),
    "adapter": (lambda x: x.update({f"{UP}.lora": torch.ones(1)}), {}, "lora, whose meaning is not known"),
    "bias": (lambda x: x.update({f"{UP}.bias": torch.ones(128)}), {}, "the model's layer has none"),
    "embedding": (
        lambda x: x.update({"model.embed_tokens.weight": torch.ones(64, 128).to(torch.float8_e4m3fn)}),
        {},
        "embed_tokens, which is quantized: the model has it in a Embedding",
    ),
    "size": (len, {"moe_intermediate_size": 256}, "mlp.experts: size mismatch"),
    "method": (
        len,
        {"quantization_config": {"quant_method": "bitsandbytes"}},
        "quant_method is 'bitsandbytes'",
    ),
    "blocks": (
        len,
        {"quantization_config": {"quant_method": "fp8", "weight_block_size": [64, 64]}},
        "weight_block_size",
    ),
    "no settings": (len, {"quantization_config": None}, "has no quantization_config"),
}


@pytest.mark.parametrize(("change", "settings", "message"), FAULTS.values(), ids=list(FAULTS))
def test_a_fault_is_named(library, device, tmp_path, change, settings, message):
    quantized, _ = publish("qwen3_moe", "fp8 blocks", tmp_path, num_hidden_layers=1)
    edit_tensors(quantized, change)
    edit_config(quantized, **settings)
    with pytest.raises(ValueError, match=message):
        from_pretrained(quantized, library)


def test_a_library_without_the_format_names_the_layer(library, device, tmp_path):
    quantized, _ = publish("llama", "nvfp4", tmp_path, num_hidden_layers=1)
    with pytest.raises(tilecast.Error, match=rf"(?s)cannot load {LAYER}.*fp16 by nvfp4"):
        from_pretrained(quantized, library, dtype=torch.float16)


@pytest.mark.parametrize("option", ["quantize", "quantization_config"])
def test_a_request_to_quantize_is_referred_to_accelerate(library, tmp_path, option):
    with pytest.raises(TypeError, match=rf"{option} is given; .* use tilecast\.nn\.accelerate"):
        from_pretrained(tmp_path, library, **{option: "int4"})
