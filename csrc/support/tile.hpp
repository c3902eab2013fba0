// The register-blocked product that the kernels are built from.
//
// A Tile keeps Rows x Columns vectors in registers while sum_k a(i, k) * b(k, j) is added to them.
// b yields vectors. a yields either scalars (one matrix applied to many lanes) or vectors (a matrix
// in each lane). Operands are lambdas, so each caller picks its layout and pays nothing for it.
#pragma once

#include <type_traits>

#include "support/simd.hpp"

#define DTCORE_UNROLL _Pragma("GCC unroll 16")

namespace dtcore {

// The largest tile that leaves registers free for the operands.
constexpr int kTileColumns = 2, kTileRows = kRegisters == 32 ? 10 : 6;

template <class V, int Rows, int Columns>
struct Tile {
  V v[Rows][Columns];

  // Calls f(i, j, element) for every element.
  template <class F>
  DTCORE_INLINE void each(F f) {
    DTCORE_UNROLL for (int i = 0; i < Rows; ++i) {
      DTCORE_UNROLL for (int j = 0; j < Columns; ++j) f(i, j, v[i][j]);
    }
  }

  // Adds the term k to the first `rows` rows.
  template <class A, class B>
  DTCORE_INLINE void add_term(Index k, int rows, A a, B b) {
    V right[Columns];
    DTCORE_UNROLL for (int j = 0; j < Columns; ++j) right[j] = b(k, j);
    DTCORE_UNROLL for (int i = 0; i < Rows; ++i) {
      if (i >= rows) continue;
      const auto left = a(i, k);
      DTCORE_UNROLL for (int j = 0; j < Columns; ++j) v[i][j] += left * right[j];
    }
  }

  // Adds the terms k in [begin, end).
  template <class A, class B>
  DTCORE_INLINE void add(Index begin, Index end, A a, B b) {
    _Pragma("GCC unroll 2") for (Index k = begin; k < end; ++k) add_term(k, Rows, a, b);
  }

  // Adds the terms in [begin, begin + Rows), where that square of a is upper triangular.
  template <class A, class B>
  DTCORE_INLINE void add_upper_triangle(Index begin, A a, B b) {
    DTCORE_UNROLL for (int k = 0; k < Rows; ++k) add_term(begin + k, k + 1, a, b);
  }
};

// Calls f(size) with `size`, which lies in [1, Most], as a compile-time constant.
template <int Most, class F>
DTCORE_INLINE void with_constant(int size, F f) {
  if constexpr (Most > 1) {
    if (size < Most) return with_constant<Most - 1>(size, f);
  }
  f(std::integral_constant<int, Most>{});
}

// Cuts [0, count) into blocks of at most Most, and calls f(first, size) with a constant size.
// The last two share what is left: a thin block has too few sums in flight to hide their latency.
template <int Most, class F>
DTCORE_INLINE void for_blocks(Index count, F f) {
  for (Index first = 0; first < count;) {
    const Index left = count - first;
    const int size = left <= Most ? left : left < 2 * Most ? (left + 1) / 2 : Most;
    with_constant<Most>(size, [&](auto constant) DTCORE_LAMBDA { f(first, constant); });
    first += size;
  }
}

// Calls out(i, j, sum over k < depth of a(i, k) * b(k, j)) for every i < rows and j < columns.
// `columns` may be a compile-time constant.
template <class Count, class A, class B, class Out>
DTCORE_INLINE void product(Index rows, Count columns, Index depth, A a, B b, Out out) {
  const auto strip = [&](Index j0, auto width) DTCORE_LAMBDA {
    for_blocks<kTileRows>(rows, [&](Index i0, auto height) DTCORE_LAMBDA {
      Tile<decltype(b(0, 0)), height, width> tile{};
      tile.add(
          0, depth, [&](int i, Index k) DTCORE_LAMBDA { return a(i0 + i, k); },
          [&](Index k, int j) DTCORE_LAMBDA { return b(k, j0 + j); });
      tile.each([&](int i, int j, auto sum) DTCORE_LAMBDA { out(i0 + i, j0 + j, sum); });
    });
  };
  if constexpr (std::is_integral_v<Count>) {
    for_blocks<kTileColumns>(columns, strip);
  } else {
    strip(0, columns);
  }
}

}  // namespace dtcore
