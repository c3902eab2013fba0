// The factorisations of matrix.hpp. They are slow to compile, so they stay in this one file.
#include "support/matrix.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

namespace dtcore {
namespace {

// One round of Cholesky QR: U <- U R^-1 and B <- R B. Fails if U is far from full rank.
bool cholesky_qr(Matrix& U, Matrix& B) {
  const Eigen::LLT<Matrix> gram(mul(U.transpose(), U));
  const Matrix R = gram.matrixU();
  const Matrix inverse = divide(Matrix::Identity(R.rows(), R.rows()), R);
  const double condition = (R.colwise().norm().asDiagonal() * inverse).norm();
  if (gram.info() != Eigen::Success || !(condition < 1e2)) return false;
  U = mul(U, inverse);
  B = mul(R, B);
  return true;
}

}  // namespace

Matrix square_root(const Matrix& P) {
  const Eigen::LLT<Matrix> cholesky(P);
  if (cholesky.info() == Eigen::Success) return cholesky.matrixL();
  Matrix G, L = Matrix::Zero(P.rows(), P.rows());
  const Column d = factor_ldl(P, P.diagonal().cwiseMax(1e-300).cwiseInverse(), G);
  G *= d.cwiseSqrt().asDiagonal();
  triangularise(L, G);
  return L;
}

Column factor_ldl(Matrix P, const Column& weight, Matrix& L) {
  const Index n = P.rows();
  const Column rounding = 1e-16 * n * P.diagonal().cwiseAbs();
  Column d = Column::Zero(n), unused = Column::Ones(n);
  L.setZero(n, n);
  for (Index j = 0; j < n; ++j) {
    Index p = -1;
    const auto merit = [&](Index i) { return P(i, i) > rounding[i] ? P(i, i) * weight[i] : -1; };
    for (Index i = 0; i < n; ++i) {
      if (unused[i] && (p < 0 || merit(i) > merit(p))) p = i;
    }
    unused[p] = 0;
    if (merit(p) >= 0) {
      L.col(j) = P.col(p).cwiseProduct(unused) / (d[j] = P(p, p));
      for (Index k = 0; k < n; ++k) P.col(k) -= d[j] * L(k, j) * L.col(j);
    }
    L(p, j) = 1;
  }
  return d;
}

// Two rounds of Cholesky QR are all products, and as accurate as Householder's where they succeed.
void thin_qr(const Matrix& C, Matrix& U, Matrix& B) {
  const Index m = C.rows(), n = C.cols(), q = std::min(m, n);
  U = C;
  B = Matrix::Identity(n, n);
  if (m >= n && cholesky_qr(U, B) && cholesky_qr(U, B)) return;

  B = C;
  Column tau(q), scratch(std::max(m, n));
  for (Index j = 0; j < q; ++j) {
    double beta;
    B.col(j).tail(m - j).makeHouseholderInPlace(tau[j], beta);
    B(j, j) = beta;
    B.bottomRightCorner(m - j, n - j - 1)
        .applyHouseholderOnTheLeft(B.col(j).tail(m - j - 1), tau[j], scratch.data());
  }
  U = Matrix::Identity(m, q);
  for (Index j = q - 1; j >= 0; --j) {
    U.bottomRightCorner(m - j, q - j)
        .applyHouseholderOnTheLeft(B.col(j).tail(m - j - 1), tau[j], scratch.data());
  }
  B = Matrix(B.topRows(q).triangularView<Eigen::Upper>());
}

Column eigenvalues(const Matrix& P, Matrix* vectors) {
  const Eigen::SelfAdjointEigenSolver<Matrix> eigen(
      P, vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  if (vectors) *vectors = eigen.eigenvectors();
  return eigen.eigenvalues();
}

Matrix floor_eigenvalues(const Matrix& P, double floor) {
  const Matrix excess = P - floor * Matrix::Identity(P.rows(), P.rows());
  if (Eigen::LLT<Matrix>(excess).info() == Eigen::Success) return P;
  Matrix G;
  const Column roots = eigenvalues(P, &G).cwiseMax(floor).cwiseSqrt();
  G *= roots.asDiagonal();
  return symmetric(mul_t(G, G));
}

}  // namespace dtcore
