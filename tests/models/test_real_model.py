"""SmolLM2 generates PyTorch's tokens, except at near ties. It is whole on a GPU, and cut on the emulator."""

import os

import pytest
import torch
import transformers
from small import compiled, widened

from tilecast.nn import from_pretrained

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTIONS = ["What is gravity?", "Name three rivers of Europe, please."]


@pytest.mark.parametrize("way", ["alone", "padded", "compiled"])
def test_greedy_tokens_are_pytorchs(library, device, calls, way):
    is_whole = device == "cuda" or "TILECAST_WHOLE_MODEL" in os.environ
    options = {"dtype": torch.bfloat16} | ({} if is_whole else {"num_hidden_layers": 2})
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(NAME, padding_side="left")
        theirs = transformers.AutoModelForCausalLM.from_pretrained(NAME, use_kernels=False, **options).to(
            device
        )
    except OSError as error:
        (pytest.fail if os.environ.get("TILECAST_REQUIRE_TOOLCHAINS") else pytest.skip)(str(error))
    ours = from_pretrained(NAME, library, **options)
    if not is_whole:  # the emulator would spend most of its time on the head
        ours.lm_head = theirs.lm_head

    inputs = tokenizer(QUESTIONS[: 1 if way == "alone" else 2], padding=True, return_tensors="pt").to(device)
    settings = {"max_new_tokens": 32 if is_whole else 3, "do_sample": False, "eos_token_id": None}
    if way == "compiled":
        eager, step = ours.forward, compiled(ours.forward, device)

        def forward(input_ids, attention_mask, position_ids, **rest):
            function = step if input_ids.shape[1] == 1 else eager
            return function(input_ids, attention_mask=attention_mask, position_ids=position_ids, **rest)

        ours.forward = forward
        settings |= {"cache_implementation": "static", "disable_compile": True}
    calls.clear()
    sequences = ours.generate(**inputs, **settings)
    assert calls["attention"] == settings["max_new_tokens"] * ours.config.num_hidden_layers

    # Each token is judged after our own earlier ones, since one tie changes all that follows.
    prompt = inputs.input_ids.shape[1]
    mask = torch.nn.functional.pad(inputs.attention_mask, (0, sequences.shape[1] - 1 - prompt), value=1)
    given = {"attention_mask": mask, "position_ids": (mask.cumsum(1) - 1).clamp(min=0)}
    rounded, exact = (
        model(sequences[:, :-1], **given).logits[:, prompt - 1 :] for model in (theirs, widened(theirs))
    )
    behind = exact.amax(2) - exact.gather(2, sequences[:, prompt:, None])[..., 0]
    # A near tie is one that PyTorch's own error in bf16, in each of the two logits, could turn.
    assert (behind <= 2 * (rounded - exact).abs().amax(2)).all()
