#include "lds/source_panel.hpp"

#include "lds/panel.hpp"
#include "support/transpose.hpp"

namespace dtcore {
namespace {

// A tile's rows are walked in the outer loop, so that their number is settled once for all columns.
template <class Left>
DTCORE_NOINLINE void multiply_lanes(Index rows, Index columns, Index depth, const Left* a, Factor b,
                                    Lane* out, const Lane* base) {
  // The columns of a tall matrix can lie a power of two apart, and then evict each other from the
  // cache. So the rows that a tile needs are first copied together.
  constexpr Index kLeastCopiedRows = 32;
  Buffer<Left> copy;
  for_blocks<kTileRows>(rows, [&](Index i0, auto height) DTCORE_LAMBDA {
    const Left* left = a + i0;
    Index stride = rows;
    if (rows >= kLeastCopiedRows) {
      Left* to = copy.reserve(kTileRows * depth);
      for (Index k = 0; k < depth; ++k) {
        for (int i = 0; i < height; ++i) to[k * height + i] = left[k * rows + i];
      }
      left = to, stride = height;
    }
    for_blocks<kTileColumns>(columns, [&](Index j0, auto width) DTCORE_LAMBDA {
      const Index corner = j0 * rows + i0;
      Tile<Lane, height, width> tile{};
      if (base)
        tile.each([&](int i, int j, Lane& v) DTCORE_LAMBDA { v = base[corner + j * rows + i]; });
      const Lane* right = b.data + j0 * b.across;
      tile.add(0, depth, coefficients(left, stride),
               [=](Index k, int j) DTCORE_LAMBDA { return right[k * b.down + j * b.across]; });
      tile.each([&](int i, int j, Lane v) DTCORE_LAMBDA { out[corner + j * rows + i] = v; });
    });
  });
}

}  // namespace

// Here the depth may be the number of channels, so it is cut into parts that stay in cache.
void multiply(Index rows, Index columns, Index depth, const double* a, Factor b, Lane* out,
              const Lane* base) {
  constexpr Index kDepthInCache = 128;
  for (Index k = 0; k < depth; k += kDepthInCache) {
    multiply_lanes(rows, columns, std::min(kDepthInCache, depth - k), a + k * rows,
                   {b.data + k * b.down, b.down, b.across}, out, k ? out : base);
  }
}

void multiply(Index rows, Index columns, Index depth, const Lane* a, Factor b, Lane* out,
              const Lane* base) {
  multiply_lanes(rows, columns, depth, a, b, out, base);
}

Lane dot(const Lane* a, const Lane* b, Index count) {
  Lane parts[4] = {};
  Index i = 0;
  for (; i + 4 <= count; i += 4) {
    for (int part = 0; part < 4; ++part) parts[part] += a[i + part] * b[i + part];
  }
  for (; i < count; ++i) parts[0] += a[i] * b[i];
  return parts[0] + parts[1] + parts[2] + parts[3];
}

void add_pooled(const Lane* matrix, Matrix& total) {
  double* to = total.data();
  const Index size = total.size();
  Index i = 0;
  for (; i + kSourceLanes <= size; i += kSourceLanes) {
    Lane entries[kSourceLanes];
    DTCORE_UNROLL for (int l = 0; l < kSourceLanes; ++l) entries[l] = matrix[i + l];
    store(to + i, load(to + i) + sum_each(entries));
  }
  for (; i < size; ++i) to[i] += sum_lanes(matrix[i]);
}

void SourcePanel::pack(const Sources& sources, const Index* index, Index count, bool by_channel) {
  const TextureStack& stack = sources.stack;
  const Index T = sources.frames;
  n = stack.n, m = stack.m;
  A = memory_.reserve((T + 4) * n * n + m * n + (by_channel ? 2 * m : 0));
  Q = A + n * n, sum_P = Q + n * n, P_ = sum_P + n * n, Ct = P_ + T * n * n;
  Lane* moved = Ct + m * n;
  channel_r = by_channel ? moved + n * n : nullptr;
  channel_total = by_channel ? channel_r + m : nullptr;

  Index own[kSourceLanes];
  for (int l = 0; l < kSourceLanes; ++l) {
    own[l] = index[std::min<Index>(l, count - 1)];
    r[l] = stack.variance(own[l], 0);
    for (Index j = 0; by_channel && j < m; ++j) channel_r[j][l] = stack.variance(own[l], j);
  }
  // The stack is row-major, so this gives the transpose.
  const auto read = [&](const double* all, Index size, Lane* to) {
    for (Index i = 0; i < size; ++i) {
      Lane entry;
      for (int l = 0; l < kSourceLanes; ++l) entry[l] = all[own[l] * size + i];
      to[i] = entry;
    }
  };
  read(stack.A, n * n, moved);
  read(stack.Q, n * n, Q);
  read(stack.S, n * n, P_);
  read(stack.C, m * n, Ct);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) A[j * n + i] = moved[i * n + j];
  }

  std::copy_n(P_, n * n, sum_P);
  for (Index t = 1; t < T; ++t) {
    multiply(n, n, n, A, transposed(P(t - 1), n), moved);
    multiply(n, n, n, moved, transposed(A, n), P_ + t * n * n, Q);
    for (Index i = 0; i < n * n; ++i) sum_P[i] += P(t)[i];
  }
  total = by_channel ? Lane{} : static_cast<double>(T * m) * r;
  for (Index first = 0; first < m; first += n) {
    const Index channels = std::min(n, m - first);
    multiply(n, channels, n, sum_P, plain(Ct + first * n, n), moved);
    for (Index j = first; j < first + channels; ++j) {
      Lane variance = dot(moved + (j - first) * n, Ct + j * n, n);
      if (by_channel) channel_total[j] = variance += static_cast<double>(T) * channel_r[j];
      total += variance;
    }
  }
}

}  // namespace dtcore
