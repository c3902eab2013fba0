#include "lds/filter.hpp"

#include "support/parallel.hpp"

namespace dtcore {
namespace {

constexpr int L = Filter::L;

// out = base + M in, for rows of L lanes. `base` may be null or `out`.
DTCORE_NOINLINE void affine(const Matrix& M, const double* in, const double* base, double* out) {
  product(M.rows(), kPanelWidth, M.cols(), coefficients(M.data(), M.rows()), lanes_of(in),
          [=](Index i, Index j, Vector<double> sum) DTCORE_LAMBDA {
            store(out + i * L + j * kWidth<double>, base ? lanes_of(base)(i, j) + sum : sum);
          });
}

// |base - M in|^2, where Mt is the transpose of M. `base` may be null.
DTCORE_NOINLINE std::array<double, L> distance(const Matrix& Mt, const double* in,
                                               const double* base) {
  Lanes<double> total{};
  const double* rows = Mt.data();
  const Index depth = Mt.rows();
  product(
      Mt.cols(), kPanelWidth, depth,
      [=](Index i, Index k) DTCORE_LAMBDA { return rows[i * depth + k]; }, lanes_of(in),
      [&](Index i, Index j, Vector<double> sum) DTCORE_LAMBDA {
        if (base) sum -= lanes_of(base)(i, j);
        total.v[0][j] += sum * sum;
      });
  return spill<double>(total);
}

}  // namespace

std::array<double, L> Filter::run(const FilterPlan& plan, Panel<double>& panel,
                                  double* const* states) {
  const Index n = plan.A.rows(), q = plan.Ut.rows(), group = panel.group;
  // In a small group the lanes beyond it run on later frames or on the next row, and are ignored.
  double* z = scratch_.reserve((3 * q + 2 * n) * L);
  double *z_mean = z + q * L, *e = z_mean + q * L, *filtered = e + q * L, *x = filtered + n * L;
  for (Index i = 0; i < n; ++i) std::fill_n(x + i * L, L, plan.mu[i]);

  // Projects a slab, and returns the squared length of what lies outside the span of C.
  const auto project = [&](Index s, double* to) {
    affine(plan.Ut, panel.slab(s), nullptr, to);
    return q == panel.m || states ? std::array<double, L>{} : distance(plan.Ut, to, panel.slab(s));
  };
  panel.set_origin(plan.mean.data());
  const auto mean_outside = project(panel.slabs, z_mean);

  std::array<double, L> outside{}, innovations{}, result{};
  for (Index s = 0, t = 0; s < panel.slabs; ++s) {
    const auto rest = project(s, z);
    for (int l = 0; l < L; ++l) outside[l] += rest[l];
    for (Index i = 0; i < q * L; ++i) z[i] += z_mean[i];
    for (Index column = 0; column < L && t < panel.frames; column += group, ++t) {
      if (t % 4096 == 4095) check_cancelled();
      const auto& [Wt, K] = plan.step(t);
      affine(plan.minus_B, x, z + column, e);
      affine(K, e, x, filtered);
      affine(plan.A, filtered, nullptr, x);
      const auto whitened = distance(Wt, e, nullptr);
      for (Index g = 0; g < panel.count && t < panel.length[g]; ++g) {
        innovations[g] += whitened[g];
        for (Index i = 0; states && i < n; ++i) states[g][t * n + i] = filtered[i * L + g];
      }
    }
  }
  fold_lanes(outside, group);
  for (Index g = 0; g < panel.count; ++g) {
    const double noise = (outside[g] + panel.length[g] * mean_outside[g]) / plan.r;
    result[g] = plan.log_normalizer(panel.length[g]) - 0.5 * (innovations[g] + noise);
  }
  return result;
}

}  // namespace dtcore
