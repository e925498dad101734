// 1 + the entropy of each row's softmax. A row belongs to `width` lanes, so short rows share a warp.
#include "common.cuh"

struct Entropy {
    const Scalar* logits;   // (rows, classes)
    const float* upstream;  // (rows), backward only
    float* weights;         // (rows), forward only
    Scalar* grad;           // (rows, classes), backward only
    Index rows, classes, width;
};

template <bool BACKWARD>
DEVICE void entropy_rows(const Entropy& p) {
    const int width = p.width, classes = p.classes, first = threadIdx.x % width;
    const Index row = Index(blockIdx.x) * (THREADS / width) + threadIdx.x / width;
    // Lanes past the last row stay for the shuffles, with nothing to read.
    const int end = row < p.rows ? classes : 0;
    const Scalar* logits = p.logits + (end ? row * classes : 0);

    float top = __uint_as_float(0xff800000u);  // -inf
#pragma unroll 4
    for (int k = first; k < end; k += width) top = fmaxf(top, widen(logits[k]));
    for (int step = width / 2; step; step /= 2) top = fmaxf(top, __shfl_xor_sync(0xffffffffu, top, step));

    // exp is exactly 0 at the floor, which keeps a masked class from giving 0 * -inf.
    const auto shifted = [&](int k) { return at_least(widen(logits[k]) - top, -1e4f); };
    float total = 0, moment = 0;
#pragma unroll 4
    for (int k = first; k < end; k += width) {
        const float logit = shifted(k), mass = expf(logit);
        total += mass;
        moment += mass * logit;
    }
    total = lane_sum(total, width);
    const float mean = lane_sum(moment, width) / total;
    if (!end) return;

    if (BACKWARD) {
        const float factor = p.upstream[row] / total;
#pragma unroll 4
        for (int k = first; k < end; k += width) {
            const float logit = shifted(k);
            store(p.grad[row * classes + k], expf(logit) * (mean - logit) * factor);
        }
    } else if (first == 0) {
        p.weights[row] = 1 + logf(total) - mean;
    }
}

KERNEL(entropy_forward, THREADS)(const Entropy p) { entropy_rows<false>(p); }
KERNEL(entropy_backward, THREADS)(const Entropy p) { entropy_rows<true>(p); }
