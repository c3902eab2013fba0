// Transposing a square of vectors in registers, which is how rows in memory get into the lanes.
#pragma once

#include <cstdint>
#include <utility>

#include "support/tile.hpp"

namespace dtcore {

// The vector whose lane l is lane Pick(l) of a and b, laid end to end.
template <int (*Pick)(int), class V, int... Lane>
DTCORE_INLINE V shuffle(V a, V b, std::integer_sequence<int, Lane...>) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, Pick(Lane)...);
#else
  using Whole = std::conditional_t<sizeof(a[0]) == 4, std::int32_t, std::int64_t>;
  constexpr Vector<Whole, sizeof...(Lane)> kPicks{Pick(Lane)...};
  return __builtin_shuffle(a, b, kPicks);
#endif
}

template <int W, int Half>
constexpr int interleaved_lane(int l) {
  return l / 4 * 4 + 2 * Half + l % 4 / 2 + l % 2 * W;
}

// Interleaves the lower halves (Half = 0) or the upper halves of every four lanes of a and b.
template <int Half, class V>
DTCORE_INLINE V interleave(V a, V b) {
  constexpr int W = sizeof(V) / sizeof(a[0]);
  return shuffle<interleaved_lane<W, Half>>(a, b, std::make_integer_sequence<int, W>{});
}

template <int W, int Size, int Odd>
constexpr int swapped_lane(int l) {
  return (l & Size ? W + l - Size : l) + Odd * Size;
}

// Cuts a and b into blocks of Size lanes, and swaps the odd ones of a with the even ones of b.
template <int Size, class V>
DTCORE_INLINE void swap_blocks(V& a, V& b) {
  constexpr int W = sizeof(V) / sizeof(a[0]);
  constexpr auto kEach = std::make_integer_sequence<int, W>{};
  const V even = shuffle<swapped_lane<W, Size, 0>>(a, b, kEach);
  b = shuffle<swapped_lane<W, Size, 1>>(a, b, kEach);
  a = even;
}

// Transposes W vectors of W values, each of 4 or 8 bytes. The squares of Size by Size values are
// already transposed.
template <int Size = 1, class V, int W>
DTCORE_INLINE void transpose(V (&rows)[W]) {
  if constexpr (Size == 1 && sizeof(rows[0][0]) == 4) {  // two rounds of one instruction each
    DTCORE_UNROLL for (int i = 0; i < W; i += 4) {
      V* r = rows + i;
      const V low_even = interleave<0>(r[0], r[2]), low_odd = interleave<0>(r[1], r[3]);
      const V high_even = interleave<1>(r[0], r[2]), high_odd = interleave<1>(r[1], r[3]);
      r[0] = interleave<0>(low_even, low_odd), r[1] = interleave<1>(low_even, low_odd);
      r[2] = interleave<0>(high_even, high_odd), r[3] = interleave<1>(high_even, high_odd);
    }
    transpose<4>(rows);
  } else if constexpr (Size < W) {
    DTCORE_UNROLL for (int i = 0; i < W; ++i) {
      if (!(i & Size)) swap_blocks<Size>(rows[i], rows[i + Size]);
    }
    transpose<2 * Size>(rows);
  }
}

// Gives each lane the sum of all those that are a multiple of `period`, a power of two, away.
template <int Size = 1, class V>
DTCORE_INLINE V fold(V v, Index period) {
  if constexpr (Size == sizeof(V) / sizeof(v[0])) {
    return v;
  } else {
    if (Size >= period) {
      V other = v;
      swap_blocks<Size>(v, other);
      v += other;
    }
    return fold<2 * Size>(v, period);
  }
}

// Lane i of the result is the sum of the lanes of rows[i], which are overwritten.
template <int Size = 1, class V, int W>
DTCORE_INLINE V sum_each(V (&rows)[W]) {
  if constexpr (Size == W) {
    return rows[0];
  } else {
    DTCORE_UNROLL for (int i = 0; i < W; i += 2 * Size) {
      swap_blocks<Size>(rows[i], rows[i + Size]);
      rows[i] += rows[i + Size];
    }
    return sum_each<2 * Size>(rows);
  }
}

}  // namespace dtcore
