// The information-form likelihood of information_plan.hpp, on a panel of sequences.
#pragma once

#include "lds/information_plan.hpp"
#include "lds/panel.hpp"

namespace dtcore {

template <class T>
class InformationLikelihood {
 public:
  static constexpr int L = kLanes<T>;

  // Takes a panel packed with Align::end. It fills `error` with a prediction, so that
  // the caller can skip a `run` that would be too inaccurate.
  void prepare(const InformationPlan& plan, const Panel<T>& panel);
  void run(const InformationPlan& plan, const Panel<T>& panel);

  std::array<double, L> log_likelihood{};
  std::array<double, L> error{};  // an estimate, from above, of the rounding error in it

 private:
  void project_origin(const InformationPlan& plan, const Panel<T>& panel, T* out);

  std::array<double, L> energy_;  // |y - mean|^2 / r
  Buffer<double> offsets_;
  Buffer<T> scratch_;
};

}  // namespace dtcore
