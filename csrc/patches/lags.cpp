#include "patches/lags.hpp"

#include <stdexcept>
#include <vector>

#include "support/tile.hpp"

namespace dtcore {
namespace {

constexpr int W = kWidth<float>;
constexpr int kPanel = kTileColumns;  // vectors of patches that are scored together
using Lanes = Vector<float>;          // one value of each of W patches

void require_inside(const LagForm& form, Index length, Index m) {
  for (auto* term = form.terms; term < form.terms + 3 * form.n_terms; term += 3) {
    const auto [low, high] = std::minmax(term[0], term[1]);
    if (low < 0 || term[2] < 1 || term[2] > length - high / m) {
      throw std::invalid_argument("a term lies outside the patch");
    }
  }
}

template <class Pixel>
void score(const PatchesOf<Pixel>& patches, const double* gains, const LagForm& form, float* out) {
  const Index count = patches.count, m = patches.m(), n = patches.size[0] * m, K = form.n_scores;
  require_inside(form, patches.size[0], m);
  std::vector<Lanes> values(kPanel * n), terms(form.n_terms * kPanel);
  // In the product, the lanes hold W textures, so that each patch's scores come out in a row.
  const Index n_vectors = ceil_div(K, W);
  std::vector<Lanes> weights(n_vectors * form.n_terms), scores(kPanel * W * n_vectors);
  for (Index f = 0; f < form.n_terms; ++f) {
    std::memcpy(&weights[f * n_vectors], form.weights + f * K, K * sizeof(float));
  }
  for (Index first = 0; first < count; first += kPanel * W) {
    for (int p = 0; p < kPanel; ++p) {
      read_values(patches, gains, true, first + p * W, &values[p * n]);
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
    const Index n_patches = std::min<Index>(kPanel * W, count - first);
    const float* own_terms = reinterpret_cast<const float*>(terms.data());
    product(
        n_patches, n_vectors, form.n_terms,
        [&](Index i, Index f) DTCORE_LAMBDA { return own_terms[f * kPanel * W + i]; },
        [&](Index f, Index j) DTCORE_LAMBDA { return weights[f * n_vectors + j]; },
        [&](Index i, Index j, Lanes sum) DTCORE_LAMBDA { scores[i * n_vectors + j] = sum; });
    for (Index i = 0; i < n_patches; ++i) {
      const float* sums = reinterpret_cast<const float*>(&scores[i * n_vectors]);
      for (Index k = 0; k < K; ++k) *out++ = form.constants[k] + sums[k];
    }
  }
}

}  // namespace

void score_by_lags(const Patches& patches, const double* gains, const LagForm& form, float* out) {
  std::visit([&](const auto& typed) { score(typed, gains, form, out); }, patches);
}

}  // namespace dtcore
