// Memory from the operating system, which costs nothing until it is touched.
#pragma once

#include <cstddef>
#include <memory>

namespace tilecast::emulator {

struct FreePages {
    size_t bytes;
    void operator()(std::byte* pages) const;
};

using Pages = std::unique_ptr<std::byte[], FreePages>;

/// Aligned to 4 KiB at least. Throws std::bad_alloc.
Pages allocate_pages(size_t bytes);

/// 0 where the system does not say.
size_t physical_memory_bytes();

}  // namespace tilecast::emulator
