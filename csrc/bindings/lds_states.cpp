// Values and states for every frame. dtcore/_native/lds_core.pyi documents them.
#include "bindings/lds_views.hpp"
#include "lds/frame_filter.hpp"
#include "lds/states.hpp"
#include "support/small.hpp"

namespace dtcore {
namespace {

template <class T>
Array<T> values(const py::object& sequences, int threads) {
  const SequencesView Y(sequences);
  Array<T> out(Shape{static_cast<Index>(Y.frames()), Y.m});
  released([&] { read_values(Y, interruptible(threads), out.mutable_data()); });
  return out;
}

py::tuple filter(const py::object& stack, const py::object& sequences, int threads) {
  const Texture model = StackView(stack)[0];
  const SequencesView Y(sequences, model.m());
  const Index n = model.n(), T = Y.longest();
  Array<> means(Shape{static_cast<Index>(Y.frames()), n}), covariances(Shape{T, n, n});
  released([&] {
    const Workers workers = interruptible(threads);
    FilterPlan plan;
    run_alone(workers, [&] { plan = FilterPlan(model, T, covariances.mutable_data()); });
    filtered_means(plan, Y, workers, means.mutable_data());
  });
  return py::make_tuple(means, covariances);
}

py::tuple smooth(const py::object& stack, const py::object& sequences, int threads) {
  const Texture model = StackView(stack)[0];
  const SequencesView Y(sequences, model.m());
  const Index n = model.n();
  Array<> means(Shape{static_cast<Index>(Y.frames()), n});
  py::dict by_length;
  std::map<Index, std::pair<double*, double*>> outputs;
  for (Index i = 0; i < Y.count; ++i) {
    const Index T = Y.lengths[i];
    if (outputs.count(T)) continue;
    Array<> H(Shape{T, n, n}), cross(Shape{T - 1, n, n});
    outputs[T] = {H.mutable_data(), cross.mutable_data()};
    by_length[py::int_(T)] = py::make_tuple(H, cross);
  }
  released([&] {
    const Workers workers = interruptible(threads);
    SmootherPlan plan;
    run_alone(workers, [&] {
      plan = SmootherPlan(model, Y.longest());
      for (const auto& [T, out] : outputs) smoothed_covariances(plan, T, out.first, out.second);
    });
    smoothed_means(plan, Y, workers, means.mutable_data());
  });
  return py::make_tuple(means, by_length);
}

// Kernels that take a frame at a time read the values as they are stored.
SequencesView stored(const py::object& sequences, Index m) {
  SequencesView Y(sequences, m);
  if (Y.is_adjusted()) throw py::value_error("the sequences must not be adjusted as they are read");
  return Y;
}

py::tuple filter_frames(const py::object& stack, const py::object& sequences, bool states,
                        int threads) {
  const Texture model = StackView(stack)[0];
  const SequencesView Y = stored(sequences, model.m());
  const Index n = model.n(), frames = Y.frames(), rows = states ? frames : 0;
  Array<> scores(frames), means(Shape{rows, n}), covariances(Shape{rows, n, n});
  released([&] {
    filter_by_frame(model, Y, interruptible(threads), scores.mutable_data(),
                    states ? means.mutable_data() : nullptr, covariances.mutable_data());
  });
  return py::make_tuple(scores, means, covariances);
}

py::tuple smooth_frames_of(const py::object& stack, const py::object& sequences, int threads) {
  const Texture model = StackView(stack)[0];
  const SequencesView Y = stored(sequences, model.m());
  const Index p = padded_size(model.n()), frames = Y.frames();
  Array<> means(Shape{frames, p}), H(Shape{frames, p, p}), cross(Shape{frames, p, p});
  released([&] {
    smooth_by_frame(model, Y, interruptible(threads),
                    {means.mutable_data(), H.mutable_data(), cross.mutable_data()});
  });
  return py::make_tuple(means, H, cross);
}

// An update takes less time than releasing the GIL would.
class LiveFilter {
 public:
  explicit LiveFilter(const py::object& stack)
      : filter_(FrameFilter::of(StackView(stack)[0])), y_(filter_->m) {}

  py::object update(py::handle frame) {
    if (!py::array_t<double>::check_(frame)) return py::none();
    const auto values = py::reinterpret_borrow<py::array>(frame);
    if (values.ndim() != 1 || values.shape(0) != y_.size()) return py::none();
    const char* from = static_cast<const char*>(values.data());
    const Index stride = values.strides(0);
    for (Index j = 0; j < y_.size(); ++j) {
      std::memcpy(&y_[j], from + j * stride, sizeof(double));
      if (std::isinf(y_[j])) return py::none();
    }
    return py::float_(filter_->update(y_));
  }

  py::tuple state() const {
    Array<> mean(filter_->n), covariance(Shape{filter_->n, filter_->n});
    filter_->write_state(mean.mutable_data(), covariance.mutable_data());
    return py::make_tuple(mean, covariance);
  }

 private:
  std::unique_ptr<FrameFilter> filter_;
  Column y_;
};

}  // namespace

void bind_lds_states(py::module_& module) {
  module.def("values32", &values<float>);
  module.def("values64", &values<double>);
  module.def("filter", &filter);
  module.def("smooth", &smooth);
  module.def("filter_frames", &filter_frames);
  module.def("smooth_frames", &smooth_frames_of);
  py::class_<LiveFilter>(module, "LiveFilter", py::module_local())
      .def(py::init<const py::object&>())
      .def("update", &LiveFilter::update)
      .def("state", &LiveFilter::state);
}

}  // namespace dtcore
