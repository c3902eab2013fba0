// HEM's base textures, one in each SIMD lane, and the algebra on matrices of such lanes.
// Every matrix is column-major.
#pragma once

#include "lds/statistics.hpp"

namespace dtcore {

constexpr int kSourceLanes = kWidth<double>;
using Lane = Vector<double>;  // an entry of a matrix, for each source

// The right factor of a product. Its entry (k, j) is data[k * down + j * across].
struct Factor {
  const Lane* data;
  Index down, across;
};
inline Factor plain(const Lane* matrix, Index rows) { return {matrix, 1, rows}; }
inline Factor transposed(const Lane* matrix, Index rows) { return {matrix, rows, 1}; }

// out (rows, columns) = base + a b, where a (rows, depth) is the same for all sources or not.
// `base` may be null or `out`.
void multiply(Index rows, Index columns, Index depth, const double* a, Factor b, Lane* out,
              const Lane* base = nullptr);
void multiply(Index rows, Index columns, Index depth, const Lane* a, Factor b, Lane* out,
              const Lane* base = nullptr);

Lane dot(const Lane* a, const Lane* b, Index count);

// Adds each entry's sum over the sources to `total`, which has the matrix's shape.
void add_pooled(const Lane* matrix, Matrix& total);

class SourcePanel {
 public:
  // Reads the textures `stack[index[l]]` for l < count. The last fills the lanes that are left.
  void pack(const Sources& sources, const Index* index, Index count, bool by_channel);

  const Lane* P(Index t) const { return P_ + t * n * n; }  // the state's covariance in frame t

  Index n, m;
  Lane *A, *Ct, *Q, *sum_P;  // Ct = C'
  Lane r, total;  // the latter is the sum of the variances of all the values of a sequence
  // With `by_channel`, those two for each channel, and otherwise null.
  Lane *channel_r, *channel_total;

 private:
  Buffer<Lane> memory_;
  Lane* P_;
};

}  // namespace dtcore
