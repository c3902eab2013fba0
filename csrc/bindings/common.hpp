// What every binding does: check shapes, map buffers, release the GIL and answer Ctrl-C.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <string>
#include <vector>

#include "support/parallel.hpp"

namespace dtcore {

namespace py = pybind11;

// A C-ordered array of T. Other arrays are converted on the way in.
template <class T = double>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

using Shape = std::vector<py::ssize_t>;

// Throws ValueError, with both shapes, unless `array` has this shape. -1 matches any size.
void require_shape(const py::array& array, const Shape& shape, const char* name);

// Calls `work` with the GIL released.
template <class Work>
auto released(Work work) {
  const py::gil_scoped_release release;
  return work();
}

// Threads for a computation that runs with the GIL released, and that Ctrl-C cancels.
Workers interruptible(int threads);

void bind_patches(py::module_& module);
void bind_features(py::module_& module);
void bind_lds_scores(py::module_& module);
void bind_lds_states(py::module_& module);
void bind_lds_learning(py::module_& module);
void bind_sparse(py::module_& module);
void bind_background(py::module_& module);
void bind_restoration(py::module_& module);

}  // namespace dtcore
