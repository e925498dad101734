#include "losses.h"
#include "row_sums.h"

namespace dakit {

template <class T>
void linear_mmd(Buffer<T> x, Buffer<T> y, Buffer<T> value, Buffer<T> gap, int threads) {
    require_pair(x, y);
    const Index n = x.rows, m = y.rows, width = x.columns;
    require(value.size == x.batches() && gap.size == value.size * width, "an output has the wrong size");
    Scratch scratch;
    for_each_batch(value.size, (n + m) * width, stream_grain, threads, [&](int inner) {
        return [&, sum = PairSum<T>(scratch, n + m, width, inner)](Index batch) {
            T* row = gap.data + batch * width;
            sum(x.matrix(batch), n, 1.0 / n, y.matrix(batch), m, -1.0 / m, row);
            double squared = 0;
            for (Index k = 0; k < width; ++k) squared += double(row[k]) * row[k];
            value.data[batch] = T(squared);
        };
    });
}

template <class T>
void linear_mmd_backward(Buffer<T> gap, Buffer<T> upstream, Buffer<T> grad_x, Buffer<T> grad_y, int threads) {
    require_pair(grad_x, grad_y);
    const Index n = grad_x.rows, m = grad_y.rows, width = grad_x.columns, batches = grad_x.batches();
    require(upstream.size == batches && gap.size == batches * width, "an input has the wrong size");
    prefer_huge_pages(grad_x.data, grad_x.size);
    prefer_huge_pages(grad_y.data, grad_y.size);
    const int parts = part_count(grad_x.size + grad_y.size, stream_grain, threads);
    for_each_range(batches * (n + m), parts, [&](int, Index begin, Index end) {
        while (begin < end) {
            const Index batch = begin / (n + m), i = begin % (n + m);
            const Index count = std::min(end - begin, (i < n ? n : n + m) - i);
            const T factor = 2 * upstream.data[batch] / T(i < n ? n : -m);
            const T* from = gap.data + batch * width;
            T* to = i < n ? grad_x.matrix(batch) + i * width : grad_y.matrix(batch) + (i - n) * width;
            for (Index row = 0; row < count; ++row, to += width)
                for_each_vector<T>(width, [=](Index k, Index size) { store(to + k, load(from + k, size) * factor, size); });
            begin += count;
        }
    });
}

DAKIT_FOR_FLOAT_AND_DOUBLE(linear_mmd);
DAKIT_FOR_FLOAT_AND_DOUBLE(linear_mmd_backward);

}  // namespace dakit
