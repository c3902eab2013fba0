// The likelihood of quick_plan.hpp on a panel of sequences: nearly all the time of scoring.
#pragma once

#include "lds/panel.hpp"
#include "lds/quick_plan.hpp"

namespace dtcore {

template <class T>
class QuickLikelihood {
 public:
  static constexpr int L = kLanes<T>;

  // Takes a panel packed with Align::end. Until `run`, `error` holds a forecast.
  void prepare(const QuickPlan& plan, const Panel<T>& panel);
  void run(const QuickPlan& plan, const Panel<T>& panel);

  std::array<double, L> log_likelihood{};
  std::array<double, L> error{};  // an estimate, from above, of the rounding error in it

 private:
  void project_origin(const QuickPlan& plan, const Panel<T>& panel, T* out);

  std::array<double, L> energy_;  // |y - mean|^2 / r
  Buffer<double> offsets_;
  Buffer<T> scratch_;
};

}  // namespace dtcore
