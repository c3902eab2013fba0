#include "bindings/common.hpp"

namespace dtcore {
namespace {

std::string describe(const Shape& shape) {
  std::string text;
  for (auto size : shape)
    text += (text.empty() ? "" : ", ") + (size < 0 ? "any" : std::to_string(size));
  return "(" + text + ")";
}

}  // namespace

void require_shape(const py::array& array, const Shape& shape, const char* name) {
  const Shape actual(array.shape(), array.shape() + array.ndim());
  const auto matches = [](auto wanted, auto size) { return wanted < 0 || wanted == size; };
  if (std::equal(shape.begin(), shape.end(), actual.begin(), actual.end(), matches)) return;
  throw py::value_error(std::string(name) + " must have shape " + describe(shape) + ", not " +
                        describe(actual));
}

Workers interruptible(int threads) {
  return {std::clamp(threads, 1, 1024), [] {
            py::gil_scoped_acquire gil;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
          }};
}

}  // namespace dtcore

PYBIND11_MODULE(DTCORE_MODULE, module) {
  dtcore::bind_patches(module);
  dtcore::bind_lds_scores(module);
  dtcore::bind_lds_states(module);
  dtcore::bind_lds_learning(module);
  dtcore::bind_sparse(module);
  dtcore::bind_background(module);
  dtcore::bind_restoration(module);
}
