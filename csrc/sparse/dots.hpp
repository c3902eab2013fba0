// Dot products of rows with rows, several at a time, so that each load serves more than one.
#pragma once

#include <algorithm>

#include "support/tile.hpp"

namespace dtcore::sparse {

// Calls out(i, j, the dot product of a(i) and b(j)) for i < Rows and j < Columns. The rows have
// `length` values.
template <int Rows, int Columns, class A, class B, class Out>
DTCORE_INLINE void dot_tile(Index length, A a, B b, Out out) {
  constexpr int W = kWidth<double>;
  const double *left[Rows], *right[Columns];
  for (int i = 0; i < Rows; ++i) left[i] = a(i);
  for (int j = 0; j < Columns; ++j) right[j] = b(j);
  Tile<Vector<double>, Rows, Columns> tile{};
  tile.add(
      0, length / W, [&](int i, Index p) DTCORE_LAMBDA { return load(left[i] + p * W); },
      [&](Index p, int j) DTCORE_LAMBDA { return load(right[j] + p * W); });
  double sums[Rows][Columns];
  tile.each([&](int i, int j, Vector<double> sum) DTCORE_LAMBDA { sums[i][j] = sum_lanes(sum); });
  for (int i = 0; i < Rows; ++i) {
    for (int j = 0; j < Columns; ++j) {
      for (Index p = length / W * W; p < length; ++p) sums[i][j] += left[i][p] * right[j][p];
      out(i, j, sums[i][j]);
    }
  }
}

// Calls out(j, the dot product of y and row(j)) for j < count.
template <class Row, class Out>
DTCORE_INLINE void dots(const double* y, Index length, Index count, Row row, Out out) {
  for_blocks<4>(count, [&](Index first, auto size) DTCORE_LAMBDA {
    dot_tile<size, 1>(
        length, [&](int j) { return row(first + j); }, [&](int) { return y; },
        [&](int j, int, double sum) { out(first + j, sum); });
  });
}

// out = A B', for A (rows, length) and B (columns, length), in rows of `stride`.
void all_dots(const double* A, Index rows, const double* B, Index columns, Index length,
              double* out, Index stride);

}  // namespace dtcore::sparse
