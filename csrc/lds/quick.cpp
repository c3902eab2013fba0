#include "lds/quick.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "support/parallel.hpp"

namespace dtcore {
namespace {

// c = base + C' slab.
template <class T>
DTCORE_INLINE void project(const QuickPlan& plan, const T* slab, const T* base, T* c) {
  using V = Vector<T>;
  constexpr int L = kLanes<T>;
  const Index n = plan.n, *unit = plan.unit.data(), *dense = plan.dense.data();
  const Index depth = plan.dense.size();
  for_blocks<kTileRows>(n, [&](Index i0, auto height) DTCORE_LAMBDA {
    Tile<V, height, kTileColumns> tile{};
    if (!plan.unit.empty()) {
      tile.each([&](int i, int j, V& v) DTCORE_LAMBDA { v = lanes_of(slab)(unit[i0 + i], j); });
    }
    tile.add(0, depth, coefficients(plan.numbers<T>() + i0, n),
             [=](Index k, int j) DTCORE_LAMBDA { return lanes_of(slab)(dense[k], j); });
    tile.each([&](int i, int j, V v) DTCORE_LAMBDA {
      store(c + (i0 + i) * L + j * kWidth<T>, v + lanes_of(base)(i0 + i, j));
    });
  });
}

// a = c + F' later.
template <class T>
DTCORE_INLINE void recede(const T* Ft, Index n, const T* c, const T* later, T* a) {
  product(n, kPanelWidth, n, coefficients(Ft, n), lanes_of(later),
          [=](Index i, Index j, Vector<T> sum)
              DTCORE_LAMBDA { store(a + i * kLanes<T> + j * kWidth<T>, sum + lanes_of(c)(i, j)); });
}

// |L' a|^2.
template <class T>
DTCORE_INLINE Lanes<T> weigh(const T* Lt, Index n, const T* a) {
  using V = Vector<T>;
  Lanes<T> total{};
  for_blocks<kTileRows>(n, [&](Index i0, auto height) DTCORE_LAMBDA {
    Tile<V, height, kTileColumns> tile{};
    tile.add_upper_triangle(i0, coefficients(Lt + i0, n), lanes_of(a));
    tile.add(i0 + height, n, coefficients(Lt + i0, n), lanes_of(a));
    tile.each([&](int, int j, V v) DTCORE_LAMBDA { total.v[0][j] += v * v; });
  });
  return total;
}

}  // namespace

template <class T>
void QuickLikelihood<T>::prepare(const QuickPlan& plan, Panel<T>& panel) {
  const auto offset = panel.set_origin(plan.mean.data());
  // A few roundings, and a random walk over the longest sum.
  const double rounding =
      std::numeric_limits<T>::epsilon() * (0.3 + 0.02 * std::sqrt(panel.m + panel.frames));
  const double precision = 1 / plan.r;
  for (Index g = 0; g < panel.count; ++g) {
    const Index length = panel.length[g];
    start_[g] = g > 0 && length == panel.length[g - 1] ? start_[g - 1] : &plan.starts.at(length);
    energy_[g] = (panel.energy[g] + length * offset[g]) * precision + start_[g]->prior;
    error[g] = rounding * start_[g]->gain * std::abs(energy_[g]);
  }
}

template <class T>
void QuickLikelihood<T>::run(const QuickPlan& plan, const Panel<T>& panel) {
  using V = Vector<T>;
  const Index n = plan.n, group = panel.group;
  const T* numbers = plan.numbers<T>();
  // In a small group the lanes beyond it run on later frames or on the next row, and are ignored.
  T* c = scratch_.zeros(4 * n * L);
  T *c_mean = c + n * L, *a = c_mean + n * L, *later = a + n * L;

  std::array<double, L> explained{};
  Lanes<T> recent{};  // the last few frames' part of `explained`
  const auto flush = [&](Index count) {
    const auto lanes = spill<T>(std::exchange(recent, {}));
    for (Index g = 0; g < count; ++g) explained[g] += lanes[g];
  };
  Index running = panel.count, left = 1;  // lanes end from the last, which is the shortest
  // The slab after the last is the origin, whose projection is part of every frame's.
  for (Index s = panel.slabs; s >= 0; --s) {
    const bool origin = s == panel.slabs;
    project(plan, panel.slab(s), origin ? c : c_mean, origin ? c_mean : c);
    for (Index column; !origin && (column = (panel.frames - left) * group - s * L) >= 0; ++left) {
      std::swap(a, later);
      recede(numbers + plan.step(std::max<Index>(left - 1, 1)), n, c + column, later, a);
      if (left % 8 == 0) flush(running);
      if (left % 4096 == 0) check_cancelled();
      if (panel.length[running - 1] == left) {
        const T *Lt = numbers + start_[running - 1]->at, *x0 = Lt + n * n;
        Lanes<T> first = weigh(Lt, n, a);
        first.add(0, n, coefficients(x0, 1), lanes_of(a));
        flush(running);
        const auto lanes = spill<T>(first);
        for (; running > 0 && panel.length[running - 1] == left; --running) {
          explained[running - 1] += lanes[running - 1];
        }
        if (running == 0) break;
      }
      weigh(numbers + plan.step(left) + n * n, n, a).each([&](int, int j, V v) {
        recent.v[0][j] += v;
      });
    }
  }

  const double precision = 1 / plan.r;
  for (Index g = 0; g < panel.count; ++g) {
    const double quadratic = energy_[g] - explained[g] * precision;
    log_likelihood[g] = start_[g]->log_peak - 0.5 * quadratic;
    const double typical = std::abs(quadratic) + n * panel.length[g];
    error[g] += std::numeric_limits<double>::epsilon() * start_[g]->stiffness *
                std::sqrt(typical * (typical + std::abs(energy_[g])));
  }
}

template class QuickLikelihood<float>;
template class QuickLikelihood<double>;

}  // namespace dtcore
