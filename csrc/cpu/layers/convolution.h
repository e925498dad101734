// A one-dimensional convolution of one sample at a time, with the channels last.
// A patch is then a run of kernel x inputs floats, so each pass is a single matrix product.
#pragma once

#include <algorithm>

#include "product.h"

namespace dakit::layers {

// Positions summed at a time: few enough to stay in the cache, and to keep float sums accurate.
constexpr Index chunk = 256;

// A sample is (length, inputs), the weights are (outputs, inputs, kernel), and the convolved sample is
// (positions, width), with its channels padded to whole vectors.
struct Geometry {
    Index length, inputs, outputs, kernel, stride, padding;

    Index positions() const { return (length + 2 * padding - kernel) / stride + 1; }
    Index width() const { return round_up(outputs, step); }
    Index patch() const { return kernel * inputs; }
    Index hop() const { return stride * inputs; }
    Index sample_size() const { return length * inputs; }
    Index convolved_size() const { return positions() * width(); }

    // For each (input, tap) of the weights, where its row starts in a (patch, width) matrix.
    std::vector<Index> patch_rows() const {
        std::vector<Index> starts;
        starts.reserve(patch());
        for (Index input = 0; input < inputs; ++input)
            for (Index tap = 0; tap < kernel; ++tap) starts.push_back((tap * inputs + input) * width());
        return starts;
    }
};

// One thread's copy of a sample, between zeros.
class PaddedSample {
    Index size, margin;
    Zeros copy;

public:
    explicit PaddedSample(const Geometry& g)
        : size(g.sample_size()), margin(g.padding * g.inputs), copy(margin ? size + 2 * margin : 0) {}

    const float* operator()(const float* sample) {
        if (!margin) return sample;
        std::copy_n(sample, size, copy.data() + margin);
        return copy.data();
    }
};

class Convolution {
    Geometry g;
    Zeros matrix;  // (patch, width)

public:
    Convolution(const Geometry& geometry, const float* weights) : g(geometry), matrix(g.patch() * g.width()) {
        const std::vector<Index> starts = g.patch_rows();
        transpose_rows(
            g.outputs, g.patch(), [&](Index output) { return weights + output * g.patch(); },
            [&](Index k) { return matrix.data() + starts[k]; });
    }

    // The weight of each output for one input at one tap.
    const float* row(Index tap, Index input) const {
        return matrix.data() + (tap * g.inputs + input) * g.width();
    }

    void operator()(const float* padded, float* convolved, Lookahead& lookahead) const {
        multiply(
            {padded, g.hop(), 1, matrix.data(), convolved, g.positions(), g.patch(), g.width(), lookahead});
    }
};

// One thread's sum, over its samples, of the gradient of the weights.
class WeightGradient {
    Geometry g;
    Zeros matrix;  // (patch, width)

public:
    explicit WeightGradient(const Geometry& geometry) : g(geometry), matrix(g.patch() * g.width()) {}

    void add(const float* padded, const float* upstream, Lookahead& lookahead) {
        for (Index first = 0; first < g.positions(); first += chunk)
            multiply({padded + first * g.hop(), 1, g.hop(), upstream + first * g.width(), matrix.data(),
                      g.patch(), std::min(chunk, g.positions() - first), g.width(), lookahead, true});
    }

    void add(const WeightGradient& other) {
        float* sum = matrix.data();
        for (Index k = 0; k < g.patch() * g.width(); ++k) sum[k] += other.matrix.data()[k];
    }

    void write(float* gradient) const {
        const std::vector<Index> starts = g.patch_rows();
        transpose_rows(
            g.patch(), g.outputs, [&](Index k) { return matrix.data() + starts[k]; },
            [&](Index output) { return gradient + output * g.patch(); });
    }
};

// The gradient of a sample. Cut into hops, the padded sample has its hop h in the patches h - reach() to h.
// So this too is a convolution: of stride 1, over the upstream gradient between rows of zeros.
class InputGradient {
    Geometry g;
    Zeros matrix;  // (depth, hop_width)

    Index reach() const { return (g.kernel - 1) / g.stride; }
    Index depth() const { return (reach() + 1) * g.width(); }
    Index hop_width() const { return round_up(g.hop(), step); }
    Index hops() const { return ceil_div(g.padding + g.length, g.stride); }

public:
    // One thread's memory. The upstream gradient (positions, width) is to be written at upstream().
    class Workspace {
        friend InputGradient;
        Index margin;
        Zeros padded, hops;

    public:
        explicit Workspace(const InputGradient& of)
            : margin(of.reach() * of.g.width()),
              padded(margin + std::max(of.hops(), of.g.positions()) * of.g.width()),
              hops(of.hops() * of.hop_width()) {}
        float* upstream() { return padded.data() + margin; }
    };

    InputGradient(const Geometry& geometry, const float* weights)
        : g(geometry), matrix(depth() * hop_width()) {
        const Convolution forward(g, weights);
        for (Index tap = 0; tap < g.kernel; ++tap) {
            const Index first_row = (reach() - tap / g.stride) * g.width(), width = hop_width();
            float* corner = matrix.data() + first_row * width + tap % g.stride * g.inputs;
            transpose_rows(
                g.inputs, g.outputs, [&](Index input) { return forward.row(tap, input); },
                [&](Index output) { return corner + output * width; });
        }
    }

    void operator()(Workspace& space, float* gradient, Lookahead& lookahead) const {
        const Index first = g.padding / g.stride, rows = hops() - first, hop = g.hop(), width = hop_width();
        const bool in_place = width == hop && g.padding % g.stride == 0 && g.length % g.stride == 0;
        float* result = in_place ? gradient : space.hops.data();
        const float* upstream = space.padded.data() + first * g.width();
        multiply({upstream, g.width(), 1, matrix.data(), result, rows, depth(), width, lookahead});
        if (in_place) return;
        if (width > hop)
            for (Index row = 1; row < rows; ++row) std::copy_n(result + row * width, hop, result + row * hop);
        std::copy_n(result + g.padding % g.stride * g.inputs, g.sample_size(), gradient);
    }
};

}  // namespace dakit::layers
