#include "sparse/dots.hpp"

#include "sparse/rows.hpp"
#include "support/parallel.hpp"

namespace dtcore::sparse {

void all_dots(const double* A, Index rows, const double* B, Index columns, Index length,
              double* out, Index stride) {
  constexpr int kRows = kRegisters == 32 ? 6 : 4, kColumns = kRegisters == 32 ? 4 : 3;
  // Long rows are taken in equal pieces, so that those of B stay in the first-level cache.
  constexpr Index kLongestPiece = 512;
  const Index piece = padded<double, 1>(ceil_div(length, ceil_div(length, kLongestPiece)));
  for (Index j0 = 0; j0 < columns; j0 += kColumns) {
    for (Index p = 0; p < length; p += piece) {
      for (Index i0 = 0; i0 < rows; i0 += kRows) {  // a tile at the edge repeats its last row
        dot_tile<kRows, kColumns>(
            std::min(piece, length - p),
            [&](int i) { return A + std::min(i0 + i, rows - 1) * length + p; },
            [&](int j) { return B + std::min(j0 + j, columns - 1) * length + p; },
            [&](int i, int j, double sum) {
              if (i0 + i >= rows || j0 + j >= columns) return;
              double& total = out[(i0 + i) * stride + j0 + j];
              total = p ? total + sum : sum;
            });
      }
    }
    if (j0 % (64 * kColumns) == 0) check_cancelled();
  }
}

}  // namespace dtcore::sparse
