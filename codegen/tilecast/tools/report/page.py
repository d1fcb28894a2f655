"""Writes the page. It has no script and loads nothing, and the template escapes every value."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup

from tilecast import __version__
from tilecast.common.diagnostics import counted, printable
from tilecast.common.templating import environment_for
from tilecast.tools.report.runs import Run
from tilecast.tools.report.summary import Summary


def render(runs: Sequence[Run]) -> str:
    environment = environment_for(Path(__file__).parent, autoescape=True, finalize=_masked)
    environment.filters.update(counted=counted, figure=_figure, tick=_tick, breakable=_breakable)
    template = environment.get_template("page.html.j2")
    return template.render(summaries=list(map(Summary, runs)), version=__version__).lstrip()


def _masked(value: object) -> object:
    """Control characters could reorder the text around them, and a path's stray bytes are not UTF-8."""
    return printable(value) if type(value) is str else value


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def _tick(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= value < 1e6 else f"{value:g}"


def _breakable(name: str) -> Markup:
    return Markup("_<wbr>").join(printable(name).split("_"))
