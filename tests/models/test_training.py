"""An accelerated model trains: all of it, or PEFT's adapters on top of it."""

import copy
import os

import pytest
import torch
import transformers
from small import assert_as_close, decode_into, distance, model_of, tokens, widened

from tilecast.nn import accelerate, from_pretrained, replace_linears

pytestmark = pytest.mark.filterwarnings("error:accelerate", "ignore:`gradient_checkpointing_enable`")


@pytest.fixture
def peft():
    if not os.environ.get("TILECAST_REQUIRE_TOOLCHAINS"):
        pytest.importorskip("peft")
    import peft

    return peft


def gradients(model, ids, **inputs):
    model.train().zero_grad()
    with torch.enable_grad():
        model(ids, labels=ids, **inputs).loss.backward()
    return {name: x.grad for name, x in model.named_parameters() if x.requires_grad}


def assert_same_gradients(ours, theirs, exact):
    assert ours.keys() == exact.keys()
    assert_as_close(*(torch.cat([each[name].flatten() for name in exact]) for each in (ours, theirs, exact)))
    assert max(distance(ours[name], exact[name]) for name in exact) < 0.2  # so none is missing or partial


@pytest.mark.parametrize("kind", ["llama", "gemma2", "gpt_oss", "deepseek_v3"])
def test_every_parameter_gets_its_gradient(library, device, calls, kind):
    theirs, ids = model_of(kind, device), tokens(device, 2, 6)
    ours = copy.deepcopy(theirs)
    layers = len(accelerate(ours, library).replaced)
    calls.clear()
    assert_same_gradients(*(gradients(model, ids) for model in (ours, theirs, widened(theirs))))
    assert dict(calls) == {"gemm": 3 * layers}


def test_autocast_with_fp32_weights_and_checkpointing(library, device, calls):
    exact, ids = widened(model_of("llama", device, num_hidden_layers=1)), tokens(device, 2, 6)
    ours, theirs = copy.deepcopy(exact), copy.deepcopy(exact)
    with pytest.warns(UserWarning, match=r"left \S+self_attn: the model is in float32; cast it"):
        accelerate(ours, library)
    ours.gradient_checkpointing_enable()
    with torch.autocast(device, torch.bfloat16):
        calls.clear()
        assert ours.lm_head(torch.ones(1, 128, device=device)).dtype == torch.bfloat16
        assert calls["gemm"] == 1
        found = [gradients(model, ids, use_cache=False) for model in (ours, theirs)]
    assert_same_gradients(*found, gradients(exact, ids))


def test_autocast_to_a_type_that_the_library_lacks(library, device, calls, monkeypatch):
    theirs, ids = model_of("qwen2", device, num_hidden_layers=1), tokens(device, 2, 6)
    ours, supports = copy.deepcopy(theirs), type(library).supports
    monkeypatch.setattr(
        type(library), "supports", lambda self, a, b: a.dtype != torch.float16 and supports(self, a, b)
    )
    accelerate(ours, library)
    calls.clear()
    with torch.autocast(device, torch.float16), torch.no_grad():
        found, expected = (model(ids).logits for model in (ours, theirs))
    assert found.dtype == torch.float16
    assert distance(found, expected) < 0.01
    assert not calls["gemm"]


def with_lora(peft, model):
    torch.manual_seed(1)
    config = peft.LoraConfig(r=4, target_modules=r".*\.(q|k|v|o|gate|up|down)_proj", init_lora_weights=False)
    return peft.get_peft_model(model, config)


@pytest.mark.parametrize(("kind", "quantize"), [("llama", None), ("llama", "int4"), ("gpt_oss", "mxfp4")])
def test_lora_gets_the_gradients_of_pytorch(library, device, peft, kind, quantize):
    theirs, ids = model_of(kind, device, num_hidden_layers=1), tokens(device, 2, 6)
    ours = copy.deepcopy(theirs)
    assert accelerate(ours, library, quantize).fused
    decode_into(theirs, ours)
    ours, theirs = with_lora(peft, ours), with_lora(peft, theirs)
    theirs.load_state_dict({name: x for name, x in ours.state_dict().items() if "lora" in name}, strict=False)
    models = ours, theirs, widened(theirs)
    assert_same_gradients(*(gradients(model, ids) for model in models))
    assert_as_close(*(model.eval()(ids).logits for model in models))


