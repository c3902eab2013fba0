#include <pybind11/stl.h>

#include <array>
#include <cstdint>

#include "bindings/common.hpp"
#include "restoration/membrane.hpp"
#include "restoration/wiener.hpp"

namespace dtcore {
namespace {

template <class Pixel>
py::array_t<Pixel> filter_clip(const py::array_t<Pixel, py::array::c_style>& frames,
                               const Array<float>& mixing, const Array<float>& moving,
                               const Array<float>& still, const Array<float>& levels,
                               std::array<float, 2> limits, std::array<float, 2> unclipped,
                               int threads) {
  using namespace restoration;
  require_shape(frames, {-1, -1, -1, -1}, "frames");
  require_shape(moving, {-1, -1, -1, kBoxFrames}, "moving");
  const ClipShape clip{frames.shape(0), frames.shape(1), frames.shape(2), int(frames.shape(3))};
  const int channels = clip.channels, side = moving.shape(2);
  if (frames.size() == 0 || (channels != 1 && channels != 3))
    throw py::value_error("frames must have 1 or 3 channels, and not be empty");
  if (side != 8 && side != 16) throw py::value_error("a box must be 8 or 16 pixels wide");
  require_shape(mixing, {channels, channels}, "mixing");
  require_shape(moving, {channels, side / 2, side, kBoxFrames}, "moving");
  require_shape(still, {channels, side / 2, side}, "still");
  const Shape boxes{box_count(clip.frames, kBoxFrames), box_count(clip.height, side),
                    box_count(clip.width, side)};
  require_shape(levels, boxes, "levels");

  const Noise noise{side,
                    mixing.data(),
                    moving.data(),
                    still.data(),
                    levels.data(),
                    {limits[0], limits[1]},
                    {unclipped[0], unclipped[1]}};
  py::array_t<Pixel> filtered(Shape(frames.shape(), frames.shape() + 4));
  Pixel* out = filtered.mutable_data();
  released([&] { wiener_filter(frames.data(), clip, noise, out, interruptible(threads)); });
  return filtered;
}

Array<float> spread(const Array<float>& values, const Array<bool>& known) {
  require_shape(values, {-1, -1, -1}, "values");
  require_shape(known, {values.shape(0), values.shape(1)}, "known");
  Array<float> result(Shape(values.shape(), values.shape() + 3), values.data());
  float* out = result.mutable_data();
  released([&] {
    restoration::membrane(out, known.data(), values.shape(0), values.shape(1), values.shape(2));
  });
  return result;
}

}  // namespace

void bind_restoration(py::module_& module) {
  module.def("membrane", &spread);
  module.attr("BOX_FRAMES") = restoration::kBoxFrames;
  module.def("wiener_filter", &filter_clip<std::uint8_t>);
  module.def("wiener_filter", &filter_clip<std::uint16_t>);
  module.def("wiener_filter", &filter_clip<float>);
}

}  // namespace dtcore
