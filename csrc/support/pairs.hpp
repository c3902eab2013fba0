// Products of 16-bit integers, which x86 does at twice the rate of float32.
#pragma once

#include <cstdint>

#include "support/simd.hpp"

#if defined(__SSE2__)
#include <immintrin.h>
#endif

namespace dtcore {

// Two signed 16-bit values in each lane.
using Pairs = Vector<std::int32_t>;

// In each lane, the sum of the two products.
DTCORE_INLINE Pairs pair_products(Pairs a, Pairs b) {
#if defined(DTCORE_WIDEST_VECTORS) || !defined(__SSE2__)
  const auto low = [](Pairs v) { return ((v & 0xffff) ^ 0x8000) - 0x8000; };
  return low(a) * low(b) + (a >> 16) * (b >> 16);
#elif defined(__AVX512F__)
  return Pairs(_mm512_madd_epi16(__m512i(a), __m512i(b)));
#elif defined(__AVX2__)
  return Pairs(_mm256_madd_epi16(__m256i(a), __m256i(b)));
#else
  return Pairs(_mm_madd_epi16(__m128i(a), __m128i(b)));
#endif
}

}  // namespace dtcore
