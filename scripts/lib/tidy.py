"""Runs clang-tidy on what some build folders would compile, with a cover of the generated kernels.

A source or header that none of those compilations reads is an error, so nothing escapes the check.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tidy_batches import Compilation, batches, joined

ROOT = Path(__file__).resolve().parents[2]
INCLUDED = re.compile(r"^\.+ (.+)\n", re.MULTILINE)  # a line of clang's -H
WARNING_COUNT = re.compile(r"^\d+ warnings? generated.*\n", re.MULTILINE)
INSTANCE = re.compile(
    r"^#define TILECAST_TARGET (?P<target>\w+)$(?P<head>.*)^struct Config \{$(?P<config>.*?)^\};",
    re.MULTILINE | re.DOTALL,
)


class Outcome(NamedTuple):
    findings: str
    read: set[Path]


def host_compilations(build: Path) -> Iterator[Compilation]:
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        yield Compilation(Path(entry["file"]).resolve(), "host", tuple(words[1 : words.index("-o")]))


def device_compilations(build: Path) -> Iterator[Compilation]:
    """CMake leaves custom commands out of compile_commands.json, but Ninja lists them."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "compdb", "CUSTOM_COMMAND"])
    for entry in json.loads(listing):
        words = shlex.split(entry["command"])
        if "-x" not in words:
            continue
        start, end = words.index("-x"), words.index("-MD")
        source = Path(words[words.index("-c") + 1]).resolve()
        flags = words[start:end]
        if flags[1] == "hip":
            yield Compilation(source, "hip", (*flags, "--cuda-device-only"))
        else:
            yield Compilation(source, "cuda", clang_cuda_flags(Path(words[start - 1]), flags))


def clang_cuda_flags(nvcc: Path, nvcc_flags: list[str]) -> tuple[str, ...]:
    toolkit = nvcc.resolve().parents[1]
    architecture = re.findall(r"code=(sm_\w+)", " ".join(nvcc_flags))[0]
    return (
        *("-x", "cuda", "--cuda-device-only", "-nocudalib", "-Wall", "-Wextra", "-Wno-unknown-cuda-version"),
        f"--cuda-path={toolkit}",
        f"--offload-arch={architecture}",
        *(flag for flag in nvcc_flags if flag.startswith(("-I", "-D", "-std="))),
    )


def compilations(builds: list[Path]) -> list[Compilation]:
    """One for each source and language: what the back ends share is checked as the first one builds it."""
    chosen: dict[tuple[Path, str], Compilation] = {}
    for build in builds:
        for compilation in (*host_compilations(build), *device_compilations(build)):
            key = compilation.source, compilation.language
            # The emulator builds this too, but without the code that loads modules.
            is_for_hip = compilation.source.is_relative_to(ROOT / "src/runtime/hip")
            if key not in chosen or (is_for_hip and "-D__HIP_PLATFORM_AMD__" in compilation.flags):
                chosen[key] = compilation
    # The rest are tables of data, which only a build writes.
    return [compilation for compilation in chosen.values() if compilation.source.exists()]


def traits(compilation: Compilation) -> set[tuple[str, ...]]:
    """Of a generated instance: each header on its target, and each line of its config, less the sizes."""
    instance = INSTANCE.search(compilation.source.read_text())
    if instance is None or compilation.source.parent.name != "generated":
        return {(compilation.language, str(compilation.source))}
    headers = re.findall(r"<tilecast/.+>", instance["head"])
    settings = re.sub(r"\b\d+\b", "", instance["config"]).splitlines()
    return {
        *((compilation.language, instance["target"], header) for header in headers),
        *((compilation.language, setting) for setting in settings),
    }


def cover(candidates: list[Compilation]) -> list[Compilation]:
    """Few that have every trait between them. Instances are many, and are all made of the same templates."""
    wanted = {compilation: traits(compilation) for compilation in candidates}
    chosen = set()
    while wanted:
        best = max(wanted, key=lambda compilation: len(wanted[compilation]))
        chosen.add(best)
        wanted = {other: rest for other, its in wanted.items() if (rest := its - wanted[best])}
    return [compilation for compilation in candidates if compilation in chosen]


def check(clang_tidy: str, compilation: Compilation) -> Outcome:
    own_headers = f"^{re.escape(str(ROOT))}/(bench|examples|include|src|support|tests)/"
    command = [
        clang_tidy,
        "--quiet",
        f"--config-file={ROOT / '.clang-tidy'}",
        f"--header-filter={own_headers}",
    ]
    result = subprocess.run(
        [*command, str(compilation.source), "--", *compilation.flags, "-H"],
        capture_output=True,
        text=True,
        check=False,
    )
    remarks = WARNING_COUNT.sub("", INCLUDED.sub("", result.stderr))
    findings = f"== {compilation.source} ({compilation.language})\n{result.stdout}{remarks}"
    headers = {Path(header).resolve() for header in INCLUDED.findall(result.stderr)}
    return Outcome(findings if result.returncode != 0 else "", {compilation.source, *headers})


def check_batch(clang_tidy: str, batch: list[Compilation]) -> list[Outcome]:
    """Prints the findings. Those of joined sources may come of the joining, so then each is checked alone."""
    if len(batch) > 1:
        with TemporaryDirectory() as folder:
            together = check(clang_tidy, joined(batch, Path(folder)))
        if not together.findings:
            return [Outcome("", {each.source, *together.read}) for each in batch]
    outcomes = [check(clang_tidy, each) for each in batch]
    findings = "".join(outcome.findings for outcome in outcomes)
    if len(batch) > 1 and not findings:
        reason = "".join(re.findall(r"error: (.*)", together.findings)[:1])
        print(f"note: slow, as {batch[0].source} and its batch pass only one by one: {reason}", flush=True)
    print(findings, end="", flush=True)
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clang-tidy", required=True)
    parser.add_argument("--builds", nargs="+", type=Path, required=True, help="configured for Ninja")
    parser.add_argument("--files", nargs="+", type=Path, required=True, help="what must be checked")
    arguments = parser.parse_args()

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        chosen = sorted(batches(cover(compilations(arguments.builds))), key=len, reverse=True)
        checked = pool.map(lambda batch: check_batch(arguments.clang_tidy, batch), chosen)
        results = [outcome for outcomes in checked for outcome in outcomes]

    read = {file for _, files in results for file in files}
    unread = [file for file in arguments.files if file.resolve() not in read]
    for file in unread:
        print(f"{file}: error: no build compiles or includes this file, so clang-tidy cannot check it")
    failures = sum(bool(findings) for findings, _ in results)
    print(f"clang-tidy: {len(results)} compilations in {len(chosen)} batches, {failures} with findings")
    return 1 if failures or unread else 0


if __name__ == "__main__":
    sys.exit(main())
