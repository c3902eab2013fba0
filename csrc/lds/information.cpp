#include "lds/information.hpp"

#include <utility>

#include "lds/information_step.hpp"
#include "support/parallel.hpp"

namespace dtcore {
namespace {

constexpr Index kFlushed = 4;  // frames summed in the kernel's own precision

// Calls visit(start, first, last) for each run of lanes whose sequences have one length.
template <class T, class Visit>
DTCORE_INLINE void for_lengths(const InformationPlan& plan, const Panel<T>& panel, Visit visit) {
  for (Index first = 0, last; first < panel.count; first = last) {
    for (last = panel.count; panel.length[last - 1] != panel.length[first];) --last;
    visit(plan.starts.at(panel.length[first]), first, last);
  }
}

}  // namespace

template <class T>
void InformationLikelihood<T>::prepare(const InformationPlan& plan, const Panel<T>& panel) {
  std::array<double, L> offset;
  if (panel.centred) {
    offset.fill(plan.mean_energy);
  } else {
    double* to = offsets_.reserve(panel.m * L + 2 * plan.n * kLanes<double>);
    offset = panel.write_offsets(plan.mean.data(), to);
  }
  const double precision = 1 / plan.r;
  for_lengths(plan, panel, [&](const InformationPlan::Start start, Index first, Index last) {
    const double length = panel.length[first];
    const double least_fraction = 1.0 / (1 + ceil_div(panel.length[first] - 1, kFlushed));
    for (Index g = first; g < last; ++g) {
      energy_[g] = (panel.energy[g] + length * offset[g]) * precision;
      error[g] = start.rounding.in_kernel<T>(energy_[g], energy_[g] * least_fraction);
    }
  });
}

// The origin (a sequence's temporal mean less the model's) is added to every frame, so its rounding
// error would accumulate. It is therefore projected in float64.
template <class T>
void InformationLikelihood<T>::project_origin(const InformationPlan& plan, const Panel<T>& panel,
                                              T* out) {
  constexpr int kHalf = kLanes<double>;
  const Index n = plan.n;
  if (panel.centred) {
    for (Index i = 0; i < n; ++i) std::fill_n(out + i * L, L, -plan.projected_mean[i]);
    return;
  }
  double *zero = offsets_.data() + panel.m * L, *c = zero + n * kHalf;
  std::fill_n(zero, n * kHalf, 0);
  const StepKernel<double> step = step_kernel<double>(n);
  for (int first = 0; first < L; first += kHalf) {
    const double* offsets = offsets_.data() + first * panel.m;
    if (first < panel.group) step(plan, {zero, offsets, nullptr, nullptr, c, nullptr, nullptr});
    for (Index i = 0; i < n; ++i) {
      for (int l = 0; l < kHalf; ++l) out[i * L + first + l] = c[i * kHalf + l];
    }
  }
}

template <class T>
void InformationLikelihood<T>::run(const InformationPlan& plan, const Panel<T>& panel) {
  const StepKernel<T> step = step_kernel<T>(plan.n);
  const Index n = plan.n, group = panel.group;
  const T* numbers = plan.numbers<T>();
  // In a small group the lanes beyond it run on later frames or on the next row, and are ignored.
  T* c = group < L ? scratch_.zeros(4 * n * L) : scratch_.reserve(4 * n * L);
  T *c_mean = c + n * L, *a = c_mean + n * L, *later = a + n * L;

  std::array<double, L> explained{}, peak{};
  Lanes<T> recent{};  // the last few frames' part of `explained`
  const auto accumulate = [&](Lanes<T> part, int first, int last) {
    const auto lanes = spill<T>(part);
    for (int l = 0; l < L; ++l) {
      const double value = l >= first && l < last ? lanes[l] : 0;
      explained[l] += value;
      peak[l] = std::max(peak[l], value);
    }
  };
  project_origin(plan, panel, c_mean);
  Index running = panel.count;  // lanes end from the last, the shortest
  for (Index left = 1;; ++left) {
    // A full group has one slab for each frame, which its step projects. In a smaller group
    // several frames share a slab, so it is projected once, beforehand.
    const Index first = (panel.frames - left) * group, column = first % L;
    const T* slab = panel.slab(first / L);
    if (group < L && (left == 1 || column + group == L)) {
      step(plan, {c_mean, slab, nullptr, nullptr, c, nullptr, nullptr});
    }
    panel.prefetch();
    std::swap(a, later);
    InformationStep<T> frame{group < L ? c + column : c_mean,
                             group < L ? nullptr : slab,
                             numbers + plan.step(std::max<Index>(left - 1, 1)),
                             left > 1 ? later : nullptr,
                             a,
                             numbers + plan.step(left) + n * n,
                             &recent};
    if (left % kFlushed == 1 && left > 1) accumulate(std::exchange(recent, {}), 0, running);
    if (left % 4096 == 0) check_cancelled();
    if (panel.length[running - 1] == left) {  // it is the first frame of some sequences
      Lanes<T> start{};
      InformationStep<T> opening = frame;
      opening.Lt = numbers + plan.starts.at(left).at;
      opening.explained = &start;
      step(plan, opening);
      start.add(0, n, coefficients(opening.Lt + n * n, 1), lanes_of(a));
      accumulate(std::exchange(recent, {}), 0, running);
      const Index before = running;
      if (left == panel.frames) running = 0;
      while (running > 0 && panel.length[running - 1] == left) --running;
      accumulate(start, running, before);
      if (running == 0) break;
      frame.base = a;  // which is known now
      frame.slab = frame.later = nullptr;
    }
    step(plan, frame);
  }

  const double precision = 1 / plan.r;
  for_lengths(plan, panel, [&](const InformationPlan::Start start, Index first, Index last) {
    for (Index g = first; g < last; ++g) {
      const double quadratic = energy_[g] + start.prior - explained[g] * precision;
      log_likelihood[g] = start.log_normalizer - 0.5 * quadratic;
      error[g] = start.rounding.in_kernel<T>(energy_[g], peak[g] * precision) +
                 start.rounding.in_plan(energy_[g], peak[g] * precision, quadratic);
    }
  });
}

template class InformationLikelihood<float>;
template class InformationLikelihood<double>;

}  // namespace dtcore
