// The gap between two samples' mean rows, and linear MMD, which is its squared length.
#include "common.cuh"

struct Means {
    const Scalar* x;  // (batch, n, features)
    const Scalar* y;  // (batch, m, features); with m = 0, x's first row stands in for its mean
    float* parts;     // (batch, splits, features), which add up to the gap
    float* gap;       // (batch, features)
    float* value;     // (batch)
    Index n, m, features, splits;
};

// This warp's share of a column's mean, less `origin` so that an offset costs no precision.
DEVICE float mean_share(const Scalar* column, Index rows, Index features, float origin) {
    float sum = 0;
#pragma unroll 8
    for (Index row = blockIdx.y * WARPS + warp(); row < rows; row += gridDim.y * WARPS)
        sum += widen(column[row * features]) - origin;
    return sum / rows;
}

// Grid: batch, splits of the rows, groups of columns.
DEVICE void write_parts(const Means& p) {
    const Index batch = blockIdx.x;
    for (Index first = blockIdx.z * LANES; first < p.features; first += gridDim.z * LANES) {
        const Index column = first + lane();
        float share = 0;
        if (column < p.features) {
            const Scalar* x = p.x + batch * p.n * p.features + column;
            share = mean_share(x, p.n, p.features, widen(*x));
            if (p.m) share -= mean_share(p.y + batch * p.m * p.features + column, p.m, p.features, widen(*x));
        }
        share = column_sum(share);
        if (warp() == 0 && column < p.features)
            p.parts[(batch * p.splits + blockIdx.y) * p.features + column] = share;
    }
}

// Grid: batch.
DEVICE void join_parts(const Means& p) {
    const Index batch = blockIdx.x;
    float squares = 0;
    for (Index column = threadIdx.x; column < p.features; column += THREADS) {
        float gap = 0;
#pragma unroll 8
        for (Index split = 0; split < p.splits; ++split)
            gap += p.parts[(batch * p.splits + split) * p.features + column];
        p.gap[batch * p.features + column] = gap;
        squares += gap * gap;
    }
    squares = block_sum(squares);
    if (threadIdx.x == 0) p.value[batch] = squares;
}

KERNEL(mean_parts, THREADS)(const Means p) { write_parts(p); }
KERNEL(linear_mmd_join, THREADS)(const Means p) { join_parts(p); }

// Both steps in one launch, where one block serves a whole batch entry.
KERNEL(linear_mmd_whole, THREADS, 1)(const Means p) {
    write_parts(p);
    __syncthreads();
    join_parts(p);
}

struct MeansBackward {
    const float* gap;       // (batch, features)
    const float* upstream;  // (batch)
    Scalar* x_grad;         // (batch, n, features)
    Scalar* y_grad;         // (batch, m, features)
    Index batches, n, m, features;
};

// A warp for each row.
KERNEL(linear_mmd_backward, THREADS)(const MeansBackward p) {
    const Index position = Index(blockIdx.x) * WARPS + warp();
    const Index batch = position / (p.n + p.m), row = position % (p.n + p.m);
    if (batch >= p.batches) return;
    Scalar* grad = row < p.n ? p.x_grad + (batch * p.n + row) * p.features
                             : p.y_grad + (batch * p.m + row - p.n) * p.features;
    const float factor = 2 * p.upstream[batch] / (row < p.n ? p.n : -p.m);
    for (Index column = lane(); column < p.features; column += LANES)
        store(grad[column], factor * p.gap[batch * p.features + column]);
}
