#include "patches/sample.hpp"

#include <cmath>
#include <stdexcept>

namespace dtcore {
namespace {

constexpr int W = kWidth<float>;

double highest_kept(std::vector<double> keys, Index capacity) {
  if (static_cast<Index>(keys.size()) <= capacity) return INFINITY;
  std::nth_element(keys.begin(), keys.begin() + capacity - 1, keys.end());
  return keys[capacity - 1];
}

}  // namespace

void PatchSample::add(const Patches& patches, const double* gains, bool center,
                      const double* keys) {
  std::visit([&](const auto& typed) { add(typed, gains, center, keys); }, patches);
}

template <class Pixel>
void PatchSample::add(const PatchesOf<Pixel>& patches, const double* gains, bool center,
                      const double* keys) {
  if (size() > 0 && (length != patches.size[0] || m != patches.m())) {
    throw std::invalid_argument("the patches of a sample must have one shape");
  }
  length = patches.size[0], m = patches.m();
  const Index n_old = size(), width = length * m;
  keys_.insert(keys_.end(), keys, keys + patches.count);
  const double highest = highest_kept(keys_, capacity_);

  Index n_kept = 0;
  for (Index i = 0; i < n_old; ++i) {
    if (keys_[i] > highest) continue;
    if (n_kept < i) std::copy_n(&values_[i * width], width, &values_[n_kept * width]);
    keys_[n_kept++] = keys_[i];
  }
  std::vector<std::int64_t> corners;
  std::vector<double> own_gains;
  for (Index i = 0; i < patches.count; ++i) {
    if (keys[i] > highest) continue;
    corners.insert(corners.end(), patches.corners + 3 * i, patches.corners + 3 * i + 3);
    own_gains.push_back(gains[i]);
    keys_[n_kept++] = keys[i];
  }
  keys_.resize(n_kept);
  values_.resize(n_kept * width);

  const Index n_new = own_gains.size();
  const PatchesOf<Pixel> chosen{patches.frames, corners.data(), n_new, patches.size};
  float* out = values_.data() + (n_kept - n_new) * width;
  std::vector<Vector<float>> lanes(width);
  for (Index first = 0; first < n_new; first += W) {
    read_values(chosen, own_gains.data(), center, first, lanes.data());
    for (Index lane = 0; lane < std::min<Index>(W, n_new - first); ++lane) {
      for (Index i = 0; i < width; ++i) *out++ = lanes[i][lane];
    }
  }
}

}  // namespace dtcore
