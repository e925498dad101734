// With z = logits - their maximum, S = Σ exp(z) and E = Σ z exp(z) / S, the entropy is log S - E, and its
// gradient is exp(z) (E - z) / S. A row is read from memory once, and stays in cache for its other passes.
#include "losses.h"
#include "memory.h"
#include "parallel.h"
#include "simd_math.h"

namespace dakit {
namespace {

constexpr Index grain = 1 << 13;

template <class T>
constexpr T masked = -std::numeric_limits<T>::infinity();

// exp is exactly 0 at the floor, which keeps a masked class from giving 0 * -inf.
template <class V>
DAKIT_INLINE V below(V logits, V top) {
    return vmax(logits - top, broadcast(Element<V>(-1e4)));
}

template <class V>
DAKIT_INLINE V vexp(V z) {
    return vexp2(z * Element<V>(log2e));
}

// Up to a vector's width of rows, each too short to fill a vector, turned so that each has a lane.
template <bool Backward, class T>
void short_rows(const T* logits, Index rows, Index classes, const T* upstream, T* out) {
    Vec<T> z[lanes<T>], terms[lanes<T>], sum{}, moment{};
    DAKIT_UNROLL
    for (int r = 0; r < lanes<T>; ++r) z[r] = r < rows ? load(logits + r * classes, classes) : Vec<T>{};
    transpose(z);
    Vec<T> top = z[0];
    for (Index c = 1; c < classes; ++c) top = vmax(top, z[c]);
    for (Index c = 0; c < classes; ++c) {
        z[c] = below(z[c], top);
        terms[c] = vexp(z[c]);
        sum += terms[c];
        moment += terms[c] * z[c];
    }
    const Vec<T> expected = moment / sum;
    if constexpr (Backward) {
        const Vec<T> factor = load(upstream, rows) / sum;
        for (Index c = 0; c < classes; ++c) z[c] = terms[c] * (expected - z[c]) * factor;
        transpose(z);
        for (Index r = 0; r < rows; ++r) store(out + r * classes, z[r], classes);
    } else {
        store(out, 1 + vlog(sum) - expected, rows);
    }
}

template <class T>
DAKIT_INLINE T row_max(const T* row, Index classes) {
    Vec<T> even = broadcast(masked<T>), odd = even;
    for_each_vector<T>(classes, [&](Index k, Index count) {
        even = vmax(even, load(row + k, count, masked<T>));
        std::swap(even, odd);
    });
    return lane_max(vmax(even, odd));
}

// Up to a vector's width of longer rows. Each step runs over all of them, so their latencies overlap.
// The rows that start `ahead` elements on are prefetched meanwhile.
template <bool Backward, class T>
void long_rows(const T* logits, Index rows, Index classes, const T* upstream, T* out, Index ahead) {
    T tops[lanes<T>], sums[lanes<T>], moments[lanes<T>];
    for (Index r = 0; r < rows; ++r) tops[r] = row_max(logits + r * classes, classes);
    for (Index r = 0; r < rows; ++r) {
        const Vec<T> top = broadcast(tops[r]);
        Vec<T> sum{}, moment{};
        for_each_vector<T>(classes, [&, start = r * classes](Index k, Index count) {
            __builtin_prefetch(logits + ahead + start + k);
            if constexpr (Backward) __builtin_prefetch(out + ahead + start + k);
            const Vec<T> z = below(load(logits + start + k, count, masked<T>), top), term = vexp(z);
            sum += term;
            moment += term * z;
            if constexpr (Backward) store(out + start + k, term, count);
        });
        sums[r] = lane_sum(sum);
        moments[r] = lane_sum(moment);
    }
    if constexpr (Backward) {
        for (Index r = 0; r < rows; ++r) {
            const Vec<T> top = broadcast(tops[r]);
            const T expected = moments[r] / sums[r], factor = upstream[r] / sums[r];
            for_each_vector<T>(classes, [=, start = r * classes](Index k, Index count) {
                const Vec<T> z = below(load(logits + start + k, count), top);
                store(out + start + k, load(out + start + k, count) * (expected - z) * factor, count);
            });
        }
    } else {
        const Vec<T> sum = load(sums, rows, T(1));
        store(out, 1 + vlog(sum) - load(moments, rows) / sum, rows);
    }
}

template <bool Backward, class T>
void all_rows(Buffer<T> logits, const T* upstream, T* out, int threads) {
    const Index classes = logits.columns, rows = logits.size / classes;
    const Index step = std::clamp<Index>(8192 / sizeof(T) / classes, 1, lanes<T>);  // rows that stay in cache
    for_each_range(rows, part_count(logits.size, grain, threads), [&](int, Index begin, Index end) {
        for (Index i = begin; i < end; i += step) {
            const Index count = std::min(step, end - i);
            const T *from = logits.data + i * classes, *scale = Backward ? upstream + i : nullptr;
            T* to = out + (Backward ? i * classes : i);
            if (classes <= lanes<T>) short_rows<Backward>(from, count, classes, scale, to);
            else
                long_rows<Backward>(from, count, classes, scale, to,
                                    i + 2 * step <= end ? step * classes : 0);
        }
    });
}

}  // namespace

template <class T>
void entropy_weights(Buffer<T> logits, Buffer<T> weights, int threads) {
    require(logits && weights.size == logits.size / logits.columns, "there must be a weight for each row");
    all_rows<false, T>(logits, nullptr, weights.data, threads);
}

template <class T>
void entropy_weights_backward(Buffer<T> logits, Buffer<T> upstream, Buffer<T> grad, int threads) {
    require(logits && upstream.size == logits.size / logits.columns && grad.size == logits.size,
            "a gradient has the wrong size");
    prefer_huge_pages(grad.data, grad.size);
    all_rows<true, T>(logits, upstream.data, grad.data, threads);
}

DAKIT_FOR_FLOAT_AND_DOUBLE(entropy_weights);
DAKIT_FOR_FLOAT_AND_DOUBLE(entropy_weights_backward);

}  // namespace dakit
