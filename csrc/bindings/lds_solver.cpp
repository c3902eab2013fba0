// Training sets and the solver. dtcore/_native/lds_core.pyi documents them.
#include <chrono>

#include "bindings/lds_views.hpp"
#include "lds/solver.hpp"

namespace dtcore {
namespace {

class TrainingSetView : public TrainingSet {
 public:
  explicit TrainingSetView(const py::object& data)
      : Y_(data.attr("Y")), rules_(data.attr("rules"), Y_.m) {
    Y = Y_;
    if (Y.count == 0) throw py::value_error("there are no items");
    rules = rules_;
    workers = interruptible(data.attr("threads").cast<int>());
    sample_weights = to_column(data.attr("sample_weights"), Y.count, "sample_weights");
    inverse_temperature =
        to_column(data.attr("inverse_temperature"), Y.count, "inverse_temperature");
    if (const py::object given = data.attr("sources"); !given.is_none()) {
      sources = sources_.emplace(given, Y);
    }
  }

 private:
  SequencesView Y_;
  RulesView rules_;
  std::optional<SourcesView> sources_;
};

Mixture to_mixture(const py::tuple& model, Index m) {
  const StackView stack(model[0], m);
  Mixture mixture{{}, to_column(model[1], stack.count, "weights")};
  for (Index k = 0; k < stack.count; ++k) mixture.components.push_back(stack[k]);
  return mixture;
}

template <class T>
Array<T> from_vector(const std::vector<T>& values) {
  return Array<T>(values.size(), values.data());
}

py::tuple from_e_step(EStep e) {
  return py::make_tuple(to_array(std::move(e.scores)), to_array(std::move(e.responsibilities)),
                        to_array(e.objective_terms), from_vector(e.labels), e.objective);
}

// Draws from a NumPy generator, which the caller keeps alive. It may be called without the GIL.
Exponentials exponentials_of(py::handle rng) {
  return [rng](Index count) {
    const py::gil_scoped_acquire gil;
    return to_column(rng.attr("standard_exponential")(count), count, "the draws");
  };
}

// Counts the solver's iterations, and takes the GIL only now and then, to pass them on to Python's
// `advance` and to answer Ctrl-C.
class Progress {
 public:
  explicit Progress(py::object advance) : advance_(std::move(advance)) {}

  void step() {
    ++pending_;
    if (Clock::now() - reported_ > kPollInterval) report();
  }
  void report() {
    const py::gil_scoped_acquire gil;
    for (; pending_ > 0; --pending_) advance_();
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    reported_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;
  py::object advance_;
  Index pending_ = 0;
  Clock::time_point reported_ = Clock::now();
};

SolverSettings to_settings(const py::object& em, const py::object& series, bool is_series) {
  const auto real = [&](const char* name) { return em.attr(name).cast<double>(); };
  const auto whole = [&](const char* name) { return em.attr(name).cast<Index>(); };
  SolverSettings s;
  s.max_momentum = (is_series ? series : em).attr("max_momentum").cast<double>();
  s.patience = series.attr("patience").cast<Index>();
  s.min_split_gain = real("min_split_gain");
  s.min_oversplit_gain = real("min_oversplit_gain");
  s.candidate_gap = real("candidate_gap");
  s.resting_drift = real("resting_drift");
  s.focus = {real("first_drift"), real("reach"), real("catch_up")};
  s.pruned_at_once = real("pruned_at_once");
  s.items_per_component = whole("items_per_component");
  s.split_trial_steps = whole("split_trial_steps");
  s.oversplit_from = whole("oversplit_from");
  s.refining_steps = whole("refining_steps");
  s.partial_passes_from = whole("partial_passes_from");
  s.max_partial_passes = whole("max_partial_passes");
  s.n_candidates = whole("n_candidates");
  s.max_restarts = whole("max_restarts");
  return s;
}

// Calls work(solver, mixture) without the GIL, and returns the fields of its `Solution`.
template <class Work>
py::tuple run_solver(const py::object& given, const py::tuple& start, Work work) {
  const TrainingSetView data(given.attr("data"));
  const py::object rng = given.attr("rng");
  Progress progress(given.attr("advance"));
  const Solver solver{
      data,
      to_settings(given.attr("settings"), given.attr("series_settings"), data.rules.series),
      given.attr("max_iter").cast<Index>(),
      given.attr("tol").cast<double>(),
      exponentials_of(rng),
      [&] { progress.step(); }};
  Mixture mixture = to_mixture(start, data.Y.m);
  auto [state, history, converged] = released([&] { return work(solver, std::move(mixture)); });
  progress.report();
  return py::make_tuple(from_mixture(state.model), from_e_step(std::move(state.posterior)),
                        from_vector(history), converged);
}

py::tuple converge_of(const py::object& solver, const py::tuple& start, Index K) {
  return run_solver(solver, start, [K](const Solver& solver, Mixture mixture) {
    return solver.converge(solver.initialize(std::move(mixture), K));
  });
}

py::tuple climb_of(const py::object& solver, const py::tuple& start) {
  return run_solver(solver, start, std::mem_fn(&Solver::climb));
}

Array<> scores_of(const py::object& given, const py::object& stack, const py::object& least) {
  const TrainingSetView data(given);
  const StackView models(stack, data.Y.m);
  const Column bar = least.is_none() ? Column() : to_column(least, data.size(), "least");
  return to_array(released([&] {
    return bar.size() ? data.scores_above(models, bar.data()) : data.scores(models, nullptr);
  }));
}

py::tuple e_step_of(const py::object& given, const py::tuple& model) {
  const TrainingSetView data(given);
  const Mixture mixture = to_mixture(model, data.Y.m);
  return from_e_step(released([&] { return data.e_step(mixture); }));
}

py::tuple draw_of(const py::object& given, Index count, const py::object& rng) {
  const TrainingSetView data(given);
  if (count < 1 || count >= data.size()) throw py::value_error("a sample is some of the items");
  const Sample sample = data.draw(count, exponentials_of(rng));
  return py::make_tuple(from_vector(sample.index), to_array(sample.weights));
}

}  // namespace

void bind_lds_solver(py::module_& module) {
  module.def("scores", &scores_of);
  module.def("e_step", &e_step_of);
  module.def("draw", &draw_of);
  module.def("converge", &converge_of);
  module.def("climb", &climb_of);
}

}  // namespace dtcore
