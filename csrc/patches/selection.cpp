#include "patches/selection.hpp"

#include <algorithm>
#include <cmath>

namespace dtcore {
namespace {

using Map = std::vector<double>;

constexpr int W = kWidth<double>;
constexpr double kGolden = 0.6180339887498949;  // its multiples, modulo 1, cover 0 to 1 evenly
constexpr double kLeastMotion = 1e-16;  // so that a still patch that is let through has a mass

double fraction(double value) { return value - std::floor(value); }

// Reduces `count` values, with a partial result in each lane of a vector.
template <class Combine>
double reduce(const double* values, Index count, double start, Combine combine) {
  Vector<double> lanes = broadcast(start);
  for (Index i = 0; i + W <= count; i += W) lanes = combine(lanes, load(values + i));
  for (int lane = 0; lane < W; ++lane) start = combine(start, lanes[lane]);
  for (Index i = count / W * W; i < count; ++i) start = combine(start, values[i]);
  return start;
}
constexpr auto kAdd = [](auto a, auto b) { return a + b; };
constexpr auto kLeast = [](auto a, auto b) { return a < b ? a : b; };
constexpr auto kMost = [](auto a, auto b) { return a > b ? a : b; };

double sum_of(const Map& map) { return reduce(map.data(), map.size(), 0, kAdd); }

// Each value's temporal variance, and its mean or else its largest square. Sums are taken about the
// window's first frame, so a still pixel has a variance of exactly zero.
template <class Pixel>
void temporal_moments(const Frames<Pixel>& frames, Index start, Index length, Map& variance,
                      bool mean_square, Map& reach) {
  using Real = std::conditional_t<std::is_same_v<Pixel, double>, double, float>;
  constexpr Index kChunk = 256;
  const Index size = variance.size();
  for (Index offset = 0; offset < size; offset += kChunk) {
    const Index count = std::min(kChunk, size - offset);
    const Pixel* first = frames.row(start, 0) + offset;
    Real total[kChunk] = {}, squares[kChunk] = {}, top[kChunk];
    for (Index x = 0; x < count; ++x) top[x] = std::abs(static_cast<Real>(first[x]));
    for (Index t = 1; t < length; ++t) {
      for (Index x = 0; x < count; ++x) {
        const Real value = first[t * size + x], change = value - static_cast<Real>(first[x]);
        total[x] += change;
        squares[x] += change * change;
        top[x] = kMost(top[x], std::abs(value));
      }
    }
    const double share = 1.0 / length;
    for (Index x = 0; x < count; ++x) {
      variance[offset + x] = kMost((squares[x] - total[x] * share * total[x]) * share, 0.0);
      const double mean = first[x] + total[x] * share, peak = top[x];
      reach[offset + x] = mean_square ? mean * mean + variance[offset + x] : peak * peak;
    }
  }
}

// to[x] combines from[x], from[x + apart] and so on, for `n_terms` terms.
template <class Combine>
void fold(const double* from, Index count, Index n_terms, Index apart, Combine combine,
          double* to) {
  if (count < W) {
    for (Index x = 0; x < count; ++x) {
      to[x] = from[x];
      for (Index k = 1; k < n_terms; ++k) to[x] = combine(to[x], from[x + k * apart]);
    }
    return;
  }
  for (Index next = 0; next < count; next += W) {
    const Index x = std::min(next, count - W);  // the last vector overlaps the one before
    Vector<double> values = load(from + x);
    for (Index k = 1; k < n_terms; ++k) values = combine(values, load(from + x + k * apart));
    store(to + x, values);
  }
}

// Combines the values of a map that lie in each box. A box has `rows` rows and `columns` values
// that are `apart` from each other, and boxes are `down` rows and `across` values apart.
struct Boxes {
  Index rows, columns, apart, down, across;

