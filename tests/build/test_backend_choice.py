"""Which back end and targets a library gets. The GPUs are stand-ins for what their drivers report."""

import os

import pytest
from builds import ROOT, run, unwrapped, write_program

OWN_BUILD = {"_TILECAST_OWN_BUILD": "ON"}


@pytest.fixture
def resolve(tmp_path):
    def resolve(arguments="", *, nvidia="", amd=(), fails=False, **variables):
        machine = tmp_path / "machine"
        write_program(machine / "bin/nvidia-smi", f"echo '{nvidia}'" if nvidia else "exit 9")
        for node, version in enumerate((0, *amd)):
            folder = machine / f"sys/class/kfd/kfd/topology/nodes/{node}"
            folder.mkdir(parents=True)
            (folder / "properties").write_text(f"simd_count 0\ngfx_target_version {version}\nvendor_id 1\n")
        (machine / "dev/kfd").mkdir(parents=True)

        script = tmp_path / "resolve.cmake"
        script.write_text(f"""
            cmake_minimum_required(VERSION 3.22)
            include("{ROOT}/cmake/resolve.cmake")
            _tilecast_resolve(call backend targets {arguments})
            message("${{backend}} ${{targets}}")
        """)
        options = [f"-D{name}={value}" for name, value in {"_TILECAST_MACHINE": machine, **variables}.items()]
        env = {"PATH": f"{machine}/bin:{os.environ['PATH']}"}
        return unwrapped(run("cmake", *options, "-P", script, env=env, fails=fails))

    return resolve


@pytest.mark.parametrize(
    ("arguments", "situation", "expected"),
    [
        ("", OWN_BUILD, "emulator gfx942"),
        ("", {"nvidia": "7.5", **OWN_BUILD}, "emulator gfx942"),
        ("", {"nvidia": "9.0\n9.0"}, "cuda sm_90a"),
        ("", {"nvidia": "8.6\n12.0"}, "cuda sm_80"),
        ("", {"amd": [90402, 90402]}, "hip gfx942"),
        ("", {"amd": [90010, 110000, 120001]}, "hip gfx1100;gfx1201;gfx90a"),
        ("", {"nvidia": "9.0", "amd": [100306]}, "cuda sm_90a"),
        ("BACKEND hip", {"nvidia": "9.0", "amd": [90500]}, "hip gfx950"),
        ("BACKEND emulator", {"nvidia": "9.0", "amd": [90500]}, "emulator gfx942"),
        ("BACKEND emulator TARGETS gfx950", {"TILECAST_BACKEND": "cuda"}, "emulator gfx950"),
        ("TARGETS gfx942", {"nvidia": "9.0", "TILECAST_TARGETS": "sm_80", **OWN_BUILD}, "hip gfx942"),
        ("", {"TILECAST_TARGETS": "sm_90a,sm_80", "GPU_TARGETS": "gfx942"}, "cuda sm_80;sm_90a"),
        (
            "",
            {"GPU_TARGETS": "gfx942:xnack-;gfx942:xnack+", "CMAKE_HIP_ARCHITECTURES": "gfx950"},
            "hip gfx942",
        ),
        ("", {"CMAKE_HIP_ARCHITECTURES": "gfx950"}, "hip gfx950"),
        ("", {"CMAKE_CUDA_ARCHITECTURES": "80-real;89;90a-real"}, "cuda sm_80;sm_90a"),
        ("", {"CMAKE_CUDA_ARCHITECTURES": "all-major"}, "cuda sm_80;sm_90a"),
        ("", {"CMAKE_CUDA_ARCHITECTURES": "native", "nvidia": "9.0"}, "cuda sm_90a"),
        (
            "BACKEND cuda",
            {"CMAKE_CUDA_ARCHITECTURES": "90", "CMAKE_HIP_ARCHITECTURES": "gfx942"},
            "cuda sm_90a",
        ),
        ("GENERATED_FOR gfx942", {"nvidia": "9.0", **OWN_BUILD}, "hip gfx942"),
    ],
)
def test_choice(resolve, arguments, situation, expected):
    assert resolve(arguments, **situation) == expected


@pytest.mark.parametrize(
    ("arguments", "situation", "message"),
    [
        ("", {}, "no target is named and no GPU was found"),
        ("BACKEND hip", {"nvidia": "9.0", **OWN_BUILD}, "no target is named and no GPU was found"),
        ("", {"TILECAST_BACKEND": "rocm"}, "unknown back end 'rocm'"),
        ("BACKEND emulator TARGETS sm_90a", {}, "the emulator back end cannot build sm_90a"),
        ("BACKEND cuda", {"TILECAST_TARGETS": "gfx942"}, "the cuda back end cannot build gfx942"),
        ("TARGETS gfx942 sm_80", {}, "A library has one back end"),
        ("TARGETS mi300", {}, "'mi300' is no GPU target"),
        ("GENERATED_FOR gfx942 TARGETS gfx950", {}, "generated for 'gfx942', but the targets are 'gfx950'"),
    ],
)
def test_refusal(resolve, arguments, situation, message):
    assert message in resolve(arguments, **situation, fails=True)
