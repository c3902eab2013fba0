#include "bindings/common.hpp"

namespace dtcore {
namespace {

std::string as_text(const Shape& shape) {
  std::string text;
  for (auto size : shape)
    text += (text.empty() ? "" : ", ") + (size < 0 ? "any" : std::to_string(size));
  return "(" + text + ")";
}

}  // namespace

void require_shape(const py::array& array, const Shape& shape, const char* name) {
  const py::ssize_t *first = array.shape(), *last = first + array.ndim();
  const auto matches = [](auto wanted, auto size) { return wanted < 0 || wanted == size; };
  if (std::equal(shape.begin(), shape.end(), first, last, matches)) return;
  throw py::value_error(std::string(name) + " must have shape " + as_text(shape) + ", not " +
                        as_text(Shape(first, last)));
}

Workers interruptible(int threads) {
  return {std::clamp(threads, 1, 1024), [] {
            py::gil_scoped_acquire gil;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
          }};
}

}  // namespace dtcore

// The core has no shared state, so free-threaded Python need not turn its GIL back on.
PYBIND11_MODULE(DTCORE_MODULE, module, pybind11::mod_gil_not_used()) {
  dtcore::bind_patches(module);
  dtcore::bind_features(module);
  dtcore::bind_lds_scores(module);
  dtcore::bind_lds_states(module);
  dtcore::bind_lds_learning(module);
  dtcore::bind_sparse(module);
  dtcore::bind_background(module);
  dtcore::bind_restoration(module);
}
