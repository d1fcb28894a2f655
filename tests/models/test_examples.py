"""The programs that time models and layers, at small sizes."""

import json
import runpy
from pathlib import Path

import pytest
from small import SETTINGS, SIZES

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.mark.usefixtures("device")
def test_model_speed_prints_a_row_for_each_case(library, tmp_path, capsys):
    for kind in ("llama", "qwen3_moe"):
        (tmp_path / kind).write_text(json.dumps({"model_type": kind, **SIZES, **SETTINGS[kind]}))
    models = [str(tmp_path / kind) for kind in ("llama", "qwen3_moe")]
    options = ["--formats", "bf16", "int8", "--cases", "2x3", "2x1+5", "--layers", "1", "--rounds", "1"]
    main = runpy.run_path(str(EXAMPLES / "model_speed.py"))["main"]
    assert main([str(library.path), "--models", *models, *options]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[3:]]
    assert [row[1:3] for row in rows] == 2 * [
        [form, case] for form in ("bf16", "int8") for case in ("2x3", "2x1+5")
    ]
    assert all(0 < float(error) < 0.05 for row in rows for error in row[-2:])


@pytest.mark.usefixtures("device")
def test_host_cost_prints_each_layers_time(library, capsys):
    main = runpy.run_path(str(EXAMPLES / "host_cost.py"))["main"]
    main([str(library.path), *["--size", "32", "--calls", "1", "--rounds", "1"]])
    head, *rows = capsys.readouterr().out.splitlines()
    assert head.split()[-3:] == ["nn.Linear", "bf16", "fp8"]
    assert [float(time) > 0 for row in rows for time in row.split()[-3:]] == [True] * 6
