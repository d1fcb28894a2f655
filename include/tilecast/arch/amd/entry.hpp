// A kernel's entry point, and how the host finds its code. arch/emulator/builtins.hpp replaces this file on
// the CPU.
#pragma once

#include <tilecast/arch/amd/hip_kernel.hpp>

#include <stddef.h>
#include <stdint.h>

// All that clang needs to emit a kernel's host stub. HIP's own header would triple the compile time.
#ifndef HIP_INCLUDE_HIP_HIP_RUNTIME_API_H
struct dim3 {
    uint32_t x, y, z;
};
extern "C" int hipLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared_bytes, struct ihipStream_t* stream);
#endif

namespace tilecast::arch::builtin {

[[maybe_unused]] static CodeBundle bundle_of_this_file;

// Clang gives each file a constructor that registers its bundle with the runtime, which may then abort if any
// visible GPU has no code in it. Local functions of the runtime's names take those calls, in this file alone.
// A file that is compiled with HIP's own headers may launch kernels of its own, and so registers as usual.
#if !defined(__HIP_DEVICE_COMPILE__) && !defined(__CLANG_HIP_RUNTIME_WRAPPER_INCLUDED__)

struct BundleWrapper {
    uint32_t magic, version;
    const void* image;
};

[[gnu::used]] static void* keep_bundle(const BundleWrapper*) asm("__hipRegisterFatBinary");
[[gnu::used]] static void skip_bundle(void*) asm("__hipUnregisterFatBinary");
[[gnu::used]] static int skip_kernel(void*, void*, void*, void*, int, void*, void*, void*, void*,
                                     void*) asm("__hipRegisterFunction");
[[gnu::used]] static void skip_variable(void*, void*, void*, void*, int, size_t, int,
                                        int) asm("__hipRegisterVar");

static void* keep_bundle(const BundleWrapper* wrapper) {
    bundle_of_this_file.image = wrapper->image;
    return &bundle_of_this_file;
}
static void skip_bundle(void*) {}
static int skip_kernel(void*, void*, void*, void*, int, void*, void*, void*, void*, void*) { return 0; }
static void skip_variable(void*, void*, void*, void*, int, size_t, int, int) {}

#endif

/// A kernel may say how many waves must fit a SIMD, which bounds its registers. With 0 the compiler chooses.
template <class Kernel>
inline constexpr int resident_waves = 0;
template <class Kernel>
    requires(Kernel::simd_waves > 1)
inline constexpr int resident_waves<Kernel> = Kernel::simd_waves;

template <class Kernel>
__attribute__((global, amdgpu_flat_work_group_size(Kernel::threads, Kernel::threads),
               amdgpu_waves_per_eu(resident_waves<Kernel>))) void
entry([[maybe_unused]] const typename Kernel::Arguments arguments) {
    // The host's pass would instantiate the whole kernel, only to drop it.
#ifdef __HIP_DEVICE_COMPILE__
    Kernel::run(arguments);
#endif
}

/// The HipKernel that calls `Kernel::run(arguments)` in blocks of `Kernel::threads`.
template <class Kernel>
static const void* kernel_address() {
    static const HipKernel kernel{&bundle_of_this_file, __builtin_get_device_side_mangled_name(entry<Kernel>),
                                  reinterpret_cast<const void*>(&entry<Kernel>), nullptr};
    return &kernel;
}

}  // namespace tilecast::arch::builtin
