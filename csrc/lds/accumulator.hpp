// Smoothing fused with summing, so that no more than a panel's states are ever stored.
#pragma once

#include "lds/smoother.hpp"
#include "lds/statistics.hpp"

namespace dtcore {

template <class T>
class Accumulator {
 public:
  static constexpr int L = kLanes<T>;

  explicit Accumulator(const SmootherPlan& plan) : smoother_(plan), n_(plan.model.n()) {}

  // Adds the moments of the smoothed means of a panel packed with Align::end. `weights` has an
  // entry for each of its sequences.
  void add(Panel<T>& panel, const double* weights, Statistics& sums);

 private:
  void add_ends(const Panel<T>& panel, const double* weights, Statistics& sums) const;

  Smoother<T> smoother_;
  Index n_;
  Buffer<T> weighted_;
};

}  // namespace dtcore
