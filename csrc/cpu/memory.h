// Scratch space and large outputs. Faulting in fresh pages can cost more than the arithmetic done on them.
#pragma once

#include <algorithm>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "buffer.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace dakit {

// Asks that a large buffer, about to be written in full, be faulted in 2 MiB at a time.
// Smaller ones come from malloc's heap, where huge pages are cut up as it shrinks and prove far slower.
template <class T>
void prefer_huge_pages([[maybe_unused]] T* data, [[maybe_unused]] Index count) {
#ifdef MADV_HUGEPAGE
    constexpr std::uintptr_t huge = 2 << 20;
    if (count * sizeof(T) < 16 * huge) return;
    const auto begin = (reinterpret_cast<std::uintptr_t>(data) + huge - 1) & -huge;
    const auto end = reinterpret_cast<std::uintptr_t>(data + count) & -huge;
    madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
#endif
}

// Starts fetching the memory a little past `at`, where a pass over a large array will soon arrive.
template <class T>
inline void prefetch_ahead(const T* at) {
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(at) + 2048));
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
        return Block(static_cast<char*>(operator new(bytes, std::align_val_t(line))));
    }

    std::size_t used = 0, taken = 0;
    std::vector<Block> extra;

    void* take_bytes(std::size_t bytes) {
        high_water = std::max(high_water, taken += bytes);
        if (used + bytes >= kept_bytes) return extra.emplace_back(allocate(bytes)).get();
        thread_local const Block kept = allocate(kept_bytes);  // pages never touched cost nothing
        return kept.get() + std::exchange(used, used + round_up(bytes, line));
    }

public:
    // The most bytes that this thread has held at once, which torch's profiler cannot see.
    static inline thread_local std::size_t high_water = 0;

    template <class T>
    T* take(Index count) {
        return static_cast<T*>(take_bytes(count * sizeof(T)));
    }
};

}  // namespace dakit
