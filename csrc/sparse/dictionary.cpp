#include "sparse/dictionary.hpp"

#include "sparse/exact.hpp"
#include "sparse/lars.hpp"

namespace dtcore::sparse {
namespace {

constexpr int kRows = 6, kVectors = kRegisters / 8;  // one tile of correlations, in registers
constexpr Index kPanel = kVectors * kWidth<double>;
constexpr Index kDepth = 256;        // so much of a panel stays in the first-level cache
constexpr Index kBatch = 4 * kRows;  // signals in one task

// out (rows, kPanel) = or += Y (rows, depth) panel (depth, kPanel), for rows <= kRows.
void multiply_tile(const double* Y, Index y_stride, Index rows, const double* panel, Index depth,
                   double* out, Index out_stride, bool add) {
  Vector<double> sum[kRows][kVectors] = {};
  const double* y[kRows];
  for (int i = 0; i < kRows; ++i) y[i] = Y + std::min<Index>(i, rows - 1) * y_stride;
#pragma GCC unroll 2
  for (Index p = 0; p < depth; ++p, panel += kPanel) {
    for (int i = 0; i < kRows; ++i) {
      for (int v = 0; v < kVectors; ++v) sum[i][v] += y[i][p] * load(panel + v * kWidth<double>);
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
    for (int v = 0; v < kVectors; ++v) {
      double* to = out + i * out_stride + v * kWidth<double>;
      if (i < rows) store(to, add ? load(to) + sum[i][v] : sum[i][v]);
    }
  }
}

// Calls body(first, count, worker) for each batch of [0, N).
template <class Body>
void for_batches(const Workers& workers, Index N, Body body) {
  parallel_for(workers, ceil_div(N, kBatch), [&](Index task, int worker) {
    body(task * kBatch, std::min(kBatch, N - task * kBatch), worker);
  });
}

}  // namespace

Dictionary::Dictionary(const double* D, Index k, Index m, double l2, const Workers& all)
    : k_(k), m_(m), stride_(padded<float, 4>(k)) {
  const Workers workers = all.sized_for(double(k) * k * m);
  double* panels = panels_.reserve(stride_ * m);
  parallel_for(workers, stride_ / kPanel, [&](Index panel, int) {
    double* to = panels + panel * kPanel * m;
    for (Index p = 0; p < m; ++p) {
      for (Index j = panel * kPanel; j < (panel + 1) * kPanel; ++j)
        *to++ = j < k ? D[j * m + p] : 0;
    }
  });

  double* K = gram_.reserve(k * stride_);
  for_batches(workers, k, [&](Index done, Index count, int) {
    const Index first = k - done - count;  // the lower triangle, longest rows first
    correlate(D + first * m, count, first + count, K + first * stride_);
  });
  for (Index j = 0; j < k; ++j) unit_ = std::max(unit_, K[j * stride_ + j] += l2);

  float* rough = single_gram_.reserve(k * stride_);
  for_batches(workers, k, [&](Index first, Index count, int) {
    for (Index j = first + 1; j < stride_; ++j) {
      for (Index i = first; i < std::min(j, first + count); ++i) {
        K[i * stride_ + j] = j < k ? K[j * stride_ + i] : 0;
      }
    }
    const double scale = 1 / unit_;
    for (Index i = first * stride_; i < (first + count) * stride_; ++i) rough[i] = K[i] * scale;
  });
}

void Dictionary::correlate(const double* Y, Index rows, Index columns, double* out) const {
  for (Index p = 0; p < m_; p += kDepth) {
    for (Index j = 0; j < columns; j += kPanel) {
      for (Index i = 0; i < rows; i += kRows) {
        multiply_tile(Y + i * m_ + p, m_, std::min<Index>(kRows, rows - i),
                      panels_.data() + j * m_ + p * kPanel, std::min(kDepth, m_ - p),
                      out + i * stride_ + j, stride_, p > 0);
      }
    }
    check_cancelled();
  }
}

void Dictionary::encode(const double* Y, Index N, double l1, const double* start, double* X,
                        const Workers& all) const {
  struct Scratch {
    Lars lars;
    Exact exact;
    Buffer<double> correlations{};
  };
  const Workers workers = all.sized_for(double(N) * k_ * (2 * m_ + 500));
  std::vector<std::unique_ptr<Scratch>> scratch(workers.count);
  for_batches(workers, N, [&](Index first, Index count, int worker) {
    if (!scratch[worker]) {
      scratch[worker].reset(
          new Scratch{Lars({single_gram_.data(), k_, stride_}, unit_), Exact(gram())});
    }
    auto& [lars, exact, correlations] = *scratch[worker];
    double* c = correlations.reserve(kBatch * stride_);
    correlate(Y + first * m_, count, stride_, c);
    for (Index i = first; i < first + count; ++i, c += stride_) {
      double* x = X + i * k_;
      std::fill_n(x, k_, 0);
      const double largest = largest_size(c, stride_);
      if (!std::isfinite(largest)) throw std::domain_error("Y and D are too large to multiply");
      if (largest <= l1 || !(unit_ > 0)) continue;
      if (start) {
        std::copy_n(start + i * k_, k_, x);
      } else {
        lars.run(c, largest, l1, x);
      }
      exact.run(c, largest, l1, x);
    }
  });
}

void Dictionary::solve(const double* X, const double* G, Index N, double* B,
                       const Workers& workers) const {
  for_batches(workers.sized_for(100. * N * k_), N, [&](Index first, Index count, int) {
    ActiveSet<double> active(gram());
    std::vector<double> solution(stride_);
    for (Index row = first * k_; row < (first + count) * k_; row += k_) {
      active.clear();
      for (Index j = 0; j < k_; ++j) {
        if (X[row + j] != 0) active.add_independent(j);
      }
      active.solve([&](Index j) { return G[row + j]; }, solution.data());
      std::fill_n(B + row, k_, 0);
      for (Index i = 0; i < active.size(); ++i) B[row + active[i]] = solution[i];
      check_cancelled();
    }
  });
}

}  // namespace dtcore::sparse
