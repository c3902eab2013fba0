#include "lds/smoother.hpp"

#include "support/parallel.hpp"

namespace dtcore {
namespace {

// out += M in, for M (n, n), in the lanes where `begin` is before t. Rows are `stride` apart.
template <class T>
DTCORE_NOINLINE void add(const T* M, Index n, const T* in, T* out, Index stride, const T* begin,
                         T t) {
  product(n, kPanelWidth, n, coefficients(M, n), lanes_of(in, stride),
          [=](Index i, Index j, Vector<T> sum) DTCORE_LAMBDA {
            T* at = out + i * stride + j * kWidth<T>;
            store(at, load(at) + (load(begin + j * kWidth<T>) < t ? sum : Vector<T>{}));
          });
}

}  // namespace

template <class T>
Smoother<T>::Smoother(const SmootherPlan& plan) : plan_(plan), Ct_(plan.Ct.cast<T>()) {
  for (Index left = 1; left <= plan.planned(); ++left) steps_.emplace_back(plan.step(left));
}

template <class T>
void Smoother<T>::run(Panel<T>& panel) {
  constexpr int L = kLanes<T>, W = kWidth<T>;
  const Index n = plan_.model.n(), frames = panel.frames, group = panel.group;
  const Index apart = stride = ((panel.slabs + 1) | 1) * L;  // odd, so rows share no cache set
  T *a = a_.reserve(n * stride), *x = x_.zeros(n * stride);

  panel.set_origin(plan_.model.mean.data());
  for (Index s = panel.slabs; s >= 0; --s) {  // the origin comes first, while x is still zero
    panel.prefetch();
    const T* origin = s == panel.slabs ? x : a + panel.slabs * L;
    product(n, kPanelWidth, panel.m, coefficients(Ct_.data(), n), lanes_of(panel.slab(s)),
            [=](Index i, Index j, Vector<T> sum) DTCORE_LAMBDA {
              store(a + i * apart + s * L + j * W, sum + lanes_of(origin, apart)(i, j));
            });
  }

  // Lanes beyond the group hold later frames, which must not change, so their start is put past
  // the last frame.
  std::array<T, L> begin;
  for (Index l = 0; l < L; ++l) begin[l] = l < panel.count ? panel.start[l] : frames;
  const auto add_begun = [&](const Borrowed& M, const T* in, T* out, Index t) {
    add<T>(M.data(), n, in, out, stride, begin.data(), t);
  };
  for (Index t = frames - 1; t > 0; --t) {
    add_begun(step(frames - t).Ft, a + t * group, a + (t - 1) * group, t);
  }

  for (Index t = 0, next = 0; t < frames; ++t) {
    if (t % 4096 == 4095) check_cancelled();
    panel.prefetch();
    T* now = x + t * group;
    if (t > 0) {
      add_begun(step(frames - t).E, a + t * group, now, t);
      add_begun(step(frames - t).F, now - group, now, t);
    }
    if (next == panel.count || panel.start[next] != t) continue;
    if (start_length_ != frames - t) {
      const auto start = plan_.start(start_length_ = frames - t);
      start_x_ = start.x;
      start_E_ = start.E.template cast<T>();
    }
    std::array<T, L> begins_now;
    begins_now.fill(1);
    for (; next < panel.count && panel.start[next] == t; ++next) {
      begins_now[next] = 0;
      for (Index i = 0; i < n; ++i) now[i * stride + next] = start_x_[i];
    }
    add<T>(start_E_.data(), n, a + t * group, now, stride, begins_now.data(), 1);
  }
}

template class Smoother<float>;
template class Smoother<double>;

}  // namespace dtcore
