// What follows the convolution: normalisation, max-pooling and ReLU, in one pass over a sample.
#pragma once

#include "convolution.h"

namespace dakit::layers {

// Two sums for each channel, kept in double.
struct Sums {
    std::vector<double> first, second;

    explicit Sums(Index width) : first(width), second(width) {}

    void add(const Sums& other) {
        for (std::size_t c = 0; c < first.size(); ++c)
            first[c] += other.first[c], second[c] += other.second[c];
    }
};

// Adds up a convolved sample's values and their squares.
inline void measure(const Geometry& g, const float* convolved, Sums& sums) {
    const Index width = g.width(), positions = g.positions();
    for (Index start = 0; start < positions; start += chunk)
        for (Index c = 0; c < width; c += step) {
            const Index count = std::min(chunk, positions - start);
            const float* values = convolved + start * width + c;
            // Measured from one of the values, so that a large mean doesn't swamp the spread.
            const Floats origin = load(values + count / 2 * width);
            Floats sum{}, squares{};
            for (Index row = 0; row < count; ++row) {
                const Floats offset = load(values + row * width) - origin;
                sum += offset, squares += offset * offset;
            }
            double *first = &sums.first[c], *second = &sums.second[c];
            for (int k = 0; k < step; ++k) {
                const double shift = origin[k], total = sum[k] + count * shift;
                first[k] += total, second[k] += squares[k] + shift * (sum[k] + total);
            }
        }
}

// relu(max over a pool of (z - mean) * scale + shift), for pools of one or two positions.
// As in torch, NaN wins a pool and survives the ReLU, and the earlier of two equals takes the gradient.
class Activation {
    Index outputs, width, positions, pool, pools;
    bool relu;
    Zeros means, scales, shifts, slopes, offsets;
    bool through_statistics = false;

    struct Pooled {
        Floats early, late;  // centred
        Bits<float> late_wins;
        Floats value;
    };

    // What one vector of channels does to a pool.
    struct Channels {
        Floats mean, scale, shift, floor;
        Index to_late;

        DAKIT_INLINE Pooled operator()(const float* convolved) const {
            const Floats early = load(convolved) - mean, late = load(convolved + to_late) - mean;
            const Floats a = early * scale + shift, b = late * scale + shift;
            const Bits<float> late_wins = (b > a) | (b != b);
            return {early, late, late_wins, vmax(late_wins ? b : a, floor)};
        }
        DAKIT_INLINE Floats gate(const Pooled& pooled, Floats upstream) const {
            return pooled.value <= floor ? Floats{} : upstream;
        }
    };

    Channels channels(Index c) const {
        const float floor = relu ? 0 : -std::numeric_limits<float>::infinity();
        return {load(means.data() + c), load(scales.data() + c), load(shifts.data() + c), broadcast(floor),
                (pool - 1) * width};
    }

    // The same pool of the sample before, which a descending pass takes next.
    DAKIT_INLINE void prefetch_previous(const float* convolved, const float* pooled) const {
        prefetch(convolved, -positions * width);
        prefetch(convolved, (pool - 1 - positions) * width);
        prefetch(pooled, -pools * outputs);
    }

public:
    Activation(const Geometry& g, Index pool, bool relu)
        : outputs(g.outputs),
          width(g.width()),
          positions(g.positions()),
          pool(pool),
          pools(positions / pool),
          relu(relu),
          means(width),
          scales(width),
          shifts(width),
          slopes(width),
          offsets(width) {}

    Index result_size() const { return pools * outputs; }

    // `moments` is each channel's mean, then its 1 / deviation. `gain` and `bias` may be null.
    void set(const float* moments, const float* gain, const float* bias) {
        for (Index c = 0; c < outputs; ++c) {
            means.data()[c] = moments[c];
            scales.data()[c] = moments[outputs + c] * (gain ? gain[c] : 1);
            shifts.data()[c] = bias ? bias[c] : 0;
        }
    }

    void forward(const float* convolved, float* result) const {
        const Index hop = pool * width, outputs = this->outputs, pools = this->pools;
        for (Index c = 0; c < outputs; c += step) {
            const Channels apply = channels(c);
            for (Index p = 0; p < pools; ++p) {
                prefetch_previous(convolved + p * hop + c, result + p * outputs + c);
                store(result + p * outputs + c, apply(convolved + p * hop + c).value, outputs - c);
            }
        }
    }

    // Adds up the gradient that reaches the normalised values, alone and times the centred values.
    void reduce(const float* convolved, const float* upstream, Sums& sums) const {
        for (Index start = 0; start < pools; start += chunk)
            for (Index c = 0; c < outputs; c += step) {
                const Channels apply = channels(c);
                Floats sum{}, products{};
                for (Index p = start; p < std::min(start + chunk, pools); ++p) {
                    prefetch_previous(convolved + p * pool * width + c, upstream + p * outputs + c);
                    const Pooled pooled = apply(convolved + p * pool * width + c);
                    const Floats gradient = apply.gate(pooled, load(upstream + p * outputs + c, outputs - c));
                    sum += gradient, products += gradient * (pooled.late_wins ? pooled.late : pooled.early);
                }
                double *first = &sums.first[c], *second = &sums.second[c];
                for (int k = 0; k < step; ++k) first[k] += sum[k], second[k] += products[k];
            }
    }

    // Makes backward() allow for statistics measured on the batch: `count` values a channel, reduced to
    // `sums`.
    void differentiate_statistics(const float* moments, const Sums& sums, Index count) {
        through_statistics = true;
        for (Index c = 0; c < outputs; ++c) {
            const double share = -double(scales.data()[c]) / count, inverse_deviation = moments[outputs + c];
            offsets.data()[c] = share * sums.first[c];
            slopes.data()[c] = share * sums.second[c] * inverse_deviation * inverse_deviation;
        }
    }

    // The gradient of a convolved sample, in its shape.
    void backward(const float* convolved, const float* upstream, float* result) const {
        const Index hop = pool * width, outputs = this->outputs, pools = this->pools;
        for (Index c = 0; c < outputs; c += step) {
            const Channels apply = channels(c);
            const Floats slope = load(slopes.data() + c), offset = load(offsets.data() + c), zero{};
            const auto indirect = [&, measured = through_statistics](Floats centred) {
                return measured ? centred * slope + offset : zero;
            };
            for (Index p = 0; p < pools; ++p) {
                const Index at = p * hop + c;
                const Pooled pooled = apply(convolved + at);
                const Floats direct =
                    apply.scale * apply.gate(pooled, load(upstream + p * outputs + c, outputs - c));
                const Floats to_early = apply.to_late ? (pooled.late_wins ? zero : direct) : direct;
                store(result + at + apply.to_late,
                      indirect(pooled.late) + (pooled.late_wins ? direct : zero));
                store(result + at,
                      indirect(pooled.early) + to_early);  // last: in a pool of one, the same place
            }
            if (const Index at = pools * hop + c; pools * pool < positions)  // a last position without a pool
                store(result + at, indirect(load(convolved + at) - apply.mean));
        }
    }
};

}  // namespace dakit::layers
