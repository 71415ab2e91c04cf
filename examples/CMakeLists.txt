# The examples as a CMake project, whose tests run on the simulator:
#
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=DOORBELL-PREFIX && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.16)
project(DoorbellExamples C CXX Fortran)

find_package(Doorbell 0.1 REQUIRED)
find_package(OpenMP REQUIRED)
set(GPU_TARGETS gfx906 sm_80 CACHE STRING "The GPUs to build for")
enable_testing()

function(add_example name source language)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE OpenMP::OpenMP_${language} m)
  doorbell_offload(${name} ARCH ${GPU_TARGETS})
  doorbell_add_test(NAME ${name} COMMAND ${name})
endfunction()

add_example(heat heat.c C)
add_example(orbit orbit.cc CXX)
add_example(pi pi.f90 Fortran)
