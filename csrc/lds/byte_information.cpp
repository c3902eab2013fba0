#include "lds/byte_information.hpp"

#include <cmath>
#include <utility>

#include "support/pairs.hpp"

namespace dtcore {
namespace {

constexpr int L = ByteLikelihood::L, W = kWidth<std::int32_t>;
constexpr int kHalf = kLanes<double>, D = kWidth<double>;
constexpr Index kMostChannels = 256;  // whose sum of products fits in 32 bits

// With narrower vectors, or without an instruction for `pair_products`, float64 is quicker.
#if defined(__AVX2__) && !defined(DTCORE_WIDEST_VECTORS)
constexpr bool kHasPairProducts = true;
#else
constexpr bool kHasPairProducts = false;
#endif

// A pair of coefficients, as the left operand of a Tile.
struct Pair {
  Pairs both;
  DTCORE_INLINE Pairs operator*(Pairs pixels) const { return pair_products(both, pixels); }
};

// out (n, L) = matrix (n, depth) times rows of paired pixels.
DTCORE_NOINLINE void multiply(const std::int32_t* matrix, Index n, Index depth,
                              const std::int32_t* pairs, std::int32_t* out) {
  product(
      n, kPanelWidth, depth,
      [=](Index i, Index k) DTCORE_LAMBDA { return Pair{broadcast(matrix[k * n + i])}; },
      lanes_of(pairs),
      [=](Index i, Index j, Pairs sum) DTCORE_LAMBDA { store(out + i * L + j * W, sum); });
}

// Written as a loop, which compilers turn into one instruction.
DTCORE_INLINE Vector<double> widen(const std::int32_t* from) {
  Vector<double> wide;
  for (int l = 0; l < D; ++l) wide[l] = from[l];
  return wide;
}

}  // namespace

bool BytePlan::suits(const InformationPlan& plan) {
  return kHasPairProducts && plan.gains.size() == 0 && !plan.unit.empty() &&
         plan.mean.size() <= kMostChannels;
}

BytePlan::BytePlan(const InformationPlan& plan) : origin(-plan.mean(plan.unit)) {
  const Index n = plan.n, depth = plan.dense.size();
  const Eigen::Map<const Matrix> Ct(plan.numbers<double>(), n, depth);
  unit = std::max(depth ? Ct.cwiseAbs().maxCoeff() : 0.0, 1.0) / (32767.0 * 65536);
  high.resize(n * ceil_div(depth, 2));
  low = high;
  for (Index k = 0; k < depth; ++k) {
    for (Index i = 0; i < n; ++i) {
      // Both halves are signed, so the upper one is rounded to the nearest.
      const double whole = std::nearbyint(Ct(i, k) / unit), upper = std::floor(whole / 65536 + 0.5);
      const auto put = [&](std::vector<std::int32_t>& half, double value) {
        const std::uint32_t bits = std::uint16_t(std::int16_t(value));
        half[k / 2 * n + i] |= bits << k % 2 * 16;
      };
      put(high, upper);
      put(low, whole - 65536 * upper);
      origin[i] -= whole * unit * plan.mean[plan.dense[k]];
    }
  }
}

// The panel holds each pixel as a mean and a deviation, whose sum is within rounding of it.
void ByteLikelihood::pack(const Panel<float>& panel) {
  frames_ = panel.frames, m_ = panel.m;
  std::int32_t* pixels = pixels_.reserve(frames_ * m_ * L);
  double* sums = sums_.reserve(m_ * L);
  squares_.fill(0);
  for (Index j = 0; j < m_; ++j) {
    std::array<float, L> level;
    for (int l = 0; l < L; ++l) level[l] = panel.mean(j)[l] + 0.5;
    for (int first = 0; first < L; first += W) {
      Pairs sum{}, squares{};  // 32 bits hold those of the 4,096 frames that float32 allows
      for (Index t = 0, at = j * L + first; t < frames_; ++t, at += m_ * L) {
        const Pairs pixel =
            __builtin_convertvector(load(panel.slab(0) + at) + load(&level[first]), Pairs);
        store(pixels + at, pixel);
        sum += pixel;
        squares += pair_products(pixel, pixel);
      }
      for (int l = 0; l < W; ++l) sums[j * L + first + l] = sum[l];
      for (int l = 0; l < W; ++l) squares_[first + l] += squares[l];
    }
  }
}

// Writes C'(y[t] - mean) as two float64 panels of (n, kHalf).
void ByteLikelihood::project(const InformationPlan& plan, const BytePlan& bytes, Index t,
                             double* out) {
  const Index n = plan.n, depth = plan.dense.size(), n_pairs = ceil_div(depth, 2);
  const Index *dense = plan.dense.data(), *unit = plan.unit.data();
  const std::int32_t* frame = pixels_.data() + t * m_ * L;
  std::int32_t *pairs = scratch_.data(), *high = pairs + n_pairs * L, *low = high + n * L;
  for (Index k = 0; k < depth; k += 2) {  // a last channel on its own meets a coefficient of 0
    const Index first = dense[k], second = dense[std::min(k + 1, depth - 1)];
    for (int c = 0; c < kTileColumns; ++c) {
      store(pairs + k / 2 * L + c * W, lanes_of(frame)(first, c) | lanes_of(frame)(second, c)
                                                                       << 16);
    }
  }
  multiply(bytes.high.data(), n, n_pairs, pairs, high);
  multiply(bytes.low.data(), n, n_pairs, pairs, low);
  const double low_unit = bytes.unit, high_unit = 65536 * low_unit;
  for (Index i = 0; i < n; ++i) {
    const std::int32_t* own = frame + unit[i] * L;
    const double origin = bytes.origin[i];
    DTCORE_UNROLL for (int l = 0; l < L; l += D) {
      store(out + (l / kHalf * n + i) * kHalf + l % kHalf, widen(own + l) + origin +
                                                               widen(high + i * L + l) * high_unit +
                                                               widen(low + i * L + l) * low_unit);
    }
  }
}

void ByteLikelihood::run(const InformationPlan& plan, const BytePlan& bytes) {
  const Index n = plan.n;
  const InformationPlan::Start& start = plan.starts.at(frames_);
  const double *numbers = plan.numbers<double>(), *x0 = numbers + start.at + n * n;
  const StepKernel<double> step = step_kernel<double>(n);
  scratch_.reserve((ceil_div(m_, 2) + 2 * n) * L);
  double *c = states_.reserve(3 * n * L), *a = c + n * L, *later = a + n * L;
  Lanes<double> explained[L / kHalf] = {};
  for (Index left = 1; left <= frames_; ++left) {
    project(plan, bytes, frames_ - left, c);
    std::swap(a, later);
    const double* Ft = numbers + plan.step(std::max<Index>(left - 1, 1));
    const double* Lt = numbers + (left < frames_ ? plan.step(left) + n * n : start.at);
    for (Index half = 0, at = 0; half < L / kHalf; ++half, at += n * kHalf) {
      step(plan,
           {c + at, nullptr, Ft, left > 1 ? later + at : nullptr, a + at, Lt, &explained[half]});
    }
  }

  const double precision = 1 / plan.r, level = frames_ * plan.mean_energy;
  for (int first = 0; first < L; first += kHalf) {
    Lanes<double>& own = explained[first / kHalf];
    own.add(0, n, coefficients(x0, 1), lanes_of(a + first * n));
    Lanes<double> cross{};
    cross.add(0, m_, coefficients(plan.mean.data(), 1), lanes_of(sums_.data() + first, L));
    const auto crossed = spill<double>(cross), removed = spill<double>(own);
    for (int g = 0, l = first; g < kHalf; ++g, ++l) {
      const double energy = std::abs(squares_[l] - 2 * crossed[g] + level) * precision;
      const double quadratic = energy + start.prior - removed[g] * precision;
      const double from_zero = (squares_[l] + level) * precision;
      log_likelihood[l] = start.log_normalizer - 0.5 * quadratic;
      // The rounding of C is the same in every frame, so its errors do not average out.
      error[l] = start.rounding.in_kernel(4 * bytes.unit, energy, 0) +
                 start.rounding.in_kernel<double>(from_zero, from_zero) +
                 start.rounding.in_plan(energy, energy, quadratic);
    }
  }
}

}  // namespace dtcore
