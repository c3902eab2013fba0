// Checked views of the Python side's frames and `Pixels`.
#pragma once

#include <pybind11/stl.h>

#include "bindings/common.hpp"
#include "patches/patches.hpp"

namespace dtcore {

using Corners = Array<std::int64_t>;

// Calls `work` with the `Frames` of a C-ordered array (T, H, W, 1 or 3), in its own type of pixel.
template <class Work>
auto with_frames(const py::array& array, Work work) {
  require_shape(array, {-1, -1, -1, array.ndim() == 4 && array.shape(3) == 3 ? 3 : 1}, "frames");
  const auto is = [&](auto pixel) { return py::isinstance<Array<decltype(pixel)>>(array); };
  const auto as = [&](auto pixel) {
    return work(Frames<decltype(pixel)>{static_cast<const decltype(pixel)*>(array.data()),
                                        array.shape(0), array.shape(1), array.shape(2),
                                        array.shape(3)});
  };
  if (is(float{})) return as(float{});
  if (is(std::uint8_t{})) return as(std::uint8_t{});
  if (is(std::uint16_t{})) return as(std::uint16_t{});
  if (is(double{})) return as(double{});
  throw py::value_error("frames must be C-ordered, and uint8, uint16, float32 or float64");
}

// There may be too few frames for a patch, which then has no place to be.
inline void require_fit(const py::array& frames, Triple size) {
  if (std::min({size[0], size[1], size[2]}) < 1 || size[1] > frames.shape(1) ||
      size[2] > frames.shape(2)) {
    throw py::value_error("the patches do not fit in the frames");
  }
}

// A `Pixels`: frames, corners and size. It keeps the arrays alive.
class PixelsView {
 public:
  explicit PixelsView(const py::tuple& pixels)
      : frames(pixels[0]), size(pixels[2].cast<Triple>()), corners_(pixels[1]) {
    require_shape(corners_, {-1, 3}, "corners");
    count = corners_.shape(0);
    patches_ = with_frames(frames, [&](auto typed) -> Patches {
      using Pixel = std::decay_t<decltype(*typed.data)>;
      last_ = {typed.count - size[0], typed.height - size[1], typed.width - size[2]};
      return PatchesOf<Pixel>{typed, corners_.data(), count, size};
    });
    require_fit(frames, size);
  }

  // Throws unless every patch lies inside the frames. That is slow enough to want the GIL released.
  const Patches& checked() const {
    const std::int64_t* corner = corners_.data();
    for (Index i = 0; i < count; ++i) {
      for (int axis = 0; axis < 3; ++axis, ++corner) {
        if (*corner < 0 || *corner > last_[axis]) {
          throw py::value_error("patch " + std::to_string(i) + " lies outside the frames");
        }
      }
    }
    return patches_;
  }

  const py::array frames;
  const Triple size;
  Index count;

 private:
  Corners corners_;
  Triple last_;  // the furthest corner that a patch may have
  Patches patches_;
};

}  // namespace dtcore
