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

// sums = Σ (row(i) - pivot) for i in [begin, end), and returns Σ |row(i) - pivot|².
// `sums` is padded to whole vectors. Rows up to row(last) are prefetched.
template <class T, class Row>
DAKIT_INLINE T sum_run(Row row, Index begin, Index end, Index last, const T* pivot, Index width, T* sums) {
    constexpr int together = 4;
    std::fill_n(sums, round_up(width, lanes<T>), T(0));
    Vec<T> squares{};
    for (Index i = begin; i < end; i += together) {
        const T *now[together], *ahead[together];
        Vec<T> row_squares[together] = {};
        DAKIT_UNROLL
        for (int r = 0; r < together; ++r) {
            now[r] = i + r < end ? row(i + r) : pivot;
            ahead[r] = row(std::min(i + r + 2 * together, last));
        }
        for_each_vector<T>(width, [&](Index k, Index count) {
            const Vec<T> origin = load(pivot + k, count);
            Vec<T> offsets[together];
            DAKIT_UNROLL
            for (int r = 0; r < together; ++r) {
                __builtin_prefetch(ahead[r] + k);
                offsets[r] = load(now[r] + k, count) - origin;
                row_squares[r] += offsets[r] * offsets[r];
            }
            store(sums + k, load(sums + k) + ((offsets[0] + offsets[1]) + (offsets[2] + offsets[3])));
        });
        squares += (row_squares[0] + row_squares[1]) + (row_squares[2] + row_squares[3]);
    }
    return lane_sum(squares);
}

// totals += factor * Σ (row - pivot) over rows [begin, end) of a matrix. `sums` is as above.
template <class T>
void add_rows(const T* matrix, Index begin, Index end, const T* pivot, Index width, double factor, T* sums,
              double* totals) {
    const auto row = [&](Index i) { return matrix + i * width; };
    for (; begin < end; begin += run_length) {
        sum_run(row, begin, std::min(begin + run_length, end), end - 1, pivot, width, sums);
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
    void operator()(const T* x, Index n, double x_factor, const T* y, Index m, double y_factor, T* out) const {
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
