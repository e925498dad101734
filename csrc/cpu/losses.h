// The loss kernels, for float and double. dakit/ops/interface.py says what each computes.
// Outputs come last, before the thread count. Each function checks its buffers' sizes.
#pragma once

#include <vector>

#include "buffer.h"

namespace dakit {

template <class T>
struct Space {
    Buffer<T> x, y;
    std::vector<double> scales;
    Buffer<T> bandwidth;       // empty for the mean d²
    Buffer<T> grad_x, grad_y;  // empty for the value alone
};

template <class T>
void mmd(const std::vector<Space<T>>& spaces, Buffer<T> weights, bool unbiased, Buffer<T> value, int threads);

template <class T>
void linear_mmd(Buffer<T> x, Buffer<T> y, Buffer<T> value, Buffer<T> gap, int threads);

// Fills every row of one side's gradient, however many it has, with factor * upstream * gap.
template <class T>
void linear_mmd_backward(Buffer<T> gap, Buffer<T> upstream, double factor, Buffer<T> grad, int threads);

// `state` is (batches, classes + 3, d).
template <class T>
void trace_ratio(Buffer<T> features, Buffer<Index> labels, Buffer<T> value, Buffer<T> state, int threads);

template <class T>
void trace_ratio_backward(Buffer<T> features, Buffer<Index> labels, Buffer<T> state, Buffer<T> upstream,
                          Buffer<T> grad, int threads);

template <class T>
void entropy_weights(Buffer<T> logits, Buffer<T> weights, int threads);

template <class T>
void entropy_weights_backward(Buffer<T> logits, Buffer<T> upstream, Buffer<T> grad, int threads);

template <class T>
void require_pair(Buffer<T> x, Buffer<T> y) {
    require(x && y && x.columns == y.columns && x.batches() == y.batches(), "x and y do not match");
}

}  // namespace dakit

#define DAKIT_FOR_FLOAT_AND_DOUBLE(function)            \
    template decltype(function<float>) function<float>; \
    template decltype(function<double>) function<double>
