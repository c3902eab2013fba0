// Values and states for every frame. dtcore/_native/lds_core.pyi documents them.
#include "bindings/lds_views.hpp"
#include "lds/states.hpp"

namespace dtcore {
namespace {

// Runs `work` as a parallel_for of its own, so that Ctrl-C can cancel it.
template <class Work>
void run_alone(const Workers& workers, Work work) {
  parallel_for(workers, 1, [&](Index, int) { work(); });
}

template <class T>
Array<T> values(const py::object& sequences, int threads) {
  const SequencesView Y(sequences);
  Array<T> out(Shape{static_cast<Index>(Y.frames()), Y.m});
  {
    py::gil_scoped_release release;
    read_values(Y, interruptible(threads), out.mutable_data());
  }
  return out;
}

py::tuple filter(const py::object& stack, const py::object& sequences, int threads) {
  const Texture model = StackView(stack)[0];
  const SequencesView Y(sequences, model.m());
  const Index n = model.n(), T = Y.longest();
  Array<> means(Shape{static_cast<Index>(Y.frames()), n}), covariances(Shape{T, n, n});
  {
    py::gil_scoped_release release;
    const Workers workers = interruptible(threads);
    FilterPlan plan;
    run_alone(workers, [&] { plan = FilterPlan(model, T, covariances.mutable_data()); });
    filtered_means(plan, Y, workers, means.mutable_data());
  }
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
  {
    py::gil_scoped_release release;
    const Workers workers = interruptible(threads);
    SmootherPlan plan;
    run_alone(workers, [&] {
      plan = SmootherPlan(model, Y.longest());
      for (const auto& [T, out] : outputs) smoothed_covariances(plan, T, out.first, out.second);
    });
    smoothed_means(plan, Y, workers, means.mutable_data());
  }
  return py::make_tuple(means, by_length);
}

}  // namespace

void bind_lds_states(py::module_& module) {
  module.def("values32", &values<float>);
  module.def("values64", &values<double>);
  module.def("filter", &filter);
  module.def("smooth", &smooth);
}

}  // namespace dtcore
