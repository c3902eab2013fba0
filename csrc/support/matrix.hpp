// Dense float64 algebra. The matrices are Eigen's, column-major. Products and the two eliminations
// have kernels of their own, since at the size of a state Eigen spends most of its time on set-up.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "support/simd.hpp"

namespace dtcore {

using Matrix = Eigen::MatrixXd;
using Column = Eigen::VectorXd;
using MatrixRef = Eigen::Ref<const Matrix>;
using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// A B, and A B'.
Matrix mul(const MatrixRef& A, const MatrixRef& B);
Matrix mul_t(const MatrixRef& A, const MatrixRef& B);

// (X + X') / 2
Matrix symmetric(Matrix X);

inline void append(std::vector<double>& to, const Matrix& values) {
  to.insert(to.end(), values.data(), values.data() + values.size());
}

// Writes X in row-major order, and returns the end of what it wrote.
double* write_rows(const MatrixRef& X, double* to);

// Y M^-1, by elimination with partial pivoting. It can also give log |det M|.
Matrix divide(const MatrixRef& Y, const MatrixRef& M, double* log_determinant = nullptr);

// Applies an orthogonal transformation to the columns of [L X], where L has k columns and is lower
// triangular, so that L stays so and the first k rows of X become zero. L L' + X X' is unchanged.
void triangularise(Matrix& L, Matrix& X);

// Whether two positive semidefinite matrices agree to rounding, whatever the scale of each state.
bool settled(const MatrixRef& X, const MatrixRef& before);

// Eigen's factorisations, compiled once in factor.cpp.

// A lower triangular L with L L' = P, for P positive semidefinite.
Matrix square_root(const Matrix& P);

// P = L diag(d) L', for P positive semidefinite, where L is a unit lower triangle with its rows
// permuted. Each pivot is the largest once multiplied by its `weight`. Returns d.
Column factor_ldl(Matrix P, const Column& weight, Matrix& L);

// C = U B, where U has min(rows, columns) orthonormal columns and B is upper triangular.
void thin_qr(const Matrix& C, Matrix& U, Matrix& B);

// The eigenvalues of the symmetric P, rising. It can also give the eigenvectors, as columns.
Column eigenvalues(const Matrix& P, Matrix* vectors = nullptr);

// The symmetric P, with every eigenvalue below `floor` raised to it.
Matrix floor_eigenvalues(const Matrix& P, double floor);

}  // namespace dtcore
