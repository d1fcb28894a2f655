"""Which back end and targets a library gets. The GPUs are stand-ins for what their drivers report."""

import os

import pytest
from builds import ROOT, run, unwrapped, write_program

OWN_BUILD = {"_TILECAST_OWN_BUILD": "ON"}
HIP, ROCR, CUDA = (f"{layer}_VISIBLE_DEVICES" for layer in ("HIP", "ROCR", "CUDA"))
OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"
DESKTOP = [110000, 100306]  # a Radeon, and a Ryzen's own graphics
LEFT_OUT = "-- call: gfx1036 is left out, as tilecast has no kernels for it"


@pytest.fixture
def resolve(tmp_path, monkeypatch):
    for name in (HIP, ROCR, CUDA, OVERRIDE):
        monkeypatch.delenv(name, raising=False)

    def resolve(arguments="", *, nvidia="", amd=(), env=None, fails=False, **variables):
        machine = tmp_path / "machine"
        write_program(machine / "bin/nvidia-smi", f"echo '{nvidia}'" if nvidia else "exit 9")
        for node, version in enumerate((0, *amd)):
            folder = machine / f"sys/class/kfd/kfd/topology/nodes/{node}"
            folder.mkdir(parents=True)
            unique_id = 0xFEDC_0000_0000_0000 + node if node % 2 else 0xAB0 + node
            (folder / "properties").write_text(f"gfx_target_version {version}\nunique_id {unique_id}\n")
        (machine / "dev/kfd").mkdir(parents=True)

        script = tmp_path / "resolve.cmake"
        script.write_text(f"""
            cmake_minimum_required(VERSION 3.22)
            include("{ROOT}/cmake/resolve.cmake")
            _tilecast_resolve(call backend targets {arguments})
            message("${{backend}} ${{targets}}")
        """)
        options = [f"-D{name}={value}" for name, value in {"_TILECAST_MACHINE": machine, **variables}.items()]
        env = {"PATH": f"{machine}/bin:{os.environ['PATH']}", **(env or {})}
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
        ("", {"amd": DESKTOP}, f"{LEFT_OUT} hip gfx1100"),
        ("", {"amd": [100306], **OWN_BUILD}, f"{LEFT_OUT} emulator gfx942"),
        ("", {"amd": [110002, 110003]}, "hip gfx1102;gfx1103"),
        ("", {"GPU_TARGETS": "gfx1100;gfx1036"}, f"{LEFT_OUT} hip gfx1100"),
        ("", {"CMAKE_HIP_ARCHITECTURES": "gfx1036;gfx1200"}, f"{LEFT_OUT} hip gfx1200"),
        ("TARGETS gfx1100 gfx1036", {}, "hip gfx1036;gfx1100"),  # for the generator to refuse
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
    ("env", "expected"),
    [
        ({HIP: "0"}, "gfx1100"),
        ({HIP: "2,0,2"}, "gfx1100;gfx942"),
        ({CUDA: "2"}, "gfx942"),
        ({HIP: "0", CUDA: "2"}, "gfx1100"),
        ({ROCR: "2, 3"}, "gfx1201;gfx942"),
        ({ROCR: "3,1,2", HIP: "0"}, "gfx1201"),
        ({HIP: "2,11,0"}, "gfx942"),
        ({HIP: "2,x,0"}, "gfx942"),
        ({HIP: "10"}, "gfx950"),
        ({HIP: "GPU-fedc000000000003"}, "gfx942"),
        ({ROCR: "gpu-0000000000000AB4,0"}, "gfx1100;gfx1201"),
        ({ROCR: "2,GPU-fedc,0"}, "gfx942"),  # the start of several
        ({HIP: "2,3", OVERRIDE: "11.0.0"}, "gfx1100"),
        ({HIP: "2,3", OVERRIDE: "11.0.0", f"{OVERRIDE}_3": "9.0.10"}, "gfx1100;gfx90a"),
    ],
)
def test_only_the_gpus_that_hip_would_show_count(resolve, env, expected):
    assert resolve(amd=[*DESKTOP, 90402, 120001, *[90010] * 6, 90500], env=env) == f"hip {expected}"


@pytest.mark.parametrize(
    ("arguments", "situation", "message"),
    [
        ("", {}, "no target is named and no GPU was found"),
        ("BACKEND hip", {"nvidia": "9.0", **OWN_BUILD}, "no target is named and no GPU was found"),
        ("", {"amd": DESKTOP, "env": {HIP: "1"}}, "there are no kernels for this machine's gfx1036"),
        *[("", {"amd": DESKTOP, "env": {name: ""}}, "no GPU was found") for name in (HIP, ROCR, CUDA)],
        ("", {"amd": DESKTOP, "env": {HIP: "-1", CUDA: "0"}}, "no GPU was found"),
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
