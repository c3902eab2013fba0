// The kernels on one thread, with their rate and its share of this core's measured peak.
// Flops are those of the algebra in each kernel's header, not of the instructions that run.
#include <benchmark/benchmark.h>

#include <chrono>
#include <numeric>

#include "lds/accumulator.hpp"
#include "lds/expectation.hpp"
#include "lds/filter.hpp"
#include "lds/information.hpp"
#include "lds/sensitivity.hpp"
#include "sparse/dictionary.hpp"

namespace dtcore {
namespace {

constexpr Index kChannels = 49, kFrames = 20;

// Flops a second of independent multiply-adds that never leave the registers.
template <class T>
double measure_peak() {
  constexpr Index kRounds = 1 << 20, kSums = 12;
  double best = 0;
  for (int trial = 0; trial < 30; ++trial) {
    volatile T half = 0.5;
    const Vector<T> factor = broadcast<T>(half);
    Tile<Vector<T>, kSums, 1> sums;
    sums.each([&](int, int, Vector<T>& v) { v = broadcast<T>(half); });
    const auto start = std::chrono::steady_clock::now();
    for (Index round = 0; round < kRounds; ++round) {
      sums.each([&](int, int, Vector<T>& v) { v = v * factor + factor; });
    }
    sums.each([&](int, int, Vector<T> v) { half = sum_lanes(v); });
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, 2.0 * kRounds * kSums * kWidth<T> / time.count());
  }
  return best;
}

template <class T>
double peak() {
  static const double flops = measure_peak<T>();
  return flops;
}

// Times `work`, which does this many multiply-adds in precision T.
template <class T, class Work>
void run(benchmark::State& state, double multiply_adds, Work work) {
  const auto start = std::chrono::steady_clock::now();
  for (auto _ : state) {
    work();
    benchmark::ClobberMemory();
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  const double rate = 2 * multiply_adds * state.iterations() / time.count();
  state.counters = {{"GFLOP/s", rate / 1e9}, {"% of peak", 100 * rate / peak<T>()}};
}

// A stable texture with the benchmark's number of states, and a full panel of random patches.
template <class T>
struct Problem {
  static constexpr Index m = kChannels, L = kLanes<T>, kValues = kFrames * m;

  explicit Problem(const benchmark::State& state) : n(state.range(0)), members(L) {
    const Matrix values = Matrix::Random(kValues, L);
    std::vector<std::int64_t> offsets(L), lengths(L, kFrames), channels(m);
    for (Index g = 0; g < L; ++g) offsets[g] = 8 * g * kValues;
    for (Index j = 0; j < m; ++j) channels[j] = 8 * j;
    std::iota(members.begin(), members.end(), 0);
    const auto* data = reinterpret_cast<const char*>(values.data());
    const Sequences Y{data, Storage::float64, L, m, &offsets[0], &lengths[0], &channels[0], 8 * m};
    panel.pack(Y, members.data(), L, Align::end);
  }

  Index n;
  std::vector<Index> members;
  RowMatrix A = Matrix::Random(n, n) / std::sqrt(n), C = Matrix::Random(m, n);
  Matrix one = Matrix::Identity(n, n);
  Column mu = Column::Random(n), mean = Column::Random(m);
  double r = 0.5;
  TextureStack stack{1, n, m, A.data(), C.data(), one.data(), &r, &mu[0], one.data(), &mean[0]};
  std::vector<std::int64_t> index = std::vector<std::int64_t>(64);
  Sources sources{stack, index.data(), 64, kFrames};  // copies of the texture
  Panel<T> panel;
};

template <class T>
void information_likelihood(benchmark::State& state) {
  Problem<T> p(state);
  const InformationPlan plan(p.stack[0], {kFrames});
  InformationLikelihood<T> kernel;
  run<T>(state, p.L * kFrames * p.n * (p.m + 0.5 * p.n + 1.5), [&] {
    kernel.prepare(plan, p.panel);
    kernel.run(plan, p.panel);
  });
}

void filter(benchmark::State& state) {
  Problem<double> p(state);
  const FilterPlan plan(p.stack[0], kFrames);
  Filter kernel;
  run<double>(state, p.L * kFrames * p.n * (2 * p.m + 4 * p.n), [&] { kernel.run(plan, p.panel); });
}

void smoother(benchmark::State& state) {
  Problem<double> p(state);
  const SmootherPlan plan(p.stack[0], kFrames);
  Smoother<double> kernel(plan);
  run<double>(state, p.L * kFrames * p.n * (p.m + 3 * p.n), [&] { kernel.run(p.panel); });
}

template <class T>
void smoother_with_statistics(benchmark::State& state) {
  Problem<T> p(state);
  const SmootherPlan plan(p.stack[0], kFrames);
  Accumulator<T> kernel(plan);
  Statistics sums(p.n, p.m);
  const std::vector<double> weights(p.L, 1);
  run<T>(state, p.L * kFrames * p.n * (2 * p.m + 5 * p.n),
         [&] { kernel.add(p.panel, weights.data(), sums); });
}

void expected_likelihood(benchmark::State& state) {
  Problem<double> p(state);
  const TraceTerms trace_terms(p.stack, p.sources, false, {});
  std::vector<double> out(p.sources.count);
  run<double>(state, p.sources.count * p.n * p.n * (6 * kFrames * p.n + 2 * p.m),
              [&] { trace_terms.exact(p.sources, nullptr, {}, out.data()); });
}

void sensitivity_analysis(benchmark::State& state) {
  Problem<double> p(state);
  const SmootherPlan plan(p.stack[0], kFrames);
  const std::vector<WeightedSource> members(p.sources.count, {0, 1});
  Statistics sums(p.n, p.m);
  run<double>(state, p.sources.count * p.n * p.n * ((16 * kFrames - 13) * p.n + 3 * p.m),
              [&] { add_sensitivity(plan, p.sources, members, sums); });
}

// Counts the correlations, and a step of LARS for each non-zero of the result.
void lars(benchmark::State& state) {
  const Index k = state.range(0), m = state.range(1), used = state.range(2), N = 256;
  RowMatrix D = Matrix::Random(k, m).rowwise().normalized(), Y = 0.05 * Matrix::Random(N, m);
  for (Index i = 0; i < N * used; ++i) Y.row(i / used) += (i % 2 ? 1 : -1.5) * D.row(rand() % k);
  const sparse::Dictionary dictionary(D.data(), k, m, 0.005, {});
  RowMatrix X(N, k);
  const auto encode = [&] { dictionary.encode(Y.data(), N, 0.2, nullptr, X.data(), {}); };
  encode();
  const Eigen::ArrayXd active = (X.array() != 0).cast<double>().rowwise().sum();
  run<double>(state, N * k * m + (active.square() * (k / 2 + active / 3)).sum(), encode);
}

void states(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("n")->Arg(4)->Arg(10)->Arg(20)->Unit(benchmark::kMicrosecond);
}

BENCHMARK(information_likelihood<float>)->Apply(states);
BENCHMARK(information_likelihood<double>)->Apply(states);
BENCHMARK(filter)->Apply(states);
BENCHMARK(smoother)->Apply(states);
BENCHMARK(smoother_with_statistics<float>)->Apply(states);
BENCHMARK(smoother_with_statistics<double>)->Apply(states);
BENCHMARK(expected_likelihood)->Apply(states);
BENCHMARK(sensitivity_analysis)->Apply(states);
BENCHMARK(lars)
    ->ArgNames({"atoms", "m", "used"})
    ->Args({256, 64, 10})
    ->Args({512, 1024, 35})
    ->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace dtcore

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  benchmark::AddCustomContext("float32 peak, GFLOP/s", std::to_string(dtcore::peak<float>() / 1e9));
  benchmark::AddCustomContext("float64 peak, GFLOP/s",
                              std::to_string(dtcore::peak<double>() / 1e9));
  benchmark::RunSpecifiedBenchmarks();
}