  template <class Combine>
  void pool(const Map& map, Index height, Index width, Combine combine, Map& out) const {
    const Index starts = width - (columns - 1) * apart;
    const Index n_rows = (height - rows) / down + 1, n_columns = (starts - 1) / across + 1;
    // A row is read back only after the next is written, by when the processor has stored it.
    Map tall(2 * width), wide(starts);
    out.resize(n_rows * n_columns);
    for (Index i = 0; i <= n_rows; ++i) {
      if (i < n_rows)
        fold(&map[i * down * width], width, rows, width, combine, &tall[i % 2 * width]);
      if (i == 0) continue;
      double* row = &out[(i - 1) * n_columns];
      fold(&tall[(i - 1) % 2 * width], starts, columns, apart, combine,
           across > 1 ? wide.data() : row);
      for (Index j = 0; across > 1 && j < n_columns; ++j) row[j] = wide[j * across];
    }
  }
};

// Calls `work` with a function that raises a number to `power`.
template <class Work>
void with_power(double power, Work work) {
  if (power == 0.25) {  // the usual power, for which std::pow is many times slower
    work([](float value) { return std::sqrt(std::sqrt(value)); });
  } else {
    work([=](double value) { return power == 0 ? 1 : std::pow(value, power); });
  }
}

}  // namespace

template <class Pixel>
Selection select_patches(const Frames<Pixel>& frames, const SelectionRule& rule, Index first_window,
                         Index turn) {
  const auto [length, rows, columns] = rule.size;
  const auto [stride, down, across] = rule.step;
  const Index height = frames.height, width = frames.row_size(), depth = frames.depth;
  const Index n_columns = (frames.width - columns) / across + 1;
  const Index side = std::min({Index{rule.robust_level ? 2 : 1}, height, frames.width});
  const Boxes patch{rows, columns * depth, 1, down, across * depth},
      square{side, side, depth, 1, 1};

  Selection chosen;
  Map variance(height * width), reach(height * width), squares, motion, stillest, mass;
  for (Index window = 0; window * stride + length <= frames.count; ++window) {
    temporal_moments(frames, window * stride, length, variance, rule.robust_level, reach);
    square.pool(reach, height, width, kLeast, squares);
    // Where only lone pixels move on black, their mean variance stands in.
    double level = reduce(squares.data(), squares.size(), 0, kMost);
    level = std::sqrt(std::max(level, sum_of(variance) / variance.size()));
    const double white = rule.white, relative_level = level > 0 ? level / white : 1;

    patch.pool(variance, height, width, kAdd, motion);
    for (double& value : motion) value *= 1.0 / (rows * columns * depth);
    if (rule.by_stillest_pixel) patch.pool(variance, height, width, kLeast, stillest);
    const double* tested = (rule.by_stillest_pixel ? stillest : motion).data();
    const Index count = motion.size();
    const double relative_limit = rule.relative_motion * sum_of(motion) / count;
    const double limit = rule.min_motion >= 0 ? rule.min_motion * (white * white)
                                              : std::nextafter(relative_limit, INFINITY);
    const double unit = level > 0 ? 1 / level : 0;
    mass.resize(count);
    with_power(rule.budget.motion_power, [&](auto raised) {
      for (Index i = 0; i < count; ++i) {
        const double own = raised(motion[i] * unit * unit + kLeastMotion);
        mass[i] = tested[i] >= limit ? own : 0;
      }
    });

    // Patches of at least `each` are always taken. The others are laid end to end by mass, and one
    // is drawn from each stretch of that length, at a point that moves by the golden ratio.
    const double each = sum_of(mass) / rule.budget.of_window(first_window + window);
    const auto point = [&](Index k) {
      return (k + fraction((k + turn + first_window + window) * kGolden)) * each;
    };
    Index n_drawn = 0;
    double passed = 0, next = point(0);
    for (Index i = 0; i < count; ++i) {
      if (i % W == 0 && i + W <= count) {  // most vectors of patches hold none that is drawn
        const double run = sum_lanes(load(&mass[i]));
        if (run < each && passed + run <= next) {
          passed += run, i += W - 1;
          continue;
        }
      }
      double weight = mass[i];
      if (mass[i] < each) {
        for (passed += mass[i], weight = 0; next < passed; next = point(++n_drawn)) weight += each;
      }
      if (weight == 0) continue;
      chosen.corners.insert(chosen.corners.end(),
                            {window * stride, i / n_columns * down, i % n_columns * across});
      const double own = motion[i] / (white * white),
                   floor = rule.contrast_floor.value_or(0) * relative_level;
      chosen.motion.push_back(own);
      chosen.weights.push_back(weight);
      chosen.levels.push_back(relative_level);
      chosen.gains.push_back(1 / white /
                             (rule.contrast_floor ? std::sqrt(own + floor * floor) : 1));
    }
  }
  return chosen;
}

#define DTCORE_DECLARE(Pixel) \
  template Selection select_patches(const Frames<Pixel>&, const SelectionRule&, Index, Index);
DTCORE_FOR_EACH_PIXEL(DTCORE_DECLARE)
#undef DTCORE_DECLARE

}  // namespace dtcore
