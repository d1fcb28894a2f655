"""The steps of scripts/report-gpu that follow the build. The file is written anew after each."""

from __future__ import annotations

import argparse
import contextlib
import getpass
import json
import os
import platform
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import watched_tests
from watched_tests import watch

import tilecast
from tilecast.common.diagnostics import InputError
from tilecast.common.files import Output
from tilecast.generator.config.words import read_dtype
from tilecast.tools.compare import sheet
from tilecast.tools.measure.options import read_seconds

ROOT = Path(__file__).resolve().parents[2]
TILECAST = [sys.executable, "-m", "tilecast"]
_KEPT_CHARACTERS = 4000  # of a failure's output
_MOST_SHOWN = 40  # failures of one program whose output is kept
# Some that change how kernels run. By name, since a pattern could catch a secret.
_VARIABLES = (
    *("HSA_OVERRIDE_GFX_VERSION", "HSA_XNACK", "HSA_CU_MASK", "GPU_ENABLE_WGP_MODE", "HIP_FORCE_DEV_KERNARG"),
    *("HIP_LAUNCH_BLOCKING", "AMD_SERIALIZE_KERNEL", "CUDA_LAUNCH_BLOCKING", "TILECAST_TUNING"),
)


class Report:
    def __init__(self, output: Output, private_folders: list[str]) -> None:
        self._output = output
        self._lines: list[str] = []
        self.has_failed = False
        hidden = {str(Path(folder).absolute()): "<folder>" for folder in private_folders}
        hidden |= {str(ROOT): "<tilecast>", os.path.expanduser("~"): "<home>"}
        hidden |= {os.path.realpath(folder): word for folder, word in hidden.items()}
        hidden |= {platform.node(): "<host>", platform.node().partition(".")[0]: "<host>"}
        with contextlib.suppress(KeyError, OSError):  # a container's user may have no name
            hidden[getpass.getuser()] = "<user>"
        self._hidden = {text: word for text, word in hidden.items() if text.strip("/")}
        longest_first = "|".join(map(re.escape, sorted(self._hidden, key=len, reverse=True)))
        # A path may follow a flag's letters, as in -I/home/me.
        self._private = re.compile(rf"(?:(?=/)|(?<![A-Za-z0-9]))(?:{longest_first})(?![A-Za-z0-9])")

    def _scrub(self, value: object) -> object:
        if not isinstance(value, str):
            return value
        # Cut only afterwards, or a part of a name could stay.
        text = self._private.sub(lambda match: self._hidden[match[0]], value.strip())
        half = _KEPT_CHARACTERS // 2
        return text if len(text) <= _KEPT_CHARACTERS else f"{text[:half]}\n[...]\n{text[-half:]}"

    def note(self, kind: str, fields: dict[str, object]) -> None:
        self._lines.append(sheet.note(kind, {key: self._scrub(value) for key, value in fields.items()}))

    def include(self, line: str) -> None:
        note = sheet.read_note(line)
        if note is None:
            self._lines.append(line)
        elif note[0] != sheet.CHECKSUM:
            self.note(*note)

    def end_step(self, name: str, verdict: str, summary: str, out: str = "") -> None:
        self.note("step", {"name": name, "verdict": verdict, "summary": summary, "output": out})
        self.has_failed |= verdict == "failed"
        self.save()
        print(f"tilecast: {name} {verdict}: {summary}", file=sys.stderr)

    def save(self) -> None:
        sheet.write(self._output, self._lines)


def first_line(*command: str) -> str | None:
    outcome = watch(command, 60)
    return outcome.out.partition("\n")[0] if outcome.status == 0 else None


def describe_machine(report: Report, tests: str | None) -> None:
    versions: dict[str, object] = {
        "tilecast": tilecast.__version__,
        "commit": first_line("git", "-C", str(ROOT), "describe", "--always", "--dirty"),
        "system": platform.platform(),
        "python": platform.python_version(),
        "rocm": first_line("cat", f"{os.environ.get('ROCM_PATH', '/opt/rocm')}/.info/version"),
        "amdgpu": first_line("cat", "/sys/module/amdgpu/version"),
        "nvidia": first_line("cat", "/sys/module/nvidia/version"),
    }
    cache = Path(tests or "", "CMakeCache.txt")
    if tests and cache.is_file():
        compilers = r"^(CMAKE_(?:CXX|HIP|CUDA)_COMPILER|_TILECAST_FOUND_\w+):\w+=(.+)$"
        for name, path in re.findall(compilers, cache.read_text(errors="replace"), re.MULTILINE):
            banner = re.search(r".*\d+\.\d+.*", watch([path, "--version"], 60).out)
            versions[name] = banner and banner[0]
    report.note("versions", versions)
    report.note("environment", {name: os.environ[name] for name in _VARIABLES if name in os.environ})
    report.save()


