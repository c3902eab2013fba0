#include "lds/information.hpp"

#include <utility>

#include "support/parallel.hpp"

namespace dtcore {
namespace {

constexpr Index kFlushed = 4;  // frames summed in the kernel's own precision

// One step of the backward information recursion: out = base + C' slab + F' later.
// Either product is left out if its lanes are null.
template <class T, int SlabLanes = kLanes<T>>
DTCORE_INLINE void backward_step(const InformationPlan& plan, const T* base, const T* slab,
                                 const T* Ft, const T* later, T* out) {
  using V = Vector<T>;
  const Index n = plan.n, *unit = plan.unit.data(), *dense = plan.dense.data();
  const Index depth = slab ? plan.dense.size() : 0;
  for_blocks<kTileRows>(n, [&](Index i0, auto height) DTCORE_LAMBDA {
    Tile<V, height, kTileColumns> tile{};
    if (slab && !plan.unit.empty()) {
      tile.each([&](int i, int j, V& v)
                    DTCORE_LAMBDA { v = lanes_of(slab, SlabLanes)(unit[i0 + i], j); });
    }
    tile.add(0, depth, coefficients(plan.numbers<T>() + i0, n),
             [=](Index k, int j) DTCORE_LAMBDA { return lanes_of(slab, SlabLanes)(dense[k], j); });
    tile.add(0, later ? n : 0, coefficients(Ft + i0, n), lanes_of(later));
    tile.each([&](int i, int j, V v) DTCORE_LAMBDA {
      store(out + (i0 + i) * kLanes<T> + j * kWidth<T>, v + lanes_of(base)(i0 + i, j));
    });
  });
}

// a' E a = |L' a|^2, where E = L L'.
template <class T>
DTCORE_INLINE Lanes<T> quadratic_form(const T* Lt, Index n, const T* a) {
  using V = Vector<T>;
  Lanes<T> total{};
  for_blocks<kTileRows>(n, [&](Index i0, auto height) DTCORE_LAMBDA {
    Tile<V, height, kTileColumns> tile{};
    tile.add_upper_triangle(i0, coefficients(Lt + i0, n), lanes_of(a));
    tile.add(i0 + height, n, coefficients(Lt + i0, n), lanes_of(a));
    tile.each([&](int, int j, V v) DTCORE_LAMBDA { total.v[0][j] += v * v; });
  });
  return total;
}

// out = base + C' slab.
template <class T, int SlabLanes = kLanes<T>>
DTCORE_NOINLINE void project(const InformationPlan& plan, const T* base, const T* slab, T* out) {
  backward_step<T, SlabLanes>(plan, base, slab, plan.numbers<T>(), nullptr, out);
}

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
  for (int first = 0; first < L; first += kHalf) {
    if (first < panel.group) project<double, L>(plan, zero, offsets_.data() + first, c);
    for (Index i = 0; i < n; ++i) {
      for (int l = 0; l < kHalf; ++l) out[i * L + first + l] = c[i * kHalf + l];
    }
  }
}

template <class T>
void InformationLikelihood<T>::run(const InformationPlan& plan, const Panel<T>& panel) {
  using V = Vector<T>;
  const Index n = plan.n, group = panel.group;
  const T* numbers = plan.numbers<T>();
  // In a small group the lanes beyond it run on later frames or on the next row, and are ignored.
  T* c = scratch_.zeros(4 * n * L);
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
    // A full group has one slab for each frame, which `backward_step` projects. In a smaller group
    // several frames share a slab, so it is projected once, beforehand.
    const Index first = (panel.frames - left) * group, column = first % L;
    const T* slab = panel.slab(first / L);
    if (group < L && (left == 1 || column + group == L)) project(plan, c_mean, slab, c);
    std::swap(a, later);
    backward_step(plan, group < L ? c + column : c_mean, group < L ? nullptr : slab,
                  numbers + plan.step(std::max<Index>(left - 1, 1)), later, a);
    if (left % kFlushed == 1 && left > 1) accumulate(std::exchange(recent, {}), 0, running);
    if (left % 4096 == 0) check_cancelled();
    if (panel.length[running - 1] == left) {
      const T *Lt = numbers + plan.starts.at(left).at, *x0 = Lt + n * n;
      Lanes<T> start = quadratic_form(Lt, n, a);
      start.add(0, n, coefficients(x0, 1), lanes_of(a));
      accumulate(std::exchange(recent, {}), 0, running);
      const Index before = running;
      if (left == panel.frames) running = 0;
      while (running > 0 && panel.length[running - 1] == left) --running;
      accumulate(start, running, before);
      if (running == 0) break;
    }
    quadratic_form(numbers + plan.step(left) + n * n, n, a).each([&](int, int j, V v) {
      recent.v[0][j] += v;
    });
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
