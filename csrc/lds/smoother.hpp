// Smoothed means for a panel of sequences. With the matrices of smoother_plan.hpp,
//
//   a[t] = C'(y[t] - mean) / r + F[t]' a[t+1]          backwards
//   x[1] = (1 + S I[1])^-1 mu + E[1] a[1]
//   x[t+1] = F[t] x[t] + E[t+1] a[t+1]                 forwards
#pragma once

#include "lds/panel.hpp"
#include "lds/smoother_plan.hpp"

namespace dtcore {

class Smoother {
 public:
  explicit Smoother(const SmootherPlan& plan) : plan_(plan) {}

  // Smooths a panel packed with Align::end, and sets the panel's origin to the model's mean.
  void run(Panel<double>& panel);

  // State i, in the columns of the panel. It is zero outside the sequences, for a slab beyond them.
  const double* state(Index i) const { return x_.data() + i * stride; }
  Index stride = 0;

 private:
  const SmootherPlan& plan_;
  Buffer<double> a_, x_;
  SmootherPlan::Start start_;
  Index start_length_ = 0;
};

}  // namespace dtcore
