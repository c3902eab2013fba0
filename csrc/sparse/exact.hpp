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
//
// c may begin as an estimate. It is made exact on the support, and for every atom that the
// estimate's error could carry over the bound, so the conditions hold for the true c.
#pragma once

#include <stdexcept>

#include "sparse/active_set.hpp"
#include "sparse/correlations.hpp"
#include "support/parallel.hpp"

namespace dtcore::sparse {

class Exact {
 public:
  explicit Exact(Gram<double> gram)
      : gram_(gram), active_(gram), r_(gram.stride), sign_(r_), step_(r_) {}

  // x: (k,), the start, overwritten by the minimiser. `largest` is about max |c|.
  void run(Correlations& correlations, double largest, double l1, double* x) {
    active_.clear();
    for_each_above(x, gram_.size, 0, [&](Index j) {
      sign_[j] = std::copysign(1., x[j]);
      if (!active_.add_independent(j)) x[j] = 0;
    });
    correlations.settle(active_.atoms());
    const double* c = correlations.values();
    correlate_support(c, l1, x);
    descend(x);
    for (Index round = 1, refinements = 0; round < 100 * (gram_.size + 10); ++round) {
      const double error = correlate(c, l1, x);
      if (error > kTolerance * l1 && refinements < kRefinements) {
        ++refinements;
      } else {
        correlations.settle_near(l1, r_.data());
        const double worst = largest_size(r_.data(), gram_.stride);
        if (!std::isfinite(worst)) break;
        if (worst - l1 <= std::max({kTolerance * l1, 2 * error, rounding(largest, x, round)}))
          return polish(correlations, l1, x);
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
  static constexpr double kHugeCodes = 1e5;  // times l1
  static constexpr int kRefinements = 3;

  // The rounding error in r. It grows with the rounds, as a long search is only fitting noise.
  double rounding(double largest, const double* x, Index round) const {
    double terms = largest;
    for (Index i = 0; i < active_.size(); ++i) {
      terms = std::max(terms, std::abs(x[active_[i]]) * gram_.row(active_[i])[active_[i]]);
    }
    // It is 1 at first, and four times as much after each tenth of the rounds that are allowed.
    const int allowance = 1 << 2 * (round / (10 * (gram_.size + 10)));
    return 2 * std::numeric_limits<double>::epsilon() * terms * allowance;
  }

  // Codes that are huge beside l1 magnify the rounding of K. One more move, from the residual of
  // the signal itself, takes most of that out. It is kept if it comes nearer to the conditions.
  void polish(const Correlations& correlations, double l1, double* x) {
    double terms = 0;
    for (Index j : active_.atoms()) terms += std::abs(x[j]) * gram_.row(j)[j];
    if (!(l1 > 0 && terms > kHugeCodes * l1)) return;
    const auto violation = [&] {
      correlations.residuals(x, r_.data());
      double worst = 0;
      for (Index j = 0; j < gram_.size; ++j) {
        if (x[j] != 0) r_[j] -= std::copysign(l1, x[j]);
        worst = std::max(std::abs(r_[j]) - (x[j] != 0 ? 0 : l1), worst);
      }
      return worst;
    };
    const std::vector<double> codes(x, x + gram_.size);
    const double before = violation();
    active_.solve([&](Index j) { return x[j] != 0 ? r_[j] : 0; }, step_.data());
    for (Index i = 0; i < active_.size(); ++i) x[active_[i]] += step_[i];
    if (!(violation() < before)) std::copy(codes.begin(), codes.end(), x);
  }

  // Sets r - l1 s on the support alone, which is all that the first move needs.
  void correlate_support(const double* c, double l1, const double* x) {
    const auto& atoms = active_.atoms();
    for (Index j : atoms) r_[j] = c[j] - l1 * sign_[j];
    for (std::size_t i = 0; i < atoms.size(); ++i) {
      const double *row = gram_.row(atoms[i]), code = x[atoms[i]];
      double explained = row[atoms[i]] * code;
      for (std::size_t q = 0; q < i; ++q) {
        explained += row[atoms[q]] * x[atoms[q]];
        r_[atoms[q]] -= row[atoms[q]] * code;
      }
      r_[atoms[i]] -= explained;
    }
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
