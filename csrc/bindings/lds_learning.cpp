// Statistics, the M-step and least squares. dtcore/_native/lds_core.pyi documents them.
#include <optional>

#include "bindings/lds_views.hpp"
#include "lds/least_squares.hpp"

namespace dtcore {
namespace {

// The checked arguments of an E-step.
struct Problem {
  Problem(const py::object& stack, const py::object& sequences, const Array<>& weights,
          const py::object& given)
      : models(stack), Y(sequences, models.m) {
    require_shape(weights, {Y.count, models.count}, "weights");
    if (!given.is_none()) sources = &view.emplace(given, Y);
  }
  StackView models;
  SequencesView Y;
  std::optional<SourcesView> view;
  const Sources* sources = nullptr;
};

py::dict statistics(const py::object& stack, const py::object& sequences, const Array<>& weights,
                    const py::object& sources, int threads) {
  const Problem p(stack, sequences, weights, sources);
  const std::vector precision(p.models.count, Precision::full);
  const std::vector<Statistics> sums = released([&] {
    return collect(p.models, p.Y, weights.data(), p.sources, precision, interruptible(threads));
  });
  py::dict fields;
  const auto add = [&](const char* name, auto field) { fields[name] = stacked(sums, field); };
  add("sequences", &Statistics::sequences), add("frames", &Statistics::frames);
  add("y", &Statistics::y), add("yy", &Statistics::yy), add("yx", &Statistics::yx);
  add("x", &Statistics::x), add("xx", &Statistics::xx), add("lag", &Statistics::lag);
  add("x_first", &Statistics::x_first), add("xx_first", &Statistics::xx_first);
  add("x_last", &Statistics::x_last), add("xx_last", &Statistics::xx_last);
  if (p.models.by_channel) add("channel_yy", &Statistics::channel_yy);
  return fields;
}

py::tuple update_of(const py::object& stack, const py::object& sequences, const Array<>& weights,
                    const py::object& sources, const py::object& given, int threads) {
  const Problem p(stack, sequences, weights, sources);
  const RulesView rules(given, p.models.m);
  return to_stack(released([&] {
    return update(p.models, p.Y, weights.data(), p.sources, rules, interruptible(threads));
  }));
}

py::tuple least_squares_of(const py::object& sequences, Index n, const py::object& given_floor,
                           const py::object& given_components) {
  const SequencesView Y(sequences);
  if (Y.count == 0 || n < 1) throw py::value_error("a fit needs a sequence and a state");
  std::optional<double> floor;
  if (!given_floor.is_none()) floor = given_floor.cast<double>();
  std::optional<PrincipalComponents> components;
  if (!given_components.is_none()) {
    const py::tuple parts = given_components;
    const Array<> X(parts[1]);
    require_shape(X, {Index(Y.frames()), -1}, "X");
    components = {to_column(parts[0], Y.m, "mean"), Matrix(0, X.shape(1)),
                  Eigen::Map<const Matrix>(X.data(), X.shape(1), X.shape(0)),
                  parts[2].cast<double>()};
  } else if (Y.missing || Y.is_adjusted()) {
    throw py::value_error("principal components need complete values, as they are stored");
  }
  std::vector<Texture> model;
  released([&] {
    run_alone(interruptible(1), [&] {
      if (!components) components = principal_components(Y, n);
      model.push_back(regress_states(std::move(*components), Y, floor));
    });
  });
  return py::make_tuple(to_stack(model), *floor);
}

}  // namespace

void bind_lds_learning(py::module_& module) {
  bind_lds_solver(module);
  module.def("statistics", &statistics);
  module.def("update", &update_of);
  module.def("least_squares", &least_squares_of);
  module.def("default_floor", &default_floor);
}

}  // namespace dtcore
