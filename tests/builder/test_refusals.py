"""What is missing or wrong is named, with what to do."""

import shutil
import sysconfig

import pytest
from builds import write_config, write_program

import tilecast
from tilecast import cli


@pytest.fixture(autouse=True)
def no_programs_from_pip(monkeypatch, folder):
    monkeypatch.setattr(sysconfig, "get_path", lambda _: str(folder / "absent"))


def hide(folder, kind):
    """CMake then finds nothing of that kind."""
    options = f"-DCMAKE_FIND_ROOT_PATH={folder} -DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY"
    write_program(folder / "bin/cmake", f'exec {shutil.which("cmake")} {options} "$@"')


@pytest.mark.parametrize("backend", [None, "auto", "cuda"])
def test_nobody_gets_the_emulator_without_asking(folder, monkeypatch, backend):
    write_program(folder / "bin/nvidia-smi", "exit 1")
    monkeypatch.setenv("ROCR_VISIBLE_DEVICES", "")
    remedies = r'no GPU was found\n.*targets=.*backend="emulator".*TILECAST_BACKEND=emulator'
    with pytest.raises(tilecast.BuildError, match=remedies):
        tilecast.build(backend=backend)
    assert not (folder / "cache").exists()


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("sm_90a", r"need nvcc, which was not found\n.*pip install"),
        ("gfx942", r"neither was found\n.*ROCm 6"),
    ],
)
def test_a_missing_gpu_compiler(folder, target, message):
    hide(folder, "PROGRAM")
    with pytest.raises(tilecast.BuildError, match=message):
        tilecast.build(targets=[target])


def test_missing_boost(build, folder):
    hide(folder, "PACKAGE")
    with pytest.raises(tilecast.BuildError, match="install libboost-context-dev"):
        build()


@pytest.mark.parametrize("compiler", ["absent++", "false"])
def test_a_missing_or_broken_host_compiler(build, monkeypatch, compiler):
    monkeypatch.setenv("CXX", compiler)
    with pytest.raises(tilecast.BuildError, match=r"apt install g\+\+"):
        build()


def test_missing_cmake(build, monkeypatch):
    monkeypatch.setenv("PATH", "absent")
    with pytest.raises(tilecast.BuildError, match="pip install cmake ninja"):
        build()


def test_a_cache_that_cannot_be_made(build, folder):
    (folder / "cache").write_text("mine")
    with pytest.raises(tilecast.BuildError, match="XDG_CACHE_HOME"):
        build()


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"config": "absent.yaml"}, tilecast.BuildError, "absent.yaml"),
        ({"config": "illegal.yaml"}, tilecast.BuildError, "illegal.yaml:3"),
        ({"config": []}, ValueError, "names nothing"),
        ({"config": {"version": 1}}, TypeError, "config is"),
        ({"targets": [90]}, TypeError, "targets is"),
        ({"targets": "gfx943"}, tilecast.BuildError, "gfx943"),
        ({"targets": "sm_90a"}, tilecast.BuildError, "emulator back end cannot build sm_90a"),
        ({"backend": "cpu"}, tilecast.BuildError, "Choose auto, hip, cuda or emulator"),
        ({"dtype": "int8"}, tilecast.BuildError, "int8"),
        ({"quantize": "fp8"}, tilecast.BuildError, "no model is given"),
        ({"model": ".", "quantize": "int3"}, tilecast.BuildError, "expected fp8, "),
        ({"model": ".", "dtype": "fp8"}, tilecast.BuildError, "with quantize"),
        ({"model": "."}, tilecast.BuildError, "config.json does not exist"),
        ({"model": "kernels.yaml"}, tilecast.BuildError, "is not JSON"),
        ({"model": 7}, TypeError, "model is a int"),
    ],
)
def test_a_wrong_argument(build, folder, compiles, arguments, kind, message):
    write_config(folder / "illegal.yaml", "{dtype: fp16, block_tile: 7x7x7}")
    with pytest.raises(kind, match=message):
        build(**arguments)
    assert compiles == []


@pytest.mark.parametrize("output", ["kernels.yaml", "absent/lib.so", "."])
def test_the_command_checks_its_output_before_it_builds(compiles, capsys, output):
    assert cli.main(["build", "kernels.yaml", "--backend=emulator", "-o", output]) == 2
    assert output in capsys.readouterr().err
    assert compiles == []
