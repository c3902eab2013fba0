// The atoms in use, L, with a Cholesky factor of K[L, L] that follows them in O(|L|^2) a change.
//
// The factor is kept inverted: W is lower triangular and K[L, L]^-1 = W'W. A solve is then two
// products that vectorise, where substitution would wait on each unknown in turn.
//
// Update.   For a new atom j let g = K[L, j], u = W'W g and pivot = K[j, j] - |W g|^2.
//           W gains the row (-u, 1) / sqrt(pivot).
// Downdate. Givens rotations, which leave W'W alone, gather the atom's column into one row v.
//           The other rows, without that column, are the new factor.
//
// Either way K[L, L]^-1 changes by v v', for the row v that came or went.
#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include "sparse/rows.hpp"

namespace dtcore::sparse {

template <class T>
class ActiveSet {
 public:
  explicit ActiveSet(Gram<T> gram)
      : gram_(gram), input_(gram.stride), image_(gram.stride), change_(gram.stride) {}

  Index size() const { return atoms_.size(); }
  Index operator[](Index place) const { return atoms_[place]; }
  const std::vector<Index>& atoms() const { return atoms_; }
  void clear() { atoms_.clear(); }

  // The row v of the last update or downdate, indexed by the places of the larger set.
  const T* change() const { return change_.data(); }

  // Appends an atom. Returns false if it lies in the span of the others, to rounding. Its pivot is
  // then raised to that rounding, so solves take a long step along the dependence.
  bool add(Index atom) {
    const Index n = size();
    const T* column = gram_.row(atom);
    const T explained = solve([&](Index j) { return column[j]; }, change_.data());
    const T pivot = column[atom] - explained;
    const T least = 64 * std::numeric_limits<T>::epsilon() * column[atom];
    const T scale = 1 / std::sqrt(std::max(pivot, least));
    for (Index i = 0; i < n; ++i) change_[i] *= -scale;
    change_[n] = scale;
    if (Index(factor_.size()) < offset(n + 1)) factor_.resize(2 * offset(n + 1));
    set_row(n, n + 1, change_.data());
    atoms_.push_back(atom);
    return pivot > least;
  }

  // Appends an atom unless it is zero or lies in the span of the others. Returns whether it did.
  bool add_independent(Index atom) {
    if (!(gram_.row(atom)[atom] > 0)) return false;
    if (add(atom)) return true;
    atoms_.pop_back();
    return false;
  }

  void remove(Index place) {
    const Index n = size();
    T *v = change_.data(), *rotated = image_.data();
    std::fill(std::copy_n(row(place), place + 1, v), v + padded<T, 1>(n), 0);
    for (Index i = place + 1; i < n; ++i) {
      const T* w = row(i);
      const T norm = std::sqrt(v[place] * v[place] + w[place] * w[place]);
      const T cos = v[place] / norm, sin = w[place] / norm;
      for (Index j = 0; j <= i; j += kWidth<T>) {
        store(rotated + j, cos * load(w + j) - sin * load(v + j));
        store(v + j, sin * load(w + j) + cos * load(v + j));
      }
      std::copy(rotated + place + 1, rotated + i + 1, rotated + place);
      set_row(i - 1, i, rotated);
    }
    atoms_.erase(atoms_.begin() + place);
  }

  // Writes K[L, L]^-1 b by place, for b = right(atom), and returns b' K[L, L]^-1 b.
  // `out` must have room for a row of the Gram matrix.
  template <class Right>
  T solve(Right right, T* out) {
    const Index n = size();
    T *b = input_.data(), *image = image_.data(), energy = 0;
    if (n > 0) store(b + padded<T, 1>(n) - kWidth<T>, Vector<T>{});
    for (Index i = 0; i < n; ++i) b[i] = right(atoms_[i]);
    for (Index i = 0; i < n; ++i) {
      const T* w = row(i);
      Vector<T> dot{};
      for (Index j = 0; j <= i; j += kWidth<T>) dot += load(w + j) * load(b + j);
      image[i] = sum_lanes(dot);
      energy += image[i] * image[i];
    }
    for (Index j = 0; j < n; j += kGroup) {
      sum_group<4>(
          j, j, n, image, [&](Index i) { return row(i); },
          [&](Index column, Vector<T> sum) { store(out + column, sum); });
    }
    return energy;
  }

 private:
  // Rows of W are packed end to end, each padded with zeros to whole groups.
  static constexpr Index kGroup = 4 * kWidth<T>;
  static Index offset(std::size_t i) {
    const std::size_t full = i / kGroup;
    return kGroup * (full + 1) * (i - full * (kGroup / 2));
  }
  T* row(Index i) { return factor_.data() + offset(i); }
  void set_row(Index i, Index length, const T* values) {
    const Index last = padded<T, 4>(length) - kGroup;
    for (int v = 0; v < 4; ++v) store(row(i) + last + v * kWidth<T>, Vector<T>{});
    std::copy_n(values, length, row(i));
  }

  Gram<T> gram_;
  std::vector<Index> atoms_;
  std::vector<T> factor_, input_, image_, change_;
};

}  // namespace dtcore::sparse
