"""An accelerated model is still its modules: names, hooks, states and copies. And what is left alone."""

import copy
import gc
import io
import weakref

import pytest
import safetensors.torch
import torch
import transformers
from small import assert_as_close, assert_as_close_in, decode_into, model_of, tokens, widened

import tilecast
from tilecast.nn import accelerate

pytestmark = pytest.mark.filterwarnings("error:accelerate")
LAYER = "model.layers.0"


@pytest.fixture
def model(device):
    return model_of("llama", device, num_hidden_layers=1, attention_bias=True, mlp_bias=True)


def is_packed(model):
    attention, mlp = model.get_submodule(f"{LAYER}.self_attn"), model.get_submodule(f"{LAYER}.mlp")
    pairs = (attention.q_proj, attention.v_proj), (mlp.gate_proj, mlp.up_proj)
    storages = [[layer._operands()[0].untyped_storage().data_ptr() for layer in pair] for pair in pairs]
    return all(first == second for first, second in storages)


def test_the_report_names_everything(library, device):
    report = accelerate(model_of("qwen3_moe", device, num_hidden_layers=1), library, "int8")
    assert report.replaced == [f"{LAYER}.self_attn.{each}_proj" for each in "qkvo"] + ["lm_head"]
    assert report.fused == report.attention == [f"{LAYER}.self_attn"]
    assert report.experts == [f"{LAYER}.mlp.experts"]
    assert list(report.left) == ["model.embed_tokens.weight", f"{LAYER}.mlp.gate.weight"]
    assert str(report).startswith("took 5 linear layers with 1 fused products, 1 mixtures of experts and 1 ")
    assert str(report).endswith("did not quantize lm_head: it is the output head")


@pytest.mark.parametrize("kind", ["llama", "mixtral", "gpt_oss"])
def test_parameters_and_the_saved_model_are_unchanged(library, device, kind, tmp_path):
    model = model_of(kind, device, num_hidden_layers=1, tie_word_embeddings=True)
    parameters, state = dict(model.named_parameters()), copy.deepcopy(model.state_dict())
    accelerate(model, library)
    assert all(parameter is parameters.pop(name) for name, parameter in model.named_parameters())
    assert not parameters
    model.save_pretrained(tmp_path)
    assert "tilecast" not in (tmp_path / "config.json").read_text()
    for other in (model, type(model).from_pretrained(tmp_path).to(device)):
        torch.testing.assert_close(other.state_dict(), state, rtol=0, atol=0, check_dtype=False)


@pytest.mark.parametrize("quantize", [None, "fp8", "int4"])
def test_no_saver_takes_fused_weights_for_tied_ones(library, model, quantize, tmp_path):
    """Accelerate's keeps one tensor of each storage, and safetensors' refuses a part of one."""
    accelerate(model, library, quantize)
    state = model.state_dict()
    assert len({x.untyped_storage().data_ptr() for x in state.values()}) == len(state)
    safetensors.torch.save_model(model, tmp_path / "saved")
    assert safetensors.torch.load_file(tmp_path / "saved").keys() == state.keys()


def test_the_state_of_fused_layers_is_no_copy(library, model):
    accelerate(model, library)
    layer, key = model.get_submodule(f"{LAYER}.mlp.up_proj"), f"{LAYER}.mlp.up_proj.weight"
    assert model.state_dict(keep_vars=True)[key] is layer.weight
    model.state_dict()[key].fill_(3)
    model.load_state_dict(model.state_dict(), assign=True)
    assert (layer.weight == 3).all()
    assert is_packed(model)


@pytest.mark.parametrize("quantize", [None, "int4"])
def test_copies_and_loaded_states_stay_fused(library, device, model, calls, quantize):
    other, ids = copy.deepcopy(model), tokens(device, 1, 3)
    for parameter in other.parameters():
        parameter.normal_()
    accelerate(model, library, quantize)
    expected, file = model(ids).logits, io.BytesIO()
    torch.save(model, file)
    file.seek(0)
    copies = [copy.deepcopy(model), torch.load(file, weights_only=False)]
    if quantize is None:
        copies.append(copy.deepcopy(model))
        copies[-1].model.layers.float().bfloat16()
    accelerate(other, library, quantize)
    for assign in (False, True):
        copies.append(copy.deepcopy(other))
        copies[-1].load_state_dict({k: v.clone() for k, v in model.state_dict().items()}, assign=assign)
    for each in copies:
        calls.clear()
        assert torch.equal(each(ids).logits, expected)
        assert is_packed(each)
        assert calls["gemm"] == 5 or each.lm_head.library is not library  # a pickle loads its own


