#include "module.h"

PYBIND11_MODULE(DAKIT_MODULE, module) {
    pybind11::object exporter = pybind11::module_::import("torch._C").attr("_to_dlpack");
    dakit::to_dlpack = exporter.release();
    for (dakit::Binder bind : dakit::binders()) bind(module);
}
