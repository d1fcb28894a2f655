"""The names that GEMM's own keys take."""

from __future__ import annotations

import re

from tilecast.common.diagnostics import InputError, quoted
from tilecast.generator.config.folding import folded
from tilecast.generator.config.words import Vocabulary
from tilecast.generator.ops.gemm import ck_words
from tilecast.generator.ops.gemm.layouts import LAYOUTS
from tilecast.generator.ops.gemm.pipelines import PIPELINES
from tilecast.generator.ops.gemm.scales import SCALES, Scales
from tilecast.generator.ops.gemm.traits import EPILOGUES, SCHEDULERS

_RUN_TIME_SCALES = re.compile("(per)?(tensor|row|column|channel|token)(s|wise)?")


def are_run_time_scales(text: str) -> bool:
    return bool(_RUN_TIME_SCALES.fullmatch(folded(text)))


class _ScalesNames(Vocabulary[Scales]):
    def read(self, text: str) -> Scales:
        if are_run_time_scales(text):
            raise InputError(
                f"scales {quoted(text)} need no config: those of a tensor, a row or a channel are "
                "run-time arguments of every instance",
                hint="leave out this key, and pass the scales with the problem",
            )
        return super().read(text)


LAYOUT_NAMES = Vocabulary("layout", LAYOUTS)
PIPELINE_NAMES = Vocabulary("pipeline", PIPELINES, ck_words.PIPELINES)
SCHEDULER_NAMES = Vocabulary("scheduler", SCHEDULERS, ck_words.SCHEDULERS)
EPILOGUE_NAMES = Vocabulary("epilogue", EPILOGUES, ck_words.EPILOGUES)
SCALES_NAMES = _ScalesNames("kind of scales", SCALES)
