// MMD's walk over 64 x 64 tiles of pairs, which makes the value and the gradient's parts in one pass.
//
// A block keeps 64 rows i and visits its split of the tiles j. Each thread holds 8 x 4 pairs in registers.
// The fused kernels multiply through shared memory. The strip kernels are the same walk between two cuBLAS
// calls: they read the products and leave the pulls in their place.
#include "mmd.cuh"

constexpr int ROWS = 8, COLUMNS = 4;  // a thread's pairs
constexpr int DOWN = TILE / ROWS, ACROSS = TILE / COLUMNS, TILE_THREADS = DOWN * ACROSS;
constexpr int PITCH = TILE + 4;  // keeps 16-byte alignment, and neighbouring rows in different banks
constexpr float LOG2_E = 1.44269504f;

using Patch = float[ROWS][COLUMNS];
using Tile = float[TILE][PITCH];

__shared__ __align__(16) Tile left;
__shared__ __align__(16) Tile right;
__shared__ float tile_norms[2][2 * TILE];  // each space's rows i, then its rows j
__shared__ float pulls[2][ROWS][TILE_THREADS];  // each thread's own sums, for which registers are short
__shared__ double warp_sums[TILE_THREADS / LANES];

DEVICE int across() { return threadIdx.x % ACROSS; }
DEVICE int row_of(int r) { return threadIdx.x / ACROSS + r * DOWN; }
DEVICE int column_of(int c) { return across() + c * ACROSS; }
DEVICE float4& quad(float& first) { return reinterpret_cast<float4&>(first); }

// Fully unrolled, so that a Patch stays in registers.
#define EACH(index, count) _Pragma("unroll") for (int index = 0; index < count; ++index)

// Stepping one pointer down the rows spares the registers that eight offsets would take.
#define EACH_ROW(r, at, start, pitch) \
    float* at = start + row_of(0) * Index(pitch); \
    _Pragma("unroll") for (int r = 0; r < ROWS; ++r, at += DOWN * Index(pitch))

DEVICE void stage_rows(Tile& tile, float* corner, Index width) {
    EACH_ROW(r, from, corner + 4 * across(), width) quad(tile[row_of(r)][4 * across()]) = quad(*from);
}

template <bool STORE>
DEVICE void exchange(Patch& patch, float* corner, Index pitch) {
    EACH_ROW(r, at, corner + across(), pitch) EACH(c, COLUMNS) {
        if (STORE) at[c * ACROSS] = patch[r][c];
        else patch[r][c] = at[c * ACROSS];
    }
}

// patch += left rightᵀ, over `depth` columns.
DEVICE void add_dots(Patch& patch, int depth) {
#pragma unroll 2
    for (int k = 0; k < depth; k += 4) {
        float4 b[COLUMNS];
        EACH(c, COLUMNS) b[c] = quad(right[column_of(c)][k]);
        EACH(r, ROWS) {
            const float4 a = quad(left[row_of(r)][k]);
            EACH(c, COLUMNS) {
                patch[r][c] = patch[r][c] + a.x * b[c].x + a.y * b[c].y + a.z * b[c].z + a.w * b[c].w;
            }
        }
    }
}

DEVICE void multiply_rows(Patch& dots, const Space& space, Index i, Index j) {
    for (Index k = 0; k < space.width; k += TILE) {
        __syncthreads();
        stage_rows(left, space.rows + i * space.width + k, space.width);
        stage_rows(right, space.rows + j * space.width + k, space.width);
        __syncthreads();
        add_dots(dots, TILE);
    }
}

