#include "lds/frame_filter.hpp"

#include <stdexcept>

#include "lds/frame_model.hpp"
#include "support/parallel.hpp"

namespace dtcore {
namespace {

template <int N>
class SizedFilter final : public FrameFilter {
 public:
  explicit SizedFilter(const Texture& model) : FrameFilter(model), model_(model), weights_(m) {
    reset();
  }

  void reset() override {
    x_ = predicted_x_ = model_.mu;
    P_ = predicted_P_ = model_.S;
    steady_ = false;
  }

  double update(Column& e) override {
    const bool complete = model_.center(e, weights_);
    if (!(steady_ &= complete)) {
      prior_.factor(predicted_P_, model_.pivot_weights, n);
      G_ = prior_.condition(complete ? model_.K : model_.information(weights_), n, &log_det_);
    }
    e.noalias() -= model_.C.lazyProduct(predicted_x_);
    const Short<N> u = G_.transpose().lazyProduct(model_.pull(weights_, e));
    const Short<N> step = prior_.LD.lazyProduct(u);
    e.noalias() -= model_.C.lazyProduct(step);
    const double quadratic = u.cwiseAbs2().dot(prior_.d) + e.cwiseAbs2().dot(weights_);
    double score = -0.5 * (quadratic + log_det_);
    score += complete ? model_.log_normalizers.sum()
                      : (weights_.array() > 0).select(model_.log_normalizers, 0).sum();
    if (!std::isfinite(score)) {
      throw std::range_error(
          "the likelihood overflows float64; check the scale of the data, and that no long gap "
          "meets an unstable model");
    }

    x_ = predicted_x_ + step;
    predicted_x_ = model_.A.lazyProduct(x_);
    if (steady_) return score;
    P_ = times_t(G_, prior_.LD);
    const Square<N> next = times_t(times(model_.A, P_), model_.A) + model_.Q;
    steady_ = complete && settled(next, predicted_P_);
    predicted_P_ = next;
    return score;
  }

  void write_state(double* mean, double* covariance) const override {
    std::copy_n(x_.data(), n, mean);
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < n; ++j) covariance[i * n + j] = 0.5 * (P_(i, j) + P_(j, i));
    }
  }

 private:
  const FrameModel<N> model_;
  Column weights_;
  Short<N> x_, predicted_x_;
  Square<N> P_, predicted_P_, G_;
  Factors<N> prior_;
  double log_det_ = 0;
  bool steady_ = false;
};

}  // namespace

std::unique_ptr<FrameFilter> FrameFilter::of(const Texture& model) {
  return with_size(model.n(), [&](auto size) -> std::unique_ptr<FrameFilter> {
    return std::make_unique<SizedFilter<decltype(size)::value>>(model);
  });
}

double FrameFilter::run(const Sequences& Y, Index i, double* scores, double* means,
                        double* covariances) {
  reset();
  Column y(m);
  double total = 0;
  for (Index t = 0; t < Y.lengths[i]; ++t) {
    if (t % 1024 == 0) check_cancelled();
    Y.read_frame(i, t, y.data());
    const double score = update(y);
    total += score;
    if (scores) scores[t] = score;
    if (means) write_state(means + t * n, covariances + t * n * n);
  }
  return total;
}

}  // namespace dtcore
