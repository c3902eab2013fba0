// The `audit` of score.hpp, by which the tests check the estimates of rounding error.
#include <stdexcept>

#include "lds/byte_information.hpp"
#include "lds/filter.hpp"
#include "lds/information.hpp"
#include "lds/score.hpp"

namespace dtcore {

void audit(const ScorePlans& plans, const Sequences& Y, double* out) {
  if (Y.missing || plans.models.by_channel) {
    throw std::invalid_argument("an audit needs complete data and shared noise");
  }
  const auto information_form = [&](auto zero, Index i, double* to) {
    Panel<decltype(zero)> panel;
    InformationLikelihood<decltype(zero)> kernel;
    panel.pack(Y, &i, 1, Align::end);
    for (Index k = 0; k < plans.size(); ++k, to += kAuditColumns) {
      kernel.prepare(plans.information(k), panel);
      kernel.run(plans.information(k), panel);
      to[0] = kernel.log_likelihood[0];
      to[1] = kernel.error[0];
    }
  };
  const auto on_bytes = [&](Index i, double* to) {
    Panel<float> panel;
    ByteLikelihood kernel;
    panel.pack(Y, std::vector<Index>(kernel.L, i).data(), kernel.L, Align::end);
    for (Index k = 0; k < plans.size(); ++k, to += kAuditColumns) {
      const InformationPlan& plan = plans.information(k);
      const bool suits = Y.suits_single() && kernel.suits(Y, panel) && BytePlan::suits(plan);
      if (suits) kernel.pack(panel), kernel.run(plan, BytePlan(plan));
      to[0] = kernel.log_likelihood[0];
      to[1] = suits ? kernel.error[0] : kInfinity;
    }
  };
  Panel<double> panel;
  for (Index i = 0; i < Y.count; ++i) {
    information_form(0.0f, i, out + 1);
    information_form(0.0, i, out + 3);
    on_bytes(i, out + 5);
    panel.pack(Y, &i, 1, Align::start);
    for (Index k = 0; k < plans.size(); ++k, out += kAuditColumns) {
      *out = Filter().run(plans.square_root_filter(k), panel)[0];
    }
  }
}

}  // namespace dtcore
