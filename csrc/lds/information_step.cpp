#include "lds/information_step.hpp"

namespace dtcore {
namespace {

constexpr int kMostFixedStates = 12;

// As `for_blocks`, where Count is known at compile time.
template <int Count, int First = 0, class F>
DTCORE_INLINE void for_fixed_blocks(F f) {
  constexpr int kLeft = Count - First, kBlocks = ceil_div(kLeft, kTileRows);
  constexpr int kSize = ceil_div(kLeft, kBlocks);
  f(First, std::integral_constant<int, kSize>{});
  if constexpr (kBlocks > 1) for_fixed_blocks<Count, First + kSize>(f);
}

// N is the number of states, or 0 for any number.
template <class T, int N>
void run_step(const InformationPlan& plan, const InformationStep<T>& step) {
  using V = Vector<T>;
  const Index n = N ? N : plan.n, *unit = plan.unit.data(), *dense = plan.dense.data();
  const T *base = step.base, *slab = step.slab, *Ft = step.Ft, *later = step.later, *Lt = step.Lt;
  T* a = step.a;
  const auto for_states = [&](auto f) DTCORE_LAMBDA {
    if constexpr (N > 0) {
      for_fixed_blocks<N>(f);
    } else {
      for_blocks<kTileRows>(n, f);
    }
  };
  // Adds the terms of the states from `first` on.
  const auto add_states = [&](auto& tile, Index first, const T* matrix,
                              const T* lanes) DTCORE_LAMBDA {
    if constexpr (N > 0) {
      DTCORE_UNROLL for (int k = 0; k < N; ++k) {
        if (k >= first) tile.add_term(k, kTileRows, coefficients(matrix, n), lanes_of(lanes));
      }
    } else {
      tile.add(first, n, coefficients(matrix, n), lanes_of(lanes));
    }
  };

  for_states([&](Index i0, auto height) DTCORE_LAMBDA {
    Tile<V, height, kTileColumns> tile{};
    if (slab) {
      if (!plan.unit.empty()) {
        tile.each([&](int i, int j, V& v) DTCORE_LAMBDA { v = lanes_of(slab)(unit[i0 + i], j); });
      }
      tile.add(0, plan.dense.size(), coefficients(plan.numbers<T>() + i0, n),
               [=](Index k, int j) DTCORE_LAMBDA { return lanes_of(slab)(dense[k], j); });
    }
    if (later) add_states(tile, 0, Ft + i0, later);
    tile.each([&](int i, int j, V v) DTCORE_LAMBDA {
      store(a + (i0 + i) * kLanes<T> + j * kWidth<T>, v + lanes_of(base)(i0 + i, j));
    });
  });
  if (!Lt) return;

  Lanes<T> total{};
  for_states([&](Index i0, auto height) DTCORE_LAMBDA {
    Tile<V, height, kTileColumns> tile{};
    tile.add_upper_triangle(i0, coefficients(Lt + i0, n), lanes_of(a));
    add_states(tile, i0 + height, Lt + i0, a);
    tile.each([&](int, int j, V v) DTCORE_LAMBDA { total.v[0][j] += v * v; });
  });
  total.each([&](int, int j, V v) DTCORE_LAMBDA { step.explained->v[0][j] += v; });
}

}  // namespace

template <class T>
StepKernel<T> step_kernel(Index n) {
  StepKernel<T> kernel = run_step<T, 0>;
  if (n <= kMostFixedStates) {
    with_constant<kMostFixedStates>(n, [&](auto N) { kernel = run_step<T, decltype(N)::value>; });
  }
  return kernel;
}

template StepKernel<float> step_kernel(Index);
template StepKernel<double> step_kernel(Index);

}  // namespace dtcore
