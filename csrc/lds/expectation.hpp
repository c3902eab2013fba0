// HEM's expected log-likelihood of a model under a source b. It is the log-likelihood of b's mean
// video, less a trace term that comes from b's covariance about that video. With the letters of
// sensitivity.hpp, and <X, Y> the sum of elementwise products:
//
//   total     = sum_t <C_b' C_b, P[t]> + m r_b
//   explained = sum_t <H[t] (2 W[t] - M), M P[t]> + <H[t], R>
//   trace     = (total / r - explained) / 2
//
// The sources lie in the SIMD lanes. The last line cancels when r is tiny, so all is in float64.
//
// A lower bound takes a fifteenth of the work at 20 frames, and rules out nearly every pair that
// HEM does not need. The trace term is the mean energy of the whitened innovations that b's noises
// cause in the model's filter. The bound keeps all that pixel noise causes, and all outside the
// span of C, but of the rest only what each state noise causes in its own frame. With U and W of
// filter_plan.hpp, Z = U'C_b and G = sum_{t>1} W[t]'W[t]:
//
//   trace >= (total / r - sum_t (<Z, Z P[t]> / r + <H[t], R>) + <G Z, Z Q_b>) / 2
//
// If either side has noise by channel, total / r and <H[t], R> are summed channel by channel.
#pragma once

#include "lds/smoother_plan.hpp"
#include "lds/statistics.hpp"

namespace dtcore {

class TraceTerms {
 public:
  struct Model {
    SmootherPlan plan;
    std::vector<Matrix> H;
    double noise_gain = 0;  // sum_t <H[t], K> / r
    Column channel_gains;   // each channel's part of that, where either side has noise by channel
    Matrix Ut, G;           // Ut whitens too
  };

  // `lower_bound` may be called only if `bounded` is true.
  TraceTerms(const TextureStack& models, const Sources& sources, bool bounded,
             const Workers& workers);

  const SmootherPlan& plan(Index k) const { return models_[k].plan; }

  // Both write the entries of out (sources, models) that are `wanted`, or all if that is null.
  void exact(const Sources& sources, const bool* wanted, const Workers& workers, double* out) const;
  void lower_bound(const Sources& sources, const bool* wanted, const Workers& workers,
                   double* out) const;

 private:
  // Sources that share the lanes, and the range of models that they are scored under.
  struct Batch {
    std::vector<Index> sources;
    Index begin, end;
  };
  std::vector<Batch> by_source(const Sources& sources) const;
  void run(const std::vector<Batch>& batches, bool bound, const Sources& sources,
           const bool* wanted, const Workers& workers, double* out) const;

  std::vector<Model> models_;
};

}  // namespace dtcore
