#include "lds/filter.hpp"

#include <cmath>
#include <limits>

#include "support/parallel.hpp"

namespace dtcore {
namespace {

// A sum of squares in each lane.
template <class T>
struct Squares {
  Vector<T> sums[kTileColumns] = {};

  DTCORE_INLINE void add(Index j, Vector<T> v) { sums[j] += v * v; }

  // Adds to `total` in the lanes where `counts` is positive.
  DTCORE_INLINE void flush(double* total, const T* counts, T offset = 0) const {
    constexpr int W = kWidth<T>;
    for (int j = 0; j < kTileColumns; ++j) {
      const Vector<T> kept = load(counts + j * W) > offset ? sums[j] : Vector<T>{};
      store(total + j * W,
            load<double, W>(total + j * W) + __builtin_convertvector(kept, Vector<double, W>));
    }
  }
};

template <class T>
DTCORE_INLINE void put(T* rows, Index i, Index j, Vector<T> v) {
  store(rows + i * kLanes<T> + j * kWidth<T>, v);
}

// z = U' slab. Returns |z|^2.
template <class T>
__attribute__((noinline)) Squares<T> project(const T* Ut, Index q, Index m, const T* slab, T* z) {
  Squares<T> inside;
  product(q, kPanelWidth, m, coefficients(Ut, q), lanes_of(slab),
          [&](Index i, Index j, Vector<T> sum) DTCORE_LAMBDA {
            put(z, i, j, sum);
            inside.add(j, sum);
          });
  return inside;
}

// |slab - U z|^2.
template <class T>
__attribute__((noinline)) Squares<T> remainder(const T* Ut, Index q, Index m, const T* slab,
                                               const T* z) {
  Squares<T> outside;
  if (q == m) return outside;
  product(
      m, kPanelWidth, q, [=](Index i, Index k) DTCORE_LAMBDA { return Ut[i * q + k]; }, lanes_of(z),
      [&](Index i, Index j, Vector<T> sum)
          DTCORE_LAMBDA { outside.add(j, lanes_of(slab)(i, j) - sum); });
  return outside;
}

// One step, for the frame whose projection is z + z_mean. Overwrites e, the filtered state xf and
// the predicted state x. Returns |W e|^2.
template <class T>
__attribute__((noinline)) Squares<T> step(const FilterGains<T>& gains, const T* W, Index q, Index n,
                                          const T* z, const T* z_mean, T* e, T* xf, T* x) {
  using V = Vector<T>;
  for_blocks<kTileRows>(q, [&](Index i0, auto height) DTCORE_LAMBDA {
    Tile<V, height, kTileColumns> tile;
    tile.each([&](int i, int j, V& v)
                  DTCORE_LAMBDA { v = lanes_of(z)(i0 + i, j) + lanes_of(z_mean)(i0 + i, j); });
    const auto minus_B = coefficients(gains.minus_B.data() + i0, q);
    tile.template add_triangle<true>(i0, minus_B, lanes_of(x));
    tile.add(i0 + height, n, minus_B, lanes_of(x));
    tile.each([&](int i, int j, V v) DTCORE_LAMBDA { put(e, i0 + i, j, v); });
  });
  product(n, kPanelWidth, q, coefficients(W + q * q, n), lanes_of(e),
          [&](Index i, Index j, V sum) DTCORE_LAMBDA { put(xf, i, j, lanes_of(x)(i, j) + sum); });
  Squares<T> whitened;
  for_blocks<kTileRows>(q, [&](Index i0, auto height) DTCORE_LAMBDA {
    Tile<V, height, kTileColumns> tile{};
    tile.add(0, i0, coefficients(W + i0, q), lanes_of(e));
    tile.template add_triangle<false>(i0, coefficients(W + i0, q), lanes_of(e));
    tile.each([&](int, int j, V v) DTCORE_LAMBDA { whitened.add(j, v); });
  });
  product(n, kPanelWidth, n, coefficients(gains.A.data(), n), lanes_of(xf),
          [&](Index i, Index j, V sum) DTCORE_LAMBDA { put(x, i, j, sum); });
  return whitened;
}

// The relative error of the kernel's sums: a few roundings, and a random walk over the longest.
template <class T>
double relative_error(const Panel<T>& panel) {
  return std::numeric_limits<T>::epsilon() * (1 + std::sqrt(panel.m + panel.slabs) / 8);
}

}  // namespace

template <class T>
double Filter<T>::subtraction_error(const FilterPlan& plan, const Panel<T>& panel, Index lane) {
  return plan.q == plan.m ? 0 : relative_error(panel) * panel.energy[lane] / plan.r;
}

template <class T>
void Filter<T>::run(const FilterPlan& plan, Panel<T>& panel, Residual residual,
                    double* const* states) {
  const Index n = plan.n, m = plan.m, q = plan.q, group = panel.group;
  const FilterGains<T>& gains = plan.gains<T>();
  const T* Ut = gains.Ut.data();
  // In a small group the lanes beyond it run on later frames or on the next row, and are ignored.
  T* z = scratch_.reserve((3 * q + 2 * n) * L);
  T *z_mean = z + q * L, *e = z_mean + q * L, *xf = e + q * L, *x = xf + n * L;
  for (Index i = 0; i < n; ++i) std::fill_n(x + i * L, L, gains.mu[i]);
  if (q == m) residual = Residual::formed;

  std::array<T, L> all, frames_left;
  all.fill(1);
  std::array<double, L> mean_inside{}, mean_outside{}, inside{}, outside{}, quadratic{};
  const T* origin = panel.set_origin(plan.mean.data());
  project(Ut, q, m, origin, z_mean).flush(mean_inside.data(), all.data());
  remainder(Ut, q, m, origin, z_mean).flush(mean_outside.data(), all.data());

  constexpr Index kBlock = 1 << 12;  // frames that float32 can count, and Ctrl-C can wait for
  for (Index s = 0, t = 0; s < panel.slabs; ++s) {
    project(Ut, q, m, panel.slab(s), z).flush(inside.data(), all.data());
    if (residual == Residual::formed) {
      remainder(Ut, q, m, panel.slab(s), z).flush(outside.data(), all.data());
    }
    for (Index column = 0; column < L && t < panel.frames; column += group, ++t) {
      if (t % kBlock == 0) {
        if (t > 0) check_cancelled();
        for (int l = 0; l < L; ++l) frames_left[l] = panel.length[l] - t;
      }
      step(gains, plan.step<T>(t), q, n, z + column, z_mean, e, xf, x)
          .flush(quadratic.data(), frames_left.data(), t % kBlock);
      for (Index g = 0; states && g < panel.count; ++g) {
        for (Index i = 0; t < panel.length[g] && i < n; ++i) states[g][t * n + i] = xf[i * L + g];
      }
    }
  }
  fold_lanes(inside, group);
  fold_lanes(outside, group);

  // What the innovations were subtracted from: the data, and the terms of B x at both ends.
  std::array<double, L> predicted{};
  for (Index i = 0; i < n; ++i) {
    const double first = double{gains.mu[i]} * gains.mu[i], size = plan.state_energy[i];
    for (int l = 0; l < L; ++l)
      predicted[l] += size * (first + double{x[i * L + l]} * x[i * L + l]);
  }
  const double rounding = relative_error(panel), precision = 1 / plan.r;
  const bool subtracted = residual == Residual::subtracted;
  for (Index g = 0; g < panel.count; ++g) {
    const double length = panel.length[g], energy = panel.energy[g];
    const double rest = subtracted ? energy - inside[g] : outside[g];
    const double total = quadratic[g] + (rest + length * mean_outside[g]) * precision;
    const double size = (energy + length * (mean_inside[g] + predicted[g])) * precision;
    log_likelihood[g] = plan.log_peak(panel.length[g]) - 0.5 * total;
    error[g] = rounding * (std::abs(total) + std::sqrt(std::abs(total) * size) +
                           (subtracted ? energy * precision : 0));
  }
}

template class Filter<float>;
template class Filter<double>;

}  // namespace dtcore
