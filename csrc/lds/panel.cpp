#include "lds/panel.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/transpose.hpp"

namespace dtcore {
namespace {

template <class Source>
DTCORE_INLINE Source read(const char* from) {
  Source value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

// One value from each lane's frame.
template <class Source, class T, std::size_t... Lane>
DTCORE_INLINE auto read_lanes(const char* const* frames, Index at, std::index_sequence<Lane...>) {
  return Vector<T, sizeof...(Lane)>{static_cast<T>(read<Source>(frames[Lane] + at))...};
}

// `fold_lanes` in registers, for the work that is done for every channel.
template <class T>
DTCORE_INLINE void fold_panel(T* lanes, Index group) {
  static_assert(kTileColumns == 2);
  if (group == kLanes<T>) return;
  const Vector<T> sums = fold(load(lanes) + load(lanes + kWidth<T>), group);
  store(lanes, sums);
  store(lanes + kWidth<T>, sums);
}

// Sorts the channels of 8-bit data into words of four adjacent bytes, and the rest.
void find_words(const Sequences& Y, std::vector<Index>& words, std::vector<Index>& singles) {
  words.clear();
  singles.clear();
  const auto is_word = [&](Index j) {
    const auto* c = Y.channels + j;
    return j >= 0 && j + 4 <= Y.m && c[1] == c[0] + 1 && c[2] == c[0] + 2 && c[3] == c[0] + 3;
  };
  for (Index j = 0; j < Y.m;) {
    Index word = j;  // the end of a row is read as a word that overlaps the one before
    while (word > j - 4 && !is_word(word)) --word;
    if (word > j - 4) {
      words.push_back(word);
      j = word + 4;
    } else {
      singles.push_back(j++);
    }
  }
}

}  // namespace

void prefetch_sequence(const Sequences& Y, Index i) {
  constexpr Index kLine = 64, kMostBytes = 8192;
  const Index bytes = Y.lengths[i] * Y.frame_stride;
  // In one piece, a frame ends one channel's step after its last channel.
  if (bytes > kMostBytes || Y.frame_stride != Y.channels[Y.m - 1] + Y.channels[Y.m > 1]) return;
  const char* first = Y.data + Y.offsets[i];
  for (Index at = 0; at < bytes; at += kLine) __builtin_prefetch(first + at, 0, 2);
  if (bytes > 0) __builtin_prefetch(first + bytes - 1, 0, 2);
}

template <class T>
void Panel<T>::pack(const Sequences& Y, const Index* members, Index how_many, Align align) {
  m = Y.m;
  count = how_many;
  centred = Y.center;
  for (group = 1; group < count;) group *= 2;
  frames = Y.lengths[members[0]];
  slabs = ceil_div(frames * group, L);
  for (Index l = 0; l < L; ++l) {
    const Index g = l & (group - 1);
    length[l] = g < count ? Y.lengths[members[g]] : 0;
    start[l] = align == Align::end ? frames - length[l] : 0;
  }
  values_.reserve((slabs + 1) * m * L);
  inside_.reserve(slabs * L);
  means_.reserve(m * L);
  switch (Y.storage) {
    case Storage::uint8:
      gather<std::uint8_t>(Y, members);
      break;
    case Storage::uint16:
      gather<std::uint16_t>(Y, members);
      break;
    case Storage::float32:
      gather<float>(Y, members);
      break;
    case Storage::float64:
      gather<double>(Y, members);
      break;
  }
  split_means(Y);
  if (Y.scale != 1 || Y.contrast_floors) rescale(Y, members);
}

// A full group of equally long sequences, each in one piece of memory, is just the transpose of
// those pieces. Returns whether the group is of that kind, and so has been read.
template <class T>
template <class Source>
bool Panel<T>::transpose_whole(const Sequences& Y, const char* const* first) {
  using Word = std::conditional_t<sizeof(Source) == 1, std::int32_t, Source>;
  constexpr Index kSize = sizeof(Source), kBlock = kVectorBytes / kSize;
  constexpr int W = kWidth<Word>, kPerWord = kBlock / W;
  const Index total = frames * m;
  bool whole = group == L && length[count - 1] == frames && Y.frame_stride == m * kSize;
  for (Index j = 0; j < m && whole; ++j) whole = Y.channels[j] == j * kSize;
  if (!whole || total < kBlock) return false;

  T *values = values_.data(), *inside = inside_.data();
  for (Index s = 0; s < slabs; ++s) {
    for (int l = 0; l < L; ++l) inside[s * L + l] = l < count;
  }
  for (Index next = 0; next < total; next += kBlock) {
    const Index at = std::min(next, total - kBlock);  // the last block overlaps the one before
    for (int l0 = 0; l0 < L; l0 += W) {
      Vector<Word> words[W];
      DTCORE_UNROLL for (int l = 0; l < W; ++l) {
        words[l] = read<Vector<Word>>(first[l0 + l] + at * kSize);
      }
      transpose(words);
      DTCORE_UNROLL for (int i = 0; i < W; ++i) {
        DTCORE_UNROLL for (int part = 0; part < kPerWord; ++part) {
          Vector<Word> lanes = words[i];
          if constexpr (kPerWord > 1) lanes = (lanes >> 8 * part) & 255;
          store(values + (at + i * kPerWord + part) * L + l0,
                __builtin_convertvector(lanes, Vector<T, W>));
        }
      }
    }
  }
  return true;
}

// Columns outside their sequence get a copy of its first frame, and 0 in `inside_`.
template <class T>
template <class Source>
void Panel<T>::gather(const Sequences& Y, const Index* members) {
  constexpr bool kBytes = sizeof(Source) == 1;
  constexpr int W = kBytes ? kWidth<std::int32_t> : kWidth<T>;
  constexpr auto kEach = std::make_index_sequence<W>{};
  using Narrow = std::conditional_t<std::is_integral_v<Source>, std::int32_t, Source>;
  const std::int64_t* channels = Y.channels;

  const char* first[L];
  Index lag[L];
  for (Index l = 0; l < L; ++l) {
    first[l] = Y.data + Y.offsets[members[std::min(l & (group - 1), count - 1)]];
    lag[l] = l / group - start[l];
  }
  if constexpr (sizeof(Source) != 2) {
    if (transpose_whole<Source>(Y, first)) return;
  }
  if constexpr (kBytes) find_words(Y, words_, singles_);
  const Index per_slab = L / group, frame_stride = Y.frame_stride;
  for (Index s = 0; s < slabs; ++s) {
    for (Index l0 = 0; l0 < L; l0 += W) {
      const char* from[W];
      for (Index l = l0; l < l0 + W; ++l) {
        const Index t = s * per_slab + lag[l];
        const bool inside = t >= 0 && t < length[l];
        inside_.data()[s * L + l] = inside;
        from[l - l0] = first[l] + (inside ? t : 0) * frame_stride;
      }
      T* to = values_.data() + s * m * L + l0;
      const auto put = [&](Index j, auto lanes) {
        store(to + j * L, __builtin_convertvector(lanes, Vector<T, W>));
      };
      const auto copy = [&](Index j) {
        put(j, read_lanes<Source, Narrow>(from, channels[j], kEach));
      };
      if constexpr (kBytes) {
        static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
        for (Index j : words_) {
          const auto word = read_lanes<std::int32_t, std::int32_t>(from, channels[j], kEach);
          for (int byte = 0; byte < 4; ++byte) put(j + byte, (word >> 8 * byte) & 255);
        }
        for (Index j : singles_) copy(j);
      } else {
        for (Index j = 0, channel_count = m; j < channel_count; ++j) copy(j);
      }
    }
  }
}

template <class T>
void Panel<T>::split_means(const Sequences& Y) {
  using V = Vector<T>;
  constexpr int W = kWidth<T>, kChannels = 3;  // summed at a time, to hide the latency
  const Index stride = m * L, n_slabs = slabs;
  std::array<T, L> inverse_length, is_first;
  std::array<double, L> squares{};
  for (int l = 0; l < L; ++l) inverse_length[l] = T{1} / std::max<Index>(length[l], 1);
  for (int l = 0; l < L; ++l) is_first[l] = l < group;
  for_blocks<kChannels>(m, [&](Index j0, auto height) DTCORE_LAMBDA {
    T* rows = values_.data() + j0 * L;
    const T* inside = inside_.data();
    std::array<T, L> near[height], shift[height], sum[height];
    const auto sum_over_slabs = [&](auto term) DTCORE_LAMBDA {
      Tile<V, height, kTileColumns> total{};
      for (Index s = 0; s < n_slabs; ++s) {
        total.each([&](int j, int c, V& v) DTCORE_LAMBDA {
          T* at = rows + s * stride + j * L + c * W;
          v += term(load(at) - load(&near[j][c * W]), at, s, j, c * W);
        });
      }
      total.each([&](int j, int c, V v) DTCORE_LAMBDA { store(&sum[j][c * W], v); });
    };
    // The first slab holds a frame of each sequence in its first lanes: a near origin for the sums.
    for (int j = 0; j < height; ++j) {
      for (int l = 0; l < L; l += W)
        store(&near[j][l], load(rows + j * L + l) * load(&is_first[l]));
      fold_panel(near[j].data(), group);
    }
    sum_over_slabs([](V change, T*, Index, int, int) { return change; });
    for (int j = 0; j < height; ++j) {
      fold_panel(sum[j].data(), group);
      for (int l = 0; l < L; ++l) shift[j][l] = sum[j][l] * inverse_length[l];
    }
    sum_over_slabs([&](V change, T* at, Index s, int j, int l) {
      const V deviation = (change - load(&shift[j][l])) * load(inside + s * L + l);
      store(at, deviation);
      return deviation * deviation;
    });
    for (int j = 0; j < height; ++j) {
      double* mean = means_.data() + (j0 + j) * L;
      for (int l = 0; l < L; ++l) mean[l] = double{near[j][l]} + shift[j][l];
      for (int l = 0; l < L; ++l) squares[l] += sum[j][l];
    }
  });
  fold_lanes(squares, group);
  energy = squares;
  if (Y.center) means_.zeros(m * L);
}

template <class T>
void Panel<T>::rescale(const Sequences& Y, const Index* members) {
  std::array<T, L> gain;
  for (int l = 0; l < L; ++l) {
    double factor = Y.scale;
    if (Y.contrast_floors) {
      const double floor = Y.contrast_floors[members[std::min(l & (group - 1), count - 1)]];
      const double variance = energy[l] * Y.scale * Y.scale / (m * std::max<Index>(length[l], 1));
      factor /= std::sqrt(variance + floor * floor);
    }
    gain[l] = factor;
    energy[l] *= double{gain[l]} * gain[l];
  }
  for (T *row = values_.data(), *end = row + slabs * m * L; row < end; row += L) {
    for (int l = 0; l < L; l += kWidth<T>) store(row + l, load(row + l) * load(&gain[l]));
  }
  for (double *row = means_.data(), *end = row + m * L; row < end; row += L) {
    for (int l = 0; l < L; ++l) row[l] *= gain[l];
  }
}

template <class T>
void Panel<T>::whiten(const double* gains) {
  energy.fill(0);
  for (Index s = 0; s < slabs; ++s) {
    std::array<T, L> squares{};
    for (Index j = 0; j < m; ++j) {
      T* row = values_.data() + (s * m + j) * L;
      for (int l = 0; l < L; l += kWidth<T>) {
        const Vector<T> value = load(row + l) * static_cast<T>(gains[j]);
        store(row + l, value);
        store(&squares[l], load(&squares[l]) + value * value);
      }
    }
    for (int l = 0; l < L; ++l) energy[l] += squares[l];
  }
  fold_lanes(energy, group);
  for (Index j = 0; j < m; ++j) {
    for (int l = 0; l < L; ++l) means_.data()[j * L + l] *= gains[j];
  }
}

template class Panel<float>;
template class Panel<double>;

}  // namespace dtcore
