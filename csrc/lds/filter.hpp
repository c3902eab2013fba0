// The Kalman filter of filter_plan.hpp, run on a panel of sequences.
#pragma once

#include "lds/filter_plan.hpp"
#include "lds/panel.hpp"

namespace dtcore {

// How the part of a frame outside the span of C is measured. Subtracting |z|^2 from the frame's
// energy halves the work, but cancels where r is tiny.
enum class Residual { subtracted, formed };

template <class T>
class Filter {
 public:
  static constexpr int L = kLanes<T>;

  // Filters a panel packed with Align::start. If `states` is given, the filtered means of sequence
  // g go to states[g], (length, n) row-major.
  void run(const FilterPlan& plan, Panel<T>& panel, Residual residual,
           double* const* states = nullptr);

  // The rounding error that Residual::subtracted adds to a lane, known before the filter runs.
  static double subtraction_error(const FilterPlan& plan, const Panel<T>& panel, Index lane);

  // For each sequence, after `run`.
  std::array<double, L> log_likelihood;
  std::array<double, L> error;  // an estimate, from above, of the rounding error in it

 private:
  Buffer<T> scratch_;
};

}  // namespace dtcore
