// From decoded pictures to patches. dtcore/_native/patches_core.pyi documents them.
#include "bindings/patches_views.hpp"
#include "patches/measures.hpp"
#include "patches/pictures.hpp"
#include "patches/selection.hpp"

namespace dtcore {
namespace {

Array<float> shrunk(const py::array& array, Index factor, bool grey) {
  return with_frames(array, [&](const auto& frames) {
    require_fit(array, {1, factor, factor});
    const Index depth = grey ? 1 : frames.depth;
    Array<float> out(Shape{frames.count, frames.height / factor, frames.width / factor, depth});
    released([&] { shrink(frames, factor, grey, out.mutable_data()); });
    return out;
  });
}

// The pixel at the middle of each patch, in frames that are `factor` times as large.
std::vector<std::int64_t> middles_of(std::vector<std::int64_t> corners, Triple size, Index factor) {
  for (std::size_t i = 0; i < corners.size(); i += 3) {
    for (int axis : {1, 2})
      corners[i + axis] = factor * corners[i + axis] + factor * size[axis] / 2;
  }
  return corners;
}

// An array that takes over the memory of `values`.
template <class T>
Array<T> adopted(std::vector<T>&& values, Shape shape) {
  auto* kept = new std::vector<T>(std::move(values));
  const py::capsule owner(kept, [](void* data) { delete static_cast<std::vector<T>*>(data); });
  return Array<T>(std::move(shape), kept->data(), owner);
}

py::tuple selected(const py::array& array, Index factor, Triple size, Triple step, double white,
                   double min_motion, double relative_motion, bool by_stillest_pixel,
                   bool robust_level, std::optional<double> contrast_floor,
                   std::array<double, 4> budget, Index first_window, Index turn) {
  const SelectionRule rule{size,
                           step,
                           white,
                           min_motion,
                           relative_motion,
                           by_stillest_pixel,
                           robust_level,
                           contrast_floor,
                           {budget[0], budget[1], budget[2], budget[3]}};
  std::vector<std::int64_t> middles;
  Selection chosen = with_frames(array, [&](const auto& frames) {
    require_fit(array, size);
    if (std::min({step[0], step[1], step[2]}) < 1) throw py::value_error("steps must be positive");
    return released([&] {
      Selection found = select_patches(frames, rule, first_window, turn);
      middles = middles_of(found.corners, size, factor);
      return found;
    });
  });
  const Index count = chosen.motion.size();
  const auto column = [&](std::vector<double>& values) {
    return adopted(std::move(values), {count});
  };
  return py::make_tuple(adopted(std::move(chosen.corners), {count, 3}),
                        adopted(std::move(middles), {count, 3}), column(chosen.motion),
                        column(chosen.weights), column(chosen.levels), column(chosen.gains));
}

py::tuple copied(const py::tuple& given) {
  const PixelsView pixels(given);
  const auto [length, rows, columns] = pixels.size;
  py::array frames(pixels.frames.dtype(),
                   Shape{pixels.count * length, rows, columns, pixels.frames.shape(3)});
  Corners corners(Shape{pixels.count, 3});
  released([&, length = length] {
    copy_patches(pixels.checked(), frames.mutable_data());
    std::int64_t* out = corners.mutable_data();
    for (Index i = 0; i < pixels.count; ++i) *out++ = i * length, *out++ = 0, *out++ = 0;
  });
  return py::make_tuple(frames, corners);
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
  return released([&] { return PictureScaler(checked(axes[0]), checked(axes[1]), matrix); });
}

// The bytes of a Python object. Unlike a `py::buffer_info`, it allocates nothing.
struct Bytes : Py_buffer {
  explicit Bytes(py::handle object) {
    if (PyObject_GetBuffer(object.ptr(), this, PyBUF_SIMPLE) != 0) throw py::error_already_set();
  }
  Bytes(const Bytes&) = delete;
  ~Bytes() { PyBuffer_Release(this); }
};

void convert_picture(const PictureScaler& scaler, const py::tuple& buffers,
                     py::array_t<std::uint8_t, py::array::c_style> out) {
  const Index depth = out.ndim() == 3 ? 3 : 1;
  Shape shape{scaler.rows.size, scaler.columns.size, 3};
  shape.resize(depth == 3 ? 3 : 2);
  require_shape(out, shape, "out");
  std::array<std::optional<Bytes>, 3> views;
  std::array<Plane, 3> planes{};
  for (Index p = 0; p < depth; ++p) {
    const Bytes& bytes = views[p].emplace(buffers[p]);
    const Index stride = bytes.len / (p ? scaler.rows.samples() : scaler.rows.whole);
    if (stride < (p ? scaler.columns.samples() : scaler.columns.whole)) {
      throw py::value_error("a plane must be as large as the picture");
    }
    planes[p] = {static_cast<const std::uint8_t*>(bytes.buf), stride};
  }
  std::uint8_t* pixels = out.mutable_data();
  released([&] { scaler.convert(planes, depth, pixels); });
}

}  // namespace

void bind_patches(py::module_& module) {
  py::class_<PictureScaler>(module, "PictureScaler", py::module_local())
      .def(py::init(&scaler_of))
      .def("convert", &convert_picture, py::arg("planes"), py::arg("out").noconvert());
  module.def("shrink_frames", &shrunk);
  module.def("select_patches", &selected);
  module.def("copy_patches", &copied);
}

}  // namespace dtcore
