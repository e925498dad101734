// A view of a contiguous CPU tensor, and the checks that keep kernels inside it.
#pragma once

#include <cstdint>
#include <stdexcept>

namespace dakit {

using Index = std::int64_t;

// Raises ValueError in Python.
inline void require(bool condition, const char* message) {
    if (!condition) throw std::invalid_argument(message);
}

// A tensor (..., rows, columns). Missing dimensions count as 1. None arrives as an empty buffer.
template <class T>
struct Buffer {
    T* data = nullptr;
    Index size = 0, rows = 0, columns = 0;

    explicit operator bool() const { return data != nullptr; }
    Index batches() const { return size ? size / (rows * columns) : 0; }
    T* matrix(Index batch) const { return data + batch * rows * columns; }
};

constexpr Index ceil_div(Index count, Index step) { return (count + step - 1) / step; }
constexpr Index round_up(Index count, Index step) { return ceil_div(count, step) * step; }

}  // namespace dakit
