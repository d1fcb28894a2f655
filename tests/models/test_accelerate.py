"""An accelerated model computes what it did before, in every way that transformers runs one."""

import copy

import pytest
import torch
import transformers.masking_utils
from small import SETTINGS, assert_as_close, compiled, distance, model_of, tokens, widened

from tilecast.nn import accelerate

pytestmark = pytest.mark.filterwarnings("error:accelerate", "ignore:`past_key_values` is deprecated")


def versions(library, device, kind, **settings):
    """Ours, transformers' in bf16, and the same in fp32."""
    theirs = model_of(kind, device, **settings)
    ours = copy.deepcopy(theirs)
    accelerate(ours, library)
    return ours, theirs, widened(theirs)


@pytest.mark.parametrize(
    ("kind", "products", "mixtures"),
    [("llama", 9, 0), ("gemma2", 9, 0), ("qwen3_moe", 5, 2), ("gpt_oss", 5, 2), ("deepseek_v3", 13, 1)],
)
def test_logits_match_with_fused_products(library, device, calls, kind, products, mixtures):
    models, ids = versions(library, device, kind), tokens(device, 2, 7)
    calls.clear()
    assert_as_close(*(model(ids).logits for model in models))
    assert (calls["gemm"], calls["moe"], calls["attention"]) == (products, mixtures, 2)


@pytest.mark.parametrize("cache", ["dynamic", "static"])
@pytest.mark.parametrize("kind", ["qwen2", "gpt_oss"])
@pytest.mark.parametrize("padding", [0, 2])
def test_generate_with_windows_and_padding(library, device, calls, kind, cache, padding):
    """The prompt is shorter than the window, and the whole is longer."""
    ours, *others = versions(library, device, kind)
    ids = tokens(device, 2, 3)
    ids[0, :padding] = 0
    calls.clear()
    result = ours.generate(
        ids,
        attention_mask=(ids != 0).long(),
        max_new_tokens=4,
        suppress_tokens=[0],
        cache_implementation=cache,
        disable_compile=True,
        return_dict_in_generate=True,
        output_logits=True,
    )
    assert calls["attention"] == 8
    whole = result.sequences[:, :-1]
    inputs = {"attention_mask": whole != 0, "position_ids": ((whole != 0).cumsum(1) - 1).clamp(min=0)}
    assert_as_close(
        torch.stack(result.logits, 1), *(model(whole, **inputs).logits[:, 2:] for model in others)
    )


@pytest.mark.parametrize("case", ["holes", "packed", "bool", "float", "chunks", "static chunks"])
def test_any_mask(library, device, calls, case):
    models, ids = (
        versions(library, device, "llama" if case in ("bool", "float") else "qwen2"),
        tokens(device, 2, 7),
    )
    later_keys_too = (torch.rand(2, 1, 7, 7) < 0.5).to(device) | torch.eye(7, device=device).bool()

    def logits(model):
        if case.endswith("chunks"):
            cache = transformers.DynamicCache(config=model.config)
            if case != "chunks":
                cache = transformers.StaticCache(model.config, max_cache_len=40)
            return torch.cat(
                [model(part, past_key_values=cache).logits for part in ids.split([2, 3, 2], 1)], 1
            )
        if case == "packed":
            positions = torch.tensor([[0, 1, 0, 1, 2, 3, 4]], device=device)
            return model(ids, position_ids=positions, use_cache=False).logits
        if case == "holes":
            mask = torch.tensor([[1, 0, 1, 1, 0, 1, 1], [1, 1, 1, 1, 1, 0, 0]], device=device)
        elif case == "bool" and model is models[0]:
            mask = later_keys_too
        else:
            mask = later_keys_too.to(model.dtype).log()
        return model(ids, attention_mask=mask).logits

    calls.clear()
    assert_as_close(*map(logits, models))
    assert calls["attention"] == (6 if case.endswith("chunks") else 2)


@pytest.mark.parametrize("way", ["eager", "inference mode", "compiled"])
def test_a_causal_mask_that_is_changed_in_place(library, device, way):
    models, ids = versions(library, device, "llama", num_hidden_layers=1), tokens(device, 2, 7)
    padding = torch.tensor([[1] * 7, [1] * 6 + [0]], device=device)

    def with_a_prefix(model):
        x = model.model.embed_tokens(ids)
        mask = transformers.masking_utils.create_causal_mask(model.config, x, padding, None)
        mask[..., :4] = mask.dtype == torch.bool
        return model(inputs_embeds=x, attention_mask=mask, use_cache=False).logits

    with torch.inference_mode() if way == "inference mode" else torch.no_grad():
        ours = (compiled(with_a_prefix, device) if way == "compiled" else with_a_prefix)(models[0])
    assert_as_close(ours, *map(with_a_prefix, models[1:]))


