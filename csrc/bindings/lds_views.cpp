#include "bindings/lds_views.hpp"

namespace dtcore {
namespace {

Storage storage_of(const py::dtype& dtype) {
  if (dtype.equal(py::dtype::of<std::uint8_t>())) return Storage::uint8;
  if (dtype.equal(py::dtype::of<std::uint16_t>())) return Storage::uint16;
  if (dtype.equal(py::dtype::of<float>())) return Storage::float32;
  if (dtype.equal(py::dtype::of<double>())) return Storage::float64;
  throw py::value_error("sequences must be uint8, uint16, float32 or float64");
}

// In floating point, where wild offsets cannot overflow.
void require_inside(const Sequences& Y, const py::array& buffer) {
  double low = 0, high = 0;
  for (py::ssize_t axis = 0; axis < buffer.ndim(); ++axis) {
    const double span = static_cast<double>(buffer.strides(axis)) * (buffer.shape(axis) - 1);
    (span < 0 ? low : high) += span;
  }
  const auto [first, last] = std::minmax_element(Y.channels, Y.channels + Y.m);
  for (Index i = 0; i < Y.count; ++i) {
    const double start = Y.offsets[i], end = start + (Y.lengths[i] - 1.0) * Y.frame_stride;
    if (Y.lengths[i] < 1 || buffer.size() == 0 || std::min(start, end) + *first < low ||
        std::max(start, end) + *last > high) {
      throw py::value_error("sequence " + std::to_string(i) + " lies outside its buffer");
    }
  }
}

}  // namespace

SequencesView::SequencesView(const py::object& Y, Index wanted)
    : buffer_(Y.attr("buffer")),
      offsets_(Y.attr("offsets")),
      lengths_(Y.attr("lengths")),
      channels_(Y.attr("channels")) {
  count = offsets_.size();
  m = channels_.size();
  require_shape(offsets_, {count}, "offsets");
  require_shape(lengths_, {count}, "lengths");
  require_shape(channels_, {wanted}, "channels");
  if (m == 0) throw py::value_error("sequences need at least one channel");
  data = static_cast<const char*>(buffer_.data());
  storage = storage_of(buffer_.dtype());
  offsets = offsets_.data();
  lengths = lengths_.data();
  channels = channels_.data();
  frame_stride = Y.attr("frame_stride").cast<Index>();
  scale = Y.attr("scale").cast<double>();
  center = Y.attr("center").cast<bool>();
  if (const py::object floors = Y.attr("contrast_floors"); !floors.is_none()) {
    contrast_floors_ = Array<>(floors);
    require_shape(contrast_floors_, {count}, "contrast_floors");
    contrast_floors = contrast_floors_.data();
  }
  if (const py::object counts = Y.attr("missing"); !counts.is_none()) {
    missing_ = Array<std::int64_t>(counts);
    require_shape(missing_, {count}, "missing");
    missing = missing_.data();
    if (is_adjusted())
      throw py::value_error("values with gaps cannot be adjusted as they are read");
  }
  require_inside(*this, buffer_);
}

StackView::StackView(const py::object& stack, Index wanted) {
  const auto part = [&](const char* name, const Shape& shape) {
    require_shape(arrays_.emplace_back(stack.attr(name)), shape, name);
    return arrays_.back().data();
  };
  C = part("C", {-1, wanted, -1});
  count = arrays_[0].shape(0);
  m = arrays_[0].shape(1);
  n = arrays_[0].shape(2);
  if (arrays_[0].size() == 0) throw py::value_error("C must not be empty");
  A = part("A", {count, n, n});
  Q = part("Q", {count, n, n});
  by_channel = py::array(stack.attr("r")).ndim() == 2;
  r = part("r", by_channel ? Shape{count, m} : Shape{count});
  mu = part("mu", {count, n});
  S = part("S", {count, n, n});
  mean = part("mean", {count, m});
}

SourcesView::SourcesView(const py::tuple& sources, const Sequences& Y)
    : stack_(sources[0]), index_(sources[1]) {
  require_shape(index_, {Y.count}, "the index of sources");
  stack = stack_;
  index = index_.data();
  count = Y.count;
  frames = Y.longest();
  for (Index i = 0; i < count; ++i) {
    if (index[i] < 0 || index[i] >= stack.count || Y.lengths[i] != frames || Y.has_gaps(i) ||
        stack.m != Y.m) {
      throw py::value_error("source " + std::to_string(i) + " does not match its mean video");
    }
  }
}

RulesView::RulesView(const py::object& rules, Index m)
    : UpdateRules{rules.attr("floor").cast<double>()} {
  series = rules.attr("series").cast<bool>();
  starts_per_state = rules.attr("starts_per_state").cast<double>();
  keep_transition = rules.attr("keep_transition").cast<bool>();
  if (const py::object given = rules.attr("units"); !given.is_none()) {
    require_shape(units_.emplace(given), {m}, "units");
    units = units_->data();
  }
}

Column to_column(const py::object& values, Index size, const char* name) {
  const Array<> array(values);
  require_shape(array, {size}, name);
  return Eigen::Map<const Column>(array.data(), size);
}

Array<> to_array(const Column& values) { return Array<>(values.size(), values.data()); }

Array<> to_array(RowMatrix&& values) {
  auto* owned = new RowMatrix(std::move(values));
  const py::capsule owner(owned, [](void* matrix) { delete static_cast<RowMatrix*>(matrix); });
  return Array<>(Shape{owned->rows(), owned->cols()}, owned->data(), owner);
}

py::tuple to_stack(const std::vector<Texture>& models) {
  const auto all = [&](auto r) {
    const auto tuple = [&](auto... fields) { return py::make_tuple(stacked(models, fields)...); };
    return tuple(&Texture::A, &Texture::C, &Texture::Q, r, &Texture::mu, &Texture::S,
                 &Texture::mean);
  };
  return models[0].by_channel() ? all(&Texture::channel_r) : all(&Texture::r);
}

py::tuple from_mixture(const Mixture& mixture) {
  return py::make_tuple(to_stack(mixture.components), to_array(mixture.weights));
}

}  // namespace dtcore
