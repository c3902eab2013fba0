// Statistics and the M-step. dtcore/_native/lds_core.pyi documents them.
#include <optional>

#include "bindings/lds_views.hpp"
#include "lds/update.hpp"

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

// One field of every item, as an array with the item as its first axis.
template <class Item, class Field>
Array<> stacked(const std::vector<Item>& items, Field Item::* field) {
  Shape shape{static_cast<Index>(items.size())};
  if constexpr (!std::is_same_v<Field, double>) shape.push_back((items[0].*field).rows());
  if constexpr (std::is_same_v<Field, Matrix>) shape.push_back((items[0].*field).cols());
  Array<> array(shape);
  double* to = array.mutable_data();
  for (const Item& item : items) {
    if constexpr (std::is_same_v<Field, double>) {
      *to++ = item.*field;
    } else {
      to = write_rows(item.*field, to);
    }
  }
  return array;
}

py::tuple to_stack(const std::vector<Texture>& models) {
  const auto all = [&](auto r) {
    const auto tuple = [&](auto... fields) { return py::make_tuple(stacked(models, fields)...); };
    return tuple(&Texture::A, &Texture::C, &Texture::Q, r, &Texture::mu, &Texture::S,
                 &Texture::mean);
  };
  return models[0].by_channel() ? all(&Texture::channel_r) : all(&Texture::r);
}

class RulesView : public UpdateRules {
 public:
  RulesView(const py::object& rules, Index m) : UpdateRules{rules.attr("floor").cast<double>()} {
    series = rules.attr("series").cast<bool>();
    starts_per_state = rules.attr("starts_per_state").cast<double>();
    keep_transition = rules.attr("keep_transition").cast<bool>();
    if (const py::object given = rules.attr("units"); !given.is_none()) {
      require_shape(units_.emplace(given), {m}, "units");
      units = units_->data();
    }
  }

 private:
  std::optional<Array<>> units_;
};

py::dict statistics(const py::object& stack, const py::object& sequences, const Array<>& weights,
                    const py::object& sources, int threads) {
  const Problem p(stack, sequences, weights, sources);
  std::vector<Statistics> sums;
  {
    py::gil_scoped_release release;
    const std::vector precision(p.models.count, Precision::full);
    sums = collect(p.models, p.Y, weights.data(), p.sources, precision, interruptible(threads));
  }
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
  std::vector<Texture> models;
  {
    py::gil_scoped_release release;
    models = update(p.models, p.Y, weights.data(), p.sources, rules, interruptible(threads));
  }
  return to_stack(models);
}

py::tuple extrapolate_of(const py::object& stack, const py::object& earlier, double momentum,
                         const py::object& given) {
  const StackView now(stack), before(earlier);
  require_shape(Array<>(earlier.attr("C")), {now.count, now.m, now.n}, "the earlier C");
  if (now.by_channel != before.by_channel) throw py::value_error("the kinds of noise differ");
  const RulesView rules(given, now.m);
  std::vector<Texture> models;
  {
    py::gil_scoped_release release;
    for (Index k = 0; k < now.count; ++k) {
      models.push_back(extrapolate(now[k], before[k], momentum, rules));
    }
  }
  return to_stack(models);
}

}  // namespace

void bind_lds_learning(py::module_& module) {
  module.def("statistics", &statistics);
  module.def("update", &update_of);
  module.def("extrapolate", &extrapolate_of);
}

}  // namespace dtcore
