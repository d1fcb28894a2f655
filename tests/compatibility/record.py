"""Adds what is new in tilecast's interface to interface.txt.

    PYTHONPATH=codegen python tests/compatibility/record.py [--break NAME]...

A recorded line changes only with --break, whose NAME is a word of that line. CHANGELOG.md must then give the
upgrade step, under "Upgrading" and with `NAME` in it, or test_record.py fails.
"""

from __future__ import annotations

import argparse
import hashlib
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import compiled_interface
import scripted_interface

RECORD = Path(__file__).with_name("interface.txt")
FIXTURES = Path(__file__).with_name("fixtures")
CHANGELOG = Path(__file__).parents[2] / "CHANGELOG.md"
COMMAND = "PYTHONPATH=codegen python tests/compatibility/record.py"
_HEADING = "# The interface that docs/compatibility.md promises. record.py writes this file.\n"
_BREAK = "# broken on purpose: "


def current() -> dict[str, str]:
    facts = dict(compiled_interface.facts())
    for part in (scripted_interface.python, scripted_interface.command_line, scripted_interface.cmake):
        facts.update(part())
    for config in sorted(FIXTURES.glob("*/config.yaml")):
        facts.update(scripted_interface.instances(config))
    for path in sorted(filter(Path.is_file, FIXTURES.glob("*/[!.]*"))):
        facts[f"fixture {path.relative_to(FIXTURES).as_posix()}"] = hashlib.sha256(
            path.read_bytes()
        ).hexdigest()[:16]
    return facts


def read(path: Path = RECORD) -> dict[str, str]:
    return dict(line.split(" = ", 1) for line in path.read_text().splitlines() if not line.startswith("#"))


def deliberate_breaks(path: Path = RECORD) -> list[str]:
    return [line.removeprefix(_BREAK) for line in path.read_text().splitlines() if line.startswith(_BREAK)]


def without_upgrade_step(names: Iterable[str], changelog: str) -> list[str]:
    steps = "".join(re.findall(r"^#+ Upgrading\n(.*?)(?=^#{1,3} |\Z)", changelog, re.MULTILINE | re.DOTALL))
    code = " ".join(re.findall("`([^`]+)`", steps))
    return [name for name in names if not _has_word(code, name)]


def _has_word(text: str, word: str) -> bool:
    return re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text) is not None


def breaks(recorded: dict[str, str], facts: dict[str, str]) -> dict[str, str]:
    """What became of each key that no longer holds."""

    def holds(key: str) -> bool:
        if key in facts and key.startswith("least "):
            return int(facts[key]) >= int(recorded[key])
        return facts.get(key) == recorded[key]

    return {key: f"was {recorded[key]}; is {facts.get(key, 'gone')}" for key in recorded if not holds(key)}


def update(path: Path, facts: dict[str, str], deliberate: Sequence[str] = ()) -> int:
    """Returns the exit status."""
    recorded, earlier = (read(path), deliberate_breaks(path)) if path.exists() else ({}, [])
    broken = breaks(recorded, facts)
    # Stored files always open, so no upgrade step excuses a change to a fixture or to a name in a table.
    breakable = [key for key in broken if not key.startswith(("fixture ", "instance "))]
    excused = {name: [key for key in breakable if _has_word(key, name)] for name in deliberate}
    faults = [f"{key}: {how}" for key, how in broken.items() if not any(key in x for x in excused.values())]
    faults += [f"--break {name}: no line that may change has it" for name in excused if not excused[name]]
    if faults:
        print(
            *faults, f"error: {path.name} is unchanged; see docs/compatibility.md", sep="\n", file=sys.stderr
        )
        return 1
    kept = {key: value for key, value in recorded.items() if key not in broken}
    path.write_text(
        _HEADING
        + "".join(f"{_BREAK}{name}\n" for name in sorted({*earlier, *deliberate}))
        + "".join(f"{key} = {kept.get(key, value)}\n" for key, value in facts.items())
    )
    print(f"{path.name}: {len(facts.keys() - recorded.keys())} added, {len(kept)} kept, {len(broken)} broken")
    return 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--break", dest="deliberate", metavar="NAME", action="append", default=[])
    options = parser.parse_args()
    sys.exit(update(RECORD, current(), options.deliberate))
