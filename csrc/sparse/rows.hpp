// Weighted sums of a matrix's rows: the inner loop of everything that is sparse.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "support/simd.hpp"

namespace dtcore::sparse {

// `size` rounded up to whole groups of `Vectors` vectors.
template <class T, int Vectors>
constexpr Index padded(Index size) {
  return ceil_div(size, Vectors * kWidth<T>) * Vectors * kWidth<T>;
}

// Calls use(j, sum over i in [begin, end) of weight[i] * row(i)[j...]) for `Vectors` vectors of
// columns, the first at `column`. The sums stay in registers.
template <int Vectors, class T, class Row, class Use>
DTCORE_INLINE void sum_group(Index column, Index begin, Index end, const T* weight, Row row,
                             Use use) {
  Vector<T> sum[Vectors] = {};
  for (Index i = begin; i < end; ++i) {
    const T* values = row(i) + column;
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v) sum[v] += weight[i] * load(values + v * kWidth<T>);
  }
#pragma GCC unroll 8
  for (int v = 0; v < Vectors; ++v) use(column + v * kWidth<T>, sum[v]);
}

// The same for all of `columns`, a multiple of four vectors, and rows [0, count).
template <class T, class Row, class Use>
DTCORE_INLINE void sum_rows(Index columns, Index count, const T* weight, Row row, Use use) {
  Index column = 0;
  for (; column + 8 * kWidth<T> <= columns; column += 8 * kWidth<T>) {
    sum_group<8>(column, 0, count, weight, row, use);
  }
  if (column < columns) sum_group<4>(column, 0, count, weight, row, use);
}

// The absolute value in each lane.
DTCORE_INLINE Vector<double> size_of(Vector<double> v) {
  return Vector<double>(Vector<std::int64_t>(v) & INT64_MAX);
}

// The largest absolute value of `size` values, a multiple of four vectors. NaN if any is not
// finite.
inline double largest_size(const double* values, Index size) {
  Vector<double> best[4] = {}, poison[4] = {};
  for (Index j = 0; j < size; j += 4 * kWidth<double>) {
    for (int v = 0; v < 4; ++v) {
      const auto value = load(values + j + v * kWidth<double>), own = size_of(value);
      best[v] = own > best[v] ? own : best[v];
      poison[v] += 0 * value;
    }
  }
  double largest = 0;
  for (const auto& vector : best) {
    for (int lane = 0; lane < kWidth<double>; ++lane) largest = std::max(largest, vector[lane]);
  }
  return largest + sum_lanes(poison[0] + poison[1] + poison[2] + poison[3]);
}

// Calls f(j) for each j < size where |values[j]| is above `bound` or NaN, in order. The search
// has few branches to mispredict.
template <class F>
DTCORE_INLINE void for_each_above(const double* values, Index size, double bound, F f) {
  constexpr int W = kWidth<double>, kBits = 32;
  using Bits = Vector<std::int64_t>;
  Bits lanes{};
  for (int lane = 0; lane < W; ++lane) lanes[lane] = 1 << lane;
  for (Index first = 0; first < size; first += kBits) {
    const int count = std::min<Index>(kBits, size - first);
    Bits above{};
    int j = 0;
    for (; j + W <= count; j += W) {
      above |= size_of(load(values + first + j)) <= bound ? Bits{} : lanes << j;
    }
    std::uint32_t found = sum_lanes(above);
    for (; j < count; ++j) found |= std::uint32_t(!(std::abs(values[first + j]) <= bound)) << j;
    for (; found; found &= found - 1) f(first + __builtin_ctz(found));
  }
}

// The conditions for a minimum count as met within this share of l1.
constexpr double kTolerance = 1e-12;

// K = D D' + l2 I. Rows are padded with zeros to `stride`, a multiple of four vectors.
template <class T>
struct Gram {
  const T* values;
  Index size, stride;

  const T* row(Index atom) const { return values + atom * stride; }
};

}  // namespace dtcore::sparse
