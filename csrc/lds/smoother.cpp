#include "lds/smoother.hpp"

#include "support/parallel.hpp"

namespace dtcore {
namespace {

constexpr int L = kLanes<double>, W = kWidth<double>;
using V = Vector<double>;

// out = M in. The rows of `in` are L apart, and those of `out` are `stride` apart.
void assign(const Matrix& M, const double* in, double* out, Index stride) {
  product(M.rows(), kPanelWidth, M.cols(), coefficients(M.data(), M.rows()), lanes_of(in),
          [=](Index i, Index j, V sum) DTCORE_LAMBDA { store(out + i * stride + j * W, sum); });
}

// out += M in, in the lanes where `begin` is before t. Both have rows `stride` apart.
void add(const Matrix& M, const double* in, double* out, Index stride, const double* begin,
         double t) {
  product(M.rows(), kPanelWidth, M.cols(), coefficients(M.data(), M.rows()), lanes_of(in, stride),
          [=](Index i, Index j, V sum) DTCORE_LAMBDA {
            double* at = out + i * stride + j * W;
            store(at, load(at) + (load(begin + j * W) < t ? sum : V{}));
          });
}

}  // namespace

void Smoother::run(Panel<double>& panel) {
  const Index n = plan_.model.n(), T = panel.frames, group = panel.group;
  stride = ((panel.slabs + 1) | 1) * L;  // odd, so that rows fall in different cache sets
  double *a = a_.reserve(n * stride), *x = x_.zeros(n * stride);

  panel.set_origin(plan_.model.mean.data());
  for (Index s = 0; s <= panel.slabs; ++s) assign(plan_.Ct, panel.slab(s), a + s * L, stride);
  for (double* row = a; row < a + n * stride; row += stride) {
    const double* origin = row + panel.slabs * L;
    for (Index c = 0; c < panel.slabs * L; c += W)
      store(row + c, load(row + c) + load(origin + c % L));
  }

  // Lanes beyond the group hold later frames, which must be left as they are: they never begin.
  std::array<double, L> begin;
  for (Index l = 0; l < L; ++l) begin[l] = l < panel.count ? panel.start[l] : T;
  for (Index t = T - 1; t > 0; --t) {
    add(plan_.step(T - t).Ft, a + t * group, a + (t - 1) * group, stride, begin.data(), t);
  }

  for (Index t = 0, next = 0; t < T; ++t) {
    if (t % 4096 == 4095) check_cancelled();
    double* now = x + t * group;
    if (t > 0) {
      const auto& step = plan_.step(T - t);
      add(step.E, a + t * group, now, stride, begin.data(), t);
      add(step.F, now - group, now, stride, begin.data(), t);
    }
    if (next == panel.count || panel.start[next] != t) continue;
    if (start_length_ != T - t) start_ = plan_.start(start_length_ = T - t);
    std::array<double, L> begins_now;
    begins_now.fill(1);
    for (; next < panel.count && panel.start[next] == t; ++next) {
      begins_now[next] = 0;
      for (Index i = 0; i < n; ++i) now[i * stride + next] = start_.x[i];
    }
    add(start_.E, a + t * group, now, stride, begins_now.data(), 1);
  }
}

}  // namespace dtcore
