#include "lds/states.hpp"

#include <numeric>
#include <optional>

#include "lds/filter.hpp"
#include "lds/frame_filter.hpp"
#include "lds/smoother.hpp"
#include "support/small.hpp"

namespace dtcore {
namespace {

constexpr int L = kLanes<double>;

// The row at which each sequence's results begin.
std::vector<Index> first_frames(const Sequences& Y) {
  std::vector<Index> rows(Y.count);
  std::exclusive_scan(Y.lengths, Y.lengths + Y.count, rows.begin(), Index{0});
  return rows;
}

// Calls visit(i, row) for each sequence, whose results begin at that row.
template <class Visit>
void for_sequences(const Sequences& Y, Index n, const Workers& workers, Visit visit) {
  const std::vector<Index> rows = first_frames(Y);
  parallel_for(workers.sized_for(Y.frames() * frame_flops(n, Y.m)), Y.count,
               [&](Index i, int) { visit(i, rows[i]); });
}

// Calls visit(kernel, panel, rows) for each panel of Y, where sequence g of the panel is to be
// written to rows[g], and `kernel` is the calling thread's own Kernel(arguments...).
template <class Kernel, class T, class Visit, class... Arguments>
void for_panels(const Sequences& Y, Align align, Index width, T* out, const Workers& available,
                Visit visit, const Arguments&... arguments) {
  std::vector<Index> members = all_members(Y);
  const std::vector<Index> first_frame = first_frames(Y);
  const auto groups = make_groups(Y, members, L);
  const Workers workers = available.sized_for(4 * Y.frames() * Y.m * std::min<Index>(width, 10));
  std::vector<Panel<double>> panels(workers.count);
  std::vector<std::optional<Kernel>> kernels(workers.count);
  parallel_for(workers, groups.size(), [&](Index task, int worker) {
    const auto [first, count] = groups[task];
    T* rows[L];
    for (Index g = 0; g < count; ++g) rows[g] = out + first_frame[members[first + g]] * width;
    panels[worker].pack(Y, &members[first], count, align);
    if (!kernels[worker]) kernels[worker].emplace(arguments...);
    visit(*kernels[worker], panels[worker], rows);
  });
}

// Writes value(i, column) for every frame of every sequence of a panel.
template <class T, class Value>
void unpack(const Panel<double>& panel, Index width, T* const* rows, Value value) {
  for (Index g = 0; g < panel.count; ++g) {
    for (Index t = 0; t < panel.length[g]; ++t) {
      const Index column = (panel.start[g] + t) * panel.group + g;
      for (Index i = 0; i < width; ++i) rows[g][t * width + i] = static_cast<T>(value(i, column));
    }
  }
}

}  // namespace

template <class T>
void read_values(const Sequences& Y, const Workers& workers, T* out) {
  if (Y.missing) {
    Column frame(Y.m);
    for (Index i = 0; i < Y.count; ++i) {
      for (Index t = 0; t < Y.lengths[i]; ++t) {
        Y.read_frame(i, t, frame.data());
        out = std::copy_n(frame.data(), Y.m, out);
      }
    }
    return;
  }
  for_panels<int>(
      Y, Align::start, Y.m, out, workers, [](int, const Panel<double>& panel, T* const* rows) {
        unpack(panel, panel.m, rows, [&](Index j, Index column) { return panel.value(j, column); });
      });
}
template void read_values(const Sequences&, const Workers&, float*);
template void read_values(const Sequences&, const Workers&, double*);

void filtered_means(const FilterPlan& plan, const Sequences& Y, const Workers& workers,
                    double* out) {
  for_panels<Filter>(Y, Align::start, plan.A.rows(), out, workers,
                     [&](Filter& filter, Panel<double>& panel, double* const* rows) {
                       if (plan.gains.size()) panel.whiten(plan.gains.data());
                       filter.run(plan, panel, rows);
                     });
}

void smoothed_means(const SmootherPlan& plan, const Sequences& Y, const Workers& workers,
                    double* out) {
  const Index n = plan.model.n();
  for_panels<Smoother<double>>(
      Y, Align::end, n, out, workers,
      [&](Smoother<double>& smoother, Panel<double>& panel, double* const* rows) {
        smoother.run(panel);
        unpack(panel, n, rows, [&](Index i, Index column) { return smoother.state(i)[column]; });
      },
      plan);
}

void filter_by_frame(const Texture& model, const Sequences& Y, const Workers& workers,
                     double* scores, double* means, double* covariances) {
  const Index n = model.n();
  for_sequences(Y, n, workers, [&](Index i, Index row) {
    FrameFilter::of(model)->run(Y, i, scores + row, means ? means + row * n : nullptr,
                                means ? covariances + row * n * n : nullptr);
  });
}

void smooth_by_frame(const Texture& model, const Sequences& Y, const Workers& workers,
                     Moments out) {
  const Index p = padded_size(model.n());
  for_sequences(Y, p, workers, [&](Index i, Index row) {
    smooth_frames(model, Y, i,
                  {out.means + row * p, out.covariances + row * p * p, out.cross + row * p * p});
  });
}

void smoothed_covariances(const SmootherPlan& plan, Index length, double* H, double* cross) {
  const Index n = plan.model.n();
  plan.covariances({{length, 1.0}}, [&](Index left, const Matrix& now, const Matrix& lagged) {
    const Index t = length - left;
    std::copy_n(now.data(), n * n, H + t * n * n);
    if (t > 0) write_rows(lagged, cross + (t - 1) * n * n);
  });
}

}  // namespace dtcore
