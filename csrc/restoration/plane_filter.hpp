// The filter of wiener.hpp for one frequency in x, which leaves a plane in y and t.
#pragma once

#include <algorithm>

#include "restoration/fourier.hpp"
#include "restoration/wiener.hpp"

namespace dtcore::restoration {

// Boxes by rows in y and by slices in t. The first and last row serve only as neighbours.
struct PlaneShape {
  Index box_rows, slices;
  Index clip_frames;  // they follow kBoxFrames / 2 mirrored frames

  Index frames() const { return (slices + 1) * kBoxFrames / 2; }
};

template <int Side>
class PlaneFilter {
 public:
  // `levels` is (box_rows, slices).
  PlaneFilter(PlaneShape shape, const Lanes* levels, Buffer<Complex>& scratch)
      : shape_(shape), levels_(levels), frames_(shape.frames()), bins_(Side * shape.slices * kT) {
    const Index rows = (shape.box_rows + 1) * kHop;
    columns_ = scratch.zeros(Side * frames_ + 4 * bins_ + rows + shape.box_rows * Side);
    spectra_ = columns_ + Side * frames_;
    powers_ = &(spectra_ + 2 * bins_)->re;
    means_ = spectra_ + 4 * bins_;
    still_spectra_ = means_ + rows;
  }

  // Filters `plane`, (rows, frames), in place, except for its first and last Side rows. The result
  // is divided by the gain of all three transforms. `moving` is (Side, kT), and `still` (Side).
  void apply(Complex* plane, const float* moving, const float* still) {
    filter_means(plane, still);
    for (Index row = 0; row < shape_.box_rows; ++row) {
      analyse_row(plane + row * kHop * frames_, row);
      // A row of boxes is finished once the next has been analysed, which frees its pixels too.
      if (row >= 2) synthesise_row(plane + (row - 1) * kHop * frames_, row - 1, moving);
    }
  }

 private:
  static constexpr int kHop = Side / 2, kT = kBoxFrames;

  static DTCORE_INLINE Lanes gain(Lanes noise, Lanes observed) {
    const Lanes share = noise / (observed + 1e-30f), kept = 1 - share * (1 + 2 * share * share);
    return kept > 0 ? kept : 0;
  }

  Complex* spectra_of(Index row) const { return spectra_ + row % 2 * bins_; }
  Lanes* powers_of(Index row) const { return powers_ + row % 3 * bins_; }

  // Takes each row's mean out of the plane. The filtered means are left in `means_`.
  void filter_means(Complex* plane, const float* still) {
    for (Index y = 0; y < (shape_.box_rows + 1) * kHop; ++y) {
      Complex* values = plane + y * frames_;
      Complex sum{};
      for (Index t = 0; t < shape_.clip_frames; ++t) sum = sum + values[kT / 2 + t];
      const Complex mean = means_[y] = sum * (1.0f / shape_.clip_frames);
      for (Index t = 0; t < frames_; ++t) values[t] = values[t] - mean;
    }
    for (Index row = 0; row < shape_.box_rows; ++row) {
      analyse<Side>([&](int y) DTCORE_LAMBDA { return means_[row * kHop + y]; },
                    [&](int k, Complex X) DTCORE_LAMBDA { still_spectra_[row * Side + k] = X; });
    }
    for (Index row = 1; row + 1 < shape_.box_rows; ++row) {
      Lanes level{};
      for (Index s = 0; s < shape_.slices; ++s) level += levels_[row * shape_.slices + s];
      level *= 3.0f * kHop * kHop / shape_.slices;  // three boxes, and the windows' energy
      const Complex* X = still_spectra_ + row * Side;
      synthesise<Side>(
          [&](int k) DTCORE_LAMBDA {
            const Lanes observed = power(X[k - Side]) + power(X[k]) + power(X[k + Side]);
            return X[k] * (gain(still[k] * level, observed) * (1.0f / (Side * kHop)));
          },
          [&](int y, Complex x) DTCORE_LAMBDA { overlap<Side>(y, x, means_[row * kHop + y]); });
    }
  }

  // Keeps the spectra of a row of boxes, and their powers summed over three slices.
  void analyse_row(const Complex* pixels, Index row) {
    const Index frames = frames_, slices = shape_.slices;
    Complex* columns = columns_;
    for (Index t = 0; t < frames; ++t) {
      analyse<Side>([&](int y) DTCORE_LAMBDA { return pixels[y * frames + t]; },
                    [&](int k, Complex X) DTCORE_LAMBDA { columns[k * frames + t] = X; });
    }
    for (int ky = 0; ky < Side; ++ky) {
      Complex* spectra = spectra_of(row) + ky * slices * kT;
      Lanes* powers = powers_of(row) + ky * slices * kT;
      for (Index s = 0; s < slices; ++s) {
        const Complex* run = columns + ky * frames + s * kT / 2;
        analyse<kT>([&](int t) DTCORE_LAMBDA { return run[t]; },
                    [&](int k, Complex X) DTCORE_LAMBDA { spectra[s * kT + k] = X; });
      }
      for (int k = 0; k < kT; ++k) {  // the first and last slice stand in for those beyond them
        Lanes now = power(spectra[k]), before = now;
        for (Index s = 0; s < slices; ++s) {
          const Lanes after = power(spectra[std::min(s + 1, slices - 1) * kT + k]);
          powers[s * kT + k] = before + now + after;
          before = now;
          now = after;
        }
      }
    }
  }

  void synthesise_row(Complex* pixels, Index row, const float* moving) {
    const Index frames = frames_, slices = shape_.slices;
    const Complex* spectra = spectra_of(row);
    const Lanes *above = powers_of(row - 1), *own = powers_of(row), *below = powers_of(row + 1);
    Complex* columns = columns_;
    for (int ky = 0; ky < Side; ++ky) {
      for (Index s = 0; s < slices; ++s) {
        const Index first = (ky * slices + s) * kT;
        const Lanes level = levels_[row * slices + s] * (9.0f * kHop * kHop * kT / 2);
        Complex* run = columns + ky * frames + s * kT / 2;
        synthesise<kT>(
            [&](int k) DTCORE_LAMBDA {
              const Lanes observed = above[first + k] + own[first + k] + below[first + k];
              const Lanes kept = gain(moving[ky * kT + k] * level, observed);
              return spectra[first + k] * (kept * (1.0f / (Side * kHop * kT)));
            },
            [&](int t, Complex x) DTCORE_LAMBDA { overlap<kT>(t, x, run[t]); });
      }
    }
    const Complex* means = means_ + row * kHop;
    for (Index t = kT / 2; t < kT / 2 + shape_.clip_frames; ++t) {
      synthesise<Side>([&](int k) DTCORE_LAMBDA { return columns[k * frames + t]; },
                       [&](int y, Complex x) DTCORE_LAMBDA {
                         overlap<Side>(y, y < kHop ? x + means[y] : x, pixels[y * frames + t]);
                       });
    }
  }

  const PlaneShape shape_;
  const Lanes* levels_;
  const Index frames_, bins_;  // bins_ counts those of one row of boxes
  Complex* columns_;           // (Side, frames): a row of boxes, transformed in y alone
  Complex* spectra_;           // (2, Side, slices, kT): the last two rows
  Lanes* powers_;              // (3, Side, slices, kT): the last three
  Complex *means_, *still_spectra_;
};

}  // namespace dtcore::restoration
