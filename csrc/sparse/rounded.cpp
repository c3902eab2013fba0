#include "sparse/rounded.hpp"

#include <cmath>
#include <limits>

#include "sparse/rows.hpp"
#include "support/pairs.hpp"
#include "support/tile.hpp"

namespace dtcore::sparse {
namespace {

constexpr int kLanes = kWidth<std::int32_t>, W = kWidth<double>;
constexpr int kRows = kRegisters == 32 ? 8 : 4, kVectors = 2;  // one tile, in registers
constexpr Index kPanel = kVectors * kLanes;

// Products are summed in 32 bits over a run of values. They cannot overflow while the run's norm
// is under 2^15.5 = 46341 on each side. Rounding adds at most sqrt(kRun) / 2 to a norm.
constexpr Index kRun = 128;
constexpr double kRunNorm = 46000, kLargest = 32767;

struct Rounding {
  double step, norm, error;  // what 1 stands for, |y| and |e|
};

// Rounds m values to multiples of a step, and writes them as pairs, padded to a whole vector.
Rounding round_row(const double* y, Index m, std::int32_t* pairs) {
  const Index whole = m / kLanes * kLanes;
  double tail[kLanes] = {};
  std::copy(y + whole, y + m, tail);
  const auto at = [&](Index p) { return p < whole ? y + p : tail; };

  double energy = 0, run_energy = 0, peak = 0;
  Vector<double> peaks[2] = {};
  for (Index first = 0; first < m; first += kRun) {
    Vector<double> sums[2] = {};
    for (Index p = first; p < std::min(m, first + kRun); p += kLanes) {
      for (int v = 0; v < 2; ++v) {
        const auto value = load(at(p) + v * W), square = value * value;
        sums[v] += square;
        peaks[v] = square > peaks[v] ? square : peaks[v];
      }
    }
    const double sum = sum_lanes(sums[0] + sums[1]);
    energy += sum;
    run_energy = std::max(run_energy, sum);
  }
  for (int lane = 0; lane < W; ++lane) peak = std::max({peak, peaks[0][lane], peaks[1][lane]});
  if (!(energy > 1e-200 && energy < 1e200)) {  // squares may have left the range of a double
    std::fill_n(pairs, ceil_div(m, kLanes) * W, 0);
    const bool zero = std::all_of(y, y + m, [](double value) { return value == 0; });
    return {0, 0, zero ? 0 : std::numeric_limits<double>::infinity()};
  }

  // Adding kShift rounds a double to a whole number, which its lowest bits then hold.
  constexpr double kShift = 0x1.8p52;
  using Bits = Vector<std::uint64_t>;
  const double scale = std::min(kRunNorm / std::sqrt(run_energy), kLargest / std::sqrt(peak));
  Vector<double> errors[2] = {};
  for (Index p = 0; p < m; p += kLanes) {
    Bits bits[2];
    for (int v = 0; v < 2; ++v) {
      const auto value = load(at(p) + v * W), shifted = value * scale + kShift;
      const auto error = value * scale - (shifted - kShift);
      errors[v] += error * error;
      bits[v] = Bits(shifted);
    }
    const Bits both = (bits[0] & 0xffff) | bits[1] << 16;
    store(pairs + p / 2, __builtin_convertvector(both, Vector<std::int32_t, W>));
  }
  return {1 / scale, std::sqrt(energy), std::sqrt(sum_lanes(errors[0] + errors[1])) / scale};
}

// out (kRows, kPanel) = Y (kRows, pairs) panel (pairs, kPanel).
DTCORE_NOINLINE void multiply_tile(const std::int32_t* Y, const std::int32_t* panel, Index pairs,
                                   float* out) {
  std::fill_n(out, kRows * kPanel, 0);
  for (Index first = 0; first < pairs; first += kRun / 2) {
    Tile<Pairs, kRows, kVectors> tile{};
    const Index end = std::min(pairs, first + kRun / 2);
    _Pragma("GCC unroll 2") for (Index p = first; p < end; ++p) {
      tile.each([&](int i, int v, Pairs& sum) DTCORE_LAMBDA {
        sum += pair_products(broadcast(Y[i * pairs + p]), load(panel + p * kPanel + v * kLanes));
      });
    }
    tile.each([&](int i, int v, Pairs sum) DTCORE_LAMBDA {
      float* to = out + i * kPanel + v * kLanes;
      store(to, load(to) + __builtin_convertvector(sum, Vector<float>));
    });
  }
}

}  // namespace

bool RoundedAtoms::pay([[maybe_unused]] Index k, [[maybe_unused]] Index m) {
#if defined(__SSE2__)
  return k >= 64 && m >= 32;
#else
  return false;
#endif
}

RoundedAtoms::RoundedAtoms(const double* D, Index k, Index m, const Workers& workers)
    : k_(k), m_(m), pairs_(ceil_div(m, kLanes) * W), steps_(ceil_div(k, kPanel) * kPanel) {
  std::vector<Rounding> atoms(k);
  std::int32_t* panels = panels_.reserve(steps_.size() * pairs_);
  parallel_for(workers.sized_for(20. * k * m), ceil_div(k, kPanel), [&](Index panel, int) {
    const Index first = panel * kPanel;
    std::vector<std::int32_t> rows(kPanel * pairs_);
    for (Index j = first; j < std::min(k, first + kPanel); ++j) {
      atoms[j] = round_row(D + j * m, m, &rows[(j - first) * pairs_]);
    }
    std::int32_t* to = panels + first * pairs_;
    for (Index p = 0, pairs = pairs_; p < pairs; ++p) {
      for (Index j = 0; j < kPanel; ++j) *to++ = rows[j * pairs + p];
    }
  });
  for (Index j = 0; j < k; ++j) {
    steps_[j] = atoms[j].step;
    norm_ = std::max(norm_, atoms[j].norm);
    error_ = std::max(error_, atoms[j].error);
  }
}

void RoundedAtoms::correlate(const double* Y, Index rows, double* out, Index stride,
                             double* slack) const {
  // The runs are summed in float32, and each sum rounds once.
  const double summing = (ceil_div(m_, kRun) + 1) * std::numeric_limits<float>::epsilon();
  std::vector<std::int32_t> signals(ceil_div(rows, kRows) * kRows * pairs_);
  std::vector<double> steps(rows);
  for (Index i = 0; i < rows; ++i) {
    const auto [step, norm, error] = round_row(Y + i * m_, m_, &signals[i * pairs_]);
    steps[i] = step;
    slack[i] = error * norm_ + (norm + error) * (error_ + summing * (norm_ + error_));
  }
  alignas(kVectorBytes) float tile[kRows * kPanel];
  for (Index j0 = 0; j0 < k_; j0 += kPanel) {
    for (Index i0 = 0; i0 < rows; i0 += kRows) {
      multiply_tile(&signals[i0 * pairs_], panels_.data() + j0 * pairs_, pairs_, tile);
      for (Index i = i0; i < std::min(rows, i0 + kRows); ++i) {
        for (Index j = 0; j < kPanel; j += W) {
          const auto sums = load<float, W>(tile + (i - i0) * kPanel + j);
          store(out + i * stride + j0 + j,
                __builtin_convertvector(sums, Vector<double>) * steps[i] * load(&steps_[j0 + j]));
        }
      }
    }
    check_cancelled();
  }
}

}  // namespace dtcore::sparse
