#include "losses.h"

#include <pybind11/stl.h>

#include <tuple>

#include "memory.h"
#include "module.h"

namespace dakit {
namespace {

template <class T>
using SpaceFields = std::tuple<Buffer<T>, Buffer<T>, std::vector<double>, Buffer<T>, Buffer<T>, Buffer<T>>;

template <class T>
void mmd_of_tuples(const std::vector<SpaceFields<T>>& fields, Buffer<T> weights, bool unbiased,
                   Buffer<T> value, int threads) {
    std::vector<Space<T>> spaces;
    for (const auto& [x, y, scales, bandwidth, grad_x, grad_y] : fields)
        spaces.push_back({x, y, scales, bandwidth, grad_x, grad_y});
    mmd(spaces, weights, unbiased, value, threads);
}

template <class T>
void bind_losses(pybind11::module_& module) {
    module.def("mmd", &mmd_of_tuples<T>, ReleaseGil());
    module.def("linear_mmd", &linear_mmd<T>, ReleaseGil());
    module.def("linear_mmd_backward", &linear_mmd_backward<T>, ReleaseGil());
    module.def("trace_ratio", &trace_ratio<T>, ReleaseGil());
    module.def("trace_ratio_backward", &trace_ratio_backward<T>, ReleaseGil());
    module.def("entropy_weights", &entropy_weights<T>, ReleaseGil());
    module.def("entropy_weights_backward", &entropy_weights_backward<T>, ReleaseGil());
}

}  // namespace
}  // namespace dakit

DAKIT_BINDINGS(module) {
    dakit::bind_losses<float>(module);
    dakit::bind_losses<double>(module);
    module.def("pop_scratch_peak", [] { return std::exchange(dakit::Scratch::high_water, 0); });
}
