// Smoothed means for a panel of sequences. With the matrices of smoother_plan.hpp,
//
//   a[t] = C'R^-1 (y[t] - mean) + F[t]' a[t+1]         backwards
//   x[1] = (1 + S I[1])^-1 mu + E[1] a[1]
//   x[t+1] = F[t] x[t] + E[t+1] a[t+1]                 forwards
#pragma once

#include <deque>

#include "lds/panel.hpp"
#include "lds/smoother_plan.hpp"

namespace dtcore {

template <class T>
class Smoother {
 public:
  explicit Smoother(const SmootherPlan& plan);

  // Smooths a panel packed with Align::end, and sets the panel's origin to the model's mean.
  void run(Panel<T>& panel);

  // State i, in the columns of the panel. It is zero outside the sequences, for a slab beyond them.
  const T* state(Index i) const { return x_.data() + i * stride; }
  Index stride = 0;

 private:
  using Narrow = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
  using Borrowed = Eigen::Ref<const Narrow>;  // a copy only where T is not the plan's own type
  struct Step {
    explicit Step(const SmootherPlan::Step& s)
        : F(s.F.cast<T>()), Ft(s.Ft.cast<T>()), E(s.E.cast<T>()) {}
    Borrowed F, Ft, E;
  };
  const Step& step(Index left) const { return steps_[std::min(left, plan_.planned()) - 1]; }

  const SmootherPlan& plan_;
  Borrowed Ct_;
  std::deque<Step> steps_;
  Buffer<T> a_, x_;
  Index start_length_ = 0;
  Column start_x_;
  Narrow start_E_;
};

}  // namespace dtcore
