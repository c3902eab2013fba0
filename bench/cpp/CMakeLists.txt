cmake_minimum_required(VERSION 3.21)
project(dtcore_kernels LANGUAGES CXX)

include(../../csrc/core.cmake)
find_package(benchmark REQUIRED)

add_core(core ${ISA})
add_executable(kernels kernels.cpp)
target_link_libraries(kernels PRIVATE core benchmark::benchmark)