@pytest.mark.parametrize("change", ["in place", "data", "parameter", "module", "activation"])
def test_a_later_change_takes_effect(library, device, model, change):
    models, ids = (copy.deepcopy(model), model, widened(model)), tokens(device, 1, 5)
    accelerate(models[0], library)
    models[0](ids)
    for each in models:
        block = each.get_submodule(LAYER)
        for parent, name in ((block.self_attn, "v_proj"), (block.mlp, "up_proj")):
            layer = getattr(parent, name)
            if change == "in place":
                layer.weight.neg_()
            elif change == "data":
                layer.weight.data = -layer.weight
            elif change == "parameter":
                layer.weight = torch.nn.Parameter(-layer.weight)
            elif change == "module":
                setattr(parent, name, torch.nn.Sequential(layer, torch.nn.ReLU()))
            else:
                block.mlp.act_fn = torch.nn.Tanh()
    assert_as_close(*(each(ids).logits for each in models))


@pytest.mark.parametrize("when", ["before", "after", "global"])
def test_hooks_see_and_change_each_layer(library, device, model, when):
    models, ids = (copy.deepcopy(model), model, widened(model)), tokens(device, 1, 5)
    names = [f"{LAYER}.{name}" for name in ("self_attn.k_proj", "mlp.act_fn", "mlp.up_proj", "mlp")]
    if when != "before":
        accelerate(models[0], library)
    hooked = [each.get_submodule(name) for each in models for name in names]
    seen = []

    def halve(module, _, y):
        return (seen.append(module), y / 2)[1] if module in hooked else None

    if when == "global":
        handles = [torch.nn.modules.module.register_module_forward_hook(halve)]
    else:
        handles = [module.register_forward_hook(halve) for module in hooked]
    try:
        if when == "before":
            with pytest.warns(UserWarning, match=r"left \S+k_proj, \S+up_proj: it has hooks"):
                accelerate(models[0], library)
        assert_as_close(*(each(ids).logits for each in models))
    finally:
        for handle in handles:
            handle.remove()
    assert seen == hooked


def test_a_layer_called_alone_gets_no_earlier_result(library, device, model):
    accelerate(model, library)
    attention, x = model.get_submodule(f"{LAYER}.self_attn"), torch.ones(1, 2, 128).to(device, torch.bfloat16)
    with pytest.raises(TypeError):
        attention(x, position_embeddings=None)
    assert torch.equal(attention.k_proj(x.zero_())[0, 0], attention.k_proj.bias)


@pytest.mark.parametrize("forward", ["relu", "clamped", "dropout", "scaled"])
def test_another_mlp_is_not_fused(library, device, model, forward):
    class Other(type(model.model.layers[0].mlp)):
        def forward(self, x):
            gate, up = self.gate_proj(x), self.up_proj(x)
            if forward == "clamped":
                up = up.clamp(max=100)
            inner = (gate.relu() if forward == "relu" else self.act_fn(gate)) * up
            y = self.down_proj(torch.dropout(inner, 0.1, self.training and forward == "dropout"))
            return 2 * y if forward == "scaled" else y

    model.model.layers[0].mlp.__class__ = Other
    assert list(accelerate(model, library).unfused) == [f"{LAYER}.mlp"]


def test_what_the_kernels_lack_is_left(library, device):
    theirs = model_of("gpt_oss", device, num_hidden_layers=2, head_dim=36)
    theirs.model.layers[0].mlp.experts.limit = 1.0
    ours, ids = copy.deepcopy(theirs), tokens(device, 1, 5)
    with pytest.warns(UserWarning, match="experts: its activation is none of the kernels'"):
        report = accelerate(ours, library, skip=["lm_head"])
    assert (report.experts, report.attention) == (["model.layers.1.mlp.experts"], [])
    assert "multiple of 8" in report.left[f"{LAYER}.self_attn"]
    assert type(ours.lm_head) is torch.nn.Linear
    assert_as_close(*(each(ids).logits for each in (ours, theirs, widened(theirs))))


def test_a_model_that_shares_the_config_is_as_it_was(library, device):
    model, ids = model_of("gpt_oss", device, num_hidden_layers=1), tokens(device, 1, 3)
    other = copy.deepcopy(model, {id(model.config): model.config})
    exact, before = widened(other)(ids).logits, other(ids).logits
    accelerate(model, library)
    assert_as_close(other(ids).logits, before, exact)


@pytest.mark.parametrize("failure", ["memory", "warning"])
def test_a_failure_leaves_the_model_whole(library, device, monkeypatch, failure):
    model, ids = model_of("deepseek_v3", device), tokens(device, 1, 3)
    kinds, logits = [type(module) for module in model.modules()], model(ids).logits

    def run_out(*_, **__):
        raise torch.OutOfMemoryError

    if failure == "memory":
        monkeypatch.setattr("tilecast.nn.models.fusion.pack", run_out)
    else:
        model.lm_head.register_forward_hook(lambda *_: None)
    with pytest.raises((torch.OutOfMemoryError, UserWarning)):
        accelerate(model, library, "int8")
    assert [type(module) for module in model.modules()] == kinds
    assert torch.equal(model(ids).logits, logits)