// W, which is 0 for the rows that fill out the last tile.
DEVICE void pair_weights(Patch& weights, const Pairs& p, Index batch, int i, int j) {
    const int n = p.n, total = p.n + p.m;
    if (!p.weights) {
        EACH(c, COLUMNS) {
            const int column = j + column_of(c);
            const float with_x = column < n ? p.uniform[0] : column < total ? p.uniform[1] : 0;
            const float with_y = column < n ? p.uniform[1] : column < total ? p.uniform[2] : 0;
            EACH(r, ROWS) weights[r][c] = i + row_of(r) < n ? with_x : i + row_of(r) < total ? with_y : 0;
        }
        return;
    }
    for (Index first = 0; first < p.classes; first += TILE) {
        const int depth = p.classes - first < TILE ? (p.classes - first + 3) / 4 * 4 : TILE;
        const auto entry = [&](const float* from, int row, Index k) {
            return row < total && k < p.classes ? from[(batch * total + row) * p.classes + k] : 0;
        };
        __syncthreads();
#pragma unroll 2
        for (int at = threadIdx.x; at < TILE * depth; at += TILE_THREADS) {
            const int row = at / depth, k = at % depth;
            left[row][k] = entry(p.weights, i + row, first + k);
            right[row][k] = entry(p.mirrors, j + row, first + k);
        }
        __syncthreads();
        add_dots(weights, depth);
    }
}

DEVICE float4 add_scaled(float4 sum, float factor, float4 b) {
    return {sum.x + factor * b.x, sum.y + factor * b.y, sum.z + factor * b.z, sum.w + factor * b.w};
}

// moves (+)= pulls rows_j, 64 columns at a time. Only this thread ever touches its entries of `moves`.
DEVICE void add_moves(float* moves, const Patch& pulls, const Space& space, Index j, bool fresh) {
    for (Index first = 0; first < space.width; first += TILE) {
        __syncthreads();
        if (first == 0) EACH(r, ROWS) EACH(c, COLUMNS) left[row_of(r)][column_of(c)] = pulls[r][c];
        stage_rows(right, space.rows + j * space.width + first, space.width);
        __syncthreads();
        float4 sums[ROWS] = {};
#pragma unroll 2
        for (int k = 0; k < TILE; k += 4) {
            float4 b[4];
            EACH(step, 4) b[step] = quad(right[k + step][4 * across()]);
            EACH(r, ROWS) {
                const float4 a = quad(left[row_of(r)][k]);
                sums[r] = add_scaled(add_scaled(sums[r], a.x, b[0]), a.y, b[1]);
                sums[r] = add_scaled(add_scaled(sums[r], a.z, b[2]), a.w, b[3]);
            }
        }
        if (!fresh) {
            EACH_ROW(r, from, moves + first + 4 * across(), space.width) {
                sums[r] = add_scaled(sums[r], 1, quad(*from));
            }
        }
        EACH_ROW(r, to, moves + first + 4 * across(), space.width) quad(*to) = sums[r];
    }
}

// Turns each space's products into its pulls (times its bandwidth), and returns the sum of W (k - typical).
template <int SPACES>
DEVICE double evaluate(Patch (&patches)[SPACES], const Patch& weights, const Pairs& p,
                       const float (&inverses)[SPACES], float typical, bool on_diagonal) {
    // Pair (r, c) is a row with itself where this equals c * ACROSS - r * DOWN.
    const int lead = on_diagonal ? row_of(0) - column_of(0) : 2 * TILE;
    double total = 0;
    EACH(r, ROWS) {
        float kernels[SPACES][COLUMNS] = {}, slopes[SPACES][COLUMNS] = {};
        EACH(s, SPACES) {
            float exponents[COLUMNS];
            EACH(c, COLUMNS) {
                const float norms = tile_norms[s][row_of(r)] + tile_norms[s][TILE + column_of(c)];
                const float squared = at_least(norms - 2 * patches[s][r][c], 0);
                exponents[c] = squared * (lead == c * ACROSS - r * DOWN ? 0 : inverses[s]) * -LOG2_E;
            }
#pragma unroll 1
            for (int k = 0; k < int(p.spaces[s].scales); ++k) EACH(c, COLUMNS) {
                const float rate = p.spaces[s].rates[k], term = exp2f(exponents[c] * rate);
                kernels[s][c] += term;
                slopes[s][c] += term * rate;
            }
        }
        float sum = 0;
        EACH(c, COLUMNS) {
            const float apart = lead == c * ACROSS - r * DOWN ? 0 : weights[r][c];
            const float second = SPACES == 2 ? kernels[SPACES - 1][c] : 1;
            sum += (p.unbiased ? apart : weights[r][c]) * (kernels[0][c] * second - typical);
            EACH(s, SPACES) patches[s][r][c] = apart * slopes[s][c] * (s ? kernels[0][c] : second);
        }
        total += sum;
    }
    return total;
}

