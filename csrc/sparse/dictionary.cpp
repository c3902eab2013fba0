#include "sparse/dictionary.hpp"

#include "sparse/exact.hpp"
#include "sparse/lanes.hpp"
#include "sparse/lars.hpp"

namespace dtcore::sparse {
namespace {

constexpr Index kBatch = 48;  // signals in one task
constexpr Index kStrip = 12;  // rows of K that stop together at its diagonal

// Estimates are used while their errors are below this share of l1. Beyond it, too many atoms would
// need their exact correlations as well.
constexpr double kMostSlack = 0.2;

// Calls body(first, count, worker) for each batch of [0, N).
template <class Body>
void for_batches(const Workers& workers, Index N, Body body) {
  parallel_for(workers, ceil_div(N, kBatch), [&](Index task, int worker) {
    body(task * kBatch, std::min(kBatch, N - task * kBatch), worker);
  });
}

}  // namespace

Dictionary::Dictionary(const double* D, Index k, Index m, double l2, const Workers& all)
    : D_(D), k_(k), m_(m), stride_(padded<float, 4>(k)), l2_(l2) {
  const Workers workers = all.sized_for(double(k) * k * m);
  if (RoundedAtoms::pay(k, m)) rounded_.emplace(D, k, m, workers);

  double* K = gram_.reserve(k * stride_);
  for_batches(workers, k, [&](Index done, Index count, int) {
    const Index first = k - done - count;  // the lower triangle, longest rows first
    const double* block = D + first * m;
    all_dots(block, count, D, first, m, K + first * stride_, stride_);
    for (Index i = 0; i < count; i += kStrip) {
      const Index rows = std::min(kStrip, count - i);
      all_dots(block + i * m, rows, block, i + rows, m, K + (first + i) * stride_ + first, stride_);
    }
  });
  for (Index j = 0; j < k; ++j) unit_ = std::max(unit_, K[j * stride_ + j] += l2);

  float* rough = single_gram_.reserve(k * stride_);
  for_batches(workers, k, [&](Index first, Index count, int) {
    // The upper triangle, a few rows at a time, since rows a page apart compete for the cache.
    for (Index top = first; top < first + count; top += 8) {
      for (Index j = top + 1; j < stride_; ++j) {
        for (Index i = top; i < std::min({j, top + 8, first + count}); ++i) {
          K[i * stride_ + j] = j < k ? K[j * stride_ + i] : 0;
        }
      }
    }
    const double scale = 1 / unit_;
    for (Index i = first * stride_; i < (first + count) * stride_; ++i) rough[i] = K[i] * scale;
  });
}

void Dictionary::correlate(const double* Y, Index rows, double l1, double* out,
                           double* slack) const {
  const bool estimates = rounded_ && l1 > 0;
  if (estimates) rounded_->correlate(Y, rows, out, stride_, slack);
  const auto will_do = [&](Index i) { return estimates && slack[i] <= kMostSlack * l1; };
  for (Index first = 0, end; first < rows; first = end + 1) {  // each run of the other rows
    for (end = first; end < rows && !will_do(end); ++end) slack[end] = 0;
    if (end == first) continue;
    all_dots(Y + first * m_, end - first, D_, k_, m_, out + first * stride_, stride_);
  }
}

struct Dictionary::Scratch {
  explicit Scratch(const Dictionary& d)
      : lars({d.single_gram_.data(), d.k_, d.stride_}, d.unit_),
        exact(d.gram()),
        correlations(d.D_, d.k_, d.m_, d.l2_) {
    c.zeros(kBatch * d.stride_);
  }
  Lars lars;
  Exact exact;
  Correlations correlations;
  Buffer<double> c;
};

void Dictionary::encode(const double* Y, Index N, double l1, const double* start, double* X,
                        const Workers& all) const {
  const Workers workers = all.sized_for(double(N) * k_ * (2 * m_ + 500));
  std::vector<std::optional<Scratch>> scratch(workers.count);
  for_batches(workers, N, [&](Index first, Index count, int worker) {
    const auto start_of = [&](Index i) { return start ? start + i * k_ : nullptr; };
    const auto one_by_one = [&](Index i, Index rows) {
      if (!scratch[worker]) scratch[worker].emplace(*this);
      encode_batch(Y + i * m_, rows, l1, start_of(i), X + i * k_, *scratch[worker]);
    };
    if (k_ > std::min(kMostAtomsInLanes, m_)) return one_by_one(first, count);
    bool solved[kBatch];
    encode_in_lanes(gram(), D_, m_, Y + first * m_, count, l1, start_of(first), X + first * k_,
                    solved);
    for (Index i = 0; i < count; ++i) {
      if (!solved[i]) one_by_one(first + i, 1);
    }
  });
}

void Dictionary::encode_batch(const double* Y, Index rows, double l1, const double* start,
                              double* X, Scratch& scratch) const {
  double *c = scratch.c.data(), slack[kBatch], largest[kBatch];
  correlate(Y, rows, l1, c, slack);
  const auto has_codes = [&](Index i) { return largest[i] + slack[i] > l1 && unit_ > 0; };
  // Each stage takes the whole batch, so that its own matrix stays in the cache.
  for (Index i = 0; i < rows; ++i) {
    double* x = X + i * k_;
    std::fill_n(x, k_, 0);
    largest[i] = largest_size(c + i * stride_, stride_);
    if (!std::isfinite(largest[i])) throw std::domain_error("Y and D are too large to multiply");
    if (!has_codes(i)) continue;
    if (start) {
      std::copy_n(start + i * k_, k_, x);
    } else {
      scratch.lars.run(c + i * stride_, largest[i], l1, x);
    }
  }
  for (Index i = 0; i < rows; ++i) {
    if (!has_codes(i)) continue;
    scratch.correlations.reset(Y + i * m_, c + i * stride_, slack[i]);
    scratch.exact.run(scratch.correlations, largest[i], l1, X + i * k_);
  }
}

void Dictionary::solve(const double* X, const double* G, Index N, double* B,
                       const Workers& workers) const {
  for_batches(workers.sized_for(100. * N * k_), N, [&](Index first, Index count, int) {
    ActiveSet<double> active(gram());
    std::vector<double> solution(stride_);
    for (Index row = first * k_; row < (first + count) * k_; row += k_) {
      active.clear();
      for_each_above(X + row, k_, 0, [&](Index j) { active.add_independent(j); });
      active.solve([&](Index j) { return G[row + j]; }, solution.data());
      std::fill_n(B + row, k_, 0);
      for (Index i = 0; i < active.size(); ++i) B[row + active[i]] = solution[i];
      check_cancelled();
    }
  });
}

}  // namespace dtcore::sparse
