// The factorisations of matrix.hpp. They are slow to compile, so they stay in this one file.
#include "support/matrix.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

namespace dtcore {
namespace {

// A matrix G with G G' = P, once the eigenvalues of P are raised to `floor`.
Matrix eigen_root(const Matrix& P, double floor) {
  const Eigen::SelfAdjointEigenSolver<Matrix> eigen(P);
  return eigen.eigenvectors() * eigen.eigenvalues().cwiseMax(floor).cwiseSqrt().asDiagonal();
}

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
  const Column size = P.diagonal().cwiseAbs().cwiseSqrt();
  const Column inverse = (size.array() > 0).select(size.cwiseInverse(), 0);
  Matrix G = size.asDiagonal() * eigen_root(inverse.asDiagonal() * P * inverse.asDiagonal(), 0);
  Matrix L = Matrix::Zero(P.rows(), P.rows());
  triangularise(L, G);
  return L;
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

Matrix floor_eigenvalues(const Matrix& P, double floor) {
  const Matrix excess = P - floor * Matrix::Identity(P.rows(), P.rows());
  if (Eigen::LLT<Matrix>(excess).info() == Eigen::Success) return P;
  const Matrix G = eigen_root(P, floor);
  return symmetric(mul_t(G, G));
}

}  // namespace dtcore
