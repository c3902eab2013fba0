// An even sample of a stream of patches, in constant memory. Each patch has a random key, and
// those with the lowest keys so far are kept, in the order in which they came.
#pragma once

#include <vector>

#include "patches/patches.hpp"

namespace dtcore {

class PatchSample {
 public:
  explicit PatchSample(Index capacity) : capacity_(capacity) {}

  // `gains` and `center` are those of `read_values`. All patches must have one shape.
  void add(const Patches& patches, const double* gains, bool center, const double* keys);

  Index size() const { return keys_.size(); }
  const float* values() const { return values_.data(); }  // (size, length, m)

  Index length = 0, m = 0;

 private:
  template <class Pixel>
  void add(const PatchesOf<Pixel>& patches, const double* gains, bool center, const double* keys);

  Index capacity_;
  std::vector<double> keys_;
  std::vector<float> values_;
};

}  // namespace dtcore
