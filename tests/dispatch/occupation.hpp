// Keeps most of an NVIDIA GPU busy, as a long kernel of another stream would.
#pragma once

#include "support/gpu.hpp"
#include "tests/dispatch/spin_kernel.hpp"

namespace tilecast::support {

/// Blocks that each take a multiprocessor's whole shared memory, until they are released or ten seconds have
/// passed.
class Spinners {
public:
    Spinners();
    Spinners(const Spinners&) = delete;
    Spinners& operator=(const Spinners&) = delete;
    ~Spinners() { release(); }

    /// Returns when they all run.
    void take(int units, bool as_cluster) const;

    /// Returns when they have all left.
    void release() const;

    bool gave_up() const { return signals().expired != 0; }

private:
    volatile SpinSignals& signals() const { return *static_cast<SpinSignals*>(signals_.get()); }

    Stream stream_;
    Handle signals_;
};

/// Holds all multiprocessors but a few, which can run one cluster together. Whatever waits for the whole
/// device waits for this too: freeing memory, or loading a kernel at its first launch.
class Occupation {
public:
    explicit Occupation(int spared_units);

    bool holds() const { return !placeholders_.gave_up() && !occupiers_.gave_up(); }

private:
    Spinners placeholders_, occupiers_;
};

}  // namespace tilecast::support
