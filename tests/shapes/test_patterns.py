"""The patterns by which a checkpoint's config names layers."""

import time

import pytest

from tilecast.common.patterns import LayerTable, PatternError, matches_expression, names_layer

GATE = "model.layers.10.mlp.gate_proj"


@pytest.mark.parametrize(
    "pattern",
    [
        GATE,
        "gate_proj",
        "model.layers.10",
        "layers.10.",
        "model.layers.*.mlp",
        "*gate*",
        r"re:.*\.\d{2}\.mlp",
    ],
)
def test_a_pattern_names_a_layer_or_its_parent(pattern):
    assert names_layer(pattern, GATE)


@pytest.mark.parametrize("pattern", ["mlp.gate", "model.layers.1", "*.gate", "re:mlp", "re:.*gate$", ""])
def test_a_pattern_spares_what_only_starts_alike(pattern):
    assert not names_layer(pattern, GATE)


@pytest.mark.parametrize(
    "pattern", ["re:(.*)*x", r"re:(.|\w|[^x])*\d$", "re:" + r".*\w*" * 9 + "x$", "*?" * 14 + "x"]
)
def test_a_pattern_that_backtracks_is_answered_or_refused_quickly(pattern):
    start = time.process_time()
    try:
        outcome = any(names_layer(pattern, f"model.layers.{i}.self_attn.q_proj") for i in range(1000))
    except PatternError as error:
        outcome = str(error)
    assert outcome is False or "takes too long" in outcome
    assert time.process_time() - start < 5


@pytest.mark.parametrize("expression", ["(", "a{99999999999}", "((a{999}){999}){999}", "(" * 9999])
def test_a_malformed_expression_is_refused(expression):
    with pytest.raises(PatternError, match="is no usable regular expression"):
        matches_expression(expression, GATE)


def test_a_table_prefers_a_full_name_then_a_pattern_then_the_nearest_parent():
    table = LayerTable({"model.layers": "all", "layers.10.mlp": "block", "re:.*up_proj": "up", GATE: "gate"})
    names = (
        GATE,
        "model.layers.10.mlp.up_proj",
        "model.layers.10.mlp.down_proj",
        "model.layers.1.mlp",
        "head",
    )
    assert [table.find(["other", name]) for name in names] == ["gate", "up", "block", "all", None]
