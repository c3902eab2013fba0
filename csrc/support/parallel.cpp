#include "support/parallel.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

namespace dtcore {
namespace {

using Clock = std::chrono::steady_clock;
constexpr double kFlopsPerThread = 2e6;  // several times the cost of starting one

// States that decay would otherwise spend most of their time in denormal arithmetic.
struct FlushDenormals {
#if defined(__SSE2__)
  unsigned saved = _mm_getcsr();
  FlushDenormals() { _mm_setcsr(saved | _MM_FLUSH_ZERO_ON); }
  ~FlushDenormals() { _mm_setcsr(saved); }
#endif
};

struct Cancelled {};

// What the threads of one parallel_for share.
struct Job {
  const Workers& workers;
  std::atomic<Index> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error{};
  std::thread::id caller = std::this_thread::get_id();
  Clock::time_point polled = Clock::now();

  void check() {
    if (failed) throw Cancelled{};
    if (std::this_thread::get_id() != caller || !workers.poll) return;
    if (Clock::now() - polled < kPollInterval) return;
    workers.poll();
    polled = Clock::now();
  }

  template <class Work>
  void guard(Work work) {
    try {
      work();
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
};

thread_local Job* current_job = nullptr;

}  // namespace

Workers Workers::sized_for(double flops) const {
  return {static_cast<int>(std::clamp<double>(flops / kFlopsPerThread, 1, count)), poll};
}

void check_cancelled() {
  if (current_job) current_job->check();
}

void check_plan_size(double bytes) {
  struct TooLarge : std::bad_alloc {
    const char* what() const noexcept override {
      return "this model's covariances do not settle, and those for so long a sequence do not fit "
             "in memory; cut the sequence into shorter ones, or use fewer states";
    }
  };
  static const double limit = 0.25 * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE);
  if (bytes > limit) throw TooLarge{};
}

void parallel_for(const Workers& workers, Index tasks,
                  const std::function<void(Index, int)>& body) {
  Job job{workers};
  auto run = [&](int worker) {
    [[maybe_unused]] FlushDenormals flush;
    Job* outer = std::exchange(current_job, &job);
    job.guard([&] {
      for (Index task; (task = job.next++) < tasks; job.check()) body(task, worker);
    });
    current_job = outer;
  };

  std::mutex mutex;
  std::condition_variable done;
  std::size_t finished = 0;
  std::vector<std::thread> threads;
  try {
    for (int worker = 1; worker < std::min<Index>(workers.count, tasks); ++worker) {
      threads.emplace_back([&, worker] {
        run(worker);
        std::lock_guard lock(mutex);
        ++finished;
        done.notify_one();
      });
    }
  } catch (const std::exception&) {  // out of threads or memory: those that started do all the work
  }
  run(0);
  for (std::unique_lock lock(mutex);
       !done.wait_for(lock, kPollInterval, [&] { return finished == threads.size(); });) {
    job.guard([&] { job.check(); });
  }
  for (auto& thread : threads) thread.join();
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace dtcore
