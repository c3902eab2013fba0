// The one view through which the core reads data. It covers arrays of any strides, ragged lists,
// and patches that are still inside their video.
#pragma once

#include <cstdint>
#include <vector>

#include "support/simd.hpp"

namespace dtcore {

enum class Storage { uint8, uint16, float32, float64 };

// Channel j of frame t of sequence i lies at data + offsets[i] + t * frame_stride + channels[j].
struct Sequences {
  const char* data;
  Storage storage;
  Index count, m;
  const std::int64_t *offsets, *lengths, *channels;
  Index frame_stride;

  // What is done to the values as they are read, in this order.
  double scale = 1;     // multiply by this
  bool center = false;  // subtract the sequence's temporal mean
  // If given, divide sequence i by sqrt(its temporal variance + contrast_floors[i]^2).
  const double* contrast_floors = nullptr;

  // If given, the number of values that are NaN in each sequence. Panels cannot hold those.
  const std::int64_t* missing = nullptr;

  bool has_gaps(Index i) const { return missing && missing[i] > 0; }
  bool is_adjusted() const { return scale != 1 || center || contrast_floors; }
  // Writes the m values of one frame, as they are stored.
  void read_frame(Index i, Index t, double* to) const;

  Index longest() const;
  double frames() const;
  // The distinct lengths of the sequences that have no gaps, sorted.
  std::vector<Index> complete_lengths() const;
  // Whether float32 kernels may be tried: it holds the values, and sums over time stay short.
  bool suits_single() const { return storage != Storage::float64 && longest() <= 4096; }
};

// Sequences that share the SIMD lanes, as a range of a list that is sorted by falling length.
struct Group {
  Index first, count;
};

// Sorts `members` by falling length, and cuts it into groups of at most `lanes`. Groups of huge
// sequences are smaller, to bound the memory of a panel.
std::vector<Group> make_groups(const Sequences& Y, std::vector<Index>& members, Index lanes);

// Every sequence of Y, in order.
std::vector<Index> all_members(const Sequences& Y);

}  // namespace dtcore
