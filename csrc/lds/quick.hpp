// The likelihood of quick_plan.hpp, for a panel of sequences. Nearly all scoring time is spent
// here.
#pragma once

#include "lds/panel.hpp"
#include "lds/quick_plan.hpp"

namespace dtcore {

template <class T>
class QuickLikelihood {
 public:
  static constexpr int L = kLanes<T>;

  // Takes a panel packed with Align::end. Until `run`, `error` holds what is known of it already.
  void prepare(const QuickPlan& plan, Panel<T>& panel);
  void run(const QuickPlan& plan, const Panel<T>& panel);

  std::array<double, L> log_likelihood;
  std::array<double, L> error;  // an estimate, from above, of the rounding error in it

 private:
  std::array<const QuickPlan::Start*, L> start_;
  std::array<double, L> energy_;  // |y - mean|^2 / r, and the prior's term
  Buffer<T> scratch_;
};

}  // namespace dtcore
