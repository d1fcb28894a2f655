// The global memory that a launch may touch.
#pragma once

#include <tilecast/arch/emulator/engine.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace tilecast::emulator {

class Regions {
public:
    Regions(const KernelInfo& kernel, const void* arguments);

    void check_read(const void* address, unsigned bytes, unsigned alignment) const;
    void check_write(const void* address, unsigned bytes) const;

private:
    friend void add_region(Regions& regions, const Region& region);

    [[nodiscard]] std::string locate(uintptr_t address) const;

    bool listed_;  ///< if not, any address will do
    std::vector<Region> regions_;
};

}  // namespace tilecast::emulator
