#include <pybind11/stl.h>

#include <optional>

#include "bindings/common.hpp"
#include "sparse/dictionary.hpp"
#include "sparse/product.hpp"

namespace dtcore {
namespace {

// A dictionary that keeps alive the array of atoms that it reads.
struct Dictionary : sparse::Dictionary {
  Array<> array;
};

// A new (rows, columns) array, filled by fill(data, workers) with the GIL released.
template <class Fill>
Array<> computed(Index rows, Index columns, int threads, Fill fill) {
  Array<> result({rows, columns});
  double* data = result.mutable_data();
  released([&] { fill(data, interruptible(threads)); });
  return result;
}

Dictionary prepare(const Array<>& D, double l2, int threads) {
  require_shape(D, {-1, -1}, "D");
  if (D.size() == 0) throw py::value_error("D is empty");
  const auto prepared = [&] {
    return sparse::Dictionary(D.data(), D.shape(0), D.shape(1), l2, interruptible(threads));
  };
  return {released(prepared), D};
}

Array<> encode(const Dictionary& self, const Array<>& Y, double l1,
               const std::optional<Array<>>& start, int threads) {
  require_shape(Y, {-1, self.length()}, "Y");
  if (start) require_shape(*start, {Y.shape(0), self.atoms()}, "start");
  if (!(l1 >= 0)) throw py::value_error("l1 must be at least 0");
  return computed(Y.shape(0), self.atoms(), threads, [&](double* X, const Workers& workers) {
    self.encode(Y.data(), Y.shape(0), l1, start ? start->data() : nullptr, X, workers);
  });
}

Array<> solve(const Dictionary& self, const Array<>& X, const Array<>& G, int threads) {
  require_shape(X, {-1, self.atoms()}, "X");
  require_shape(G, {X.shape(0), self.atoms()}, "G");
  return computed(X.shape(0), self.atoms(), threads, [&](double* B, const Workers& workers) {
    self.solve(X.data(), G.data(), X.shape(0), B, workers);
  });
}

Array<> product(const Array<>& X, bool transposed, const Array<>& M, int threads) {
  require_shape(X, {-1, -1}, "X");
  const Index rows = X.shape(transposed), depth = X.shape(!transposed);
  require_shape(M, {depth, -1}, "M");
  return computed(rows, M.shape(1), threads, [&](double* out, const Workers& workers) {
    sparse::product(X.data(), transposed, M.data(), rows, depth, M.shape(1), out, workers);
  });
}

Array<> sampled_product(const Array<>& X, const Array<>& U, const Array<>& V, int threads) {
  require_shape(X, {-1, -1}, "X");
  const Index rows = X.shape(0), columns = X.shape(1);
  require_shape(U, {rows, -1}, "U");
  require_shape(V, {columns, U.shape(1)}, "V");
  return computed(rows, columns, threads, [&](double* out, const Workers& workers) {
    sparse::sampled_product(X.data(), U.data(), V.data(), rows, U.shape(1), columns, out, workers);
  });
}

}  // namespace

void bind_sparse(py::module_& module) {
  py::class_<Dictionary>(module, "Dictionary", py::module_local())
      .def(py::init(&prepare))
      .def("encode", &encode)
      .def("solve", &solve);
  module.def("sparse_product", &product);
  module.def("sampled_product", &sampled_product);
}

}  // namespace dtcore
