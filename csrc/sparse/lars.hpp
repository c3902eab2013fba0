// LARS: follows the minimiser of x'Kx / 2 - c'x + t |x|_1 as t falls from max |c| to l1.
//
// While the support L and its signs s stay fixed, codes and residual correlations are linear in t:
//
//   x[L] = p - t d       d = K[L, L]^-1 s
//   c - K x = e + t a    a = K[:, L] d
//
// A code reaches zero at t = p / d, and another atom reaches the bound |e + t a| = t at
// t = |e| / (1 - sign(e) a). The largest of these is the next event. It changes K[L, L]^-1 by
// +-v v' (see active_set.hpp), hence d by +-v (v's), and p and e follow by continuity.
//
// This runs in single precision, for twice the lanes and half the traffic. Its result is a guess,
// nearly always with the right support, that exact.hpp finishes. So it may pass over a dependent
// atom or give up on a cycle of ties.
#pragma once

#include <cstdint>

#include "sparse/active_set.hpp"
#include "support/parallel.hpp"

namespace dtcore::sparse {

class Lars {
 public:
  // `gram` is K / unit, for a unit that keeps it within range.
  Lars(Gram<float> gram, double unit)
      : gram_(gram), unit_(unit), active_(gram), e_(gram.stride), a_(e_), bound_(e_), step_(e_) {}

  // c: (stride,), padded with zeros. Writes the non-zero codes into x: (k,).
  void run(const double* c, double largest, double l1, double* x) {
    for (std::size_t j = 0; j < e_.size(); ++j) e_[j] = c[j] * (1 / largest);
    std::fill(a_.begin(), a_.end(), 0);
    std::fill(bound_.begin(), bound_.end(), 1);
    active_.clear();
    codes_.clear();

    const float end = std::max(l1 / largest, kResolution);
    float t = 1;
    for (Index events = 1; events <= 4 * gram_.size; ++events) {
      const Event in = next_entry(), out = next_exit();
      t = std::max(end, std::min(t, std::max(in.t, out.t)));
      if (t == end) break;
      out.t > in.t ? leave(out.index, t) : enter(in.index, t);
      if (events % 256 == 0) check_cancelled();
    }
    for (const auto& [atom, sign, p, d] : codes_) {
      if (std::isfinite(p - t * d)) x[atom] = (p - t * d) * (largest / unit_);
    }
  }

 private:
  static constexpr double kResolution = 1e-5;  // below this, float32 sees only its own rounding
  static constexpr float kNever = std::numeric_limits<float>::infinity();

  struct Event {
    float t = 0;
    Index index = 0;
  };
  struct Code {
    Index atom;
    float sign, p = 0, d = 0;
  };

  Event next_entry() const {
    using Floats = Vector<float>;
    using Bits = Vector<std::int32_t>;
    Floats best{};
    Bits where{}, column{};
    for (std::size_t j = 0; j < e_.size(); j += kWidth<float>, column += kWidth<float>) {
      const Bits e = Bits(load(&e_[j])), sign = e & INT32_MIN;
      const Floats t = Floats(e ^ sign) / (load(&bound_[j]) - Floats(Bits(load(&a_[j])) ^ sign));
      where = t > best ? column : where;
      best = t > best ? t : best;
    }
    int lane = 0;
    for (int i = 1; i < kWidth<float>; ++i) lane = best[i] > best[lane] ? i : lane;
    return {best[lane], where[lane] + lane};
  }

  Event next_exit() const {
    Event event;
    for (Index i = 0; i < active_.size(); ++i) {
      const auto [atom, sign, p, d] = codes_[i];
      if (sign * p < 0 && p / d > event.t) event = {p / d, i};
    }
    return event;
  }

  void enter(Index atom, float t) {
    bound_[atom] = kNever;
    if (!active_.add_independent(atom)) return;
    codes_.push_back({atom, std::copysign(1.f, e_[atom])});
    turn(1, t);
  }

  void leave(Index place, float t) {
    bound_[active_[place]] = 1;
    active_.remove(place);
    turn(-1, t);
    codes_.erase(codes_.begin() + place);
  }

  // Turns the path at t, after K[L, L]^-1 has gained side * v v'.
  void turn(float side, float t) {
    const Index n = codes_.size();
    const float* v = active_.change();
    float along = 0;
    for (Index i = 0; i < n; ++i) along += v[i] * codes_[i].sign;
    for (Index i = 0; i < n; ++i) {
      step_[i] = side * along * v[i];
      codes_[i].d += step_[i];
      codes_[i].p += t * step_[i];
    }
    float *a = a_.data(), *e = e_.data();
    sum_rows(
        gram_.stride, n, step_.data(), [&](Index i) { return gram_.row(codes_[i].atom); },
        [=](Index j, Vector<float> change) {
          store(a + j, load(a + j) + change);
          store(e + j, load(e + j) - t * change);
        });
  }

  Gram<float> gram_;
  double unit_;
  ActiveSet<float> active_;
  std::vector<Code> codes_;                  // by place in the active set
  std::vector<float> e_, a_, bound_, step_;  // bound_ is 1 for an atom that may enter
};

}  // namespace dtcore::sparse
