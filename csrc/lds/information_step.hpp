// One frame of the information-form likelihood of information_plan.hpp, for a panel's lanes.
// Scoring spends nearly all its time here.
#pragma once

#include "lds/information_plan.hpp"
#include "lds/panel.hpp"

namespace dtcore {

// Each operand is a matrix of the plan, or rows of lanes.
template <class T>
struct InformationStep {
  // a = base + C' slab + F' later. Either product is left out if its lanes are null.
  const T *base, *slab, *Ft, *later;
  T* a;
  // Unless `Lt` is null, a' E a = |L' a|^2 is then added to `explained`.
  const T* Lt;
  Lanes<T>* explained;
};

template <class T>
using StepKernel = void (*)(const InformationPlan&, const InformationStep<T>&);

// The kernel for n states. Those for a few states are compiled for their size: their loops are so
// short that counting and addressing would take as long as the arithmetic.
template <class T>
StepKernel<T> step_kernel(Index n);

}  // namespace dtcore
