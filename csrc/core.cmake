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

set(flags_baseline "")
set(flags_avx2 -march=x86-64-v3)
set(flags_avx512 -march=x86-64-v4)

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

function(add_core target isa)
  add_library(${target} STATIC ${core_sources})
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_include_directories(${target} PUBLIC ${core_root})
  target_compile_options(${target} PUBLIC
    ${flags_${isa}} -Wall -Wextra -Wno-psabi -ffp-contract=fast -fno-math-errno -fno-trapping-math
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  target_compile_definitions(${target} PUBLIC EIGEN_USE_AVX512_GEMM_KERNELS=0 EIGEN_DONT_PARALLELIZE)
  target_link_libraries(${target} PUBLIC Eigen3::Eigen Threads::Threads)
endfunction()
