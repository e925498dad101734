// MMD takes three steps: `mmd_centre`, a walk over tiles of pairs (mmd_tiles.cu), and `mmd_join`.
//
// With pull_ij = -W_ij ∂k_ij/∂d², row i's gradient is 4 Σ_j pull_ij (row_j - row_i). The walk sums the two
// halves apart, as `moves` and `pulls`, in `splits` parts so that no two blocks write to the same place.
#pragma once
#include "common.cuh"

constexpr int TILE = 64;
constexpr int MAX_SCALES = LANES;

struct Space {
    const Scalar* x;         // (batch, n, features)
    const Scalar* y;         // (batch, m, features)
    const float* bandwidth;  // (batch), or null for the mean d²
    float* x_grad;
    float* y_grad;
    float* rows;     // (batch, padded, width): pooled, centred, and filled out with zeros to whole tiles
    float* moves;    // (batch, move_splits, padded, width)
    float* pulls;    // (batch, splits, padded)
    float* strip;    // (batch, the strip's rows, padded - first): products from cuBLAS in, pulls out
    float* norms;    // (batch, width / 32, padded): squared, 32 columns at a time
    float* spreads;  // (batch, width / 32, bands): the norms' sums over each band of rows
    Index features, width, scales;
    float rates[MAX_SCALES];  // 1 / scale
};

struct Pairs {
    Index first, last;     // the rows that this launch walks; multiples of TILE
    const float* weights;  // (batch, n + m, classes): W = weights mirrorsᵀ; or null for `uniform`
    const float* mirrors;
    double* sums;  // (batch, padded / TILE, splits)
    float* value;  // (batch)
    Index n, m, padded, classes, bands, splits, move_splits, unbiased, need_grad;
    float uniform[4];  // W within x, across, within y; the last is padding
    Space spaces[2];
};

// The mean d² over distinct pairs. The whole warp must call it.
DEVICE float mean_square(const Pairs& p, const Space& space, Index batch) {
    const Index terms = space.width / LANES * p.bands;
    float spread = 0;
    for (Index k = lane(); k < terms; k += LANES) spread += space.spreads[batch * terms + k];
    return lane_sum(spread) * (2.f / (p.n + p.m - 1));
}

DEVICE float inverse_bandwidth(const Space& space, Index batch, float mean) {
    constexpr float SMALLEST_NORMAL = 1.17549435e-38f;
    return 1 / (space.bandwidth ? space.bandwidth[batch] : mean < SMALLEST_NORMAL ? 1 : mean);
}
