#include "engine/pages.hpp"

#include <new>

#if __has_include(<sys/mman.h>)
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace tilecast::emulator {

#if defined(MAP_ANONYMOUS) && defined(MAP_NORESERVE)

// malloc would do, but that Linux refuses it more than the machine has, however little of it is touched.
Pages allocate_pages(size_t bytes) {
    void* pages =
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_NOHUGEPAGE
    // With huge pages, the few bytes used of each lane's stack would commit all of it.
    madvise(pages, bytes, MADV_NOHUGEPAGE);
#endif
    return {static_cast<std::byte*>(pages), FreePages{bytes}};
}

void FreePages::operator()(std::byte* pages) const { munmap(pages, bytes); }

#else

constexpr std::align_val_t page_alignment{4096};

Pages allocate_pages(size_t bytes) {
    return {static_cast<std::byte*>(::operator new(bytes, page_alignment)), FreePages{bytes}};
}

void FreePages::operator()(std::byte* pages) const { ::operator delete(pages, page_alignment); }

#endif

size_t physical_memory_bytes() {
#ifdef _SC_PHYS_PAGES
    const long pages = sysconf(_SC_PHYS_PAGES);
    if (pages > 0) return static_cast<size_t>(pages) * static_cast<size_t>(sysconf(_SC_PAGESIZE));
#endif
    return 0;
}

}  // namespace tilecast::emulator
