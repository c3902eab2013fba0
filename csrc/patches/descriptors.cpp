#include "patches/descriptors.hpp"

#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <stdexcept>

#include "patches/measures.hpp"

namespace dtcore {
namespace {

double mixed(const double* rgb, const Measure& measure) {
  return rgb[0] * measure.mix[0] + rgb[1] * measure.mix[1] + rgb[2] * measure.mix[2];
}

// Measures a block's pixels as far as the descriptors need, and at most once.
class Describer {
 public:
  Describer(const PatchBlock& block, double peak) : block_(block), peak_(peak) {}

  void write(const Measure& measure, double* out) {
    const auto each = [&](auto quantity) {
      for (Index i = 0; i < block_.count; ++i) out[i] = measure.offset + measure.gain * quantity(i);
    };
    const auto octaves = [&](const double* variances) {
      each([&](Index i) {
        const double least = measure.floor * level(i);
        return std::log2(variances[i] / (least * least) + 0.1);
      });
    };
    switch (measure.quantity) {
      case Quantity::nothing:
        return each([](Index) { return 0; });
      case Quantity::motion:
        return octaves(block_.motion);
      case Quantity::detail:
        return octaves(appearance().detail.data());
      case Quantity::brightness:
        return each([&, &seen = appearance()](Index i) { return seen.brightness(i) / level(i); });
      case Quantity::flow:
        return each([&seen = appearance()](Index i) { return seen.flow[i]; });
      case Quantity::hue:
        return each([&, &seen = in_color()](Index i) {
          const double brightness =
              std::max(std::abs(seen.brightness(i)), measure.floor * level(i));
          return mixed(&seen.color[3 * i], measure) / brightness;
        });
      case Quantity::hue_of_change:
        return each(
            [&, rgb = slopes(measure.floor)](Index i) { return mixed(rgb + 3 * i, measure); });
    }
  }

 private:
  double level(Index i) const { return peak_ > 0 ? peak_ : block_.level[i]; }

  const Appearance& appearance() {
    return appearance_ ? *appearance_ : appearance_.emplace(block_.pixels, block_.white);
  }

  // A grey patch has the colour of the pixel at its middle.
  const Appearance& in_color() {
    if (appearance().depth == 3) return appearance();
    if (!middles_) middles_.emplace(block_.middles, block_.white);
    if (middles_->depth != 3) throw std::invalid_argument("a hue needs frames in colour");
    return *middles_;
  }

  const double* slopes(double noise) {
    std::vector<double>& known = slopes_[noise];
    if (known.empty()) known = color_slopes(block_.middles, block_.level, noise * block_.white);
    return known.data();
  }

  const PatchBlock& block_;
  double peak_;
  std::optional<Appearance> appearance_, middles_;
  std::map<double, std::vector<double>> slopes_;
};

}  // namespace

void describe(const PatchBlock& block, double peak, const std::vector<Measure>& measures,
              double* out) {
  Describer describer(block, peak);
  for (const Measure& measure : measures) describer.write(measure, out), out += block.count;
}

Index Binning::width() const {
  return joint ? std::accumulate(n_bins.begin(), n_bins.end(), Index{1}, std::multiplies{})
               : std::accumulate(n_bins.begin(), n_bins.end(), Index{0});
}

void soft_bins(const double* values, const double* weights, Index count, const Binning& binning,
               float* out) {
  const auto& [descriptors, n_bins, joint, weighted] = binning;
  const Index width = binning.width();
  std::fill(out, out + count * width, 0.0f);
  const Index most_cells = Index{1} << (joint ? n_bins.size() : 0);
  std::vector<Index> cells(most_cells);  // the joint bins that a patch has a share of, so far
  std::vector<float> shares(most_cells);
  for (Index i = 0; i < count; ++i, out += width) {
    const float weight = weighted ? weights[i] : 1;
    Index n_cells = 1, offset = 0;
    cells[0] = 0, shares[0] = weight;
    for (std::size_t d = 0; d < n_bins.size(); offset += n_bins[d++]) {
      const double value = values[descriptors[d] * count + i];
      const float at = (value > 0 ? std::min(value, 1.0) : 0) * (n_bins[d] - 1);
      const Index lower = at, upper = std::min(lower + 1, n_bins[d] - 1);
      const float rise = at - lower;
      if (!joint) {
        out[offset + lower] += weight * (1 - rise), out[offset + upper] += weight * rise;
        continue;
      }
      for (Index k = 0; k < n_cells; ++k) {
        cells[n_cells + k] = cells[k] * n_bins[d] + upper, shares[n_cells + k] = shares[k] * rise;
        cells[k] = cells[k] * n_bins[d] + lower, shares[k] *= 1 - rise;
      }
      n_cells *= 2;
    }
    for (Index k = 0; joint && k < n_cells; ++k) out[cells[k]] += shares[k];
  }
}

}  // namespace dtcore
