// A few sequences, transposed so that they lie in the SIMD lanes.
//
// A panel is a matrix with a row for each channel, and frame t of sequence g in column
// t * group + g. It is stored in slabs of kLanes columns. A full group has one frame in each slab;
// a lone sequence has consecutive frames there, so products with it still fill every lane.
//
// Each sequence is held as its temporal mean, in float64, and the deviations from that mean. The
// deviations are small however far the data lie from zero, and they sum to zero, so a sum of
// squares splits into a term for them and a term for the mean.
#pragma once

#include <array>

#include "lds/sequences.hpp"
#include "support/tile.hpp"

namespace dtcore {

template <class T>
constexpr int kLanes = kTileColumns * kWidth<T>;
constexpr std::integral_constant<int, kTileColumns> kPanelWidth;

// One value for each lane of a panel, in registers.
template <class T>
using Lanes = Tile<Vector<T>, 1, kTileColumns>;

template <class T>
DTCORE_INLINE std::array<T, kLanes<T>> spill(Lanes<T> lanes) {
  std::array<T, kLanes<T>> values;
  lanes.each([&](int, int j, Vector<T> v) { store(&values[j * kWidth<T>], v); });
  return values;
}

// Asks for sequence i to be cached, if it is small and in one piece of memory.
void prefetch_sequence(const Sequences& Y, Index i);

// Whether sequences of different lengths share their first frame or their last.
enum class Align { start, end };

template <class T>
class Panel {
 public:
  static constexpr int L = kLanes<T>;

  // Reads `count` <= L sequences, of which the first is the longest.
  void pack(const Sequences& Y, const Index* members, Index count, Align align);

  // Names the sequences that will be packed next. Each call of `prefetch` then starts one of them
  // on its way to the cache, so that waiting for memory overlaps the work on this panel.
  void expect(const Sequences& Y, const Index* members, Index count) {
    expected_ = &Y, next_ = members, end_ = members + count;
  }
  void prefetch() const {
    if (next_ < end_) prefetch_sequence(*expected_, *next_++);
  }

  // Multiplies each channel by its gain, for a model that was whitened.
  void whiten(const double* gains);

  // Writes each sequence's temporal mean less `mean` to slabs as wide as a Panel<U>'s, one after
  // another, and returns the squared length of that offset in each lane. A slab that would only
  // repeat the first is left out.
  template <class U>
  std::array<double, L> write_offsets(const double* mean, U* to) const {
    constexpr int W = kWidth<double>, kWide = kLanes<U>;
    const double* from = means_.data();
    const Index lanes = std::max<Index>(group, kWide);
    Vector<double> squares[L / W] = {};
    for (Index j = 0, channels = m; j < channels; ++j) {
      const double level = mean[j];
      DTCORE_UNROLL for (int c = 0; c < L / W; ++c) {
        if (c * W >= lanes) break;
        const auto offset = load(from + j * L + c * W) - level;
        store(to + (c * W / kWide * channels + j) * kWide + c * W % kWide,
              __builtin_convertvector(offset, Vector<U, W>));
        squares[c] += offset * offset;
      }
    }
    std::array<double, L> lengths;
    for (int c = 0; c < L / W; ++c) store(&lengths[c * W], squares[c]);
    return lengths;
  }

  // Makes those offsets the slab after the last.
  void set_origin(const double* mean) { write_offsets(mean, values_.data() + slabs * m * L); }

  // (m, L). Columns outside their sequence are zero.
  const T* slab(Index s) const { return values_.data() + s * m * L; }

  // A channel's temporal mean in each lane.
  const double* mean(Index channel) const { return means_.data() + channel * L; }

  // The value that was read for a channel in a column.
  double value(Index channel, Index column) const {
    return slab(column / L)[channel * L + column % L] + means_.data()[channel * L + column % L];
  }

  Index m, count, group, frames, slabs;
  bool centred;  // whether every temporal mean is zero
  // For each lane. Lane l belongs to sequence l % group; those beyond `count` have length 0.
  std::array<Index, L> start, length;
  std::array<double, L> energy;  // the sum of squared deviations

 private:
  template <class Source>
  void gather(const Sequences& Y, const Index* members);
  template <class Source>
  bool transpose_whole(const Sequences& Y, const char* const* first);
  void split_means(const Sequences& Y);
  void rescale(const Sequences& Y, const Index* members);

  Buffer<T> values_, inside_;
  Buffer<double> means_;
  std::vector<Index> words_, singles_;
  const Sequences* expected_ = nullptr;
  mutable const Index* next_ = nullptr;
  const Index* end_ = nullptr;
};

// Replaces each lane by the sum over all lanes that belong to the same sequence.
template <class T, std::size_t L>
void fold_lanes(std::array<T, L>& lanes, Index group) {
  if (group == L) return;
  for (Index l = L - 1; l >= group; --l) lanes[l - group] += lanes[l];
  for (Index l = group; l < Index{L}; ++l) lanes[l] = lanes[l - group];
}

// Operands of `product` for a column-major matrix, and for rows of lanes `stride` apart.
template <class T>
DTCORE_INLINE auto coefficients(const T* matrix, Index rows) {
  return [=](Index i, Index k) DTCORE_LAMBDA { return matrix[k * rows + i]; };
}
template <class T>
DTCORE_INLINE auto lanes_of(const T* rows, Index stride = kLanes<T>) {
  return [=](Index k, Index j) DTCORE_LAMBDA { return load(rows + k * stride + j * kWidth<T>); };
}

}  // namespace dtcore
