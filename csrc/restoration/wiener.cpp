// The picture is cut into tiles that are filtered apart. A tile has one box in each vector lane
// across, and a margin of boxes above and below, so the result does not depend on the tiling.
#include "restoration/wiener.hpp"

#include <cstdint>
#include <vector>

#include "restoration/plane_filter.hpp"

namespace dtcore::restoration {
namespace {

constexpr int kLanes = kWidth<float>;
constexpr Index kTileHeight = 144;  // pixels; more would cost memory, and less would cost margins

// Where `i` lies in an axis that is mirrored at both ends, again and again.
Index mirrored(Index i, Index size) {
  i = (i % (2 * size) + 2 * size) % (2 * size);
  return i < size ? i : 2 * size - 1 - i;
}

struct Scratch {
  Buffer<Complex> planes, filter;
  Buffer<Lanes> levels;
};

template <class Pixel, int Side, int Channels>
class Tile {
 public:
  static constexpr int kHop = Side / 2;
  static constexpr Index kColumns = (kLanes - 1) * kHop;  // those that two boxes cover

  // `top` and `left` are multiples of kHop.
  Tile(ClipShape clip, const Noise& noise, Index top, Index rows, Index left, Scratch& scratch)
      : clip_(clip),
        noise_(noise),
        top_(top),
        rows_(std::min(rows, clip.height - top)),
        left_(left),
        shape_{box_count(rows_, Side) + 2, box_count(clip.frames, kBoxFrames), clip.frames},
        // One spare value keeps the planes from all falling into the same sets of the cache.
        plane_size_((shape_.box_rows + 1) * kHop * shape_.frames() + 1),
        planes_(scratch.planes.reserve(Channels * kHop * plane_size_)),
        scratch_(scratch) {}

  void filter(const Pixel* noisy, Pixel* filtered) {
    read(noisy);
    PlaneFilter<Side> filter(shape_, levels(), scratch_.filter);
    for (int plane = 0; plane < Channels * kHop; ++plane) {
      filter.apply(planes_ + plane * plane_size_, noise_.moving + plane * Side * kBoxFrames,
                   noise_.still + plane * Side);
    }
    write(filtered);
  }

 private:
  // A row of pixels, sorted by its place within a hop, so that one load takes one from each box.
  using Phases = float[kHop * Channels][2 * kLanes];

  const Lanes* levels() const {
    const Index rows = box_count(clip_.height, Side), columns = box_count(clip_.width, Side);
    Lanes* levels = scratch_.levels.reserve(shape_.box_rows * shape_.slices);
    for (Index row = 0; row < shape_.box_rows; ++row) {
      const Index y = std::clamp<Index>(top_ / kHop + row - 1, 0, rows - 1);
      for (Index s = 0; s < shape_.slices; ++s) {
        for (int lane = 0; lane < kLanes; ++lane) {
          const Index x = std::min(left_ / kHop + lane, columns - 1);
          levels[row * shape_.slices + s][lane] = noise_.levels[(s * rows + y) * columns + x];
        }
      }
    }
    return levels;
  }

  const Pixel* row_of(const Pixel* pixels, Index t, Index y) const {
    return pixels + (t * clip_.height + y) * clip_.width * Channels;
  }

  // Transforms the tile's rows in x, and sorts them into a plane for each channel and frequency.
  void read(const Pixel* noisy) {
    Index sources[kLanes + 1][kHop];
    for (Index x = 0; x < (kLanes + 1) * kHop; ++x)
      sources[x / kHop][x % kHop] = Channels * mirrored(left_ - kHop + x, clip_.width);
    const Index frames = shape_.frames();
    std::vector<Index> times(frames);
    for (Index t = 0; t < frames; ++t) times[t] = mirrored(t - kBoxFrames / 2, clip_.frames);

    for (Index y = 0; y < (shape_.box_rows + 1) * kHop; ++y) {
      const Index source_row = mirrored(top_ - Side + y, clip_.height);
      for (Index t = 0; t < frames; ++t) {
        const Pixel* row = row_of(noisy, times[t], source_row);
        // The next frame's row is far away in memory, where the CPU would not look for it.
        const Pixel* next = row_of(noisy, times[std::min(t + 2, frames - 1)], source_row);
        Phases phases;
        for (int hop = 0; hop <= kLanes; ++hop) {
          __builtin_prefetch(next + sources[hop][0]);
          DTCORE_UNROLL for (int x = 0; x < kHop; ++x) {
            for (int c = 0; c < Channels; ++c)
              phases[x * Channels + c][hop] = row[sources[hop][x] + c];
          }
        }
        analyse_row(phases, planes_ + y * frames + t);
      }
    }
  }

