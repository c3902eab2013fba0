// LARS: follows the minimiser of x'Kx / 2 - c'x + t |x|_1 as t falls from max |c| to l1.
//
// While the support L and its signs s stay fixed, codes and residual correlations are linear in t:
//
//   x[L] = p - t d       p = K[L, L]^-1 c[L]    d = K[L, L]^-1 s
//   c - K x = e + t a    e = c - K[:, L] p      a = K[:, L] d
//
// A code reaches zero at t = p / d, and another atom reaches the bound |e + t a| = t at
// t = |e| / (1 - sign(e) a). The largest of these is the next event. It changes K[L, L]^-1 by
// +-v v' (see active_set.hpp), and so p and d by multiples of v.
//
// Finding e and a for all atoms is most of the work, so one such survey serves several events. It
// lists the atoms that are due next, and each is looked at again when its turn comes. An atom that
// this overlooks enters after the next survey. That does no harm, since p and d depend on the
// support alone, and not on the order of events.
//
// This runs in single precision, for twice the lanes and half the traffic. Its result is a guess,
// nearly always with the right support, that exact.hpp finishes. So it may pass over a dependent
// atom or give up on a cycle of ties.
#pragma once

#include <cstdint>

#include "sparse/active_set.hpp"
#include "support/parallel.hpp"
#include "support/tile.hpp"

namespace dtcore::sparse {

class Lars {
 public:
  // `gram` is K / unit, for a unit that keeps it within range.
  Lars(Gram<float> gram, double unit)
      : gram_(gram),
        unit_(unit),
        active_(gram),
        c_(gram.stride),
        bound_(c_),
        sign_(c_),
        p_(c_),
        d_(c_) {}

  // c: (stride,), padded with zeros. Writes the non-zero codes into x: (k,).
  void run(const double* c, double largest, double l1, double* x) {
    for (std::size_t j = 0; j < c_.size(); ++j) c_[j] = c[j] * (1 / largest);
    std::fill(bound_.begin(), bound_.end(), 1);
    active_.clear();
    end_ = std::max(l1 / largest, kResolution);
    for (Index surveys = 1; surveys <= 4 * gram_.size && advance(); ++surveys) {
      if (surveys % 64 == 0) check_cancelled();
    }
    for (Index i = 0; i < active_.size(); ++i) {
      const float code = p_[i] - end_ * d_[i];
      if (std::isfinite(code)) x[active_[i]] = code * (largest / unit_);
    }
  }

 private:
  using Floats = Vector<float>;
  using Bits = Vector<std::int32_t>;
  static constexpr int kLanes = kWidth<float>, kVectors = 4;
  static constexpr double kResolution = 1e-5;  // below this, float32 sees only its own rounding
  static constexpr Index kMostEvents = 16;     // that one survey serves
  static constexpr float kStillDue = 0.8f;     // of the t at which the survey expected an atom
  static constexpr float kNever = std::numeric_limits<float>::infinity(), kTiny = 1e-20f;

  struct Event {
    float t = 0;
    Index index = 0;
  };

  // The next entry among the atoms of each lane of a few vectors.
  struct Survey {
    Floats t[kVectors] = {};
    Bits column[kVectors] = {};

    // Removes the earliest and returns it.
    Event take() {
      Floats best = t[0];
      Bits which{};
      for (int v = 1; v < kVectors; ++v) {
        which = t[v] > best ? broadcast(v) : which;
        best = t[v] > best ? t[v] : best;
      }
      int lane = 0;
      float time = best[0];
      for (int i = 1; i < kLanes; ++i) {
        lane = best[i] > time ? i : lane;
        time = std::max(time, best[i]);
      }
      const int v = which[lane];
      t[v][lane] = 0;
      return {time, column[v][lane] + v * kLanes + lane};
    }
  };

