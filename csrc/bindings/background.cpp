#include <pybind11/stl.h>

#include <array>
#include <cstdint>

#include "background/mixtures.hpp"
#include "background/planes.hpp"
#include "background/strays.hpp"
#include "bindings/common.hpp"

namespace dtcore {
namespace {

namespace bg = background;

using Planes = Array<float>;
// What is changed in place must not be a converted copy.
using Changed = py::array_t<float, py::array::c_style>;
using PerFeature = std::array<float, bg::kFeatures>;

bg::Size plane_size(const py::array& plane) {
  require_shape(plane, {-1, -1}, "the plane");
  if (plane.size() == 0) throw py::value_error("the plane is empty");
  return {plane.shape(0), plane.shape(1)};
}

// The size of `plane`, which `looks` must have too.
bg::Size looks_size(const Planes& looks, const py::array& plane) {
  const bg::Size size = plane_size(plane);
  require_shape(looks, {bg::kFeatures, size.height, size.width}, "looks");
  return size;
}

Shape mixtures_shape(Index pixels) {
  return {ceil_div(pixels, bg::kLanes), bg::kComponents, bg::kParameters, bg::kLanes};
}

Shape strays_shape(const bg::Binning& bins, Index height, Index width) {
  if (bins.cell < 1) throw py::value_error("cell must be at least 1");
  const bg::Size corners = bins.corners({height, width});
  return {corners.height, corners.width, bg::kBins};
}

template <class T>
Planes shrink_frame(const py::array_t<T, py::array::c_style>& frame, Index factor, double scale,
                    int threads) {
  const int channels = frame.ndim() == 3 ? 3 : 1;
  require_shape(frame, channels == 3 ? Shape{-1, -1, 3} : Shape{-1, -1}, "frame");
  if (factor < 1) throw py::value_error("factor must be at least 1");
  const bg::Size size{frame.shape(0), frame.shape(1)}, small = size.shrunk(factor);
  Planes planes(Shape{3, small.height, small.width});
  float* out = planes.mutable_data();
  released([&] {
    bg::shrink(frame.data(), size, channels, factor, scale, out, interruptible(threads));
  });
  return planes;
}

template <auto Filter, class... Options>
Planes filter_plane(const Planes& plane, Options... options) {
  const bg::Size size = plane_size(plane);
  Planes result({size.height, size.width});
  float* out = result.mutable_data();
  released([&] { Filter(plane.data(), size, options..., out); });
  return result;
}

Planes blur_plane(const Planes& plane, const std::vector<float>& taps) {
  if (taps.size() % 2 == 0) throw py::value_error("the number of taps must be odd");
  return filter_plane<bg::blur>(plane, taps);
}

Array<bool> enlarge_plane(const Planes& plane, Index height, Index width, Index factor) {
  if (std::min({height, width, factor}) < 1) throw py::value_error("sizes must be at least 1");
  const bg::Size size{height, width}, small = size.shrunk(factor);
  require_shape(plane, {small.height, small.width}, "the plane");
  Array<bool> mask({height, width});
  bool* out = mask.mutable_data();
  released([&] { bg::enlarge(plane.data(), size, factor, out); });
  return mask;
}

py::tuple score_looks(const Planes& mixtures, const Planes& looks, const Planes& floors,
                      const Planes& enough, PerFeature scene, float penalty, float match,
                      int threads) {
  const auto [height, width] = looks_size(looks, enough);
  require_shape(floors, {bg::kFeatures, height, width}, "floors");
  require_shape(mixtures, mixtures_shape(height * width), "mixtures");
  Planes surprise({height, width}), matched({height, width});
  Planes usual(Shape{bg::kFeatures, height, width});
  const bg::Scoring job{
      looks.data(), floors.data(),           enough.data(),          scene.data(),        penalty,
      match,        surprise.mutable_data(), matched.mutable_data(), usual.mutable_data()};
  released([&] { bg::score(mixtures.data(), enough.size(), job, interruptible(threads)); });
  return py::make_tuple(surprise, matched, usual);
}

void learn_looks(Changed mixtures, const Planes& looks, const Planes& matched, const Planes& rates,
                 PerFeature first, float drift, int threads) {
  const bg::Size size = looks_size(looks, matched);
  require_shape(rates, {size.height, size.width}, "rates");
  require_shape(mixtures, mixtures_shape(size.area()), "mixtures");
  const bg::Learning job{looks.data(), matched.data(), rates.data(), first.data(), drift};
  float* data = mixtures.mutable_data();
  released([&] { bg::learn(data, size.area(), job, interruptible(threads)); });
}

Planes read_counts(const bg::Binning& bins, const Planes& counts, const Planes& looks,
                   const Array<bool>& wanted) {
  const bg::Size size = looks_size(looks, wanted);
  require_shape(counts, strays_shape(bins, size.height, size.width), "counts");
  Planes result({size.height, size.width});
  float* out = result.mutable_data();
  released([&] { bg::read_strays(counts.data(), looks.data(), wanted.data(), size, bins, out); });
  return result;
}

void add_counts(const bg::Binning& bins, Changed counts, const Planes& looks, const Planes& weights,
                float rate) {
  const bg::Size size = looks_size(looks, weights);
  require_shape(counts, strays_shape(bins, size.height, size.width), "counts");
  float* data = counts.mutable_data();
  released([&] { bg::add_strays(data, looks.data(), weights.data(), size, bins, rate); });
}

}  // namespace

void bind_background(py::module_& module) {
  module.def("shrink", &shrink_frame<double>);  // first, so that other types are converted to it
  module.def("shrink", &shrink_frame<float>);
  module.def("shrink", &shrink_frame<std::uint8_t>);
  module.def("shrink", &shrink_frame<std::uint16_t>);
  module.def("blur", &blur_plane);
  module.def("detail", &filter_plane<bg::detail>);
  module.def("local_range", &filter_plane<bg::local_range>);
  module.def("enlarge", &enlarge_plane);
  module.def("mixtures_shape", &mixtures_shape);
  module.def("score_looks", &score_looks);
  module.def("learn_looks", &learn_looks, py::arg().noconvert(), py::arg(), py::arg(), py::arg(),
             py::arg(), py::arg(), py::arg());
  py::class_<bg::Binning>(module, "Binning", py::module_local())
      .def(py::init<Index, float, float, float, float, float>())
      .def("shape", &strays_shape)
      .def("read", &read_counts)
      .def("add", &add_counts, py::arg().noconvert(), py::arg(), py::arg(), py::arg());
}

}  // namespace dtcore
