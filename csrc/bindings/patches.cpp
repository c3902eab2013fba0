// Choosing and measuring patches. dtcore/_native/patches_core.pyi documents them.
#include <pybind11/stl.h>

#include "bindings/common.hpp"
#include "patches/measures.hpp"

namespace dtcore {
namespace {

using Corners = Array<std::int64_t>;

// Calls `work` with the `Frames` of an array (T, H, W, 1 or 3), in the array's own type of pixel.
template <class Work>
auto with_frames(const py::array& array, Work work) {
  require_shape(array, {-1, -1, -1, array.ndim() == 4 && array.shape(3) == 3 ? 3 : 1}, "frames");
  const auto as = [&](auto pixel) {
    const Array<decltype(pixel)> values(array);
    return work(Frames<decltype(pixel)>{values.data(), array.shape(0), array.shape(1),
                                        array.shape(2), array.shape(3)});
  };
  if (array.dtype().equal(py::dtype::of<std::uint8_t>())) return as(std::uint8_t{});
  if (array.dtype().equal(py::dtype::of<std::uint16_t>())) return as(std::uint16_t{});
  return array.dtype().equal(py::dtype::of<float>()) ? as(float{}) : as(double{});
}

// There may be too few frames for a patch, which then has no place to be.
void require_fit(const py::array& frames, Triple size) {
  if (std::min({size[0], size[1], size[2]}) < 1 || size[1] > frames.shape(1) ||
      size[2] > frames.shape(2)) {
    throw py::value_error("the patches do not fit in the frames");
  }
}

void require_inside(const py::array& frames, const Corners& corners, Triple size) {
  require_shape(corners, {-1, 3}, "corners");
  require_fit(frames, size);
  for (Index i = 0; i < corners.size(); ++i) {
    if (corners.data()[i] < 0 || corners.data()[i] > frames.shape(i % 3) - size[i % 3]) {
      throw py::value_error("patch " + std::to_string(i / 3) + " lies outside the frames");
    }
  }
}

Array<float> shrunk(const py::array& array, Index factor, bool grey) {
  return with_frames(array, [&](const auto& frames) {
    require_fit(array, {1, factor, factor});
    const Index depth = grey ? 1 : frames.depth;
    Array<float> out(Shape{frames.count, frames.height / factor, frames.width / factor, depth});
    {
      py::gil_scoped_release release;
      shrink(frames, factor, grey, out.mutable_data());
    }
    return out;
  });
}

py::tuple selected(const py::array& array, Triple size, Triple step, double min_motion,
                   double relative_motion, bool by_stillest_pixel, bool robust_level,
                   double motion_power, const Array<>& budgets, Index turn) {
  const SelectionRule rule{
      size, step, min_motion, relative_motion, by_stillest_pixel, robust_level, motion_power};
  const Selection chosen = with_frames(array, [&](const auto& frames) {
    require_fit(array, size);
    if (std::min({step[0], step[1], step[2]}) < 1) {
      throw py::value_error("steps must be positive");
    }
    const Index n_windows = frames.count < size[0] ? 0 : (frames.count - size[0]) / step[0] + 1;
    require_shape(budgets, {n_windows}, "budgets");
    py::gil_scoped_release release;
    return select_patches(frames, rule, budgets.data(), turn);
  });
  const Index count = chosen.motion.size();
  return py::make_tuple(Corners(Shape{count, 3}, chosen.corners.data()),
                        Array<>(count, chosen.motion.data()), Array<>(count, chosen.weights.data()),
                        Array<>(chosen.levels.size(), chosen.levels.data()));
}

py::tuple measured(const py::array& array, const Corners& corners, Triple size) {
  return with_frames(array, [&](const auto& frames) -> py::tuple {
    require_inside(array, corners, size);
    const Index count = corners.shape(0);
    Array<> color(Shape{count, frames.depth}), detail(count), flow(count);
    {
      py::gil_scoped_release release;
      measure_patches(frames, corners.data(), count, size, color.mutable_data(),
                      detail.mutable_data(), flow.mutable_data());
    }
    return py::make_tuple(color, detail, flow);
  });
}

Array<> slopes_of(const py::array& array, const Corners& corners, Index length,
                  const Array<>& floors) {
  require_shape(array, {-1, -1, -1, 3}, "frames");
  require_inside(array, corners, {length, 1, 1});
  require_shape(floors, {corners.shape(0)}, "floors");
  Array<> slopes(Shape{corners.shape(0), 3});
  with_frames(array, [&](const auto& frames) {
    py::gil_scoped_release release;
    color_slopes(frames, corners.data(), floors.size(), length, floors.data(),
                 slopes.mutable_data());
  });
  return slopes;
}

Array<float> binned(const Array<>& values, const std::vector<Index>& n_bins, bool joint) {
  constexpr Index kMostBins = 1 << 20, kMostMeasures = 16;
  const Index n_measures = n_bins.size();
  require_shape(values, {n_measures, -1}, "values");
  Index width = joint ? 1 : 0;
  for (const Index n : n_bins) {
    if (n < 1 || n > kMostBins || width > kMostBins || (joint && n_measures > kMostMeasures)) {
      throw py::value_error("there are too few or too many bins");
    }
    width = joint ? width * n : width + n;
  }
  Array<float> bins(Shape{values.shape(1), width});
  {
    py::gil_scoped_release release;
    soft_bins(values.data(), values.shape(1), n_bins, joint, bins.mutable_data());
  }
  return bins;
}

}  // namespace

void bind_patches(py::module_& module) {
  module.def("shrink_frames", &shrunk);
  module.def("select_patches", &selected);
  module.def("measure_patches", &measured);
  module.def("color_slopes", &slopes_of);
  module.def("soft_bins", &binned);
}

}  // namespace dtcore