  // Makes a survey and takes the events that it serves. Returns whether there were any.
  bool advance() {
    Survey due = survey();
    const Index most = std::min(1 + active_.size(), kMostEvents);
    for (Index events = 0; events < most; ++events) {
      const Event in = due.take(), out = next_exit();
      if (std::max(in.t, out.t) <= end_) return events > 0;
      if (out.t > in.t) {
        leave(out.index);
        break;
      }
      // The first entry is certain. A later one must still be about as early as it was.
      if (!enter(in.index, events ? std::max(end_, kStillDue * in.t) : 0)) break;
    }
    return true;
  }

  Survey survey() const {
    Survey due;
    const Index n = active_.size();
    for (Index j = 0; j < gram_.stride; j += kVectors * kLanes) {
      Tile<Floats, 2, kVectors> sums{};
      for (Index i = 0; i < n; ++i) {
        const float* row = gram_.row(active_[i]) + j;
        sums.add_term(
            i, 2, [&](int which, Index) DTCORE_LAMBDA { return which ? d_[i] : p_[i]; },
            [&](Index, int v) DTCORE_LAMBDA { return load(row + v * kLanes); });
      }
      DTCORE_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Bits e = Bits(load(&c_[j + v * kLanes]) - sums.v[0][v]), sign = e & INT32_MIN;
        const Floats speed = load(&bound_[j + v * kLanes]) - Floats(Bits(sums.v[1][v]) ^ sign);
        const Floats t = Floats(e ^ sign) / (speed < kTiny ? broadcast(kTiny) : speed);
        due.column[v] = t > due.t[v] ? broadcast<std::int32_t>(j) : due.column[v];
        due.t[v] = t > due.t[v] ? t : due.t[v];
      }
    }
    return due;
  }

  // Among the codes that would end with the wrong sign, the first to cross zero.
  Event next_exit() const {
    Event event;
    for (Index i = 0; i < active_.size(); ++i) {
      if (!(sign_[i] * (p_[i] - end_ * d_[i]) < 0)) continue;
      const float t = sign_[i] * d_[i] < 0 ? p_[i] / d_[i] : kNever;
      if (t > event.t) event = {t, i};
    }
    return event;
  }

  // Admits an atom, or passes over it for good if it depends on the others. Does neither, and
  // returns false, if `latest` is positive and the atom is still within the bound at that t.
  bool enter(Index atom, float latest) {
    const Index n = active_.size();
    const float* row = gram_.row(atom);
    float e = c_[atom], a = 0;
    for (Index i = 0; i < n; ++i) {
      e -= row[active_[i]] * p_[i];
      a += row[active_[i]] * d_[i];
    }
    const float sign = std::copysign(1.f, e);
    if (latest > 0 && !(sign * (e + latest * a) > latest)) return false;
    bound_[atom] = kNever;
    if (!active_.add_independent(atom)) return true;
    sign_[n] = sign, p_[n] = d_[n] = 0;
    const float last = active_.change()[n];
    turn(n + 1, last * e, last * (sign - a));
    return true;
  }

  void leave(Index place) {
    const Index n = active_.size();
    bound_[active_[place]] = 1;
    active_.remove(place);
    const float own = active_.change()[place];
    turn(n, -p_[place] / own, -d_[place] / own);
    for (float* values : {sign_.data(), p_.data(), d_.data()}) {
      std::copy(values + place + 1, values + n, values + place);
    }
  }

  // Adds these multiples of v to the first n places of p and d.
  void turn(Index n, float to_p, float to_d) {
    const float* v = active_.change();
    for (Index i = 0; i < n; i += kLanes) {
      store(&p_[i], load(&p_[i]) + to_p * load(v + i));
      store(&d_[i], load(&d_[i]) + to_d * load(v + i));
    }
  }

  Gram<float> gram_;
  double unit_;
  ActiveSet<float> active_;
  float end_ = 0;                    // the last t
  std::vector<float> c_, bound_;     // by atom; bound_ is 1 for one that may enter
  std::vector<float> sign_, p_, d_;  // by place in the active set
};

}  // namespace dtcore::sparse
