// The part of the Kalman smoother that does not depend on the data.
//
// Given all the data, the state is a Markov chain with transition F and noise covariance E. With
// K = C'R^-1 C, the information that frames t and later hold about x[t] is
//
//   I[t] = K + A' I[t+1] F[t]      F[t] = (1 + Q I[t+1])^-1 A      E[t+1] = (1 + Q I[t+1])^-1 Q
//
// These depend only on the number of frames left, so sequences of all lengths share them. The chain
// starts from the same formulas, with S for Q and mu for A. Its covariances are
//
//   H[1] = E[1]        H[t+1] = F[t] H[t] F[t]' + E[t+1]        cov(x[t+1], x[t]) = F[t] H[t]
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <vector>

#include "lds/texture.hpp"

namespace dtcore {

// The weight that sequences of each length carry.
using LengthWeights = std::map<Index, double>;

class SmootherPlan {
 public:
  struct Step {
    Matrix I, F, Ft, E;  // Ft = F'. F and E lead to the frame that I belongs to.
    double log_det;      // log det(1 + Q I)
  };
  struct Start {
    Matrix E;
    Column x;
    double log_det;
  };

  SmootherPlan() = default;
  SmootherPlan(Texture model, Index frames);

  // The step into the frame from which `left` frames remain, itself included.
  const Step& step(Index left) const { return steps_[std::min<Index>(left, steps_.size()) - 1]; }

  Index planned() const { return steps_.size(); }  // later steps repeat the last

  Start start(Index length) const;

  // Calls visit(left, H, cross) from the first frame of the longest sequence to the last, with the
  // weighted sums, over sequences that end together, of H[t] and cov(x[t], x[t-1]).
  using Visitor = std::function<void(Index, const Matrix&, const Matrix&)>;
  void covariances(const LengthWeights& weights, const Visitor& visit) const;

  // H[t] for each frame of one sequence.
  std::vector<Matrix> covariances(Index length) const;

  Texture model;
  Matrix Ct, K;  // C'R^-1 and C'R^-1 C

 private:
  // A prior covariance P = L D L'. Solving with 1 + D L'I L, where only the rows' scales differ,
  // keeps the digits that 1 + P I loses when P is large in some directions and small in others.
  struct Prior {
    struct Posterior {
      Matrix P, X;  // each times (1 + P I)^-1 from the left
      double log_det;
    };
    Prior() = default;
    Prior(const Matrix& P, const MatrixRef& X, const Matrix& K);
    // Conditions this prior on evidence with the information matrix I.
    Posterior condition(const Matrix& I) const;

    Matrix L, DLt, solved;  // L^-1 X
  };

  Prior first_;
  std::vector<Step> steps_;
};

}  // namespace dtcore
