// The information-form likelihood of 8-bit data, for models whose noise is too small for float32.
//
// Most of the work is the projection C'y. Here C is rounded to 32 bits and cut into two halves of
// 16, and each half multiplies the pixels exactly, in integers. One instruction does twice as many
// such products as it does in float32, so the projection costs what it does there. Only the
// recursion that follows is in float64.
#pragma once

#include <cstdint>

#include "lds/information_step.hpp"

namespace dtcore {

// C' of an information plan, in integers.
struct BytePlan {
  // Whether a plan can have one, and this CPU has the instruction.
  static bool suits(const InformationPlan& plan);
  explicit BytePlan(const InformationPlan& plan);

  // Each is (n, pairs of dense channels), column-major, with a pair's two values in one word.
  std::vector<std::int32_t> high, low;
  double unit;    // the value of 1 in `low`, which is 2^-16 of that in `high`
  Column origin;  // -C' mean, for the rounded C
};

class ByteLikelihood {
 public:
  static constexpr int L = kLanes<float>;

  // Whether a panel that was packed from Y holds pixels as they are, one frame in each slab.
  static bool suits(const Sequences& Y, const Panel<float>& panel) {
    return Y.storage == Storage::uint8 && !Y.is_adjusted() && panel.group == L &&
           panel.length[panel.count - 1] == panel.frames;
  }

  void pack(const Panel<float>& panel);
  void run(const InformationPlan& plan, const BytePlan& bytes);

  std::array<double, L> log_likelihood{};
  std::array<double, L> error{};  // an estimate, from above, of the rounding error in it

 private:
  void project(const InformationPlan& plan, const BytePlan& bytes, Index t, double* out);

  Index frames_, m_;
  Buffer<std::int32_t> pixels_, scratch_;
  Buffer<double> sums_, states_;   // sums_ is (m, L), over the frames
  std::array<double, L> squares_;  // the sum of all the squared pixels
};

}  // namespace dtcore
