#include "lds/softmax.hpp"

#include <algorithm>
#include <cstdint>

namespace dtcore {
namespace {

constexpr int W = kWidth<float>;
constexpr float kLeastLogit = -30;  // lower ones would lead to slow denormal numbers

// exp(x) for x from kLeastLogit to 0, to about 2e-7. It is 2^n exp(r), with r = x - n log 2 small
// enough for a Taylor series, and n added to the bits of the exponent.
DTCORE_INLINE Vector<float> exp_of(Vector<float> x) {
  using Whole = Vector<std::int32_t, W>;
  const Whole n = __builtin_convertvector(x * 1.44269504f - 0.5f, Whole);
  const Vector<float> r = x - __builtin_convertvector(n, Vector<float>) * 0.693147181f;
  Vector<float> series = broadcast(1.0f);
  for (int term = 6; term > 0; --term) series = 1.0f + series * r * (1.0f / term);
  return reinterpret_cast<Vector<float>>(reinterpret_cast<Whole>(series) + n * (1 << 23));
}

template <class Score>
Score largest(const Score* values, Index count) {
  constexpr int D = kWidth<Score>;
  Vector<Score> tops = broadcast(values[0]);
  for (Index k = 0; k + D <= count; k += D)
    tops = load(values + k) > tops ? load(values + k) : tops;
  Score top = tops[0];
  for (int lane = 1; lane < D; ++lane) top = std::max(top, tops[lane]);
  for (Index k = count / D * D; k < count; ++k) top = std::max(top, values[k]);
  return top;
}

}  // namespace

template <class Score>
void softmax_rows(Index N, Index K, const Score* scores, double inverse_temperature, float* out) {
  const Index padded = ceil_div(K, W) * W;
  Buffer<float> buffer;
  float* odds = buffer.reserve(padded);
  for (Index i = 0; i < N; ++i, scores += K, out += K) {
    const Score top = largest(scores, K), gain = inverse_temperature;
    for (Index k = 0; k < K; ++k) odds[k] = (scores[k] - top) * gain;
    std::fill(odds + K, odds + padded, kLeastLogit);  // the padding adds nothing that float32 holds
    Vector<float> total{};
    for (Index k = 0; k < padded; k += W) {
      const Vector<float> logits = load(odds + k);
      const Vector<float> values = exp_of(logits > kLeastLogit ? logits : broadcast(kLeastLogit));
      store(odds + k, values);
      total += values;
    }
    const float scale = 1 / sum_lanes(total);
    for (Index k = 0; k < K; ++k) out[k] = odds[k] * scale;
  }
}

template void softmax_rows(Index, Index, const float*, double, float*);
template void softmax_rows(Index, Index, const double*, double, float*);

}  // namespace dtcore
