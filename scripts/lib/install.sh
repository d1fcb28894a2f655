# shellcheck shell=bash
# Installs what is missing, and says so. Sourced by common.sh, which sets `root` and `build`.
# shellcheck disable=SC2034,SC2154

readonly cuda_version=13.0.2 oldest_cuda_driver=580
readonly newest_clang=22 oldest_clang=19
readonly torch_version=2.13 transformers_version=5.27 peft_version=0.22

# Runs apt-get as root. Fails, having done nothing, where we may not.
apt_get() {
    local as_root=()
    have apt-get || return 1
    if ((EUID != 0)); then
        have sudo || return 1
        [[ -t 0 ]] || sudo -n true 2>/dev/null || return 1
        as_root=(sudo)
    fi
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@" >&2
}

refresh_apt() {
    [[ ${apt_is_fresh:-} ]] || apt_get update || return 1
    apt_is_fresh=1
}

install_packages() {
    (($#)) || return 0
    say "missing system packages: $*; installing with apt"
    # One unreachable source fails an update, though the others may well have the packages.
    refresh_apt || true
    apt_get install -y --no-install-recommends "$@" ||
        die "could not install them. On Debian or Ubuntu, run this; elsewhere, install their equivalents:" \
            "  sudo apt-get install $*"
}

# need_programs PROGRAM:PACKAGE...
need_programs() {
    local pair packages=()
    for pair; do
        have "${pair%:*}" || packages+=("${pair##*:}")
    done
    install_packages "${packages[@]}"
}

need_build_tools() {
    need_programs "${CXX:-c++}:g++" cmake:cmake ninja:ninja-build python3:python3
}

# Sets `backend`, and `missing` to the names of the libraries and GPU compilers that CMake cannot find.
probe() {
    local folder=$build/probe-$BASHPID # scripts may run side by side
    rm -rf "$folder"
    cmake -S "$root/scripts/lib/probe" -B "$folder" -G Ninja "${selection[@]}" >/dev/null || exit
    backend=$(<"$folder/backend.txt")
    mapfile -t missing <"$folder/missing.txt"
    rm -rf "$folder"
}

# Installs those of its arguments that `probe` found missing: clang, nvcc, or a library's Debian package.
need() {
    local name packages=()
    for name; do
        [[ " ${missing[*]} " == *" $name "* ]] || continue
        case $name in
        clang) install_clang ;;
        nvcc) install_nvcc ;;
        *) packages+=("$name") ;;
        esac
    done
    install_packages "${packages[@]}"
}

# Installs what the library and the examples need on this machine's back end, and its own arguments.
need_for_backend() {
    probe
    case $backend in
    emulator) set -- "$@" libboost-context-dev ;;
    hip) set -- "$@" clang libamdhip64-dev ;;
    cuda) set -- "$@" nvcc ;;
    esac
    need "$@" libcli11-dev nlohmann-json3-dev
}

# need_clang VERSION: with the linker, the bundler and the disassembler that go with it.
need_clang() {
    need_programs "clang++-$1:clang-$1" "ld.lld-$1:lld-$1" "llvm-objdump-$1:llvm-$1" \
        "clang-offload-bundler-$1:clang-tools-$1"
}

install_clang() {
    local version
    refresh_apt || true
    for ((version = newest_clang; version > oldest_clang; version--)); do
        if apt-cache show "clang-$version" &>/dev/null; then break; fi
    done
    need_clang "$version"
}

# NVIDIA's Python packages hold a whole toolkit, and need no root.
install_nvcc() {
    local toolkit=$build/cuda/nvidia/cu${cuda_version%%.*} driver library
    driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null) || driver=
    if [[ $driver =~ ^([0-9]+)\. ]] && ((BASH_REMATCH[1] < oldest_cuda_driver)); then
        die "nvcc is missing, and this GPU's driver is too old for CUDA $cuda_version." \
            "Install the CUDA 12 toolkit, or driver $oldest_cuda_driver or later."
    fi
    if [[ ! -e $toolkit/lib64 ]]; then
        say "missing: nvcc; installing CUDA $cuda_version from NVIDIA's Python packages into $build/cuda"
        # clang-tidy reads CUDA only with the headers of cuRAND.
        pip_install --upgrade --target "$build/cuda" \
            "cuda-toolkit[nvcc,nvvm,crt,cudart,cccl,curand]==$cuda_version"
        # The packages hold no links, and nvcc and CMake look for these.
        for library in "$toolkit"/lib/*.so.*; do
            ln -sf "${library##*/}" "${library%.so.*}.so"
        done
        ln -s lib "$toolkit/lib64"
    fi
    export CUDACXX=$toolkit/bin/nvcc
}

