"""Holds the reader of a config.json to a forward pass, for every causal language model of transformers.

    PYTHONPATH=codegen build/torch/bin/python tests/shapes/models/all_models.py [MODEL_TYPE...]

A model is `exact` if every product with a weight is listed and no other, `refused` if the file or some of its
layers are refused by name and what is listed is right, and else `wrong`, for which the exit status is 1.
"""

from __future__ import annotations

import json
import os
import sys
import warnings
from collections import Counter
from itertools import combinations

os.environ["HF_HUB_OFFLINE"] = "1"

import torch
import transformers
from forward_pass import issued_by
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from tilecast.common.diagnostics import InputError
from tilecast.tools.shapes.models.rows import Serving, read_model
from tilecast.tools.shapes.row import Found, Skipped

TOKENS = 11


def build(model_type):
    config = transformers.AutoConfig.for_model(model_type)
    with torch.device("meta"):
        model = transformers.AutoModelForCausalLM.from_config(
            config, dtype=torch.bfloat16, attn_implementation="eager"
        )
    config.architectures = [type(model).__name__]  # as save_pretrained writes it
    return model, json.loads(config.to_json_string())


def products_of(model):
    if model.config.model_type == "xmod":
        model.set_default_language(model.config.languages[0])
    if model.config.model_type == "xlnet":  # it ignores the default device, and fails in bf16
        model.to("meta", torch.float32)
    issued = issued_by(model, TOKENS)
    if (
        model.config.model_type == "llama4_text"
    ):  # transformers runs every expert, and a server the chosen one
        issued = [each._replace(grouped=each.batch > 1) for each in issued]
    return [each for each in issued if each.m >= TOKENS]  # the others run once for a sequence


def compare(listed, issued, projections):
    """The problems that are listed and not run, and the reverse."""
    by_source, right, covered = {}, set(), set()
    for each in issued:
        by_source.setdefault(each._replace(n=0), []).append(each)
    for (m, _, *rest, _), alike in by_source.items():
        sizes = {problem[1] for problem in listed if (problem[0], *problem[2:]) == (m, *rest)}
        for products, parts in (ways_to_fuse if projections == "fused" else ways_to_part)(alike, sizes):
            right |= {(m, n, *rest) for n in parts}
            covered.update(products)
    return listed - right, {each[:5] for each in issued if each not in covered}


def ways_to_fuse(alike, sizes):
    """A problem may join up to three products that read the same activations."""
    for products in (each for count in (1, 2, 3) for each in combinations(alike, count)):
        if (n := sum(each.n for each in products)) in sizes:
            yield products, [n]


def ways_to_part(alike, sizes):
    """A product may be listed whole, as gate and up, or as Q, K and V."""
    ways = [*([n] for n in sizes), *([n, n] for n in sizes), *([q, n, n] for q in sizes for n in sizes)]
    return [([each], parts) for each in alike for parts in ways if sum(parts) == each.n]


def judge(model, document):
    """The verdict, and its reason."""
    issued, reasons = None, set()
    for projections in ("fused", "separate"):
        try:
            items = list(read_model("config.json", document, Serving([TOKENS], projections=projections)))
        except InputError as error:
            return "refused", error.message
        reasons |= {f"{item.place.group}: {item.reason}" for item in items if isinstance(item, Skipped)}
        rows = [item.row for item in items if isinstance(item, Found)]
        rows += [row._replace(n=row.k, k=row.n // (1 + row.gated)) for row in rows if row.top_k]  # w2
        issued = issued or products_of(model)
        extra, missing = compare(
            {(row.m, row.n, row.k, row.batch, row.grouped) for row in rows}, issued, projections
        )
        if extra or (missing and not reasons):
            return "wrong", f"{projections}: not run: {sorted(extra)}; not listed: {sorted(missing)}"
    return ("refused", "; ".join(sorted(reasons))) if reasons else ("exact", "")


def main():
    transformers.logging.set_verbosity_error()
    warnings.simplefilter("ignore")
    verdicts = Counter()
    for model_type in sys.argv[1:] or MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        try:
            model, document = build(model_type)
        except Exception:
            verdict, reason = "do not build", ""
        else:
            verdict, reason = judge(model, document)
        verdicts[verdict] += 1
        print(model_type, verdict, reason, flush=True)
    print(f"transformers {transformers.__version__}:", ", ".join(f"{n} {v}" for v, n in verdicts.items()))
    return 1 if verdicts["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
