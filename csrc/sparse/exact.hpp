// Takes any codes to the minimiser of x'Kx / 2 - c'x + l1 |x|_1, in double precision.
//
// With r = c - K x, the minimiser has r = l1 sign(x) on its support L and |r| <= l1 elsewhere.
// Each round computes r afresh and then either
//
//   - moves x[L] by K[L, L]^-1 (r - l1 s), dropping each code that reaches zero on the way, or
//   - once that step is lost in rounding, admits the atom that most exceeds the bound.
//
// Every move lowers the cost, so ties cannot cycle, and only these conditions end the search, so
// nothing rests on the start or on the factor's accuracy. An atom that depends on the others moves
// along that dependence until it replaces one of them.
#pragma once

#include <stdexcept>

#include "sparse/active_set.hpp"
#include "support/parallel.hpp"

namespace dtcore::sparse {

class Exact {
 public:
  explicit Exact(Gram<double> gram)
      : gram_(gram), active_(gram), r_(gram.stride), sign_(r_), step_(r_) {}

  // c: (stride,), padded with zeros. x: (k,), the start, overwritten by the minimiser.
  void run(const double* c, double largest, double l1, double* x) {
    active_.clear();
    for (Index j = 0; j < gram_.size; ++j) {
      if (x[j] == 0) continue;
      sign_[j] = std::copysign(1., x[j]);
      if (!active_.add_independent(j)) x[j] = 0;
    }
    for (Index round = 1, refinements = 0; round < 100 * (gram_.size + 10); ++round) {
      const double error = correlate(c, l1, x);
      if (error > kTolerance * l1 && refinements < kRefinements) {
        ++refinements;
      } else {
        const double worst = largest_size(r_.data(), gram_.stride);
        if (!std::isfinite(worst)) break;
        if (worst - l1 <= std::max({kTolerance * l1, 2 * error, rounding(largest, x, round)}))
          return;
        Index atom = 0;
        while (std::abs(r_[atom]) < worst) ++atom;
        sign_[atom] = std::copysign(1., r_[atom]);
        r_[atom] -= l1 * sign_[atom];
        active_.add(atom);
        refinements = 0;
      }
      if (descend(x)) refinements = 0;
      if (round % 64 == 0) check_cancelled();
    }
    throw std::domain_error("the elastic net has no stable solution here; raise l1 or l2");
  }

 private:
  static constexpr double kTolerance = 1e-12;
  static constexpr int kRefinements = 3;

  // The rounding error in r. It grows with the rounds, as a long search is only fitting noise.
  double rounding(double largest, const double* x, Index round) const {
    double terms = largest;
    for (Index i = 0; i < active_.size(); ++i) {
      terms = std::max(terms, std::abs(x[active_[i]]) * gram_.row(active_[i])[active_[i]]);
    }
    const int allowance = 1 << 2 * (round / (10 * (gram_.size + 10)));
    return 2 * std::numeric_limits<double>::epsilon() * terms * allowance;
  }

  // Sets r, less l1 s on the support. Returns the largest of the support's entries.
  double correlate(const double* c, double l1, const double* x) {
    for (Index i = 0; i < active_.size(); ++i) step_[i] = x[active_[i]];
    double *r = r_.data(), error = 0;
    sum_rows(
        gram_.stride, active_.size(), step_.data(), [&](Index i) { return gram_.row(active_[i]); },
        [=](Index j, Vector<double> explained) { store(r + j, load(c + j) - explained); });
    for (Index i = 0; i < active_.size(); ++i) {
      r[active_[i]] -= l1 * sign_[active_[i]];
      error = std::max(error, std::abs(r[active_[i]]));
    }
    return error;
  }

  // Minimises over the support, with its signs held. Returns whether any atom had to leave.
  bool descend(double* x) {
    double remaining = 1;
    for (bool shrunk = false;; shrunk = true) {
      active_.solve([&](Index j) { return remaining * r_[j]; }, step_.data());
      double length = 1;
      Index leaving = -1;
      for (Index i = 0; i < active_.size(); ++i) {
        const Index j = active_[i];
        if (sign_[j] * (x[j] + length * step_[i]) >= 0) continue;
        length = std::max(0., -x[j] / step_[i]);
        leaving = i;
      }
      for (Index i = 0; i < active_.size(); ++i) x[active_[i]] += length * step_[i];
      if (leaving < 0) return shrunk;
      x[active_[leaving]] = 0;
      active_.remove(leaving);
      remaining *= 1 - length;
    }
  }

  Gram<double> gram_;
  ActiveSet<double> active_;
  std::vector<double> r_, sign_, step_;  // r_ and sign_ by atom, step_ by place
};

}  // namespace dtcore::sparse
