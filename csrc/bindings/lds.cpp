#include "bindings/common.hpp"

namespace dtcore {

void bind_lds(py::module_&) {}

}  // namespace dtcore
