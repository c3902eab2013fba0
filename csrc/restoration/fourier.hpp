// Short-time Fourier transforms of runs that overlap by half, with one run in each vector lane.
//
// A run x of N values has the spectrum
//
//   X[k] = sum_n w[n] x[n] exp(-2 pi i n (k + 1/2) / N),    w[n] = sin(pi (n + 1/2) / N).
//
// The frequencies lie halfway between the usual ones. The window is itself a wave of the lowest,
// so a constant falls into the bins 0 and N - 1 alone, and leaks nowhere else. The squares of two
// overlapping windows add up to 1, so adding up the adjoints of all runs gives N times the signal.
#pragma once

#include <cmath>

#include "support/tile.hpp"

namespace dtcore::restoration {

using Lanes = Vector<float>;

struct Complex {
  Lanes re, im;
};

DTCORE_INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
DTCORE_INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
template <class Real>
DTCORE_INLINE Complex operator*(Complex a, Real by) {
  return {a.re * by, a.im * by};
}
DTCORE_INLINE Lanes power(Complex a) { return a.re * a.re + a.im * a.im; }

// The loops below are unrolled, so the compiler works out these sines and cosines.
template <int N>
DTCORE_INLINE float window(int n) {
  return std::sin(M_PI * (n + 0.5) / N);
}

// a exp(2 pi i sign (k + 1/2) / N)
template <int N>
DTCORE_INLINE Complex turned(Complex a, int k, int sign) {
  if constexpr (N == 2) return sign > 0 ? Complex{-a.im, a.re} : Complex{a.im, -a.re};
  const double angle = 2 * M_PI * sign * (k + 0.5) / N;
  const float cos = std::cos(angle), sin = std::sin(angle);
  return {a.re * cos - a.im * sin, a.im * cos + a.re * sin};
}

// The radix-2 transform of x[0], x[Stride], ..., without a window.
template <int N, int Stride = 1>
DTCORE_INLINE void butterflies(const Complex* x, Complex* X) {
  if constexpr (N == 1) {
    X[0] = x[0];
  } else {
    butterflies<N / 2, 2 * Stride>(x, X);
    butterflies<N / 2, 2 * Stride>(x + Stride, X + N / 2);
    DTCORE_UNROLL for (int k = 0; k < N / 2; ++k) {
      const Complex even = X[k], odd = turned<N>(X[k + N / 2], k, -1);
      X[k] = even + odd;
      X[k + N / 2] = even - odd;
    }
  }
}

// The adjoint of `butterflies`. It overwrites X.
template <int N, int Stride = 1>
DTCORE_INLINE void adjoint_butterflies(Complex* X, Complex* x) {
  if constexpr (N == 1) {
    x[0] = X[0];
  } else {
    DTCORE_UNROLL for (int k = 0; k < N / 2; ++k) {
      const Complex low = X[k], high = X[k + N / 2];
      X[k] = low + high;
      X[k + N / 2] = turned<N>(low - high, k, +1);
    }
    adjoint_butterflies<N / 2, 2 * Stride>(X, x);
    adjoint_butterflies<N / 2, 2 * Stride>(X + N / 2, x + Stride);
  }
}

// Calls out(k, X[k]) for the run x[n] = in(n).
template <int N, class In, class Out>
DTCORE_INLINE void analyse(In in, Out out) {
  Complex x[N], X[N];
  DTCORE_UNROLL for (int n = 0; n < N; ++n) x[n] = in(n) * window<N>(n);
  butterflies<N>(x, X);
  DTCORE_UNROLL for (int k = 0; k < N; ++k) out(k, X[k]);
}

// The adjoint of `analyse`: calls out(n, x[n]) for the spectrum X[k] = in(k).
template <int N, class In, class Out>
DTCORE_INLINE void synthesise(In in, Out out) {
  Complex x[N], X[N];
  DTCORE_UNROLL for (int k = 0; k < N; ++k) X[k] = in(k);
  adjoint_butterflies<N>(X, x);
  DTCORE_UNROLL for (int n = 0; n < N; ++n) out(n, x[n] * window<N>(n));
}

// Adds value n of a run to a signal that is built from first run to last. The run's second half
// overlaps nothing yet, so it is stored and not added.
template <int N>
DTCORE_INLINE void overlap(int n, Complex value, Complex& signal) {
  signal = n < N / 2 ? signal + value : value;
}

}  // namespace dtcore::restoration
