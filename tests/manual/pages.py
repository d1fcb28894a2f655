"""The manual's pages, and their fenced blocks.

A block's language says how it is tested; `text` is a diagram or an output. A comment on the line before the
fence, which readers do not see, may add to that, with `;` between its parts:

    <!-- not run: REASON -->       it cannot be tested here
    <!-- file: NAME -->            the page's commands find it under that name
    <!-- options: --dtype fp16 --> a config needs these options of the generator
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
MARKS = ("not run", "file", "options")

FENCED = re.compile(
    r"^(?:`(?P<label>[\w.]+)`[^\n]*:\n\n)?(?:<!-- (?P<marks>[^\n]*) -->\n)?"
    r"(?P<indent> *)(?P<fence>```+|~~~+)(?P<language>[^\n]*)\n(?P<text>.*?)^ *(?P=fence)$",
    re.MULTILINE | re.DOTALL,
)


class Block(NamedTuple):
    page: Path
    line: int
    language: str
    text: str
    label: str | None  # the file's name that a line before it gives, as in "`mask.hpp`:"
    marks: dict[str, str]

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose_of(page):
    return FENCED.sub("", text_of(page))


def blocks_of(page):
    text = text_of(page)
    for match in FENCED.finditer(text):
        marks = dict(part.partition(": ")[::2] for part in (match["marks"] or "").split("; ") if part)
        line = text.count("\n", 0, match.start("fence")) + 1
        body = re.sub(f"(?m)^{match['indent']}", "", match["text"])
        yield Block(page, line, match["language"], body, match["label"], marks)


BLOCKS = [block for page in PAGES for block in blocks_of(page)]


def examples(*languages):
    return [block for block in BLOCKS if block.language in languages and "not run" not in block.marks]


def write_files(page, folder):
    """Writes the blocks that the page gives a file's name."""
    for block in blocks_of(page):
        if name := block.label or block.marks.get("file"):
            (folder / name).write_text(block.text)
