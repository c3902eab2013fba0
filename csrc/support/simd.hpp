// The vector type that every kernel is written over. Its width follows the instruction set.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <type_traits>

#define DTCORE_INLINE inline __attribute__((always_inline))
#define DTCORE_NOINLINE __attribute__((noinline))
#define DTCORE_LAMBDA __attribute__((always_inline))

namespace dtcore {

using Index = std::ptrdiff_t;

#if defined(DTCORE_WIDEST_VECTORS) || defined(__AVX512F__)  // the first tests them on any CPU
constexpr int kVectorBytes = 64, kRegisters = 32;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32, kRegisters = 16;
#elif defined(__aarch64__)
constexpr int kVectorBytes = 16, kRegisters = 32;
#else
constexpr int kVectorBytes = 16, kRegisters = 16;
#endif

// Values of type T in one register.
template <class T>
constexpr int kWidth = kVectorBytes / sizeof(T);

template <class T, int Width>
struct VectorType {
  typedef T type __attribute__((vector_size(Width * sizeof(T))));
  typedef T unaligned __attribute__((vector_size(Width * sizeof(T)), aligned(sizeof(T))));
};

template <class T, int Width = kWidth<T>>
using Vector = typename VectorType<T, Width>::type;

// Loads and stores need no alignment.
template <class T, int Width = kWidth<T>>
DTCORE_INLINE Vector<T, Width> load(const T* from) {
  return *reinterpret_cast<const typename VectorType<T, Width>::unaligned*>(from);
}

template <class T, class V>
DTCORE_INLINE void store(T* to, V v) {
  *reinterpret_cast<typename VectorType<T, sizeof(V) / sizeof(T)>::unaligned*>(to) = v;
}

template <class T, int Width = kWidth<T>>
DTCORE_INLINE Vector<T, Width> broadcast(T value) {
  return value - Vector<T, Width>{};
}

// The sum of a vector's lanes, by halving.
template <class V>
DTCORE_INLINE auto sum_lanes(V v) {
  using T = std::decay_t<decltype(v[0])>;
  constexpr int kHalf = sizeof(V) / sizeof(T) / 2;
  if constexpr (kHalf == 1) {
    return v[0] + v[1];
  } else {
    Vector<T, kHalf> halves[2];
    std::memcpy(halves, &v, sizeof v);
    return sum_lanes(halves[0] + halves[1]);
  }
}

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }

// Asks for large pages under a new allocation, as NumPy does. Touching small ones for the first
// time can take longer than the work that is done in them.
void prefer_large_pages(void* data, std::size_t bytes);

// Cache-line aligned scratch memory that grows and is never initialised.
template <class T>
class Buffer {
 public:
  // At least `size` values. Earlier contents are lost if it has to grow.
  T* reserve(Index size) {
    if (size > capacity_) {
      data_.reset(new (kLine) T[size]);
      prefer_large_pages(data_.get(), size * sizeof(T));
      capacity_ = size;
    }
    return data_.get();
  }
  T* zeros(Index size) {
    T* data = reserve(size);
    if (size > 0) std::memset(static_cast<void*>(data), 0, size * sizeof(T));
    return data;
  }
  T* data() const { return data_.get(); }

 private:
  static constexpr std::align_val_t kLine{64};
  struct Free {
    void operator()(T* data) const { operator delete[](data, kLine); }
  };
  std::unique_ptr<T[], Free> data_;
  Index capacity_ = 0;
};

}  // namespace dtcore