  DTCORE_INLINE void analyse_row(const Phases& phases, Complex* out) const {
    Lanes colors[Side][Channels];
    for (int x = 0; x < Side; ++x) {
      for (int c = 0; c < Channels; ++c) {
        const Lanes value = load(&phases[x % kHop * Channels + c][x / kHop]);
        colors[x][c] = value == noise_.limits[0]   ? broadcast(noise_.unclipped[0])
                       : value == noise_.limits[1] ? broadcast(noise_.unclipped[1])
                                                   : value;
      }
    }
    for (int channel = 0; channel < Channels; ++channel) {
      const float* weights = noise_.mixing + channel * Channels;
      analyse<Side>(
          [&](int x) DTCORE_LAMBDA {
            Lanes mixed = weights[0] * colors[x][0];
            for (int c = 1; c < Channels; ++c) mixed += weights[c] * colors[x][c];
            return Complex{mixed, Lanes{}};
          },
          [&](int k, Complex X) DTCORE_LAMBDA {
            if (k < kHop) out[(channel * kHop + k) * plane_size_] = X;
          });
    }
  }

  void write(Pixel* filtered) const {
    const Index columns = std::min(kColumns, clip_.width - left_);
    for (Index y = 0; y < rows_; ++y) {
      for (Index t = 0; t < clip_.frames; ++t) {
        Pixel* row = filtered + ((t * clip_.height + top_ + y) * clip_.width + left_) * Channels;
        Stored values[kHop * Channels][kLanes];
        synthesise_row(planes_ + (Side + y) * shape_.frames() + kBoxFrames / 2 + t, values);
        Pixel pixels[kLanes - 1][kHop * Channels];
        for (int hop = 0; hop < kLanes - 1; ++hop) {
          for (int i = 0; i < kHop * Channels; ++i) pixels[hop][i] = values[i][hop];
        }
        std::memcpy(row, pixels, columns * Channels * sizeof(Pixel));
      }
    }
  }

  using Stored = std::conditional_t<std::is_integral_v<Pixel>, std::int32_t, float>;

  DTCORE_INLINE void synthesise_row(const Complex* in,
                                    Stored (&values)[kHop * Channels][kLanes]) const {
    float boxes[Channels][Side][2 * kLanes];
    for (int channel = 0; channel < Channels; ++channel) {
      synthesise<Side>(
          [&](int k) DTCORE_LAMBDA {
            return k < kHop ? in[(channel * kHop + k) * plane_size_] : Complex{};
          },
          [&](int x, Complex value) DTCORE_LAMBDA {
            store(boxes[channel][x], value.re);
            if (x < kHop) boxes[channel][x][kLanes] = 0;
          });
    }
    for (int x = 0; x < kHop; ++x) {
      Lanes sums[Channels];  // the second half of each box, and the first half of the next
      for (int channel = 0; channel < Channels; ++channel)
        sums[channel] = load(boxes[channel][kHop + x]) + load(boxes[channel][x] + 1);
      for (int c = 0; c < Channels; ++c) {
        Lanes value{};
        for (int channel = 0; channel < Channels; ++channel)
          value += noise_.mixing[channel * Channels + c] * sums[channel];
        value = value > noise_.limits[0] ? value : noise_.limits[0];
        value = value < noise_.limits[1] ? value : noise_.limits[1];
        if constexpr (std::is_integral_v<Pixel>) value += 0.5f;
        store(values[x * Channels + c], __builtin_convertvector(value, Vector<Stored>));
      }
    }
  }

  const ClipShape clip_;
  const Noise& noise_;
  const Index top_, rows_, left_;
  const PlaneShape shape_;
  const Index plane_size_;
  Complex* const planes_;  // (Channels, kHop, rows with their margins, frames)
  Scratch& scratch_;
};

template <class Pixel, int Side, int Channels>
void filter_tiles(const Pixel* noisy, ClipShape clip, const Noise& noise, Pixel* filtered,
                  const Workers& workers) {
  using Part = Tile<Pixel, Side, Channels>;
  const Index down = ceil_div(clip.height, kTileHeight),
              across = ceil_div(clip.width, Part::kColumns);
  const Index rows = ceil_div(clip.height, down * Part::kHop) * Part::kHop;
  std::vector<Scratch> scratch(workers.count);
  parallel_for(workers, ceil_div(clip.height, rows) * across, [&](Index task, int worker) {
    Part tile(clip, noise, task / across * rows, rows, task % across * Part::kColumns,
              scratch[worker]);
    tile.filter(noisy, filtered);
  });
}

}  // namespace

template <class Pixel>
void wiener_filter(const Pixel* noisy, ClipShape shape, const Noise& noise, Pixel* filtered,
                   const Workers& workers) {
  const auto grey = noise.side == 8 ? filter_tiles<Pixel, 8, 1> : filter_tiles<Pixel, 16, 1>;
  const auto color = noise.side == 8 ? filter_tiles<Pixel, 8, 3> : filter_tiles<Pixel, 16, 3>;
  (shape.channels == 1 ? grey : color)(noisy, shape, noise, filtered, workers);
}

template void wiener_filter(const std::uint8_t*, ClipShape, const Noise&, std::uint8_t*,
                            const Workers&);
template void wiener_filter(const std::uint16_t*, ClipShape, const Noise&, std::uint16_t*,
                            const Workers&);
template void wiener_filter(const float*, ClipShape, const Noise&, float*, const Workers&);

}  // namespace dtcore::restoration
