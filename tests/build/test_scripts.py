"""What scripts/run does before it builds, on a machine whose PATH holds only what the test puts there."""

import shutil
from pathlib import Path

import pytest
from builds import BASIC, ROOT, run, write_config, write_program

RUN = ROOT / "scripts" / "run"


@pytest.fixture
def programs(tmp_path):
    """All that the script needs but CMake and Ninja."""
    folder = tmp_path / "bin"
    for name in ("c++", "python3"):
        write_program(folder / name, "exit 1")
    for name in ("bash", "dirname", "env", "realpath"):
        (folder / name).symlink_to(shutil.which(name))
    return folder


def failure(programs, *arguments):
    env = {"PATH": str(programs), "CXX": "", "TILECAST_BUILD_DIR": str(programs.parent / "build")}
    return run(RUN, *arguments, env=env, fails=True)


def test_without_apt_it_prints_what_to_install(programs):
    assert "sudo apt-get install cmake ninja-build\n" in failure(programs)


def test_it_asks_apt_for_what_is_missing_alone_and_says_so(programs, tmp_path):
    log = tmp_path / "apt.log"
    write_program(programs / "apt-get", f"echo \"$*\" >> '{log}'; exit 1")
    write_program(programs / "sudo", '[ "$1" = -n ] || exec "$@"')
    write_program(programs / "cmake", "exit 1")

    assert "missing system packages: ninja-build;" in failure(programs)
    assert log.read_text().splitlines() == [
        "-qq update",
        "-qq install -y --no-install-recommends ninja-build",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--config"], "--config needs a file"), (["--config=absent.yaml"], "absent.yaml: no such file")],
)
def test_a_bad_config_option_is_refused_before_any_install(programs, arguments, message):
    assert failure(programs, *arguments).strip().endswith(message)


def test_a_config_that_cmake_would_take_for_two_is_refused(programs: Path, tmp_path: Path) -> None:
    config = write_config(tmp_path / "one;two.yaml", BASIC)
    assert "would split this path at its semicolon" in failure(programs, "--config", config)
