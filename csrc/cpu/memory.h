// Scratch space and large outputs. Faulting in fresh pages can cost more than the arithmetic done on them.
#pragma once

#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "buffer.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace dakit {

// Asks that a large buffer, about to be written in full, be faulted in 2 MiB at a time. NumPy does the same.
template <class T>
void prefer_huge_pages([[maybe_unused]] T* data, [[maybe_unused]] Index count) {
#ifdef MADV_HUGEPAGE
    constexpr std::uintptr_t huge = 2 << 20;
    if (count * sizeof(T) < 2 * huge) return;
    const auto begin = (reinterpret_cast<std::uintptr_t>(data) + huge - 1) & -huge;
    const auto end = reinterpret_cast<std::uintptr_t>(data + count) & -huge;
    madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
#endif
}

// Uninitialised arrays on cache-line boundaries, which last as long as this object. Each thread keeps one
// block of modest size from call to call, so only one Scratch at a time may be alive on it.
class Scratch {
    static constexpr std::size_t line = 64;
#ifdef __SANITIZE_ADDRESS__
    static constexpr std::size_t kept_bytes = 0;  // separate arrays, so that overruns are seen
#else
    static constexpr std::size_t kept_bytes = 32 << 20;
#endif
    struct Release {
        void operator()(char* block) const { operator delete(block, std::align_val_t(line)); }
    };
    using Block = std::unique_ptr<char, Release>;

    static Block allocate(std::size_t bytes) {
        Block block(static_cast<char*>(operator new(bytes, std::align_val_t(line))));
        prefer_huge_pages(block.get(), bytes);
        return block;
    }

    std::size_t used = 0;
    std::vector<Block> extra;

    void* take_bytes(std::size_t bytes) {
        if (used + bytes >= kept_bytes) return extra.emplace_back(allocate(bytes)).get();
        thread_local const Block kept = allocate(kept_bytes);  // pages never touched cost nothing
        return kept.get() + std::exchange(used, used + round_up(bytes, line));
    }

public:
    template <class T>
    T* take(Index count) { return static_cast<T*>(take_bytes(count * sizeof(T))); }
};

}  // namespace dakit
