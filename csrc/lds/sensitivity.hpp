// Sensitivity analysis of the smoother: the moments of a model's smoothed means when the data come
// from another texture b. They are those for b's mean video, plus the covariances found here (chi
// and kappa in eq. 25 of the HEM paper).
//
// Take b's state s, with covariance P[t], and the data about their means. With M = C'C_b / r and
// R = r_b K / r, the smoothed state is a part p due to earlier frames, plus H[t] a[t]:
//
//   p[t+1] = F[t] (p[t] + H[t] c[t])       c[t] = C'y[t] / r = M s[t] + noise of covariance R
//   a[t] = W[t] s[t] + later noise of covariance Omega[t]
//
//   W[t] = M + F[t]' W[t+1] A_b            Omega[t] = R + F[t]' O[t+1] F[t]
//                                          O[t] = W[t] Q_b W[t]' + Omega[t]
//
// With J = H M, V = H W, X = cov(p, s), Y = cov(p), U = V P + X and Z = V X' + Y:
//
//   X[t+1] = F (J P + X) A_b'              Y[t+1] = F ((J P + X) J' + J X' + Y + H R H) F'
//   chi[t] = U V' + Z + H Omega H          kappa[t] = C_b U' + (r_b / r) C H
//   chi[t, t+1] = U (V[t+1] A_b)' + (U J' + Z + H R H) F' + H F' O[t+1] H[t+1]
//
// Y, Omega and O are multiplied only by the model's matrices, so their recursions are run once, on
// sums over the sources. The outer factors H and F are taken out of those sums too, by
// W[t] = M + F[t]' W[t+1] A_b. That leaves 16 products a frame for each source, P included, and
// the sources lie in the SIMD lanes.
//
// With noise by channel, r and r_b are diagonal matrices: M = C'r^-1 C_b and R = C'r^-1 r_b r^-1 C.
#pragma once

#include "lds/smoother_plan.hpp"
#include "lds/statistics.hpp"

namespace dtcore {

struct WeightedSource {
  Index index;  // in the stack
  double weight;
};

void add_sensitivity(const SmootherPlan& plan, const Sources& sources,
                     const std::vector<WeightedSource>& members, Statistics& sums);

}  // namespace dtcore
