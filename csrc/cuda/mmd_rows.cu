// MMD's first and last steps, whose work is linear in the rows.
#include "mmd.cuh"

// Pools the rows about their mean, without which |a|² + |b|² - 2a·b cancels badly. The blocks that share 32
// columns each find the same mean, which costs less than another launch.
// Grid: batch * chunks of the wider space, spaces, bands of rows.
KERNEL(mmd_centre, THREADS)(const Pairs p) {
    const Space& space = p.spaces[blockIdx.y];
    const Index widest = (p.spaces[0].width > p.spaces[1].width ? p.spaces[0] : p.spaces[1]).width / LANES;
    const Index batch = blockIdx.x / widest, chunk = blockIdx.x % widest, chunks = space.width / LANES;
    if (chunk >= chunks) return;
    const Index column = chunk * LANES + lane(), features = space.features, total = p.n + p.m;
    const auto entry = [&](Index row) {
        if (column >= features) return 0.f;
        return widen(*(row < p.n ? space.x + (batch * p.n + row) * features + column
                                 : space.y + (batch * p.m + row - p.n) * features + column));
    };

    // Taking off the first row makes equal rows exact zeros.
    const float origin = entry(0);
    float sum = 0;
#pragma unroll 8
    for (Index row = warp(); row < total; row += WARPS) sum += entry(row) - origin;
    const float mean = column_sum(sum) / total;

    float spread = 0;
    constexpr int EACH = TILE / WARPS;
    for (Index row = blockIdx.z * TILE + warp() * EACH; row < p.padded; row += gridDim.z * TILE) {
        float centred[EACH];  // loaded before any store, so that the loads overlap
#pragma unroll
        for (int k = 0; k < EACH; ++k) centred[k] = row + k < total ? entry(row + k) - origin - mean : 0;
#pragma unroll
        for (int k = 0; k < EACH; ++k) {
            space.rows[(batch * p.padded + row + k) * space.width + column] = centred[k];
            const float norm = lane_sum(centred[k] * centred[k]);
            if (lane() == 0) space.norms[(batch * chunks + chunk) * p.padded + row + k] = norm;
            spread += norm;
        }
    }
    spread = column_sum(spread);
    if (threadIdx.x == 0) space.spreads[(batch * chunks + chunk) * p.bands + blockIdx.z] = spread;
}

constexpr int JOIN_THREADS = 128;

// Adds up the splits. Grid: batch * rows (one row if there is no gradient), spaces.
KERNEL(mmd_join, JOIN_THREADS)(const Pairs p) {
    const Index total = p.need_grad ? p.n + p.m : 1, batch = blockIdx.x / total, row = blockIdx.x % total;
    if (row == 0 && blockIdx.y == 0 && warp() == 0) {
        const Index terms = p.padded / TILE * p.splits;
        double sum = 0;
        for (Index k = lane(); k < terms; k += LANES) sum += p.sums[batch * terms + k];
        sum = lane_sum(sum);
        if (lane() == 0) p.value[batch] = p.unbiased ? sum : at_least(sum, 0);
    }
    if (!p.need_grad) return;

    const Space& space = p.spaces[blockIdx.y];
    const float inverse = inverse_bandwidth(space, batch, mean_square(p, space, batch));
    float pull = 0;
    for (Index split = lane(); split < p.splits; split += LANES)
        pull += space.pulls[(batch * p.splits + split) * p.padded + row];
    pull = lane_sum(pull);
    float* grad = row < p.n ? space.x_grad + (batch * p.n + row) * space.features
                            : space.y_grad + (batch * p.m + row - p.n) * space.features;
    for (Index column = threadIdx.x; column < space.features; column += JOIN_THREADS) {
        float move = -pull * space.rows[(batch * p.padded + row) * space.width + column];
#pragma unroll 4
        for (Index split = 0; split < p.move_splits; ++split)
            move += space.moves[((batch * p.move_splits + split) * p.padded + row) * space.width + column];
        grad[column] = 4 * move * inverse;
    }
}
