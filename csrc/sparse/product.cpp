#include "sparse/product.hpp"

#include <vector>

#include "sparse/rows.hpp"

namespace dtcore::sparse {
namespace {

constexpr Index kStrip = 8 * kWidth<double>;  // columns of M that are summed in registers
constexpr Index kBlock = 64;                  // rows of X that are listed in one task

// The non-zeros of some rows of X.
struct Block {
  std::vector<Index> ends;
  std::vector<int> places;
  std::vector<double> values;
};

}  // namespace

void product(const double* X, bool transposed, const double* M, Index rows, Index depth,
             Index columns, double* out, const Workers& all) {
  const Workers workers = all.sized_for(0.2 * rows * depth * columns);
  const Index row_step = transposed ? 1 : depth, step = transposed ? rows : 1;
  std::vector<Block> blocks(ceil_div(rows, kBlock));
  parallel_for(workers, blocks.size(), [&](Index task, int) {
    auto& [ends, places, values] = blocks[task];
    Index count = 0;
    for (Index i = task * kBlock; i < std::min(rows, (task + 1) * kBlock); ++i) {
      places.resize(count + depth);
      values.resize(count + depth);
      for (Index p = 0; p < depth; ++p) {  // without a branch: the zeros cannot be predicted
        places[count] = p;
        values[count] = X[i * row_step + p * step];
        count += values[count] != 0;
      }
      ends.push_back(count);
    }
  });

  // Each strip of M is copied to where its rows do not evict each other, and used for every row.
  std::vector<Buffer<double>> strips(workers.count);
  parallel_for(workers, ceil_div(columns, kStrip), [&](Index task, int worker) {
    const Index first = task * kStrip, width = std::min(kStrip, columns - first);
    double* strip = strips[worker].reserve(depth * kStrip);
    for (Index p = 0; p < depth; ++p) {
      double* to = strip + p * kStrip;
      std::fill(std::copy_n(M + p * columns + first, width, to), to + kStrip, 0);
    }
    double *row = out + first, partial[kStrip];
    for (const Block& block : blocks) {
      Index begin = 0;
      for (Index end : block.ends) {
        double* to = width == kStrip ? row : partial;
        sum_group<8>(
            0, begin, end, block.values.data(),
            [&](Index i) { return strip + block.places[i] * kStrip; },
            [=](Index j, Vector<double> sum) { store(to + j, sum); });
        if (to != row) std::copy_n(partial, width, row);
        begin = end;
        row += columns;
      }
    }
  });
}

}  // namespace dtcore::sparse
