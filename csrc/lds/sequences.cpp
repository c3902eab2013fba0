#include "lds/sequences.hpp"

#include <algorithm>
#include <numeric>

namespace dtcore {

Index Sequences::longest() const { return count ? *std::max_element(lengths, lengths + count) : 0; }

void Sequences::read_frame(Index i, Index t, double* to) const {
  const char* frame = data + offsets[i] + t * frame_stride;
  const auto read = [&](auto value) {
    for (Index j = 0; j < m; ++j) {
      std::memcpy(&value, frame + channels[j], sizeof value);
      to[j] = value;
    }
  };
  switch (storage) {
    case Storage::uint8:
      return read(std::uint8_t{});
    case Storage::uint16:
      return read(std::uint16_t{});
    case Storage::float32:
      return read(float{});
    case Storage::float64:
      return read(double{});
  }
}

double Sequences::frames() const { return std::accumulate(lengths, lengths + count, 0.0); }

std::vector<Index> Sequences::complete_lengths() const {
  std::vector<Index> found;
  for (Index i = 0; i < count; ++i) {
    if (!has_gaps(i) && (found.empty() || found.back() != lengths[i])) found.push_back(lengths[i]);
  }
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

std::vector<Group> make_groups(const Sequences& Y, std::vector<Index>& members, Index lanes) {
  // Where projection is nearly all the work, a few columns do as well as many, and stay in cache.
  const auto too_large = [&](Index columns) {
    const bool is_wide = Y.m >= 1000 && columns > 5 * lanes;
    return columns * Y.m > (is_wide ? 1 << 19 : 1 << 23);
  };
  const auto longer = [&](Index a, Index b) { return Y.lengths[a] > Y.lengths[b]; };
  if (!std::is_sorted(members.begin(), members.end(), longer)) {
    std::stable_sort(members.begin(), members.end(), longer);
  }
  std::vector<Group> groups;
  for (Index first = 0, total = members.size(); first < total; first += groups.back().count) {
    Index count = lanes;
    while (count > 1 && too_large(count * Y.lengths[members[first]])) count /= 2;
    groups.push_back({first, std::min(count, total - first)});
  }
  return groups;
}

std::vector<Index> all_members(const Sequences& Y) {
  std::vector<Index> members(Y.count);
  std::iota(members.begin(), members.end(), 0);
  return members;
}

}  // namespace dtcore
