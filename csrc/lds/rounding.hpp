// How far rounding can move the information-form likelihood of information_plan.hpp.
//
// An error d in a[t] moves the quadratic term by 2 x[t]'d, where x is the smoothed state. With
// "energy" for sum_t |y[t] - mean|^2 / r, both are bounded state by state: a[t] by the diagonal of
// I[t], and x[t] by that of H[t] and by the path that mu takes without data. Errors in a state with
// a long memory add up over that memory. The plan rounds too, and the rounding of Q or S themselves
// matters where they are both large beside the noise and nearly singular.
//
// These are estimates from above, not proofs. Their constants come from the errors that random
// ill-conditioned models and real patches show against the square-root filter.
#pragma once

#include <cmath>
#include <limits>

#include "lds/smoother_plan.hpp"

namespace dtcore {

class Rounding {
 public:
  Rounding() = default;
  // For the longest sequence, where the plan's basis came from a change of this condition number.
  Rounding(const SmootherPlan& plan, Index length, double condition_number);

  // These bounds, widened by the first frame of a sequence of `length` frames.
  Rounding starting(const SmootherPlan& plan, Index length, const SmootherPlan::Start& start) const;

  // `peak` is the most energy in a few adjacent frames: errors average out over the others.
  double in_kernel(double epsilon, double energy, double peak) const {
    return epsilon * kernel_ * (0.8 * energy + 3.5 * peak + 2 * path_);
  }
  template <class T>
  double in_kernel(double energy, double peak) const {
    return in_kernel(std::numeric_limits<T>::epsilon(), energy, peak);
  }
  double in_plan(double energy, double peak, double quadratic) const {
    const double size = energy + path_, left = std::abs(quadratic) + states_;
    return 3 * std::numeric_limits<double>::epsilon() *
           (linear_ * (0.25 * energy + 4 * (peak + path_)) + 2 * stiffness_ * left +
            mixed_ * std::sqrt(left * (left + size)));
  }

 private:
  double gain_ = 1, path_ = 0, stiffness_ = 0, start_inflation_ = 0, condition_number_ = 1;
  double kernel_ = 0, linear_ = 0, mixed_ = 0, states_ = 0;  // set by `starting`
};

}  // namespace dtcore
