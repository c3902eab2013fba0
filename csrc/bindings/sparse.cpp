#include "bindings/common.hpp"

namespace dtcore {

void bind_sparse(py::module_&) {}

}  // namespace dtcore
