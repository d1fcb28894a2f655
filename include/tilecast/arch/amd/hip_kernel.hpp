// A kernel of the hip back end, as entry.hpp describes it to the host code that loads and launches it.
#pragma once

namespace tilecast::arch {

/// What one device has loaded: a hipModule_t or a hipFunction_t. A list of these only ever grows, at its
/// head.
struct Loaded {
    int device;
    void* handle;
    const Loaded* next;
};

/// The device code of one source file.
struct CodeBundle {
    const void* image;  ///< clang's offload bundle; null if it was registered with the runtime instead
    const Loaded* modules;
};

struct HipKernel {
    CodeBundle* bundle;
    const char* symbol;  ///< in the bundle's code objects
    const void* stub;    ///< by which the runtime knows a kernel that was registered
    mutable const Loaded* functions;
};

}  // namespace tilecast::arch