def test_a_static_cache_is_read_only_as_far_as_it_is_filled(library, device):
    ours, ids = versions(library, device, "llama")[0], tokens(device, 1, 4)
    results = []
    for rest in (0, torch.nan):
        cache = transformers.StaticCache(ours.config, max_cache_len=300)
        ours(ids[:, :3], past_key_values=cache)
        cache.layers[0].values[:, :, 4:] = rest
        results.append(ours(ids[:, 3:], past_key_values=cache).logits)
    assert torch.equal(*results)


def test_an_encoder_and_cross_attention(library, device):
    sizes = {"d_model": 64, "vocab_size": 64, "init_std": 0.1}
    for side in ("encoder", "decoder"):
        sizes |= {f"{side}_layers": 1, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 64}
    theirs = transformers.BartModel(transformers.BartConfig(**sizes)).to(device, torch.bfloat16).eval()
    ours, ids = copy.deepcopy(theirs), tokens(device, 2, 5)
    report = accelerate(ours, library)
    assert len(report.attention) == 3
    assert set(report.unfused.values()) == {"they may get different inputs"}
    inputs = {"input_ids": ids, "decoder_input_ids": ids[:, :3]}
    assert_as_close(*(model(**inputs).last_hidden_state for model in (ours, theirs, widened(theirs))))


def test_a_padded_encoder(library, device, calls):
    sizes = {"hidden_size": 64, "num_attention_heads": 2, "intermediate_size": 64, "num_hidden_layers": 1}
    config = transformers.BertConfig(vocab_size=64, initializer_range=0.1, **sizes)
    theirs = transformers.BertModel(config).to(device, torch.bfloat16).eval()
    ours, ids = copy.deepcopy(theirs), tokens(device, 2, 5)
    assert accelerate(ours, library).fused == ["encoder.layer.0.attention.self"]
    calls.clear()
    for mask in (None, torch.tensor([[1] * 5, [1, 1, 1, 0, 0]], device=device)):
        assert_as_close(*(model(ids, mask).last_hidden_state for model in (ours, theirs, widened(theirs))))
    assert calls["attention"] == 2


def test_attention_weights_can_still_be_asked_for(library, device):
    ours, _, exact = versions(library, device, "llama", num_hidden_layers=1)
    ids = tokens(device, 1, 5)
    assert distance(*(model(ids, output_attentions=True).attentions[0] for model in (ours, exact))) < 0.02


def test_a_config_that_asks_for_attention_weights(library, device, tmp_path):
    model = model_of("llama", device, num_hidden_layers=1)
    model.set_attn_implementation("eager")
    model.config.output_attentions = True
    with pytest.warns(UserWarning, match="its config has output_attentions"):
        accelerate(model, library)
    assert len(model(tokens(device, 1, 5)).attentions) == 1
    model.save_pretrained(tmp_path)


@pytest.mark.parametrize(("kind", "quantize"), [("llama", None), ("gpt_oss", "fp8")])
def test_a_step_compiles_to_one_graph(library, device, calls, kind, quantize):
    model, ids = model_of(kind, device, num_hidden_layers=1, sliding_window=64), tokens(device, 2, 6)
    accelerate(model, library, quantize)
    step, results = compiled(model.forward, device), []
    for function in (model, step):
        cache = transformers.StaticCache(model.config, max_cache_len=16)
        model(ids[:, :4], past_key_values=cache)
        calls.clear()
        results.append((function(ids[:, 4:5], past_key_values=cache).logits, dict(calls)))
    assert results[0][1] == results[1][1]
    # Inductor rounds less often, which can move an 8-bit code.
    assert distance(results[1][0], results[0][0]) <= (0 if device == "cpu" else 0.1 if quantize else 0.02)


@pytest.mark.parametrize("kind", ["llama", "qwen3_moe", "gpt_oss"])
def test_a_graph_replays_with_other_tokens_and_padding(library, device, kind):
    if device != "cuda":
        pytest.skip("the library is not for a GPU")
    model, ids = versions(library, device, kind)[0], tokens(device, 2, 7)
    mask, graph = torch.ones_like(ids), torch.cuda.CUDAGraph()
    mask[1, 0] = 0
    model(ids, attention_mask=mask, use_cache=False)
    with torch.cuda.graph(graph):
        logits = model(ids, attention_mask=mask, use_cache=False).logits
    ids.copy_(tokens(device, 2, 7))
    mask[0, :3] = 0
    graph.replay()
    assert torch.equal(logits, model(ids, attention_mask=mask, use_cache=False).logits)


@pytest.mark.parametrize("kind", SETTINGS)
def test_nothing_reads_a_value_on_the_host(library, kind):
    """Meta tensors have none, so whatever would stall a capture raises."""
    model = model_of(kind, "meta", num_hidden_layers=2)
    accelerate(model, library)
    cache = transformers.StaticCache(model.config, max_cache_len=16)
    ids = torch.ones(2, 1, dtype=torch.long, device="meta")
    assert model(ids, past_key_values=cache).logits.shape == (2, 1, 64)
