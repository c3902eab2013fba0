// The square-root Kalman filter of filter_plan.hpp, run on a panel of sequences. Its likelihood is
// a sum of squares in which nothing cancels, so it stays accurate where the information form
// does not.
#pragma once

#include "lds/filter_plan.hpp"
#include "lds/panel.hpp"

namespace dtcore {

class Filter {
 public:
  static constexpr int L = kLanes<double>;

  // The log-likelihood of each sequence of a panel packed with Align::start. If `states` is given,
  // the filtered means of sequence g go to states[g], (length, n) row-major.
  std::array<double, L> run(const FilterPlan& plan, Panel<double>& panel,
                            double* const* states = nullptr);

 private:
  Buffer<double> scratch_;
};

}  // namespace dtcore
