#include "support/simd.hpp"

#include <sys/mman.h>

#include <cstdint>

namespace dtcore {

void prefer_large_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#if defined(MADV_HUGEPAGE)
  constexpr std::uintptr_t kLargePage = 1 << 21;
  if (bytes < 2 * kLargePage) return;
  const std::uintptr_t skipped = -reinterpret_cast<std::uintptr_t>(data) % kLargePage;
  madvise(static_cast<char*>(data) + skipped, bytes - skipped, MADV_HUGEPAGE);  // only a hint
#endif
}

}  // namespace dtcore
