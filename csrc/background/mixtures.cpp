#include "background/mixtures.hpp"

#include <algorithm>

namespace dtcore::background {
namespace {

using Floats = Vector<float>;
constexpr int kStep = kWidth<float>, kStride = kParameters * kLanes;
constexpr int kMeans = kLanes, kVariances = (1 + kFeatures) * kLanes;
constexpr float kNever = 1e37f, kTiny = 1e-20f;

DTCORE_INLINE Floats larger(Floats a, Floats b) { return a > b ? a : b; }
DTCORE_INLINE Floats smaller(Floats a, Floats b) { return a < b ? a : b; }

// A float's bits, read as an integer, are its logarithm to within 0.03.
DTCORE_INLINE Floats rough_log(Floats x) {
  return __builtin_convertvector((Vector<int>)x, Floats) * (0.69314718f / (1 << 23)) - 88.f;
}

// One vector's worth of pixels. The last of a picture may be short.
struct Run {
  Index first, count;

  Index mixture() const { return first / kLanes * kComponents * kStride + first % kLanes; }

  DTCORE_INLINE Floats read(const float* plane) const {
    if (count == kStep) return load(plane + first);
    float values[kStep] = {};
    std::copy_n(plane + first, count, values);
    return load(values);
  }

  DTCORE_INLINE void write(float* plane, Floats values) const {
    if (count == kStep) return store(plane + first, values);
    for (Index i = 0; i < count; ++i) plane[first + i] = values[i];
  }
};

template <class Body>
void for_each_run(Index pixels, const Workers& workers, Body body) {
  constexpr Index kTask = 256 * kLanes;
  parallel_for(workers.sized_for(100. * pixels), ceil_div(pixels, kTask), [&](Index task, int) {
    const Index end = std::min(pixels, (task + 1) * kTask);
    for (Index i = task * kTask; i < end; i += kStep) body(Run{i, std::min<Index>(kStep, end - i)});
  });
}

}  // namespace

void score(const float* mixtures, Index pixels, const Scoring& job, const Workers& workers) {
  float per_scene[kFeatures];
  for (int d = 0; d < kFeatures; ++d) per_scene[d] = 1 / job.scene[d];
  for_each_run(pixels, workers, [&](Run run) {
    Floats look[kFeatures], floor[kFeatures], usual[kFeatures];
    for (int d = 0; d < kFeatures; ++d) {
      usual[d] = look[d] = run.read(job.looks + d * pixels);
      floor[d] = run.read(job.floors + d * pixels);
    }
    const Floats log_enough = rough_log(run.read(job.enough));
    Floats surprise = broadcast(kNever), cheapest = surprise, matched = broadcast(-1.f), heaviest{};
    const float* component = mixtures + run.mixture();
    for (int k = 0; k < kComponents; ++k, component += kStride) {
      const Floats weight = load(component);
      Floats distance{}, volume = broadcast(1.f);
      for (int d = 0; d < kFeatures; ++d) {
        const Floats mean = load(component + kMeans + d * kLanes), error = look[d] - mean;
        const Floats variance = load(component + kVariances + d * kLanes) + floor[d];
        distance += error * error / variance;
        volume *= variance * per_scene[d];
        usual[d] = weight > heaviest ? mean : usual[d];
      }
      heaviest = larger(heaviest, weight);
      const Floats log_weight = rough_log(weight + kTiny);
      const Floats cost = (distance + rough_log(volume)) / 2 - log_weight;
      surprise = smaller(cost + job.penalty * larger(log_enough - log_weight, Floats{}), surprise);
      const auto matches = (distance < job.match) & (cost < cheapest) & (weight > 0);
      cheapest = matches ? cost : cheapest;
      matched = matches ? broadcast<float>(k) : matched;
    }
    run.write(job.surprise, surprise);
    run.write(job.matched, matched);
    for (int d = 0; d < kFeatures; ++d) run.write(job.usual + d * pixels, usual[d]);
  });
}

void learn(float* mixtures, Index pixels, const Learning& job, const Workers& workers) {
  for_each_run(pixels, workers, [&](Run run) {
    Floats look[kFeatures];
    for (int d = 0; d < kFeatures; ++d) look[d] = run.read(job.looks + d * pixels);
    const Floats rate = run.read(job.rates);
    Floats chosen = run.read(job.matched), lightest = broadcast(kNever);
    const auto unmatched = chosen < 0;
    float* component = mixtures + run.mixture();
    for (int k = 0; k < kComponents; ++k) {
      const Floats weight = load(component + k * kStride);
      chosen = unmatched & (weight < lightest) ? broadcast<float>(k) : chosen;
      lightest = smaller(lightest, weight);
    }
    for (int k = 0; k < kComponents; ++k, component += kStride) {
      const auto learns = (chosen == broadcast<float>(k)) & (rate > 0), is_new = learns & unmatched;
      const Floats gained = learns ? rate : Floats{};
      const Floats weight = is_new ? rate : load(component) * (1 - rate) + gained;
      store(component, weight);
      if (sum_lanes(gained) == 0) continue;
      const Floats mean_step = learns ? larger(rate / weight, broadcast(job.drift)) : Floats{};
      const Floats variance_step = learns ? rate / (weight + rate) : Floats{};
      for (int d = 0; d < kFeatures; ++d) {
        float *means = component + kMeans + d * kLanes, *spreads = means + kVariances - kMeans;
        const Floats mean = load(means), variance = load(spreads), error = look[d] - mean;
        store(means, is_new ? look[d] : mean + mean_step * error);
        store(spreads, is_new ? broadcast(job.first[d])
                              : variance + variance_step * (error * error - variance));
      }
    }
  });
}

}  // namespace dtcore::background
