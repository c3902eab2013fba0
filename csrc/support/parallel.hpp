// A parallel-for on threads that are forked and joined in each call, so it survives fork().
#pragma once

#include <chrono>
#include <functional>

#include "support/simd.hpp"

namespace dtcore {

// How often long work looks for a reason to stop.
constexpr auto kPollInterval = std::chrono::milliseconds(50);

struct Workers {
  int count = 1;
  // Run now and then on the calling thread, between tasks. It throws to cancel the work.
  std::function<void()> poll;

  // These workers, but no more of them than `flops` of work can keep busy.
  Workers sized_for(double flops) const;
};

// Calls body(task, worker) once for each task in [0, tasks), with worker in [0, workers.count).
// Tasks go to whichever worker is free: for results that do not depend on the number of threads,
// use `worker` only to pick scratch memory, and reduce in the order of `task`.
// Denormal numbers are flushed to zero inside `body`. The first exception is rethrown.
void parallel_for(const Workers& workers, Index tasks, const std::function<void(Index, int)>& body);

// For loops inside one long task: throws if the enclosing parallel_for was cancelled.
void check_cancelled();

// For plans, whose length shows only as they grow: throws std::bad_alloc, with advice, once they
// take this many bytes and that is a quarter of the machine's memory.
void check_plan_size(double bytes);

}  // namespace dtcore
