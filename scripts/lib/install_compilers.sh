# shellcheck shell=bash
# Installs particular versions of the GPU compilers into $build/compilers. Sourced after common.sh.
# shellcheck disable=SC2034,SC2154

# need_compiler NAME: sets `compiler_path` to its program, or for ROCm to its LLVM library.
need_compiler() {
    local version=${1#*-} folder=$build/compilers/$1
    case $1 in
    clang-19 | clang-22)
        need_clang "$version"
        compiler_path=$(command -v "clang++-$version")
        ;;
    clang-*)
        from_conda_forge "$folder" "clangxx=$version"
        compiler_path=$folder/bin/clang++
        ;;
    nvcc-*)
        from_conda_forge "$folder" "cuda-nvcc-impl=$version" "cuda-version=$version"
        compiler_path=$folder/bin/nvcc
        ;;
    rocm-10.*)
        compiler_path=$folder/rocm/bindings/llvm/libLLVM.so
        from_pypi "$folder" "rocm-bindings-compiler==$version.*"
        stand_in_for_compression "$compiler_path"
        ;;
    rocm-*)
        compiler_path=$folder/rocm/llvm/librocmllvm.so
        from_pypi "$folder" "rocm-llvm-python==$version.*"
        ;;
    esac
}

# from_pypi FOLDER PACKAGE
from_pypi() {
    [[ ! -e $1/installed ]] || return 0
    say "missing: ${1##*/}; installing $2 into $1"
    rm -rf "$1"
    pip_install --no-deps --no-compile --target "$1" "$2"
    touch "$1/installed"
}

# ROCm 10's LLVM links to ROCm's own builds of zlib and zstd, which PyPI lacks. Compiling calls neither.
stand_in_for_compression() {
    local folder=${1%/*} name
    [[ ! -e $folder/librocm_sysdeps_zstd.so.1 ]] || return 0
    echo 'AMDROCM_SYSDEPS_1.0 { global: *; };' >"$folder/versions.map"
    for name in z zstd; do
        nm --dynamic --undefined-only "$1" | sed -n 's/.* \(.*\)@AMDROCM.*/void \1(void) { __builtin_trap(); }/p' |
            cc -x c -shared -fPIC "-Wl,--version-script=$folder/versions.map" - -o "$folder/librocm_sysdeps_$name.so.1"
    done
}
