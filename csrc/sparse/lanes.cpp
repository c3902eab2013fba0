#include "sparse/lanes.hpp"

#include "support/tile.hpp"

namespace dtcore::sparse {
namespace {

using Values = Vector<double>;
using Mask = decltype(Values{} < Values{});
constexpr int W = kWidth<double>;
constexpr int kRounds = 6, kFirstSweeps = 4, kLaterSweeps = 1;
constexpr double kLeastPivot = 1e-8;  // atoms that are nearer to dependent are left to exact.hpp

// The problems of one vector of signals. Atoms beyond the dictionary's are zero.
template <int N>
struct Lanes {
  double K[N][N] = {}, inverse[N] = {};  // of the diagonal
  double l1;
  Values c[N] = {}, x[N] = {}, r[N] = {};  // r = c - K x

  Lanes(Gram<double> gram, double l1) : l1(l1) {
    for (Index i = 0; i < gram.size; ++i) {
      std::copy_n(gram.row(i), gram.size, K[i]);
      inverse[i] = K[i][i] > 0 ? 1 / K[i][i] : 0;
    }
  }

  // l1 s, which is r on the support.
  Values bound(int j) const { return x[j] > 0 ? broadcast(l1) : broadcast(-l1); }

  // Sets c, for signals of shape (m, W).
  void correlate(const double* D, Index k, Index m, const double* signals) {
    for (int first = 0; first < N; first += 8) {
      const double* atoms[8];
      for (int i = 0; i < 8; ++i) atoms[i] = D + std::min<Index>(first + i, k - 1) * m;
      Tile<Values, 8, 1> tile{};
      tile.add(
          0, m, [&](int i, Index p) DTCORE_LAMBDA { return atoms[i][p]; },
          [&](Index p, int) DTCORE_LAMBDA { return load(signals + p * W); });
      tile.each([&](int i, int, Values sum) DTCORE_LAMBDA { c[first + i] = sum; });
    }
    std::fill(c + k, c + N, Values{});
  }

  void find_residuals() {
    for (int first = 0; first < N; first += 8) {
      Tile<Values, 8, 1> tile{};
      tile.add(
          0, N, [&](int i, Index j) DTCORE_LAMBDA { return K[j][first + i]; },
          [&](Index j, int) DTCORE_LAMBDA { return x[j]; });
      tile.each([&](int i, int, Values sum) DTCORE_LAMBDA { r[first + i] = c[first + i] - sum; });
    }
  }

  // Minimises over each code in turn.
  void sweep() {
    DTCORE_UNROLL for (int j = 0; j < N; ++j) {
      const Values pull = r[j] + K[j][j] * x[j], high = broadcast(l1);
      const Values below = pull < high ? pull : high, held = below > -high ? below : -high;
      const Values code = (pull - held) * inverse[j], step = code - x[j];
      x[j] = code;
      _Pragma("GCC unroll 32") for (int i = 0; i < N; ++i) r[i] -= K[j][i] * step;
    }
  }

  // Solves on the support of x, with its signs held. Returns the lanes that are then optimal.
  //
  // K[L, L] = U' diag(p) U. An atom outside L gets p = 0, which takes it out of every sum.
  Mask solve() {
    Values U[N][N], p[N], z[N];
    DTCORE_UNROLL for (int j = 0; j < N; ++j) {
      Values weights[N], rest = r[j] - bound(j);
      for (int q = 0; q < j; ++q) {
        weights[q] = U[q][j] * p[q];
        rest -= weights[q] * z[q];
      }
      z[j] = rest;
      for (int first = j / 4 * 4; first < N; first += 4) {
        Values sums[4];
        for (int i = 0; i < 4; ++i) sums[i] = broadcast(K[j][first + i]);
        for (int q = 0; q < j; ++q) {
          for (int i = 0; i < 4; ++i) sums[i] -= weights[q] * U[q][first + i];
        }
        for (int i = 0; i < 4; ++i) U[j][first + i] = sums[i];
      }
      p[j] = ((x[j] != 0) & (U[j][j] > kLeastPivot * K[j][j])) ? 1 / U[j][j] : Values{};
    }
    DTCORE_UNROLL for (int j = N - 1; j >= 0; --j) {
      const Values step = z[j] * p[j];
      x[j] += step;
      for (int q = 0; q < j; ++q) z[q] -= U[q][j] * step;
    }

    find_residuals();
    Mask optimal = ~Mask{};
    for (int j = 0; j < N; ++j) {
      optimal &= (x[j] == 0 ? size_of(r[j]) - l1 : size_of(r[j] - bound(j))) <= kTolerance * l1;
    }
    return optimal;
  }
};

template <int N>
void encode(Gram<double> gram, const double* D, Index m, const double* Y, Index rows, double l1,
            const double* start, double* X, bool* solved) {
  const Index k = gram.size;
  Lanes<N> lanes(gram, l1);
  Buffer<double> buffer;
  double* signals = buffer.reserve(m * W);
  std::fill_n(solved, rows, false);
  for (Index first = 0; first < rows; first += W) {
    const int count = std::min<Index>(W, rows - first);
    std::fill_n(lanes.x, N, Values{});
    for (int lane = 0; lane < W; ++lane) {
      const Index i = first + std::min(lane, count - 1);
      for (Index p = 0; p < m; ++p) signals[p * W + lane] = Y[i * m + p];
      for (Index j = 0; start && j < k; ++j) lanes.x[j][lane] = start[i * k + j];
    }
    lanes.correlate(D, k, m, signals);
    lanes.find_residuals();

    int left = count;
    for (int round = 0; round < kRounds && left > 0; ++round) {
      for (int i = 0; i < (round ? kLaterSweeps : kFirstSweeps); ++i) lanes.sweep();
      const Mask optimal = lanes.solve();
      for (int lane = 0; lane < count; ++lane) {
        if (solved[first + lane] || !optimal[lane]) continue;
        for (Index j = 0; j < k; ++j) X[(first + lane) * k + j] = lanes.x[j][lane];
        solved[first + lane] = true;
        --left;
      }
    }
    if (2 * left > count) return;  // the atoms are too alike for coordinate descent
  }
}

}  // namespace

void encode_in_lanes(Gram<double> gram, const double* D, Index m, const double* Y, Index rows,
                     double l1, const double* start, double* X, bool* solved) {
  with_constant<kMostAtomsInLanes / 8>(ceil_div(gram.size, 8), [&](auto eights) {
    encode<8 * eights>(gram, D, m, Y, rows, l1, start, X, solved);
  });
}

}  // namespace dtcore::sparse
