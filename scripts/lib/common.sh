# shellcheck shell=bash
# What every script starts with. docs/cmake.md lists the environment variables.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$(realpath -ms "${TILECAST_BUILD_DIR:-$root/build}")
selection=("-DTILECAST_BACKEND=${TILECAST_BACKEND:-auto}" "-DTILECAST_TARGETS=${TILECAST_TARGETS:-}")

say() { printf 'tilecast: %s\n' "$*" >&2; }
have() { command -v "$1" >/dev/null; }

# die LINE...
die() {
    say "$1"
    (($# == 1)) || printf '%s\n' "${@:2}" >&2
    exit 1
}

# shellcheck source=scripts/lib/install.sh
source "$root/scripts/lib/install.sh"

# configure FOLDER [CMAKE OPTION...], after need_python.
configure() {
    local folder=$1 language launcher
    shift
    # Through the environment, so that a user's own choice wins and the builds that tests start share it.
    export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
    for language in C CXX HIP CUDA; do
        launcher=CMAKE_${language}_COMPILER_LAUNCHER
        if [[ ! -v $launcher ]] && have ccache; then export "$launcher=ccache"; fi
    done
    cmake -S "$root" -B "$folder" --log-level=WARNING "-DPython3_EXECUTABLE=$python" \
        "-DTILECAST_CONFIG=$root/configs/starter.yaml" -DTILECAST_GENERATED_DIR= "${selection[@]}" "$@" >&2
}
