// Scoring, describing and learning patches. dtcore/_native/patches_core.pyi documents them.
#include "bindings/lds_views.hpp"
#include "bindings/patches_views.hpp"
#include "patches/descriptors.hpp"
#include "patches/lags.hpp"
#include "patches/quick_start.hpp"
#include "patches/sample.hpp"

namespace dtcore {
namespace {

const double* for_each_patch(const Array<>& values, Index count, const char* name) {
  require_shape(values, {count}, name);
  return values.data();
}

Array<float> lag_scores(const py::tuple& given, const Array<>& gains,
                        const Array<std::int64_t>& terms, const Array<float>& weights,
                        const Array<>& constants) {
  const PixelsView pixels(given);
  require_shape(terms, {-1, 3}, "terms");
  require_shape(weights, {terms.shape(0), constants.size()}, "weights");
  const LagForm form{terms.data(), weights.data(), constants.data(), terms.shape(0),
                     constants.size()};
  const double* own_gains = for_each_patch(gains, pixels.count, "gains");
  Array<float> scores(Shape{pixels.count, form.n_scores});
  released([&] { score_by_lags(pixels.checked(), own_gains, form, scores.mutable_data()); });
  return scores;
}

using GivenMeasure = std::tuple<std::string_view, double, double, double, std::array<double, 3>>;

Measure to_measure(const GivenMeasure& given) {
  constexpr std::pair<std::string_view, Quantity> kQuantities[] = {
      {"nothing", Quantity::nothing},
      {"motion", Quantity::motion},
      {"detail", Quantity::detail},
      {"brightness", Quantity::brightness},
      {"flow", Quantity::flow},
      {"hue", Quantity::hue},
      {"hue_of_change", Quantity::hue_of_change}};
  const auto& [wanted, gain, offset, floor, mix] = given;
  for (const auto& [name, quantity] : kQuantities) {
    if (name == wanted) return {quantity, gain, offset, floor, mix};
  }
  throw py::value_error("no quantity is called " + std::string(wanted));
}

Array<> described(const py::tuple& given_pixels, const py::tuple& given_middles,
                  const Array<>& motion, const Array<>& level, double white, double peak,
                  const std::vector<GivenMeasure>& given_measures) {
  const PixelsView pixels(given_pixels), middles(given_middles);
  const Index count = pixels.count;
  if (middles.count != count) throw py::value_error("each patch needs a middle");
  const double* motions = for_each_patch(motion, count, "motion");
  const double* levels = for_each_patch(level, count, "level");
  std::vector<Measure> measures;
  for (const GivenMeasure& each : given_measures) measures.push_back(to_measure(each));
  Array<> values(Shape{static_cast<Index>(measures.size()), count});
  released([&] {
    describe({count, pixels.checked(), middles.checked(), motions, levels, white}, peak, measures,
             values.mutable_data());
  });
  return values;
}

using GivenBinning = std::tuple<std::vector<Index>, std::vector<Index>, bool, bool>;

Binning to_binning(GivenBinning given, Index n_descriptors) {
  constexpr Index kMostBins = 1 << 20, kMostJoined = 16;
  auto& [descriptors, n_bins, joint, weighted] = given;
  bool is_sound = descriptors.size() == n_bins.size() && !(joint && n_bins.size() > kMostJoined);
  double width = joint ? 1 : 0;
  for (const Index n : n_bins) is_sound &= n > 0, width = joint ? width * n : width + n;
  if (!is_sound || width > kMostBins) throw py::value_error("there are too few or too many bins");
  for (const Index d : descriptors) {
    if (d < 0 || d >= n_descriptors) throw py::value_error("a descriptor has no values");
  }
  return {std::move(descriptors), std::move(n_bins), joint, weighted};
}

std::vector<Array<float>> binned(const Array<>& values, const Array<>& weights,
                                 std::vector<GivenBinning> given) {
  const Index count = weights.size();
  require_shape(values, {-1, count}, "values");
  std::vector<Binning> binnings;
  std::vector<Array<float>> shares;
  for (GivenBinning& each : given) {
    binnings.push_back(to_binning(std::move(each), values.shape(0)));
    shares.emplace_back(Shape{count, binnings.back().width()});
  }
  released([&] {
    for (std::size_t k = 0; k < shares.size(); ++k) {
      soft_bins(values.data(), weights.data(), count, binnings[k], shares[k].mutable_data());
    }
  });
  return shares;
}

PatchSample new_sample(Index capacity) {
  if (capacity < 1) throw py::value_error("a sample needs room for a patch");
  return PatchSample(capacity);
}

void add_to_sample(PatchSample& sample, const py::tuple& given, const Array<>& gains, bool center,
                   const Array<>& keys) {
  const PixelsView pixels(given);
  const double* own_gains = for_each_patch(gains, pixels.count, "gains");
  const double* own_keys = for_each_patch(keys, pixels.count, "keys");
  released([&] { sample.add(pixels.checked(), own_gains, center, own_keys); });
}

Array<float> sampled(const PatchSample& sample) {
  Array<float> patches(Shape{sample.size(), sample.length, sample.m});
  released([&] { std::copy_n(sample.values(), patches.size(), patches.mutable_data()); });
  return patches;
}

py::tuple quick_mixture_of(const Array<float>& patches, Index n_groups, Index n_rounds,
                           Index least_members, double floor, Index n_states, Index n_steps,
                           double tolerance, double max_momentum) {
  require_shape(patches, {-1, -1, -1}, "patches");
  const Index count = patches.shape(0), length = patches.shape(1), m = patches.shape(2);
  if (std::min({n_groups, least_members, length - 1, n_states, m - n_states}) < 1 ||
      n_groups > count || !(floor > 0)) {
    throw py::value_error(
        "grouping needs two frames, a patch for each group, more values than states, and a floor");
  }
  const QuickRule rule{
      {n_groups, n_rounds, least_members, floor}, n_states, n_steps, tolerance, max_momentum};
  return from_mixture(
      released([&] { return quick_mixture(patches.data(), count, length, m, rule); }));
}

}  // namespace

void bind_features(py::module_& module) {
  py::class_<PatchSample>(module, "PatchSample", py::module_local())
      .def(py::init(&new_sample))
      .def("add", &add_to_sample)
      .def("patches", &sampled);
  module.def("score_by_lags", &lag_scores);
  module.def("describe", &described);
  module.def("soft_bins", &binned);
  module.def("quick_mixture", &quick_mixture_of);
}

}  // namespace dtcore
