#include "lds/accumulator.hpp"

namespace dtcore {
namespace {

// Rows of a matrix that is stored in slabs as wide as a panel's.
template <class T>
struct Rows {
  const T* data;
  Index row_stride, slab_stride;
};

// sum += a b', over the columns of `slabs` slabs.
template <class T>
DTCORE_NOINLINE void add_outer(Rows<T> a, Rows<T> b, Index slabs, Matrix& sum) {
  using V = Vector<T>;
  constexpr int W = kWidth<T>;
  constexpr Index kSlabsInCache = 32;
  double* out = sum.data();
  const Index rows = sum.rows();
  for (Index first = 0; first < slabs; first += kSlabsInCache) {
    const T *left = a.data + first * a.slab_stride, *right = b.data + first * b.slab_stride;
    const Index depth = std::min(slabs - first, kSlabsInCache);
    for_blocks<kTileColumns>(rows, [&](Index j0, auto width) DTCORE_LAMBDA {
      for_blocks<kTileRows>(sum.cols(), [&](Index i0, auto height) DTCORE_LAMBDA {
        Tile<V, height, width> tile{};
        for (Index s = 0; s < depth; ++s) {
          const T* from_a = left + s * a.slab_stride + j0 * a.row_stride;
          const T* from_b = right + s * b.slab_stride + i0 * b.row_stride;
          tile.add(
              0, kTileColumns,
              [&](int i, Index k) DTCORE_LAMBDA { return load(from_b + i * b.row_stride + k * W); },
              [&](Index k, int j)
                  DTCORE_LAMBDA { return load(from_a + j * a.row_stride + k * W); });
        }
        tile.each([&](int i, int j, V v)
                      DTCORE_LAMBDA { out[(i0 + i) * rows + j0 + j] += sum_lanes(v); });
      });
    });
  }
}

}  // namespace

template <class T>
void Accumulator<T>::add(Panel<T>& panel, const double* weights, Statistics& sums) {
  using V = Vector<T>;
  constexpr int W = kWidth<T>;
  smoother_.run(panel);
  const Index n = n_, slabs = panel.slabs, stride = smoother_.stride;
  std::array<T, L> weight{}, frames{};
  for (Index g = 0; g < panel.count; ++g) {
    weight[g] = weights[g];
    frames[g] = weights[g] * panel.length[g];
    sums.sequences += weights[g];
    sums.frames += weights[g] * panel.length[g];
    sums.yy += weights[g] * panel.energy[g];
  }
  fold_lanes(weight, panel.group);

  // The weighted states, then their sums over time, which pair with the panel's origin slab.
  T* weighted = weighted_.reserve((slabs + 1) * n * L);
  for (Index i = 0; i < n; ++i) {
    const T* state = smoother_.state(i);
    for (int l = 0; l < L; l += W) {
      const V w = load(&weight[l]);
      V total{};
      for (Index s = 0; s < slabs; ++s) {
        const V v = load(state + s * L + l) * w;
        store(weighted + (s * n + i) * L + l, v);
        total += v;
      }
      store(weighted + (slabs * n + i) * L + l, total);
      sums.x[i] += sum_lanes(total);
    }
  }
  const Rows<T> wx{weighted, L, n * L};
  add_outer({panel.slab(0), L, panel.m * L}, wx, slabs + 1, sums.yx);
  add_outer({smoother_.state(0), stride, L}, wx, slabs, sums.xx);
  add_outer({smoother_.state(0) + panel.group, stride, L}, wx, slabs, sums.lag);
  add_ends(panel, weights, sums);

  for (Index j = 0; j < panel.m; ++j) {
    V total{}, squares{};
    for (int l = 0; l < L; l += W) {
      const V origin = load(panel.slab(slabs) + j * L + l), v = origin * load(&frames[l]);
      total += v;
      squares += v * origin;
    }
    sums.y[j] += sum_lanes(total);
    sums.yy += sum_lanes(squares);
    if (sums.channel_yy.size() == 0) continue;
    for (Index s = 0; s < slabs; ++s) {
      for (int l = 0; l < L; l += W) {
        const V deviation = load(panel.slab(s) + j * L + l);
        squares += deviation * deviation * load(&weight[l]);
      }
    }
    sums.channel_yy[j] += sum_lanes(squares);
  }
}

template <class T>
void Accumulator<T>::add_ends(const Panel<T>& panel, const double* weights,
                              Statistics& sums) const {
  const Index n = n_, count = panel.count;
  Matrix end(n, count), weighted(count, n + 1);  // the last column gives the sums of the states
  for (const bool first : {true, false}) {
    std::array<Index, L> column;
    for (Index g = 0; g < count; ++g) {
      column[g] = (first ? panel.start[g] : panel.frames - 1) * panel.group + g;
    }
    for (Index i = 0; i < n; ++i) {
      const T* state = smoother_.state(i);
      for (Index g = 0; g < count; ++g) end(i, g) = weighted(g, i) = state[column[g]];
    }
    weighted.col(n).setOnes();
    weighted.array().colwise() *= Eigen::Map<const Eigen::ArrayXd>(weights, count);
    const Matrix moments = mul(end, weighted);
    (first ? sums.xx_first : sums.xx_last) += moments.leftCols(n);
    (first ? sums.x_first : sums.x_last) += moments.col(n);
  }
}

template class Accumulator<float>;
template class Accumulator<double>;

}  // namespace dtcore
