// One signal's correlations c = D y with the atoms: estimates at first, and exact where it matters.
#pragma once

#include <vector>

#include "sparse/dots.hpp"
#include "sparse/rows.hpp"

namespace dtcore::sparse {

class Correlations {
 public:
  Correlations(const double* D, Index k, Index m, double l2)
      : D_(D), k_(k), m_(m), l2_(l2), is_exact_(k) {}

  // Turns to the signal y. `c`, padded with zeros, is within `slack` of its correlations.
  void reset(const double* y, double* c, double slack) {
    y_ = y, c_ = c, slack_ = slack;
    std::fill(is_exact_.begin(), is_exact_.end(), slack == 0);
  }

  const double* values() const { return c_; }

  // Makes these atoms' correlations exact.
  void settle(const std::vector<Index>& atoms) {
    for (Index atom : atoms) want(atom);
    compute([](Index, double) {});
  }

  // For r = c - K x: makes c and r exact for every atom whose true |r| may exceed `bound`.
  void settle_near(double bound, double* r) {
    if (slack_ == 0) return;
    for_each_above(r, k_, bound - slack_, [&](Index atom) { want(atom); });
    compute([&](Index atom, double change) { r[atom] += change; });
  }

  // Writes r = D (y - x D) - l2 x. That is c - K x, but without the rounding of c and K.
  void residuals(const double* x, double* r) const {
    std::vector<double> rest(y_, y_ + m_);
    for_each_above(x, k_, 0, [&](Index atom) {
      for (Index p = 0; p < m_; ++p) rest[p] -= x[atom] * D_[atom * m_ + p];
    });
    dots(
        rest.data(), m_, k_, [&](Index atom) { return D_ + atom * m_; },
        [&](Index atom, double dot) { r[atom] = dot - l2_ * x[atom]; });
  }

 private:
  void want(Index atom) {
    if (!is_exact_[atom]) wanted_.push_back(atom);
    is_exact_[atom] = true;
  }

  template <class Changed>
  void compute(Changed changed) {
    dots(
        y_, m_, wanted_.size(), [&](Index i) { return D_ + wanted_[i] * m_; },
        [&](Index i, double exact) {
          changed(wanted_[i], exact - c_[wanted_[i]]);
          c_[wanted_[i]] = exact;
        });
    wanted_.clear();
  }

  const double *D_, *y_ = nullptr;
  Index k_, m_;
  double l2_, *c_ = nullptr, slack_ = 0;
  std::vector<char> is_exact_;
  std::vector<Index> wanted_;
};

}  // namespace dtcore::sparse
