#include "lds/statistics.hpp"

#include "lds/accumulator.hpp"
#include "lds/frame_filter.hpp"
#include "lds/frame_smoother.hpp"
#include "lds/sensitivity.hpp"

namespace dtcore {
namespace {

// Adds the smoothed covariances, which depend on the lengths alone.
void add_covariances(const SmootherPlan& plan, const LengthWeights& lengths, Statistics& sums) {
  plan.covariances(lengths, [&](Index left, const Matrix& H, const Matrix& cross) {
    sums.xx += H;
    sums.lag += cross;
    if (left == 1) sums.xx_last += H;
  });
  for (const auto& [length, weight] : lengths) sums.xx_first += weight * plan.start(length).E;
}

// Whether rounding in the smoother, which E and I amplify, leaves float32 enough digits.
bool smooths_in_single(const SmootherPlan& plan, Index length) {
  const auto& step = plan.step(length);
  return (step.E + plan.start(length).E).diagonal().dot(step.I.diagonal()) < 1e3;
}

// A model, and the sequences that have weight under it.
struct Cluster {
  std::vector<Index> members;
  std::vector<double> weights;
  std::vector<Group> groups;
  SmootherPlan plan;
  bool single;

  // Adds the groups in [begin, end).
  template <class T>
  void add(const Sequences& Y, Index begin, Index end, Panel<T>& panel, Statistics& sums) const {
    Accumulator<T> accumulator(plan);
    for (Index i = begin; i < end; ++i) {
      check_cancelled();
      panel.pack(Y, &members[groups[i].first], groups[i].count, Align::end);
      const Group next = i + 1 < end ? groups[i + 1] : Group{};
      panel.expect(Y, members.data() + next.first, next.count);
      accumulator.add(panel, &weights[groups[i].first], sums);
    }
  }
};

// Chunks depend on the data alone and are added in order, so threads cannot change the result.
struct Chunk {
  Index k, begin, end;
};

// Cuts model k's `count` items, each of which takes this many flops.
void add_chunks(Index k, Index count, double flops, std::vector<Chunk>& chunks) {
  constexpr Index kMostChunks = 16;
  constexpr double kLeastFlops = 1e7;
  const Index size = std::max<Index>(ceil_div(count, kMostChunks), kLeastFlops / flops);
  for (Index i = 0; i < count; i += size) chunks.push_back({k, i, std::min(i + size, count)});
}

// Adds the sequences that have gaps, which share no covariances.
void add_gapped(const TextureStack& models, const Sequences& Y, const double* weights,
                const std::vector<Precision>& precision, const Workers& workers,
                std::vector<Statistics>& totals) {
  const Index K = models.count;
  const double flops = Y.frames() * frame_flops(models.n, models.m);
  std::vector<std::vector<Index>> members(K);
  std::vector<std::vector<double>> own_weights(K);
  std::vector<Chunk> chunks;
  for (Index k = 0; k < K; ++k) {
    for (Index i = 0; i < Y.count && precision[k] != Precision::skip; ++i) {
      if (!(weights[i * K + k] > 0 && Y.has_gaps(i))) continue;
      members[k].push_back(i);
      own_weights[k].push_back(weights[i * K + k]);
    }
    add_chunks(k, members[k].size(), flops / Y.count, chunks);
  }
  std::vector<Statistics> parts(chunks.size(), Statistics(models.n, models.m, models.by_channel));
  parallel_for(workers.sized_for(flops), chunks.size(), [&](Index task, int) {
    const auto [k, begin, end] = chunks[task];
    add_frames(models[k], Y, &members[k][begin], &own_weights[k][begin], end - begin, parts[task]);
  });
  for (std::size_t task = 0; task < chunks.size(); ++task) totals[chunks[task].k] += parts[task];
}

}  // namespace

Statistics::Statistics(Index n, Index m, bool by_channel)
    : y(Column::Zero(m)),
      x(Column::Zero(n)),
      x_first(x),
      x_last(x),
      yx(Matrix::Zero(m, n)),
      xx(Matrix::Zero(n, n)),
      xx_first(xx),
      xx_last(xx),
      lag(xx),
      channel_yy(Column::Zero(by_channel ? m : 0)) {}

Statistics& Statistics::operator+=(const Statistics& other) {
  sequences += other.sequences;
  frames += other.frames;
  yy += other.yy;
  y += other.y;
  x += other.x;
  x_first += other.x_first;
  x_last += other.x_last;
  yx += other.yx;
  xx += other.xx;
  xx_first += other.xx_first;
  xx_last += other.xx_last;
  lag += other.lag;
  channel_yy += other.channel_yy;
  if (unseen.empty()) {
    unseen = other.unseen;
  } else {
    for (std::size_t j = 0; j < other.unseen.size(); ++j) unseen[j] += other.unseen[j];
  }
  return *this;
}

Matrix augmented(const MatrixRef& xx, const Column& x, double frames) {
  Matrix all(x.size() + 1, x.size() + 1);
  all << xx, x, x.transpose(), frames;
  return all;
}

std::vector<Statistics> collect(const TextureStack& models, const Sequences& Y,
                                const double* weights, const Sources* sources,
                                const std::vector<Precision>& precision, const Workers& available) {
  const Index K = models.count, n = models.n, m = models.m;
  const double flops = 8 * n * (m + n) + 100 + (sources ? 60 * n * n * n : 0);
  const Workers workers = available.sized_for(Y.frames() * flops);

  std::vector<Cluster> clusters(K);
  for (Index i = 0; i < Y.count; ++i) {
    for (Index k = 0; k < K; ++k) {
      if (weights[i * K + k] > 0 && precision[k] != Precision::skip && !Y.has_gaps(i)) {
        clusters[k].members.push_back(i);
      }
    }
  }
  std::vector<Statistics> totals(K, Statistics(0, 0));
  parallel_for(workers, K, [&](Index k, int) {
    if (precision[k] != Precision::skip) totals[k] = Statistics(n, m, models.by_channel);
    auto& [members, own_weights, groups, plan, single] = clusters[k];
    if (members.empty()) return;
    Index longest = 0;
    for (Index i : members) longest = std::max<Index>(longest, Y.lengths[i]);
    plan = SmootherPlan(models[k], longest);
    single = precision[k] == Precision::single && smooths_in_single(plan, longest);
    groups = make_groups(Y, members, single ? kLanes<float> : kLanes<double>);
    LengthWeights lengths;
    for (Index i : members) lengths[Y.lengths[i]] += own_weights.emplace_back(weights[i * K + k]);
    add_covariances(plan, lengths, totals[k]);
  });

  std::vector<Chunk> chunks;
  for (Index k = 0; k < K; ++k) {
    const Index count = clusters[k].groups.size();
    if (count == 0) continue;
    const double frames = clusters[k].groups[0].count * Y.lengths[clusters[k].members[0]];
    add_chunks(k, count, frames * flops, chunks);
  }
  std::vector<Statistics> parts(chunks.size(), Statistics(0, 0));
  std::vector<std::pair<Panel<float>, Panel<double>>> panels(workers.count);
  parallel_for(workers, chunks.size(), [&](Index task, int worker) {
    const auto [k, begin, end] = chunks[task];
    const Cluster& cluster = clusters[k];
    // A model's first chunk needs no sums of its own.
    if (begin > 0) parts[task] = Statistics(n, m, models.by_channel);
    Statistics& sums = begin > 0 ? parts[task] : totals[k];
    if (cluster.single) return cluster.add(Y, begin, end, panels[worker].first, sums);
    cluster.add(Y, begin, end, panels[worker].second, sums);
    if (!sources) return;
    std::vector<WeightedSource> members;
    const Group last = cluster.groups[end - 1];
    for (Index i = cluster.groups[begin].first; i < last.first + last.count; ++i) {
      members.push_back({sources->index[cluster.members[i]], cluster.weights[i]});
    }
    add_sensitivity(cluster.plan, *sources, members, sums);
  });
  for (std::size_t task = 0; task < chunks.size(); ++task) {
    if (chunks[task].begin > 0) totals[chunks[task].k] += parts[task];
  }
  if (Y.missing) add_gapped(models, Y, weights, precision, available, totals);
  return totals;
}

}  // namespace dtcore
