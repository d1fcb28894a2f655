"""Small random models, and how close ours must come to them."""

import copy

import torch
import transformers
from linears import simulated_input

from tilecast.nn import Linear

VOCABULARY = 64
SIZES = {
    "vocab_size": VOCABULARY,
    "hidden_size": 128,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "initializer_range": 0.08,  # so that attention is far from uniform, and the residual hides no layer
    "pad_token_id": 0,
    "bos_token_id": None,
    "eos_token_id": None,
}
# Every token takes every expert, with weights of its own. Otherwise a last place could change a route.
SETTINGS = {
    "llama": {},
    "qwen2": {"use_sliding_window": True, "sliding_window": 4, "max_window_layers": 1},
    "gemma2": {"sliding_window": 4, "attn_logit_softcapping": 2.0, "query_pre_attn_scalar": 16},
    "mixtral": {"num_local_experts": 2, "num_experts_per_tok": 2},
    "qwen3_moe": {"num_experts": 3, "num_experts_per_tok": 3, "moe_intermediate_size": 128},
    "gpt_oss": {"num_local_experts": 3, "num_experts_per_tok": 3, "sliding_window": 4},
    "deepseek_v3": {
        "n_routed_experts": 2,
        "num_experts_per_tok": 2,
        "n_group": 1,
        "topk_group": 1,
        "moe_intermediate_size": 128,
        "first_k_dense_replace": 1,
        "num_key_value_heads": 4,
        "q_lora_rank": 128,
        "kv_lora_rank": 128,
        "head_dim": 16,
        "qk_rope_head_dim": 16,
        "qk_nope_head_dim": 32,
        "v_head_dim": 32,
    },
}


def model_of(kind, device, **settings):
    config = transformers.AutoConfig.for_model(kind, **SIZES | SETTINGS.get(kind, {}) | settings)
    eager = {"attn_implementation": "eager"} if kind == "gemma2" else {}  # SDPA has no soft cap
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16, **eager)
    for name, parameter in model.named_parameters():
        if name.endswith(("bias", "sinks")):
            parameter.normal_(0, 2 if name.endswith("sinks") else 0.2)
    return model.to(device).eval()


def widened(model):
    """In fp32, by transformers' plainest code."""
    exact = copy.deepcopy(model).float()
    exact.set_attn_implementation("eager")
    exact.set_experts_implementation("eager")
    return exact


def decode_into(plain, ours):
    """Gives a model the values of an accelerated one's weights. Returns how far the farthest moved."""
    moves = []
    for name, layer in ours.named_modules():
        if isinstance(layer, Linear):
            if ".experts." in name:
                experts = plain.get_submodule(name[:-3])
                weight = experts.gate_up_proj if name.endswith("w1") else experts.down_proj
                weight = weight.mT if experts.is_transposed else weight
            else:
                weight = plain.get_parameter(f"{name}.weight")
            values = layer.weight.reshape(weight.shape)
            moves.append(distance(values, weight))
            weight.copy_(values)
    return max(moves)


def tokens(device, *shape):
    return torch.randint(1, VOCABULARY, shape).to(device)


def distance(ours, exact):
    assert ours.shape == exact.shape
    return float((ours.float() - exact.float()).norm() / exact.float().norm())


def assert_as_close(ours, theirs, exact):
    """To the result in fp32, as transformers' own in bf16 is. Both are sums of random roundings."""
    assert distance(ours, exact) <= 1.5 * distance(theirs, exact) < 0.1


def assert_as_close_in(quantize, library, ours, theirs, ids):
    """The same for logits, where transformers also rounds each quantized layer's input as the format does."""

    class Rounding(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), keywords=None):
            if function is torch.nn.functional.linear:
                x, weight, *rest = arguments
                if weight is not theirs.lm_head.weight and len(weight) > 3:  # a router has no more rows
                    arguments = (simulated_input(library, x, quantize).to(x.dtype), weight, *rest)
            return function(*arguments, **keywords or {})

    exact = widened(theirs)(ids).logits
    if quantize not in ("fp8", "fp8_block", "int8"):
        assert_as_close(ours, theirs(ids).logits, exact)
        return
    theirs.set_experts_implementation("eager")
    with Rounding():
        simulated = theirs(ids).logits
    assert distance(ours, exact) <= 1.5 * distance(simulated, exact) < 0.3


def compiled(function, device, **options):
    """On the CPU, Inductor would spend minutes in the C++ compiler."""
    torch.compiler.reset()
    backend = "inductor" if device == "cuda" else "aot_eager"
    return torch.compile(function, fullgraph=True, backend=backend, **options)
