// The plan for the information-form likelihood, which needs only the smoother's backward pass.
//
// Integrating out the states from last to first, with a, E, F and I as in smoother.hpp and
// x0 = (1 + S I[1])^-1 mu, gives the quadratic term of the likelihood as
//
//   sum_t |y[t] - mean|^2 / r  -  sum_t a[t]' E[t] a[t]  -  2 a[1]' x0  +  mu' I[1] x0
//
// and its determinant as the product of det(1 + Q I[t]). This holds in any state basis, so the plan
// picks one in which n rows of C are the identity and cost nothing. With E = L L', a frame takes
// (m - n) n + 1.5 n^2 multiply-adds, against 2 m n + 3 n^2 for the filter of filter_plan.hpp.
//
// The terms above cancel when r is small beside the data. The plan therefore also measures how
// much it amplifies rounding, so that each score comes with an estimate of its error.
#pragma once

#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include "lds/rounding.hpp"

namespace dtcore {

struct InformationPlan {
  // What is particular to the first frame of a sequence of one length.
  struct Start {
    Index at;               // in `numbers`: L' (n, n), then 2 x0
    double log_normalizer;  // the log-density if the quadratic term were zero
    double prior;           // mu' I x0
    Rounding rounding;
  };

  InformationPlan() = default;
  // `lengths` is sorted, and holds the length of every sequence that will be scored.
  InformationPlan(Texture model, const std::vector<Index>& lengths);
  // The same from a plan for the longest of them, in that plan's own state basis.
  InformationPlan(const SmootherPlan& plan, const std::vector<Index>& lengths);

  // All the matrices, column-major. They begin with C' for the `dense` channels.
  template <class T>
  const T* numbers() const {
    return std::get<std::vector<T>>(numbers_).data();
  }

  // In `numbers`: F' (n, n), then L' (n, n), for the frame from which `left` frames remain.
  Index step(Index left) const {
    return n * dense.size() + (std::min(left, steps_) - 1) * 2 * n * n;
  }

  Column gains;  // by which a panel must be whitened first, if there are any
  Index n;
  double r, mean_energy;           // |mean|^2
  Column mean, projected_mean;     // C' mean
  std::vector<Index> unit, dense;  // the channels whose rows of C are the identity, and the others
  std::map<Index, Start> starts;

 private:
  void tabulate(const SmootherPlan& plan, const std::vector<Index>& lengths,
                double condition_number);

  Index steps_;
  std::tuple<std::vector<double>, std::vector<float>> numbers_;
};

}  // namespace dtcore
