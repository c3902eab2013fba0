#include "lds/statistics.hpp"

#include "lds/sensitivity.hpp"
#include "lds/smoother.hpp"

namespace dtcore {
namespace {

constexpr int L = kLanes<double>, W = kWidth<double>;
using V = Vector<double>;

// Rows of a matrix that is stored in slabs of L columns.
struct Rows {
  const double* data;
  Index row_stride, slab_stride;
};

// sum += a b', over the columns of `slabs` slabs.
void add_outer(Rows a, Rows b, Index slabs, Matrix& sum) {
  constexpr Index kSlabsInCache = 32;
  double* out = sum.data();
  const Index rows = sum.rows();
  for (Index first = 0; first < slabs; first += kSlabsInCache) {
    const double *left = a.data + first * a.slab_stride, *right = b.data + first * b.slab_stride;
    const Index depth = std::min(slabs - first, kSlabsInCache);
    for_blocks<kTileColumns>(rows, [&](Index j0, auto width) DTCORE_LAMBDA {
      for_blocks<kTileRows>(sum.cols(), [&](Index i0, auto height) DTCORE_LAMBDA {
        Tile<V, height, width> tile{};
        for (Index s = 0; s < depth; ++s) {
          const double* from_a = left + s * a.slab_stride + j0 * a.row_stride;
          const double* from_b = right + s * b.slab_stride + i0 * b.row_stride;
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

// Adds the moments of the smoothed means of panel after panel.
class Accumulator {
 public:
  explicit Accumulator(const SmootherPlan& plan) : smoother_(plan), n_(plan.model.n()) {}

  // `weight` has an entry for each lane.
  void add(Panel<double>& panel, const std::array<double, L>& weight, Statistics& sums) {
    smoother_.run(panel);
    const Index n = n_, slabs = panel.slabs, stride = smoother_.stride, group = panel.group;

    // The weighted states, then their sums over time, which pair with the panel's origin slab.
    double* weighted = weighted_.reserve((slabs + 1) * n * L);
    for (Index i = 0; i < n; ++i) {
      for (int l = 0; l < L; l += W) {
        V total{};
        for (Index s = 0; s < slabs; ++s) {
          const V v = load(smoother_.state(i) + s * L + l) * load(&weight[l]);
          store(weighted + (s * n + i) * L + l, v);
          total += v;
        }
        store(weighted + (slabs * n + i) * L + l, total);
        sums.x[i] += sum_lanes(total);
      }
    }
    const Rows wx{weighted, L, n * L};
    add_outer({panel.slab(0), L, panel.m * L}, wx, slabs + 1, sums.yx);
    add_outer({smoother_.state(0), stride, L}, wx, slabs, sums.xx);
    add_outer({smoother_.state(0) + group, stride, L}, wx, slabs, sums.lag);

    double *end = ends_.zeros(2 * n * L), *weighted_end = end + n * L;
    for (const bool first : {true, false}) {
      for (Index g = 0; g < panel.count; ++g) {
        const Index column = (first ? panel.start[g] : panel.frames - 1) * group + g;
        for (Index i = 0; i < n; ++i) {
          end[i * L + g] = smoother_.state(i)[column];
          weighted_end[i * L + g] = weight[g] * end[i * L + g];
          if (first) sums.x_first[i] += weighted_end[i * L + g];
        }
      }
      add_outer({end, L, 0}, {weighted_end, L, 0}, 1, first ? sums.xx_first : sums.xx_last);
    }

    std::array<double, L> frames{};
    for (Index g = 0; g < panel.count; ++g) {
      frames[g] = weight[g] * panel.length[g];
      sums.sequences += weight[g];
      sums.frames += frames[g];
      sums.yy += weight[g] * panel.energy[g];
    }
    V squares{};
    for (Index j = 0; j < panel.m; ++j) {
      V total{};
      for (int l = 0; l < L; l += W) {
        const V origin = load(panel.slab(slabs) + j * L + l), v = origin * load(&frames[l]);
        total += v;
        squares += v * origin;
      }
      sums.y[j] += sum_lanes(total);
    }
    sums.yy += sum_lanes(squares);
  }

 private:
  Smoother smoother_;
  Index n_;
  Buffer<double> weighted_, ends_;
};

// Adds the smoothed covariances, which depend on the lengths alone.
void add_covariances(const SmootherPlan& plan, const LengthWeights& lengths, Statistics& sums) {
  plan.covariances(lengths, [&](Index left, const Matrix& H, const Matrix& cross) {
    sums.xx += H;
    sums.lag += cross;
    if (left == 1) sums.xx_last += H;
  });
  for (const auto& [length, weight] : lengths) sums.xx_first += weight * plan.start(length).E;
}

// A model, and the sequences that have weight under it.
struct Cluster {
  std::vector<Index> members;
  std::vector<Group> groups;
  SmootherPlan plan;
};

}  // namespace

Statistics::Statistics(Index n, Index m)
    : y(Column::Zero(m)),
      x(Column::Zero(n)),
      x_first(x),
      yx(Matrix::Zero(m, n)),
      xx(Matrix::Zero(n, n)),
      xx_first(xx),
      xx_last(xx),
      lag(xx) {}

Statistics& Statistics::operator+=(const Statistics& other) {
  sequences += other.sequences;
  frames += other.frames;
  yy += other.yy;
  y += other.y;
  x += other.x;
  x_first += other.x_first;
  yx += other.yx;
  xx += other.xx;
  xx_first += other.xx_first;
  xx_last += other.xx_last;
  lag += other.lag;
  return *this;
}

std::vector<Statistics> collect(const TextureStack& models, const Sequences& Y,
                                const double* weights, const Sources* sources,
                                const Workers& available) {
  const Index K = models.count, n = models.n, m = models.m;
  const double frame_flops = 8 * n * (m + n) + 100 + (sources ? 60 * n * n * n : 0);
  const Workers workers = available.sized_for(Y.frames() * frame_flops);

  std::vector<Cluster> clusters(K);
  for (Index i = 0; i < Y.count; ++i) {
    for (Index k = 0; k < K; ++k) {
      if (weights[i * K + k] > 0) clusters[k].members.push_back(i);
    }
  }
  std::vector<Statistics> totals(K, Statistics(n, m));
  parallel_for(workers, K, [&](Index k, int) {
    auto& [members, groups, plan] = clusters[k];
    if (members.empty()) return;
    groups = make_groups(Y, members, L);
    plan = SmootherPlan(models[k], Y.lengths[members[0]]);
    LengthWeights lengths;
    for (Index i : members) lengths[Y.lengths[i]] += weights[i * K + k];
    add_covariances(plan, lengths, totals[k]);
  });

  // Chunks depend on the data alone and are added in order, so threads cannot change the result.
  struct Chunk {
    Index k, begin, end;
  };
  constexpr Index kMostChunks = 16;
  constexpr double kLeastFlops = 2e6;
  std::vector<Chunk> chunks;
  for (Index k = 0; k < K; ++k) {
    const Index count = clusters[k].groups.size();
    if (count == 0) continue;
    const Index least = kLeastFlops / (L * Y.lengths[clusters[k].members[0]] * frame_flops);
    const Index size = std::max(ceil_div(count, kMostChunks), least);
    for (Index i = 0; i < count; i += size) chunks.push_back({k, i, std::min(i + size, count)});
  }
  std::vector<Statistics> parts(chunks.size(), Statistics(n, m));
  std::vector<Panel<double>> panels(workers.count);
  parallel_for(workers, chunks.size(), [&](Index task, int worker) {
    const auto [k, begin, end] = chunks[task];
    const auto& [members, groups, plan] = clusters[k];
    Panel<double>& panel = panels[worker];
    Accumulator accumulator(plan);
    std::vector<WeightedSource> weighted_sources;
    for (Index i = begin; i < end; ++i) {
      check_cancelled();
      const Index* member = &members[groups[i].first];
      panel.pack(Y, member, groups[i].count, Align::end);
      std::array<double, L> weight{};
      for (Index g = 0; g < panel.count; ++g) {
        weight[g] = weights[member[g] * K + k];
        if (sources) weighted_sources.push_back({sources->index[member[g]], weight[g]});
      }
      fold_lanes(weight, panel.group);
      accumulator.add(panel, weight, parts[task]);
    }
    if (sources) add_sensitivity(plan, *sources, weighted_sources, parts[task]);
  });
  for (std::size_t task = 0; task < chunks.size(); ++task) totals[chunks[task].k] += parts[task];
  return totals;
}

}  // namespace dtcore
