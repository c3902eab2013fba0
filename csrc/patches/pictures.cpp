#include "patches/pictures.hpp"

#include <algorithm>
#include <cmath>

namespace dtcore {
namespace {

constexpr int W = kWidth<float>;
constexpr int kGroup = 4;           // taps along a row that are multiplied at once
constexpr Index kMostSummed = 256;  // bytes whose sum fits in 16 bits
using Words = Vector<std::int32_t, W>;

Axis of_luma(Axis axis) {
  axis.subsampling = 1;
  return axis;
}

// W bytes as floats. Compilers widen a vector well only by a factor of two at a time.
DTCORE_INLINE Vector<float> widened(const std::uint8_t* bytes) {
  const auto halves =
      __builtin_convertvector(load<std::uint8_t, W>(bytes), Vector<std::uint16_t, W>);
  return __builtin_convertvector(__builtin_convertvector(halves, Words), Vector<float>);
}

DTCORE_INLINE Words rounded(Vector<float> levels) {
  const Words whole = __builtin_convertvector(levels + 0.5f, Words),
              positive = whole > 0 ? whole : 0;
  return positive < 255 ? positive : 255;
}

// The rows between the first and the last weigh the same, so they are added up as whole numbers.
void sum_rows(const std::uint8_t* first, Index stride, const float* weights, Index n_rows,
              Index count, float* __restrict out) {
  constexpr Index kChunk = 2048;
  const float top = weights[0], inner = weights[1], bottom = weights[n_rows - 1];
  for (; count > 0; count -= kChunk, first += kChunk, out += kChunk) {
    const Index width = std::min(count, kChunk);
    const std::uint8_t* row = first + stride;
    std::uint16_t sums[kChunk];
    for (Index x = 0; x < width; ++x) sums[x] = row[x];
    for (Index k = 2; row += stride, k + 1 < n_rows; ++k) {
      for (Index x = 0; x < width; ++x) sums[x] += row[x];
    }
    for (Index x = 0; x < width; ++x) out[x] = top * first[x] + inner * sums[x] + bottom * row[x];
  }
}

// These write whole vectors of pixels, and the first also four bytes beyond them.
void write_rgb(const float* const* yuv, Index width, PictureScaler::ColorMatrix matrix,
               std::uint8_t* __restrict out) {
  for (Index x = 0; x < width; x += W) {
    const Vector<float> luma = load(yuv[0] + x), blue = load(yuv[1] + x), red = load(yuv[2] + x);
    const auto level = [&](const auto& row) {
      return rounded(row[3] + row[0] * luma + row[1] * blue + row[2] * red);
    };
    const Words pixels = level(matrix[0]) | level(matrix[1]) << 8 | level(matrix[2]) << 16;
    static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
    Vector<std::uint8_t, 16> fours[W / 4];
    std::memcpy(fours, &pixels, sizeof pixels);
    for (const auto v : fours) {  // each fourth byte is dropped
      store(out, decltype(v){v[0], v[1], v[2], v[4], v[5], v[6], v[8], v[9], v[10], v[12], v[13],
                             v[14], v[3], v[7], v[11], v[15]});
      out += 12;
    }
  }
}

void write_grey(const float* luma, Index width, std::array<float, 4> red, std::uint8_t* out) {
  for (Index x = 0; x < width; x += W) {
    const Words levels = rounded(red[3] + 128 * (red[1] + red[2]) + red[0] * load(luma + x));
    store(out + x, __builtin_convertvector(levels, Vector<std::uint8_t, W>));
  }
}

}  // namespace

Taps::Taps(const Axis& axis) : axis_(axis), first_(axis.size), count_(axis.size) {
  const double step = static_cast<double>(axis.length) / axis.size / axis.subsampling;
  const double origin = static_cast<double>(axis.start) / axis.subsampling;
  const double width = std::max(step, 1.0);
  const Index lowest = axis.start / axis.subsampling;
  const Index highest = (axis.start + axis.length - 1) / axis.subsampling;
  padded_ = ceil_div(std::ceil(width) + 1, kGroup) * kGroup;
  weights_.resize(axis.size * padded_);
  for (Index i = 0; i < axis.size; ++i) {
    const double low = origin + (i + 0.5) * step - width / 2, high = low + width;
    first_[i] = std::clamp<Index>(std::floor(low), lowest, highest);
    for (Index k = std::floor(low); k < high; ++k) {
      const Index tap = std::clamp(k, lowest, highest) - first_[i];
      weights_[i * padded_ + tap] += (std::min(k + 1.0, high) - std::max<double>(k, low)) / width;
      count_[i] = tap + 1;
    }
  }
}

void Taps::mix_rows(Plane plane, Index i, Index left, Index count, float* __restrict out) const {
  const float* weights = weights_.data() + i * padded_;
  const std::uint8_t* row = plane.data + first_[i] * plane.stride + left;
  const Index n_taps = count_[i];
  if (n_taps > 3 && n_taps <= kMostSummed)
    return sum_rows(row, plane.stride, weights, n_taps, count, out);
  for (Index x = 0; x < count && count < W; ++x) {
    out[x] = 0;
    for (Index k = 0; k < n_taps; ++k) out[x] += weights[k] * row[k * plane.stride + x];
  }
  for (Index next = 0; next < count && count >= W; next += W) {
    const Index x = std::min(next, count - W);  // the last vector overlaps the one before
    Vector<float> total = weights[0] * widened(row + x);
    for (Index k = 1; k < n_taps; ++k) total += weights[k] * widened(row + k * plane.stride + x);
    store(out + x, total);
  }
}

const float* Taps::mix_columns(float* __restrict samples, float* __restrict out) const {
  const Index count = end() - begin();
  if (axis_.length == axis_.size && axis_.subsampling == 1) return samples;
  if (axis_.length == axis_.size && axis_.subsampling == 2) {  // chroma at the file's own size
    samples[-1] = samples[0], samples[count] = samples[count - 1];
    for (Index x = 0; x < count; ++x) {
      out[2 * x] = 0.75f * samples[x] + 0.25f * samples[x - 1];
      out[2 * x + 1] = 0.75f * samples[x] + 0.25f * samples[x + 1];
    }
    return out + axis_.start % 2;
  }
  std::fill_n(samples + count, kGroup, 0.0f);
  for (Index i = 0; i < axis_.size; ++i) {
    const float *from = samples + first_[i] - begin(), *weights = weights_.data() + i * padded_;
    Vector<float, kGroup> total{};
    for (Index k = 0; k < count_[i]; k += kGroup) {
      total += load<float, kGroup>(from + k) * load<float, kGroup>(weights + k);
    }
    out[i] = sum_lanes(total);
  }
  return out;
}

PictureScaler::PictureScaler(const Axis& down, const Axis& across, const ColorMatrix& matrix)
    : rows(down),
      columns(across),
      matrix_(matrix),
      down_{Taps(of_luma(down)), Taps(down)},
      across_{Taps(of_luma(across)), Taps(across)} {}

void PictureScaler::convert(const std::array<Plane, 3>& planes, Index depth,
                            std::uint8_t* out) const {
  const Index width = columns.size, line = std::max(columns.length, width) + 2 * Taps::kMargin;
  Buffer<float> buffer;
  float* lines = buffer.zeros(2 * depth * line) + Taps::kMargin;
  std::vector<std::uint8_t> pixels((width + 2 * W) * depth);
  for (Index y = 0; y < rows.size; ++y) {
    const float* yuv[3];
    for (Index p = 0; p < depth; ++p) {
      const Taps& across = across_[p > 0];
      const Index left = across.begin(), count = across.end() - left;
      down_[p > 0].mix_rows(planes[p], y, left, count, lines + 2 * p * line);
    }
    for (Index p = 0; p < depth; ++p) {
      yuv[p] = across_[p > 0].mix_columns(lines + 2 * p * line, lines + (2 * p + 1) * line);
    }
    if (depth == 3) write_rgb(yuv, width, matrix_, pixels.data());
    if (depth == 1) write_grey(yuv[0], width, matrix_[0], pixels.data());
    out = std::copy_n(pixels.data(), width * depth, out);
  }
}

}  // namespace dtcore
