cmake_minimum_required(VERSION 3.21)
project(dtcore LANGUAGES C CXX)

include(csrc/core.cmake)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

# Every module exports PyInit_* alone, so no inline function is shared between instruction sets.
function(install_module name)
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden C_VISIBILITY_PRESET hidden)
  if(APPLE)
    target_link_options(${name} PRIVATE "LINKER:-exported_symbol,_PyInit_${name}")
  else()
    file(WRITE ${CMAKE_BINARY_DIR}/${name}.map "{ global: PyInit_${name}; local: *; };\n")
    target_link_options(${name} PRIVATE "LINKER:--version-script=${CMAKE_BINARY_DIR}/${name}.map")
  endif()
  install(TARGETS ${name} DESTINATION dtcore/_native)
endfunction()

file(GLOB binding_sources CONFIGURE_DEPENDS csrc/bindings/*.cpp)
list(FILTER binding_sources EXCLUDE REGEX "cpu\\.cpp$")
foreach(isa IN LISTS DTCORE_ISAS)
  add_core(core_${isa} ${isa})
  pybind11_add_module(_core_${isa} NO_EXTRAS ${binding_sources})
  target_compile_definitions(_core_${isa} PRIVATE DTCORE_MODULE=_core_${isa})
  target_compile_options(_core_${isa} PRIVATE -O1)
  set_target_properties(_core_${isa} PROPERTIES UNITY_BUILD ON)  # pybind11 is slow to parse
  target_link_libraries(_core_${isa} PRIVATE core_${isa})
  install_module(_core_${isa})
endforeach()

Python_add_library(_cpu MODULE WITH_SOABI csrc/bindings/cpu.cpp)
foreach(isa avx2 avx512)
  list(TRANSFORM extensions_${isa} REPLACE ".+" [[__builtin_cpu_supports("\0")]] OUTPUT_VARIABLE checks)
  list(JOIN checks "&&" check)
  target_compile_definitions(_cpu PRIVATE DTCORE_RUNS_${isa}=${check})
endforeach()
install_module(_cpu)

file(GLOB cython_sources CONFIGURE_DEPENDS dtcore/*/*.pyx)
foreach(source IN LISTS cython_sources)
  get_filename_component(name ${source} NAME_WE)
  add_custom_command(
    OUTPUT ${name}.c
    COMMAND Python::Interpreter -m cython ${source} --module-name dtcore._native.${name} -o ${name}.c
    DEPENDS ${source})
  Python_add_library(${name} MODULE WITH_SOABI ${name}.c)
  install_module(${name})
endforeach()