// Grid: batch * tiles from `first` to `last`, splits.
template <int SPACES, bool FUSED>
DEVICE void walk(const Pairs& p) {
    const int first = p.first, height = p.last - p.first, split = blockIdx.y;
    const Index batch = blockIdx.x / (height / TILE), base = batch * p.padded;
    const int i = first + blockIdx.x % (height / TILE) * TILE;
    // Pairs before `start` are some other block's pairs from `doubled` on, mirrored.
    const int start = p.need_grad ? first : i, doubled = p.need_grad ? p.last : i + TILE;

    // W sums to 0, so taking a typical kernel value off each term changes only the rounding.
    float inverses[SPACES], typical = 1;
    EACH(s, SPACES) {
        const Space& space = p.spaces[s];
        const float mean = mean_square(p, space, batch);
        inverses[s] = inverse_bandwidth(space, batch, mean);
        typical *= lane_sum(lane() < space.scales ? expf(-mean * inverses[s] * space.rates[lane()]) : 0);
        EACH(r, ROWS) pulls[s][r][threadIdx.x] = 0;
    }
    double sum = 0;
    for (int j = start + split * TILE; j < p.padded; j += gridDim.y * TILE) {
        const Index pitch = p.padded - first, in_strip = (batch * height + i - first) * pitch + j - first;
        __syncthreads();
        EACH(s, SPACES) {
            const Index chunks = p.spaces[s].width / LANES;
            const int row = threadIdx.x < TILE ? i + threadIdx.x : j + threadIdx.x - TILE;
            float norm = 0;
            for (Index k = 0; k < chunks; ++k) norm += p.spaces[s].norms[(batch * chunks + k) * p.padded + row];
            tile_norms[s][threadIdx.x] = norm;
        }
        __syncthreads();

        Patch patches[SPACES] = {}, weights = {};
        EACH(s, SPACES) {
            if (FUSED) multiply_rows(patches[s], p.spaces[s], base + i, base + j);
            else exchange<false>(patches[s], p.spaces[s].strip + in_strip, pitch);
        }
        pair_weights(weights, p, batch, i, j);
        sum += (j < doubled ? 1 : 2) * evaluate(patches, weights, p, inverses, typical, i == j);

        if (p.need_grad) EACH(s, SPACES) {
            const Space& space = p.spaces[s];
            EACH(r, ROWS) {
                const float(&row)[COLUMNS] = patches[s][r];
                pulls[s][r][threadIdx.x] += (row[0] + row[1]) + (row[2] + row[3]);
            }
            const Index corner = ((batch * p.splits + split) * p.padded + i) * space.width;
            if (FUSED) add_moves(space.moves + corner, patches[s], space, base + j, j == split * TILE);
            else exchange<true>(patches[s], space.strip + in_strip, pitch);
        }
    }

    if (p.need_grad) EACH(s, SPACES) EACH(r, ROWS) {
        const float pull = lane_sum(pulls[s][r][threadIdx.x], ACROSS);
        if (across() == 0) p.spaces[s].pulls[(batch * p.splits + split) * p.padded + i + row_of(r)] = pull;
    }
    sum = lane_sum(sum);
    if (lane() == 0) warp_sums[warp()] = sum;
    __syncthreads();
    if (threadIdx.x) return;
    p.sums[(base + i) / TILE * p.splits + split] = warp_sums[0] + warp_sums[1] + warp_sums[2] + warp_sums[3];
}

KERNEL(mmd_fused, TILE_THREADS, 2)(const Pairs p) { walk<1, true>(p); }
KERNEL(mmd_fused_joint, TILE_THREADS, 2)(const Pairs p) { walk<2, true>(p); }
KERNEL(mmd_strip, TILE_THREADS, 2)(const Pairs p) { walk<1, false>(p); }
KERNEL(mmd_strip_joint, TILE_THREADS, 2)(const Pairs p) { walk<2, false>(p); }
