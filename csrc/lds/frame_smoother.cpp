#include "lds/frame_smoother.hpp"

#include "lds/frame_model.hpp"

namespace dtcore {
namespace {

template <int N>
class FrameSmoother {
 public:
  explicit FrameSmoother(const Texture& texture) : model(texture) {
    noise_.factor(model.Q, model.pivot_weights, model.n);
    first_.factor(model.S, model.pivot_weights, model.n);
    solved_A_ = divide(model.A.transpose(), noise_.L.transpose()).transpose();
    solved_mu_ = divide(model.mu.transpose(), first_.L.transpose()).transpose();
  }

  void run(const Sequences& Y, Index i, Moments out) const {
    const Index T = Y.lengths[i], size = model.size;
    Column e(model.m), weights(model.m);
    const Square<N> At = model.A.transpose();
    Square<N> I = Square<N>::Zero(size, size);
    Short<N> a = Short<N>::Zero(size);
    for (Index t = T - 1; t >= 0; --t) {
      if (t % 1024 == 0) check_cancelled();
      Y.read_frame(i, t, e.data());
      I += model.center(e, weights) ? model.K : model.information(weights);
      a += model.pull(weights, e);
      const Factors<N>& prior = t > 0 ? noise_ : first_;
      const Square<N> G = prior.condition(I, model.n), E = times_t(G, prior.LD);
      matrix(out.covariances, t) = E;
      vector(out.means, t) = E.lazyProduct(a);
      if (t == 0) {
        vector(out.means, 0) += G.lazyProduct(solved_mu_);
        matrix(out.cross, 0).setZero();
        break;
      }
      const Square<N> F = times(G, solved_A_), earlier = times(At, times(I, F));
      matrix(out.cross, t) = F;
      I = 0.5 * (earlier + earlier.transpose());
      a = F.transpose().lazyProduct(a).eval();
    }

    Square<N> H = matrix(out.covariances, 0);
    for (Index t = 0; t < T; ++t) {
      if (t > 0) {
        const Square<N> F = matrix(out.cross, t), lagged = times_t(H, F);
        vector(out.means, t) += F.lazyProduct(vector(out.means, t - 1));
        matrix(out.cross, t) = lagged;  // H F' by columns is F H by rows
        H = times(F, lagged) + matrix(out.covariances, t);
      }
      matrix(out.covariances, t) = 0.5 * (H + H.transpose());
    }
  }

  Eigen::Map<Square<N>> matrix(double* all, Index t) const {
    return {all + t * model.size * model.size, model.size, model.size};
  }
  Eigen::Map<Short<N>> vector(double* all, Index t) const {
    return {all + t * model.size, model.size};
  }

  const FrameModel<N> model;

 private:
  Factors<N> noise_, first_;
  Square<N> solved_A_;  // L^-1 A, for the L of Q
  Short<N> solved_mu_;  // L^-1 mu, for the L of S
};

// Weighted sums of 1, x and x x' over some frames.
template <int N>
struct StateSums {
  explicit StateSums(Index size) : x(Short<N>::Zero(size)), xx(Square<N>::Zero(size, size)) {}
  void add(const StateSums& other) { count += other.count, x += other.x, xx += other.xx; }

  double count = 0;
  Short<N> x;
  Square<N> xx;
};

template <int N>
void add_sized(const Texture& texture, const Sequences& Y, const Index* members,
               const double* weights, Index count, Statistics& sums) {
  const FrameSmoother<N> smoother(texture);
  const Index n = texture.n(), m = texture.m(), size = smoother.model.size;
  StateSums<N> frame(size), all(size), first(size), last(size);
  std::vector<StateSums<N>> unseen(m, all);
  Square<N> lag_t = all.xx;
  Eigen::Matrix<double, N, Eigen::Dynamic> xy = Matrix::Zero(size, m);
  Column e(m), precisions(m), yy = Column::Zero(m);
  Buffer<double> memory;
  for (Index g = 0; g < count; ++g) {
    const Index i = members[g], T = Y.lengths[i], block = T * size * size;
    const double w = frame.count = weights[g];
    double* at = memory.reserve(2 * block + T * size);
    const Moments moments{at + 2 * block, at, at + block};
    smoother.run(Y, i, moments);
    for (Index t = 0; t < T; ++t) {
      const auto x = smoother.vector(moments.means, t);
      frame.x = w * x;
      frame.xx = w * smoother.matrix(moments.covariances, t) + frame.x.lazyProduct(x.transpose());
      all.add(frame);
      if (t == 0) {
        first.add(frame);
      } else {
        lag_t += w * smoother.matrix(moments.cross, t) +
                 smoother.vector(moments.means, t - 1).lazyProduct(frame.x.transpose());
      }
      Y.read_frame(i, t, e.data());
      const bool complete = smoother.model.center(e, precisions);
      sums.y += w * e;
      yy += w * e.cwiseAbs2();
      for (Index j = 0; j < m; ++j) xy.col(j) += e[j] * frame.x;
      for (Index j = 0; j < m && !complete; ++j) {
        if (precisions[j] == 0) unseen[j].add(frame);
      }
    }
    last.add(frame);
  }

  sums.sequences += first.count;
  sums.frames += all.count;
  sums.x += all.x.head(n);
  sums.x_first += first.x.head(n);
  sums.x_last += last.x.head(n);
  sums.xx += all.xx.topLeftCorner(n, n);
  sums.xx_first += first.xx.topLeftCorner(n, n);
  sums.xx_last += last.xx.topLeftCorner(n, n);
  sums.lag += lag_t.topLeftCorner(n, n).transpose();
  sums.yx += xy.topRows(n).transpose();
  sums.yy += yy.sum();
  if (texture.by_channel()) sums.channel_yy += yy;
  sums.unseen.resize(m, Matrix::Zero(n + 1, n + 1));
  for (Index j = 0; j < m; ++j) {
    const auto& [frames, x, xx] = unseen[j];
    sums.unseen[j] += augmented(xx.topLeftCorner(n, n), x.head(n), frames);
  }
}

}  // namespace

void smooth_frames(const Texture& model, const Sequences& Y, Index i, Moments out) {
  with_size(model.n(),
            [&](auto size) { FrameSmoother<decltype(size)::value>(model).run(Y, i, out); });
}

void add_frames(const Texture& model, const Sequences& Y, const Index* members,
                const double* weights, Index count, Statistics& sums) {
  with_size(model.n(), [&](auto size) {
    add_sized<decltype(size)::value>(model, Y, members, weights, count, sums);
  });
}

}  // namespace dtcore
