// How a source file adds functions to the Python module:
//
//     DAKIT_BINDINGS(module) { module.def("name", &function, dakit::ReleaseGil()); }
//
// A Buffer<T> parameter takes a tensor, and refuses one that is not contiguous, on the CPU and of type T.
// Tensors are read through DLPack, so nothing here depends on torch's headers or version.
#pragma once

#include <pybind11/pybind11.h>

#include <type_traits>
#include <vector>

#include "buffer.h"

namespace dakit {

using ReleaseGil = pybind11::call_guard<pybind11::gil_scoped_release>;
using Binder = void (*)(pybind11::module_&);

inline std::vector<Binder>& binders() {
    static std::vector<Binder> all;
    return all;
}

// The layout of DLTensor, which DLPack fixes.
struct DlpackTensor {
    char* data;
    std::int32_t device_type, device_id, ndim;
    std::uint8_t type_code, bits;
    std::uint16_t lanes;
    const Index *shape, *strides;
    std::uint64_t byte_offset;
};

inline pybind11::handle to_dlpack;  // set when the module loads

}  // namespace dakit

#define DAKIT_BINDINGS(module)                                                      \
    static void dakit_bind(pybind11::module_&);                                     \
    static const bool dakit_bound = (dakit::binders().push_back(dakit_bind), true); \
    static void dakit_bind(pybind11::module_& module)

template <class T>
struct pybind11::detail::type_caster<dakit::Buffer<T>> {
    PYBIND11_TYPE_CASTER(dakit::Buffer<T>, const_name("contiguous CPU tensor"));

    bool load(handle source, bool) {
        if (source.is_none()) return true;
        const object capsule = dakit::to_dlpack(source);
        const auto* tensor =
            static_cast<dakit::DlpackTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
        if (!tensor) throw error_already_set();
        constexpr int cpu = 1, code = std::is_floating_point_v<T> ? 2 : std::is_signed_v<T> ? 0 : 1;
        if (tensor->device_type != cpu || tensor->type_code != code || tensor->bits != 8 * sizeof(T))
            return false;
        const int ndim = tensor->ndim;
        bool contiguous = true;
        value.size = 1;
        for (int k = ndim - 1; k >= 0; --k) {
            if (tensor->strides && tensor->shape[k] > 1 && tensor->strides[k] != value.size)
                contiguous = false;
            value.size *= tensor->shape[k];
        }
        value.columns = ndim > 0 ? tensor->shape[ndim - 1] : 1;
        value.rows = ndim > 1 ? tensor->shape[ndim - 2] : 1;
        if (value.size == 0) return true;
        if (!contiguous || !tensor->data) return false;
        value.data = reinterpret_cast<T*>(tensor->data + tensor->byte_offset);
        return true;
    }
};
