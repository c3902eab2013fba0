#include "patches/measures.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace dtcore {
namespace {

constexpr int W = kWidth<double>;
using Lanes = Vector<double>;  // one value of each of W patches

// `values` is (length, rows, columns).
Lanes flow_share(const Lanes* values, Triple size) {
  const auto [length, rows, columns] = size;
  Lanes xx{}, yy{}, xy{}, xt{}, yt{}, tt{};
  for (Index t = 0; t + 1 < length; ++t) {
    for (Index y = 0; y + 1 < rows; ++y) {
      for (Index x = 0; x + 1 < columns; ++x) {
        const Lanes* now = values + (t * rows + y) * columns + x;
        const Lanes* next = now + rows * columns;
        const auto both = [&](Index at) { return next[at] + now[at]; };
        const auto change = [&](Index at) { return next[at] - now[at]; };
        const Lanes falling = both(columns + 1) - both(0), rising = both(1) - both(columns);
        const Lanes gx = falling + rising, gy = falling - rising;
        const Lanes gt = change(0) + change(1) + change(columns) + change(columns + 1);
        xx += gx * gx, yy += gy * gy, xy += gx * gy;
        xt += gx * gt, yt += gy * gt, tt += gt * gt;
      }
    }
  }
  const Lanes damping = 0.01 * (xx + yy);  // along a straight edge, the motion cannot be seen
  xx += damping, yy += damping;
  const Lanes total = (xx * yy - xy * xy) * tt;
  return total > 0 ? (yy * xt * xt - 2 * xy * xt * yt + xx * yt * yt) / total : Lanes{};
}

template <class Pixel>
void copy(const PatchesOf<Pixel>& patches, void* to) {
  const auto& [frames, corners, count, size] = patches;
  const Index width = size[2] * frames.depth;
  Pixel* out = static_cast<Pixel*>(to);
  std::vector<Index> offsets;
  for (Index t = 0; t < size[0]; ++t) {
    for (Index y = 0; y < size[1]; ++y) {
      for (Index x = 0; x < width; ++x) offsets.push_back(frames.row(t, y) - frames.data + x);
    }
  }
  for (Index i = 0; i < count; ++i) {
    const Pixel* origin = patches.origin(i);
    for (const Index offset : offsets) *out++ = origin[offset];
  }
}

template <class Pixel>
void measure(const PatchesOf<Pixel>& patches, double white, Appearance& out) {
  const auto& [frames, corners, count, size] = patches;
  const auto [length, rows, columns] = size;
  const Index depth = out.depth = frames.depth, area = rows * columns;
  out.color.resize(count * depth), out.detail.resize(count), out.flow.resize(count);
  std::vector<Lanes> brightness(length * area), mean_frame(area * depth);
  for (Index first = 0; first < count; first += W) {
    const Origins<Pixel, double> origins(patches, first);
    std::fill(mean_frame.begin(), mean_frame.end(), Lanes{});
    for (Index t = 0, i = 0; t < length; ++t) {
      for (Index y = 0; y < rows; ++y) {
        for (Index x = 0; x < columns; ++x, ++i) {
          brightness[i] = Lanes{};
          for (Index c = 0; c < depth; ++c) {
            const Index offset = (t * frames.height + y) * frames.row_size() + x * depth + c;
            const Lanes values = origins.at(offset);
            brightness[i] += values;
            mean_frame[c * area + y * columns + x] += values * (1.0 / length);
          }
        }
      }
    }
    const int used = std::min<Index>(W, count - first);
    Lanes spread{};
    for (Index c = 0; c < depth; ++c) {
      const Lanes* plane = mean_frame.data() + c * area;
      const Lanes mean = std::accumulate(plane, plane + area, Lanes{}) * (1.0 / area);
      for (Index i = 0; i < area; ++i) spread += (plane[i] - mean) * (plane[i] - mean);
      for (int lane = 0; lane < used; ++lane) {
        out.color[(first + lane) * depth + c] = mean[lane] / white;
      }
    }
    const Lanes shares = flow_share(brightness.data(), size);
    for (int lane = 0; lane < used; ++lane) {
      out.detail[first + lane] = spread[lane] / (area * depth * white * white);
      out.flow[first + lane] = shares[lane];
    }
  }
}

template <class Pixel>
std::vector<double> slopes_of(const PatchesOf<Pixel>& patches, const double* levels, double noise) {
  const auto& [frames, corners, count, size] = patches;
  if (frames.depth != 3) throw std::invalid_argument("a hue needs frames in colour");
  const Index length = size[0];
  std::vector<double> slopes(3 * count);
  for (Index first = 0; first < count; first += W) {
    const Origins<Pixel, double> origins(patches, first);
    const Lanes start[3] = {origins.at(0), origins.at(1), origins.at(2)};
    Lanes sums[3] = {}, products[3] = {};
    for (Index t = 1; t < length; ++t) {
      Lanes change[3];
      for (int c = 0; c < 3; ++c) {
        change[c] = origins.at(t * frames.height * frames.row_size() + c) - start[c];
      }
      const Lanes light = change[0] + change[1] + change[2];
      for (int c = 0; c < 3; ++c) sums[c] += change[c], products[c] += change[c] * light;
    }
    const Lanes mean_light = (sums[0] + sums[1] + sums[2]) * (1.0 / length);
    for (int c = 0; c < 3; ++c) products[c] -= sums[c] * mean_light;
    // Light is three times the brightness, and the channels' products add up to its own square.
    const Lanes energy = (products[0] + products[1] + products[2]) * (1.0 / 3);
    for (Index i = first; i < std::min(first + W, count); ++i) {
      const double floor = noise * levels[i],
                   damped = energy[i - first] + 3 * length * floor * floor;
      for (int c = 0; c < 3; ++c)
        slopes[3 * i + c] = damped > 0 ? products[c][i - first] / damped : 0;
    }
  }
  return slopes;
}

}  // namespace

void copy_patches(const Patches& patches, void* out) {
  std::visit([&](const auto& typed) { copy(typed, out); }, patches);
}

Appearance::Appearance(const Patches& patches, double white) {
  std::visit([&](const auto& typed) { measure(typed, white, *this); }, patches);
}

std::vector<double> color_slopes(const Patches& patches, const double* levels, double noise) {
  return std::visit([&](const auto& typed) { return slopes_of(typed, levels, noise); }, patches);
}

}  // namespace dtcore
