# add_core(target isa) compiles the C++ core, which knows no Python, for one instruction set.

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(DTCORE_ISAS baseline avx2 avx512 CACHE STRING "Instruction sets to build")
else()
  set(DTCORE_ISAS baseline CACHE STRING "Instruction sets to build")
endif()
set(DTCORE_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

# The extensions that each instruction set may use. The compiler's flags and the check at import
# (bindings/cpu.cpp) are both made from these lists, so a module runs on every CPU that is given it.
set(extensions_baseline "")
set(extensions_avx2 sse3 ssse3 sse4.1 sse4.2 popcnt avx avx2 fma bmi bmi2)
set(extensions_avx512 ${extensions_avx2} avx512f avx512bw avx512cd avx512dq avx512vl)

find_package(Eigen3 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
find_package(Threads REQUIRED)
set(core_root ${CMAKE_CURRENT_LIST_DIR})
file(GLOB core_sources CONFIGURE_DEPENDS
  ${core_root}/support/*.cpp ${core_root}/lds/*.cpp ${core_root}/sparse/*.cpp
  ${core_root}/patches/*.cpp ${core_root}/background/*.cpp ${core_root}/restoration/*.cpp)

if(DTCORE_SANITIZE)
  add_compile_options(-fsanitize=${DTCORE_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${DTCORE_SANITIZE})
endif()

# Conditions are joined by & and | on purpose, so that they vectorise.
set(branchless
  -Wno-unknown-warning-option -Wno-bitwise-instead-of-logical -Wno-bitwise-conditional-parentheses)

function(add_core target isa)
  list(TRANSFORM extensions_${isa} PREPEND -m OUTPUT_VARIABLE flags)
  if(flags AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # GCC 10 would load and store each unaligned vector in two halves.
    list(APPEND flags -mno-avx256-split-unaligned-load -mno-avx256-split-unaligned-store)
  endif()
  add_library(${target} STATIC ${core_sources})
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_include_directories(${target} PUBLIC ${core_root})
  target_compile_options(${target} PUBLIC
    ${flags} -Wall -Wextra -Wno-psabi -ffp-contract=fast -fno-math-errno -fno-trapping-math
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>
    "$<$<CXX_COMPILER_ID:Clang,AppleClang>:${branchless}>")
  target_compile_definitions(${target} PUBLIC EIGEN_USE_AVX512_GEMM_KERNELS=0 EIGEN_DONT_PARALLELIZE)
  target_link_libraries(${target} PUBLIC Eigen3::Eigen Threads::Threads)
endfunction()