@pytest.mark.parametrize("way", ["accelerate", "from_pretrained", "replace_linears"])
def test_a_model_that_was_quantized_in_inference_mode_trains(library, device, tmp_path, way):
    plain, ids = model_of("gpt_oss", device, num_hidden_layers=1), tokens(device, 1, 4)
    found = []
    for is_inference in (False, True):
        model = copy.deepcopy(plain)
        with torch.inference_mode(is_inference):
            if way == "replace_linears":
                replace_linears(model, library, quantize="int4", skip=["*.mlp"])
            else:
                accelerate(model, library, "int4")
            if way == "from_pretrained":
                model.save_pretrained(tmp_path / str(is_inference))
                model = from_pretrained(tmp_path / str(is_inference), library)
        found.append(gradients(model, ids)["model.embed_tokens.weight"])
    assert found[0].any()
    assert torch.equal(*found)


def test_quantizing_spares_the_adapters_that_a_model_has(library, device, peft):
    config = peft.LoraConfig(r=8, target_modules=["q_proj", "lm_head"], modules_to_save=["o_proj"])
    model = model_of("llama", device, num_hidden_layers=1)
    adapted = peft.get_peft_model(model, config, autocast_adapter_dtype=False)
    trained = {name for name, x in adapted.named_parameters() if x.requires_grad}
    accelerate(adapted, library, "int4")
    assert gradients(adapted, tokens(device, 1, 4)).keys() == trained
    assert model.model.layers[0].self_attn.q_proj.base_layer.quantize == "int4"
    assert model.lm_head.base_layer.quantize is None


def test_a_quantized_classifier_trains_its_head(library, device, peft):
    config = model_of("llama", "meta", num_hidden_layers=1).config
    model = transformers.AutoModelForSequenceClassification.from_config(config, dtype=torch.bfloat16)
    assert accelerate(model.to(device), library, "int4").unquantized == {"score": "it is the output head"}
    adapted = peft.get_peft_model(model, peft.LoraConfig(task_type="SEQ_CLS"))
    with torch.enable_grad():
        adapted(tokens(device, 1, 4)).logits.sum().backward()
    assert model.score.modules_to_save["default"].weight.grad.any()


def test_the_result_of_a_quantized_layer_can_be_changed_in_place(library, device):
    model = model_of("llama", device, num_hidden_layers=1)
    accelerate(model, library, "int4")
    layer = model.model.layers[0].mlp.down_proj
    x = torch.ones(3, 2, 128).to(device, torch.bfloat16).requires_grad_()
    with torch.enable_grad():
        layer(x.transpose(0, 1)).mul_(2).sum().backward()
    assert distance(x.grad, 2 * layer.weight.float().sum(0).expand_as(x)) < 0.01


def test_lora_learns_and_merges_into_fused_layers(library, device, calls, peft):
    model, ids = model_of("llama", device, num_hidden_layers=1), tokens(device, 1, 6)
    accelerate(model, library)
    before = model(ids, labels=ids).loss
    adapted = peft.get_peft_model(model, peft.LoraConfig(r=4, target_modules="all-linear"))
    optimizer = torch.optim.Adam([x for x in adapted.parameters() if x.requires_grad], 0.01)
    for _ in range(4):
        assert len(gradients(adapted, ids)) == 2 * 7
        optimizer.step()
    trained = adapted.eval()(ids, labels=ids)
    assert trained.loss < before / 2
    merged = adapted.merge_and_unload()
    calls.clear()
    assert distance(merged(ids).logits, trained.logits) < 0.02
    assert calls["gemm"] == 5