def time_suite(report: Report, options: argparse.Namespace) -> None:
    print("tilecast: timing the shapes", file=sys.stderr)
    dtypes = [f"--dtype={dtype}" for dtype in options.dtype or ["bf16"]]
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.csv")
        command = [*TILECAST, "compare", options.library, options.shapes, *dtypes, "-o", str(results)]
        try:
            # The command watches each shape itself, and this only a start that never ends.
            outcome = watch([*command, f"--timeout={options.timeout}"], 3600 + 10 * options.timeout)
        finally:
            for line in results.read_text().splitlines()[1:] if results.exists() else ():
                report.include(line)
    if outcome.status == 0:
        report.end_step("suite", "passed", "every result of ours is right")
    else:
        report.end_step("suite", "failed", outcome.ending, outcome.out)


def run_tests(report: Report, folder: str, silence: float) -> None:
    try:
        tests = watched_tests.list_tests(folder)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        report.end_step("tests", "failed", f"CTest cannot list them: {error}")
        return
    if not tests:
        report.end_step("tests", "failed", "the folder has none")
    for test in tests:
        result = watched_tests.run_test(test, silence)
        for index, (case, ending, out) in enumerate(result.failures):
            shown = out if index < _MOST_SHOWN else ""
            report.note("failed", {"test": result.name, "case": case, "reason": ending, "output": shown})
        report.end_step(f"test {result.name}", result.verdict, result.summary)


def inspect(report: Report, library: str) -> None:
    done = subprocess.run(
        [*TILECAST, "inspect", library, "--json"], capture_output=True, errors="replace", check=False
    )
    try:
        records = json.loads(done.stdout)
    except ValueError:
        # Its tools may be missing, which says nothing about the GPU.
        report.end_step("inspect", "skipped", f"exit status {done.returncode}", done.stderr)
        return
    for record in records:
        report.note("inspect", record)
    report.end_step("inspect", "passed", f"{len(records)} instances")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/report-gpu", usage=argparse.SUPPRESS)
    parser.add_argument("--output", default="tilecast-report.csv")
    parser.add_argument("--shapes", required=True)
    parser.add_argument("--dtype", action="append", default=[])
    parser.add_argument("--timeout", type=read_seconds, default=600)
    parser.add_argument("--private", required=True, help="a folder whose path the file must not hold")
    parser.add_argument("--only-check", action="store_true", help="the arguments, before a long build")
    parser.add_argument("--failed-build", type=Path, help="its log")
    parser.add_argument("--library")
    parser.add_argument("--tests")
    return parser.parse_args()


def collect(options: argparse.Namespace) -> int:
    output = sheet.open_output(options.output)
    if not os.access(output.path.parent, os.W_OK):
        raise InputError(f"cannot write into {output.path.parent}")
    for dtype in options.dtype:
        read_dtype(dtype)
    if options.only_check:
        return 0

    folders = [os.getcwd(), options.private, os.path.dirname(options.library), options.tests]
    report = Report(output, [folder for folder in folders if folder])
    describe_machine(report, options.tests)
    if options.failed_build:
        log = options.failed_build.read_text(errors="replace")
        faults = re.sub(r"(?m)^\[\d+/\d+\] .*\n", "", log)
        report.end_step("build", "failed", "what did build is run", faults)
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    try:
        # The suite first, since a test that crashes may leave the GPU unusable.
        time_suite(report, options)
        if options.tests:
            run_tests(report, options.tests, options.timeout)
        inspect(report, options.library)
    except KeyboardInterrupt:
        report.end_step("the rest", "failed", "interrupted")
    report.note("end", {"verdict": "failed" if report.has_failed else "passed"})
    report.save()
    print(f"tilecast: wrote {output.path}; please read it, and then send it", file=sys.stderr)
    return int(report.has_failed)


if __name__ == "__main__":
    try:
        sys.exit(collect(parse_arguments()))
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
