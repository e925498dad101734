// Sums of rows, taken about a pivot row so that a common offset costs no precision.
#pragma once

#include <algorithm>

#include "memory.h"
#include "parallel.h"
#include "simd.h"

namespace dakit {

// The most rows to add up in their own precision, before moving on in double.
constexpr Index run_length = 256;

// Elements that make it worth starting a thread on a pass over memory.
constexpr Index stream_grain = 1 << 16;

// sums += Σ (row - pivot) over a few rows, and returns Σ |row - pivot|² by lane. `sums` is padded to whole
// vectors. The rows `ahead`, if given, are prefetched meanwhile.
template <int Count, class T>
DAKIT_INLINE Vec<T> add_group(const T* const (&rows)[Count], const T* const* ahead, const T* pivot,
                              Index width, T* sums) {
    Vec<T> squares[Count] = {};
    for_each_vector<T>(width, [&](Index k, Index count) {
        const Vec<T> origin = load(pivot + k, count);
        Vec<T> sum{};
        DAKIT_UNROLL
        for (int r = 0; r < Count; ++r) {
            if (ahead) __builtin_prefetch(ahead[r] + k);
            const Vec<T> offset = load(rows[r] + k, count) - origin;
            squares[r] += offset * offset;
            sum = r ? sum + offset : offset;
        }
        store(sums + k, load(sums + k) + sum);
    });
    DAKIT_UNROLL
    for (int r = 1; r < Count; ++r) squares[0] += squares[r];
    return squares[0];
}

// totals += factor * Σ (row - pivot) over rows [begin, end) of a matrix. `sums` is working space, as above.
// The rows are read as several distant streams, which draws more from memory than one stream does.
template <class T>
void add_rows(const T* matrix, Index begin, Index end, const T* pivot, Index width, double factor, T* sums,
              double* totals) {
    constexpr int streams = 8;
    const Index length = ceil_div(end - begin, streams) | 1;  // odd, so that streams use different cache sets
    for (Index step = 0; step < length && begin < end;) {
        std::fill_n(sums, round_up(width, lanes<T>), T(0));
        for (const Index stop = std::min(step + run_length / streams, length); step < stop; ++step) {
            const T* rows[streams];
            DAKIT_UNROLL
            for (int r = 0; r < streams; ++r) {
                const Index i = begin + r * length + step;
                rows[r] = i < end ? matrix + i * width : pivot;
            }
            add_group<streams, T>(rows, nullptr, pivot, width, sums);
        }
        for (Index k = 0; k < width; ++k) totals[k] += factor * sums[k];
    }
}

// Weighted sums of the rows of two matrices, about x's first row, on up to `parts` threads.
template <class T>
class PairSum {
    Index width, stride;
    int parts;
    T* sums;
    double* totals;

public:
    PairSum(Scratch& scratch, Index rows, Index width, int threads)
        : width(width),
          stride(round_up(width, 16)),
          parts(part_count(rows * width, stream_grain, threads)),
          sums(scratch.take<T>(parts * stride)),
          totals(scratch.take<double>(parts * stride)) {}

    // out = x_factor * Σ (x_i - x_0) + y_factor * Σ (y_j - x_0)
    void operator()(const T* x, Index n, double x_factor, const T* y, Index m, double y_factor,
                    T* out) const {
        for_each_range(n + m, parts, [&](int part, Index begin, Index end) {
            T* run = sums + part * stride;
            double* total = totals + part * stride;
            std::fill_n(total, width, 0.0);
            add_rows(x, begin, std::min(end, n), x, width, x_factor, run, total);
            add_rows(y, std::max(begin, n) - n, end - n, x, width, y_factor, run, total);
        });
        for (int part = 1; part < parts; ++part)
            for (Index k = 0; k < width; ++k) totals[k] += totals[part * stride + k];
        std::copy_n(totals, width, out);
    }
};

}  // namespace dakit
