// Choosing and measuring patches. dtcore/_native/patches_core.pyi documents them.
#include <pybind11/stl.h>

#include "bindings/common.hpp"
#include "patches/groups.hpp"
#include "patches/lags.hpp"
#include "patches/measures.hpp"
#include "patches/pictures.hpp"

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

py::array copied(const py::array& array, const Corners& corners, Triple size) {
  return with_frames(array, [&](const auto& frames) -> py::array {
    require_inside(array, corners, size);
    const Index count = corners.shape(0);
    Array<std::decay_t<decltype(*frames.data)>> out(
        Shape{count * size[0], size[1], size[2], frames.depth});
    {
      py::gil_scoped_release release;
      copy_patches(frames, corners.data(), count, size, out.mutable_data());
    }
    return out;
  });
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

Array<> lag_scores(const py::array& array, const Corners& corners, const Array<>& gains,
                   Triple size, const Array<std::int64_t>& terms, const Array<float>& weights,
                   const Array<>& constants) {
  return with_frames(array, [&](const auto& frames) {
    require_inside(array, corners, size);
    require_shape(gains, {corners.shape(0)}, "gains");
    require_shape(terms, {-1, 3}, "terms");
    require_shape(weights, {terms.shape(0), constants.size()}, "weights");
    const LagForm form{terms.data(), weights.data(), constants.data(), terms.shape(0),
                       constants.size()};
    const Index m = size[1] * size[2] * frames.depth;
    for (auto* term = form.terms; term < form.terms + terms.size(); term += 3) {
      const auto [low, high] = std::minmax(term[0], term[1]);
      if (low < 0 || term[2] < 1 || term[2] > size[0] - high / m) {
        throw py::value_error("a term lies outside the patch");
      }
    }
    Array<> scores(Shape{gains.size(), form.n_scores});
    {
      py::gil_scoped_release release;
      score_by_lags(frames, corners.data(), gains.data(), gains.size(), size, form,
                    scores.mutable_data());
    }
    return scores;
  });
}

py::tuple grouped(const Array<float>& patches, Index n_groups, Index n_rounds, Index least_members,
                  double floor) {
  require_shape(patches, {-1, -1, -1}, "patches");
  const Index count = patches.shape(0), length = patches.shape(1), m = patches.shape(2);
  if (std::min({n_groups, least_members, length - 1, m}) < 1 || n_groups > count || !(floor > 0)) {
    throw py::value_error("grouping needs two frames, a patch for each group, and a floor");
  }
  Array<> sizes(n_groups), moments(Shape{n_groups, 2 * m, 2 * m});
  {
    py::gil_scoped_release release;
    group_patches(patches.data(), count, length, m, {n_groups, n_rounds, least_members, floor},
                  sizes.mutable_data(), moments.mutable_data());
  }
  return py::make_tuple(sizes, moments);
}

PictureScaler scaler_of(const std::array<std::array<Index, 5>, 2>& axes,
                        const PictureScaler::ColorMatrix& matrix) {
  const auto checked = [](const std::array<Index, 5>& numbers) {
    const auto [whole, start, length, size, subsampling] = numbers;
    if (start < 0 || std::min({length, size, subsampling}) < 1 || length > whole - start) {
      throw py::value_error("the crop does not fit in the picture");
    }
    return Axis{whole, start, length, size, subsampling};
  };
  return {checked(axes[0]), checked(axes[1]), matrix};
}

void convert_picture(const PictureScaler& scaler, const py::tuple& buffers,
                     py::array_t<std::uint8_t, py::array::c_style> out) {
  const Index depth = out.ndim() == 3 ? 3 : 1;
  Shape shape{scaler.rows.size, scaler.columns.size, 3};
  shape.resize(depth == 3 ? 3 : 2);
  require_shape(out, shape, "out");
  std::array<py::buffer_info, 3> views;
  std::array<Plane, 3> planes{};
  for (Index p = 0; p < depth; ++p) {
    views[p] = py::buffer(buffers[p]).request();
    const Index stride = views[p].size / (p ? scaler.rows.samples() : scaler.rows.whole);
    if (views[p].ndim != 1 || views[p].strides[0] != 1 ||
        stride < (p ? scaler.columns.samples() : scaler.columns.whole)) {
      throw py::value_error("a plane must be bytes, and as large as the picture");
    }
    planes[p] = {static_cast<const std::uint8_t*>(views[p].ptr), stride};
  }
  std::uint8_t* pixels = out.mutable_data();
  py::gil_scoped_release release;
  scaler.convert(planes, depth, pixels);
}

}  // namespace

void bind_patches(py::module_& module) {
  py::class_<PictureScaler>(module, "PictureScaler", py::module_local())
      .def(py::init(&scaler_of))
      .def("convert", &convert_picture, py::arg("planes"), py::arg("out").noconvert());
  module.def("shrink_frames", &shrunk);
  module.def("select_patches", &selected);
  module.def("copy_patches", &copied);
  module.def("measure_patches", &measured);
  module.def("color_slopes", &slopes_of);
  module.def("group_patches", &grouped);
  module.def("score_by_lags", &lag_scores);
  module.def("soft_bins", &binned);
}

}  // namespace dtcore
