"""Models' configs. Importing it skips a test's file where transformers is missing."""

import os
from importlib.util import find_spec

import pytest

if not (find_spec("torch") and find_spec("transformers")):
    if os.environ.get("TILECAST_REQUIRE_TOOLCHAINS"):
        pytest.fail("transformers is not installed, and TILECAST_REQUIRE_TOOLCHAINS is set")
    pytest.skip("transformers is not installed", allow_module_level=True)

DENSE = {
    "architectures": ["LlamaForCausalLM"],
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "num_hidden_layers": 2,
    "hidden_act": "silu",
    "vocab_size": 128256,
    "tie_word_embeddings": True,
    "torch_dtype": "bfloat16",
}
LATENT = {
    **DENSE,
    "architectures": ["DeepseekV3ForCausalLM"],
    "hidden_size": 7168,
    "intermediate_size": 18432,
    "num_attention_heads": 128,
    "num_key_value_heads": 128,
    "q_lora_rank": 1536,
    "kv_lora_rank": 512,
    "qk_nope_head_dim": 128,
    "qk_rope_head_dim": 64,
    "v_head_dim": 128,
    "n_routed_experts": 256,
    "n_shared_experts": 1,
    "num_experts_per_tok": 8,
    "moe_intermediate_size": 2048,
    "first_k_dense_replace": 1,
    "vocab_size": 129280,
}
MIXTRAL = {**DENSE, "architectures": ["MixtralForCausalLM"], "num_local_experts": 8, "num_experts_per_tok": 2}