def test_a_second_call_changes_nothing(library, device):
    model, ids = model_of("deepseek_v3", device), tokens(device, 1, 3)
    first, logits = accelerate(model, library), model(ids).logits
    assert accelerate(model, library) == first
    assert torch.equal(model(ids).logits, logits)
    with pytest.warns(UserWarning, match="did not quantize .* it is tilecast's already"):
        assert len(accelerate(model, library, "fp8").unquantized) == len(first.replaced + first.experts)


def test_a_deleted_model_frees_its_weights_at_once(library, device):
    model = model_of("llama", device, num_hidden_layers=1)
    gc.disable()
    try:
        old = weakref.ref(model.model.layers[0].mlp.up_proj.weight)
        accelerate(model, library, "int8")
        assert old() is None
        new = weakref.ref(model.model.layers[0].mlp.up_proj.codes)
        del model
        assert new() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("quantize", ["fp8", "fp8_block", "int8", "int4", "mxfp4", "nvfp4"])
def test_a_quantized_model_computes_with_its_decoded_weights(library, device, calls, quantize):
    ours, ids = model_of("deepseek_v3", device), tokens(device, 2, 5)
    theirs = copy.deepcopy(ours)
    accelerate(ours, library, quantize)
    assert 0 < decode_into(theirs, ours) < (0.13 if "4" in quantize else 0.03)
    calls.clear()
    assert_as_close_in(quantize, library, ours(ids).logits, theirs, ids)
    assert (calls["gemm"], calls["moe"]) == (13, 1)


def test_weights_that_the_model_rescales_keep_their_bits(library, device):
    config = transformers.RwkvConfig(vocab_size=64, hidden_size=128, num_hidden_layers=2, rescale_every=1)
    theirs = transformers.RwkvModel(config).to(device, torch.bfloat16).eval()
    ours, ids = copy.deepcopy(theirs), tokens(device, 1, 5)
    with pytest.warns(UserWarning, match="did not quantize .* the model changes its weight in place"):
        report = accelerate(ours, library, "int4")
    rescaled = [f"blocks.{i}.{name}" for i in (0, 1) for name in ("attention.output", "feed_forward.value")]
    assert list(report.unquantized) == rescaled
    assert ours.blocks[0].attention.value.quantize == "int4"
    decode_into(theirs, ours)
    assert_as_close(*(each(ids).last_hidden_state for each in (ours, theirs, widened(theirs))))


def test_conv1d_layers_are_taken(library, device):
    config = transformers.GPT2Config(n_embd=64, n_head=2, n_layer=1, vocab_size=64, initializer_range=0.1)
    theirs = transformers.GPT2LMHeadModel(config).to(device, torch.bfloat16).eval()
    ours, ids = copy.deepcopy(theirs), tokens(device, 1, 5)
    with pytest.warns(UserWarning, match="GPT2Model depends on transformers' own attention"):
        assert len(accelerate(ours, library).replaced) == 5
    assert_as_close(*(each(ids).logits for each in (ours, theirs, widened(theirs))))


def test_the_library_is_built_for_the_model(library, model, monkeypatch):
    asked = []
    monkeypatch.setattr(tilecast, "build", lambda **options: asked.append(options) or library, raising=False)
    accelerate(model, quantize="int8")
    assert asked == [{"model": model, "quantize": "int8"}]
    assert model.lm_head.library is library


def test_a_model_whose_layers_cannot_be_read_is_told_to_pass_a_library(monkeypatch):
    monkeypatch.setenv("TILECAST_BACKEND", "emulator")
    sizes = {"hidden_size": 32, "num_attention_heads": 1, "intermediate_size": 32, "num_hidden_layers": 1}
    with pytest.raises(tilecast.BuildError, match=r"(?s)^ViTConfig: .* library=tilecast.build\(dtype="):
        accelerate(transformers.ViTModel(transformers.ViTConfig(**sizes)))


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_scripted_submodule_is_no_obstacle(library, model):
    model.extra = torch.jit.script(torch.nn.Tanh())
    assert "lm_head" in accelerate(model, library).replaced


def test_bad_arguments_are_named(library, model):
    with pytest.raises(ValueError, match="quantize is 'int3'"):
        accelerate(model, library, "int3")
    with pytest.raises(TypeError, match=r"library is a str; .* quantize='fp8'"):
        accelerate(model, "fp8")
    with pytest.raises(TypeError, match="model is a str"):
        accelerate("gpt2", library)
    with pytest.raises(ValueError, match="name nothing in the model"):
        accelerate(model, library, skip=["head"])


def test_nn_needs_no_import_of_its_own(monkeypatch):
    monkeypatch.delattr(tilecast, "nn")
    assert tilecast.nn.accelerate is accelerate
    assert not hasattr(tilecast, "other")