# from_conda_forge FOLDER PACKAGE...
from_conda_forge() {
    [[ ! -e $1/installed ]] || return 0
    have micromamba || die "${1##*/} comes from conda-forge, which takes micromamba. Put that on PATH."
    say "missing: ${1##*/}; installing conda-forge's build into $1"
    rm -rf "$1"
    micromamba create --quiet --yes --prefix "$1" --channel conda-forge "${@:2}" >&2 ||
        die "micromamba could not install ${*:2}"
    touch "$1/installed"
}

pip_install() {
    if ! "$build/venv/bin/python" -m pip --version &>/dev/null; then
        python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
        python3 -m venv --clear "$build/venv"
    fi
    "$build/venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@" >&2 ||
        die "pip could not install $*"
}

# need_python MODULES [EXTRAS]: sets `python` to an interpreter that imports MODULES. If none does, it
# installs this project with EXTRAS into the build folder's environment.
need_python() {
    local candidate
    for candidate in "$build/venv/bin/python" python3; do
        if python=$("$candidate" -c "import sys, $1; print(sys.executable)" 2>/dev/null); then return; fi
    done
    say "missing Python packages (needed: $1); installing into $build/venv"
    pip_install --editable "$root${2:-}"
    python=$build/venv/bin/python
}

# Sets `python` to an interpreter with the very versions of the `dev` extra, on which lint results depend.
need_python_dev() {
    python=$build/venv/bin/python
    if ! cmp -s "$root/pyproject.toml" "$build/venv/installed.toml"; then
        say "installing the development packages of pyproject.toml into $build/venv"
        pip_install --editable "${root}[dev]"
        cp "$root/pyproject.toml" "$build/venv/installed.toml"
    fi
}

# Sets `torch_python` to an interpreter that can run the binding's tests with PyTorch, or to nothing.
find_torch() {
    local candidate
    for candidate in "$build/torch/bin/python" "$build/venv/bin/python" python3; do
        torch_python=$("$candidate" -c 'import sys, elftools, jinja2, ml_dtypes, pytest, yaml, torch; print(sys.executable)' \
            2>/dev/null) && return
    done
    torch_python=
}

# Gives $build/torch, an environment of its own, the versions of PyTorch, transformers and PEFT on which the
# results of mypy and the tests depend.
need_torch() {
    local folder=$build/torch mark=installed-pyelftools-transformers-$transformers_version-peft-$peft_version
    [[ -e $folder/installed-$torch_version ]] || install_torch "$folder" "$torch_version" 3.12
    [[ ! -e $folder/$mark ]] || return 0
    say "missing: pyelftools, transformers and PEFT; installing them from PyPI into $folder"
    "$folder/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile \
        pyelftools "transformers==$transformers_version.*" "peft==$peft_version.*" >&2 ||
        die "pip could not install them"
    touch "$folder/$mark"
}

# Gives $build/oldest-torch the oldest PyTorch that pyproject.toml allows, and with micromamba the oldest Python.
need_oldest_torch() {
    local folder=$build/oldest-torch version
    version=$(sed -n 's/^torch = .*"torch>=\([0-9.]*\)".*/\1/p' "$root/pyproject.toml")
    [[ $version ]] || die "the torch extra of pyproject.toml names no oldest version"
    [[ -e $folder/installed-$version ]] || install_torch "$folder" "$version" 3.9
}

# install_torch FOLDER VERSION PYTHON_VERSION
install_torch() {
    local folder=$1 version=$2
    rm -rf "$folder"
    if have micromamba; then
        say "missing: PyTorch $version; installing conda-forge's build for the CPU (1 GB) into $folder"
        micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "python=$3" \
            "pytorch=$version=cpu_generic*" jinja2 ml_dtypes pip pytest pyyaml regex >&2 ||
            die "micromamba could not install PyTorch"
    else
        say "missing: PyTorch $version; installing it from PyPI (5 GB, or 1 GB if micromamba is there) into $folder"
        python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
        python3 -m venv "$folder"
        "$folder/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile --no-cache-dir \
            "torch==$version.*" ml_dtypes pytest PyYAML regex >&2 || die "pip could not install PyTorch"
    fi
    # A folder with nothing else in it, for an interpreter that is to read PyTorch's types but keep its own NumPy.
    mkdir "$folder/types"
    ln -s "$("$folder/bin/python" -c 'import torch; print(*torch.__path__)')" "$folder/types/torch"
    touch "$folder/installed-$version"
}

# For the tests that would otherwise be skipped. After `probe`.
need_for_all_tests() {
    need_programs git:git make:make mpirun.openmpi:openmpi-bin
    need_clang "$newest_clang"
    need_clang "$oldest_clang"
    need nvcc libamdhip64-dev
    need_torch
    need_oldest_torch
    "$root/scripts/check-compilers" --install-only
}
