// Likelihoods and posteriors. dtcore/_native/lds_core.pyi documents them.
#include <optional>
#include <set>

#include "bindings/lds_views.hpp"
#include "lds/posterior.hpp"
#include "lds/score.hpp"
#include "lds/softmax.hpp"

namespace dtcore {
namespace {

// The pairs that are wanted in a table of results, or null for all.
struct Mask {
  Mask(const py::object& wanted, const py::array& table) {
    if (wanted.is_none()) return;
    require_shape(array.emplace(wanted), {table.shape(0), table.shape(1)}, "wanted");
    data = array->data();
  }
  std::optional<Array<bool>> array;
  const bool* data = nullptr;
};

class Plans {
 public:
  Plans(const py::object& stack, const Array<std::int64_t>& lengths, int threads) : models_(stack) {
    const std::set<Index> sorted(lengths.data(), lengths.data() + lengths.size());
    if (!sorted.empty() && *sorted.begin() < 1) throw py::value_error("lengths must be positive");
    const std::vector<Index> distinct(sorted.begin(), sorted.end());
    released([&] { plans_.emplace(models_, distinct, interruptible(threads)); });
  }

  bool covers(const Array<std::int64_t>& lengths) const {
    return std::all_of(lengths.data(), lengths.data() + lengths.size(), [&](Index length) {
      return std::binary_search(plans_->lengths.begin(), plans_->lengths.end(), length);
    });
  }

  Array<> score(const py::object& sequences, const py::object& wanted, bool contenders_only,
                int threads) const {
    const SequencesView Y = planned(sequences);
    Array<> scores(Shape{Y.count, models_.count});
    const Mask mask(wanted, scores);
    released([&] {
      dtcore::score(*plans_, Y, {mask.data, contenders_only}, interruptible(threads),
                    scores.mutable_data());
    });
    return scores;
  }

  Array<> audit(const py::object& sequences) const {
    const SequencesView Y = planned(sequences);
    Array<> out(Shape{Y.count, models_.count, kAuditColumns});
    dtcore::audit(*plans_, Y, out.mutable_data());
    return out;
  }

 private:
  SequencesView planned(const py::object& sequences) const {
    if (!covers(Array<std::int64_t>(sequences.attr("complete_lengths")))) {
      throw py::value_error("a length was not planned for");
    }
    return SequencesView(sequences, models_.m);
  }

  StackView models_;
  std::optional<ScorePlans> plans_;
};

Array<> log_normalizers(const py::object& stack, Index frames, int threads) {
  const StackView models(stack);
  if (frames < 1) throw py::value_error("a plan needs at least one frame");
  Array<> normalizers(models.count);
  released([&] {
    parallel_for(interruptible(threads), models.count, [&](Index k, int) {
      normalizers.mutable_data()[k] = FilterPlan(models[k], frames).log_normalizer(frames);
    });
  });
  return normalizers;
}

py::tuple posterior_of(const Array<>& scores, const Array<>& weights,
                       const Array<>& inverse_temperature) {
  require_shape(weights, {-1}, "weights");
  require_shape(scores, {-1, weights.size()}, "scores");
  const Index N = scores.shape(0), K = weights.size();
  require_shape(inverse_temperature, {N}, "inverse_temperature");
  if (K == 0) throw py::value_error("weights must not be empty");
  Array<> responsibilities(Shape{N, K}), log_sums(N);
  Array<std::int64_t> labels(N);
  released([&] {
    posterior(N, K, scores.data(), weights.data(), inverse_temperature.data(), {},
              responsibilities.mutable_data(), log_sums.mutable_data(), labels.mutable_data());
  });
  return py::make_tuple(responsibilities, log_sums, labels);
}

template <class Score>
Array<float> softmax_of(const Array<Score>& scores, double inverse_temperature) {
  require_shape(scores, {-1, -1}, "scores");
  const Index N = scores.shape(0), K = scores.shape(1);
  if (K == 0) throw py::value_error("scores must have a column");
  Array<float> responsibilities(Shape{N, K});
  released([&] {
    softmax_rows(N, K, scores.data(), inverse_temperature, responsibilities.mutable_data());
  });
  return responsibilities;
}

}  // namespace

void bind_lds_scores(py::module_& module) {
  py::class_<Plans>(module, "Plans", py::module_local())
      .def(py::init<const py::object&, const Array<std::int64_t>&, int>())
      .def("covers", &Plans::covers)
      .def("score", &Plans::score)
      .def("audit", &Plans::audit);
  module.def("log_normalizers", &log_normalizers);
  module.def("softmax", &softmax_of<double>);
  module.def("softmax", &softmax_of<float>);
  module.def("posterior", &posterior_of);
}

}  // namespace dtcore
