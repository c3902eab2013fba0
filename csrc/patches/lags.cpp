#include "patches/lags.hpp"

#include "support/tile.hpp"

namespace dtcore {
namespace {

constexpr int W = kWidth<float>;
constexpr int kPanel = kTileColumns;  // vectors of patches that share each weight
using Lanes = Vector<float>;          // one value of each of W patches

// Writes the centred and scaled values of W patches from `first`.
template <class Pixel>
void read_values(const Frames<Pixel>& frames, const std::int64_t* corners, const double* gains,
                 Index first, Index count, Triple size, Lanes* values) {
  using Real = std::conditional_t<std::is_same_v<Pixel, double>, double, float>;
  const Origins<Pixel, Real, W> origins(frames, corners, first, count);
  const Index length = size[0], width = size[2] * frames.depth, m = size[1] * width;
  Vector<Real, W> gain;
  for (int lane = 0; lane < W; ++lane) gain[lane] = gains[std::min(first + lane, count - 1)];
  for (Index j = 0; j < m; ++j) {
    const Index offset = j / width * frames.row_size() + j % width;
    const auto start = origins.at(offset);  // removed first, so that a faint change stays exact
    Lanes total = values[j] = Lanes{};
    for (Index t = 1; t < length; ++t) {
      const auto change = origins.at(t * frames.height * frames.row_size() + offset) - start;
      total += values[t * m + j] = __builtin_convertvector(change * gain, Lanes);
    }
    for (Index t = 0; t < length; ++t) values[t * m + j] -= total * (1.0f / length);
  }
}

}  // namespace

template <class Pixel>
void score_by_lags(const Frames<Pixel>& frames, const std::int64_t* corners, const double* gains,
                   Index count, Triple size, const LagForm& form, double* out) {
  const Index m = size[1] * size[2] * frames.depth, n = size[0] * m, K = form.n_scores;
  std::vector<Lanes> values(kPanel * n), terms(form.n_terms * kPanel), scores(K * kPanel);
  for (Index first = 0; first < count; first += kPanel * W) {
    for (int p = 0; p < kPanel; ++p) {
      read_values(frames, corners, gains, first + p * W, count, size, &values[p * n]);
    }
    for (Index f = 0; f < form.n_terms; ++f) {
      const std::int64_t* term = form.terms + 3 * f;
      const Lanes *a = &values[term[0]], *b = &values[term[1]];
      Lanes sums[kPanel] = {};
      for (Index at = 0; at < term[2] * m; at += m) {
        for (int p = 0; p < kPanel; ++p) sums[p] += a[p * n + at] * b[p * n + at];
      }
      std::copy_n(sums, kPanel, &terms[f * kPanel]);
    }
    product(
        K, std::integral_constant<int, kPanel>{}, form.n_terms,
        [&](Index k, Index f) DTCORE_LAMBDA { return form.weights[f * K + k]; },
        [&](Index f, Index p) DTCORE_LAMBDA { return terms[f * kPanel + p]; },
        [&](Index k, Index p, Lanes sum) DTCORE_LAMBDA { scores[p * K + k] = sum; });
    for (Index i = 0; i < std::min<Index>(kPanel * W, count - first); ++i) {
      for (Index k = 0; k < K; ++k) *out++ = form.constants[k] + scores[i / W * K + k][i % W];
    }
  }
}

#define DTCORE_DECLARE(Pixel)                                                                  \
  template void score_by_lags(const Frames<Pixel>&, const std::int64_t*, const double*, Index, \
                              Triple, const LagForm&, double*);
DTCORE_FOR_EACH_PIXEL(DTCORE_DECLARE)
#undef DTCORE_DECLARE

}  // namespace dtcore
