// The functions of dtcore/_native/lds_core.pyi, which documents them.
#include <optional>
#include <set>

#include "bindings/lds_views.hpp"
#include "lds/expectation.hpp"
#include "lds/posterior.hpp"
#include "lds/score.hpp"
#include "lds/states.hpp"
#include "lds/update.hpp"

namespace dtcore {
namespace {

// Runs `work` as a parallel_for of its own, so that Ctrl-C can cancel it.
template <class Work>
void run_alone(const Workers& workers, Work work) {
  parallel_for(workers, 1, [&](Index, int) { work(); });
}

Array<> to_array(const Matrix& matrix) {
  Array<> array(Shape{matrix.rows(), matrix.cols()});
  Eigen::Map<RowMatrix>(array.mutable_data(), matrix.rows(), matrix.cols()) = matrix;
  return array;
}

Array<> to_array(const Column& column) { return Array<>(column.size(), column.data()); }

class Plans {
 public:
  Plans(const py::object& stack, const Array<std::int64_t>& lengths, int threads) : models_(stack) {
    const std::set<Index> sorted(lengths.data(), lengths.data() + lengths.size());
    if (sorted.empty() || *sorted.begin() < 1) throw py::value_error("lengths must be positive");
    py::gil_scoped_release release;
    plans_.emplace(models_, std::vector<Index>(sorted.begin(), sorted.end()),
                   interruptible(threads));
  }

  bool covers(const Array<std::int64_t>& lengths) const {
    return std::all_of(lengths.data(), lengths.data() + lengths.size(), [&](Index length) {
      return std::binary_search(plans_->lengths.begin(), plans_->lengths.end(), length);
    });
  }

  Array<> score(const py::object& sequences, const py::object& wanted, bool contenders_only,
                int threads) const {
    const SequencesView Y(sequences, models_.m);
    if (!covers(Array<std::int64_t>(sequences.attr("lengths"))))
      throw py::value_error("a length was not planned for");
    const Shape shape{Y.count, models_.count};
    std::optional<Array<bool>> mask;
    if (!wanted.is_none()) require_shape(mask.emplace(wanted), shape, "wanted");
    Array<> scores(shape);
    {
      py::gil_scoped_release release;
      dtcore::score(*plans_, Y, {mask ? mask->data() : nullptr, contenders_only},
                    interruptible(threads), scores.mutable_data());
    }
    return scores;
  }

 private:
  StackView models_;
  std::optional<ScorePlans> plans_;
};

Array<> log_peaks(const py::object& stack, Index frames, int threads) {
  const StackView models(stack);
  if (frames < 1) throw py::value_error("a plan needs at least one frame");
  Array<> peaks(models.count);
  {
    py::gil_scoped_release release;
    parallel_for(interruptible(threads), models.count, [&](Index k, int) {
      peaks.mutable_data()[k] = FilterPlan(models[k], frames).log_peak(frames);
    });
  }
  return peaks;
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

void subtract(const py::object& stack, const py::object& mean_videos, const py::tuple& sources,
              py::array_t<double, py::array::c_style> scores, int threads) {
  const StackView models(stack);
  const SourcesView view(sources, SequencesView(mean_videos, models.m));
  require_shape(scores, {view.count, models.count}, "scores");
  double* out = scores.mutable_data();
  py::gil_scoped_release release;
  if (view.count > 0) subtract_spread(models, view, interruptible(threads), out);
}

py::tuple posterior_of(const Array<>& scores, const Array<>& weights, const Array<>& sharpness) {
  require_shape(weights, {-1}, "weights");
  require_shape(scores, {-1, weights.size()}, "scores");
  const Index N = scores.shape(0), K = weights.size();
  require_shape(sharpness, {N}, "sharpness");
  if (K == 0) throw py::value_error("weights must not be empty");
  Array<> shares(Shape{N, K}), totals(N);
  Array<std::int64_t> labels(N);
  {
    py::gil_scoped_release release;
    posterior(N, K, scores.data(), weights.data(), sharpness.data(), shares.mutable_data(),
              totals.mutable_data(), labels.mutable_data());
  }
  return py::make_tuple(shares, totals, labels);
}

std::vector<Statistics> expect(const StackView& models, const py::object& sequences,
                               const Array<>& weights, const py::object& sources, int threads) {
  const SequencesView Y(sequences, models.m);
  require_shape(weights, {Y.count, models.count}, "weights");
  std::optional<SourcesView> view;
  if (!sources.is_none()) view.emplace(sources, Y);
  py::gil_scoped_release release;
  return collect(models, Y, weights.data(), view ? &*view : nullptr, interruptible(threads));
}

py::list statistics(const py::object& stack, const py::object& sequences, const Array<>& weights,
                    const py::object& sources, int threads) {
  using namespace py::literals;
  py::list all;
  for (const Statistics& s : expect(StackView(stack), sequences, weights, sources, threads)) {
    all.append(py::dict("sequences"_a = s.sequences, "frames"_a = s.frames, "yy"_a = s.yy,
                        "y"_a = to_array(s.y), "x"_a = to_array(s.x),
                        "x_first"_a = to_array(s.x_first), "yx"_a = to_array(s.yx),
                        "xx"_a = to_array(s.xx), "xx_first"_a = to_array(s.xx_first),
                        "xx_last"_a = to_array(s.xx_last), "lag"_a = to_array(s.lag)));
  }
  return all;
}

py::tuple update(const py::object& stack, const py::object& sequences, const Array<>& weights,
                 const py::object& sources, double floor, int threads) {
  const StackView models(stack);
  const auto sums = expect(models, sequences, weights, sources, threads);
  const Index K = models.count, n = models.n, m = models.m;
  Array<> A(Shape{K, n, n}), C(Shape{K, m, n}), Q(Shape{K, n, n}), r(K), mu(Shape{K, n}),
      S(Shape{K, n, n}), mean(Shape{K, m});
  {
    py::gil_scoped_release release;
    const Workers workers = interruptible(threads).sized_for(K * n * n * (500.0 * n + 10 * m));
    parallel_for(workers, K, [&](Index k, int) {
      const Texture model = maximise(models[k], sums[k], floor);
      const auto put = [k](Array<>& array, const MatrixRef& value) {
        double* to = array.mutable_data() + k * value.size();
        Eigen::Map<RowMatrix>(to, value.rows(), value.cols()) = value;
      };
      put(A, model.A);
      put(C, model.C);
      put(Q, model.Q);
      r.mutable_data()[k] = model.r;
      put(mu, model.mu);
      put(S, model.S);
      put(mean, model.mean);
    });
  }
  return py::make_tuple(A, C, Q, r, mu, S, mean);
}

}  // namespace

void bind_lds(py::module_& module) {
  py::class_<Plans>(module, "Plans", py::module_local())
      .def(py::init<const py::object&, const Array<std::int64_t>&, int>())
      .def("covers", &Plans::covers)
      .def("score", &Plans::score);
  module.def("log_peaks", &log_peaks);
  module.def("values32", &values<float>);
  module.def("values64", &values<double>);
  module.def("filter", &filter);
  module.def("smooth", &smooth);
  module.def("subtract_spread", &subtract, py::arg(), py::arg(), py::arg(), py::arg().noconvert(),
             py::arg());
  module.def("posterior", &posterior_of);
  module.def("statistics", &statistics);
  module.def("update", &update);
}

}  // namespace dtcore
