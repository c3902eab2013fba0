#include "patches/quick_start.hpp"

#include "lds/solver.hpp"

namespace dtcore {
namespace {

// Principal components and regression, from a group's moments.
Texture texture_of(const Matrix& moments, Index n, double floor) {
  const Index m = moments.rows() / 2;
  Matrix axes;
  const Column variances =
      eigenvalues((moments.topLeftCorner(m, m) + moments.bottomRightCorner(m, m)) / 2, &axes);
  const Matrix C = axes.rightCols(n).rowwise().reverse(), ridge = floor * Matrix::Identity(n, n);
  const auto of_states = [&](Index row, Index column) {
    return mul(C.transpose(), mul(moments.block(row, column, m, m), C));
  };
  const Matrix before = of_states(0, 0), lag = of_states(m, 0), after = of_states(m, m);
  const Matrix A = divide(lag, before + ridge);
  return {A,
          C,
          symmetric(after - mul_t(A, lag) + ridge),
          std::max(variances.head(m - n).mean(), floor),
          Column::Zero(n),
          symmetric((before + after) / 2 + ridge),
          Column::Zero(m),
          {}};
}

}  // namespace

Mixture quick_mixture(const float* patches, Index count, Index length, Index m,
                      const QuickRule& rule) {
  const double floor = rule.grouping.floor;
  const Groups groups = group_patches(patches, count, length, m, rule.grouping);
  Mixture start{{}, groups.sizes / count};
  for (const Matrix& moments : groups.moments) {
    start.components.push_back(texture_of(moments, rule.n_states, floor));
  }

  const Index frame_bytes = m * sizeof(float);
  std::vector<std::int64_t> offsets(count), lengths(count, length), channels(m);
  for (Index i = 0; i < count; ++i) offsets[i] = i * length * frame_bytes;
  for (Index j = 0; j < m; ++j) channels[j] = j * sizeof(float);
  Solver solver{};
  solver.data.Y = {reinterpret_cast<const char*>(patches),
                   Storage::float32,
                   count,
                   m,
                   offsets.data(),
                   lengths.data(),
                   channels.data(),
                   frame_bytes};
  solver.data.sample_weights = solver.data.inverse_temperature = Column::Ones(count);
  solver.data.rules.floor = floor;
  solver.settings.max_momentum = rule.max_momentum;
  solver.max_iter = rule.n_steps, solver.tol = rule.tolerance, solver.advance = [] {};
  Mixture found = solver.climb(std::move(start)).state.model;

  // A patch is about as likely as its negative, so the means that EM finds are mostly chance.
  for (Texture& each : found.components) each.mu.setZero(), each.mean.setZero();
  return found;
}

}  // namespace dtcore
