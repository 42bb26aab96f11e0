# Looks for the CUDA toolkit, and sets THERMOLEARN_HAS_CUDA.
set(THERMOLEARN_HAS_CUDA OFF)
set(THERMOLEARN_NVCC_IN_USE "" CACHE INTERNAL "Read by ./dev")
if(THERMOLEARN_CUDA)
  # Searched at every configure, so that a toolkit installed later is found.
  find_program(THERMOLEARN_NVCC nvcc HINTS ENV CUDA_PATH PATH_SUFFIXES bin PATHS /usr/local/cuda)
  if(THERMOLEARN_NVCC AND NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    set(CMAKE_CUDA_COMPILER ${THERMOLEARN_NVCC})
  endif()
  if(CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX})
    set(THERMOLEARN_HAS_CUDA ON)
  endif()
endif()

if(NOT THERMOLEARN_HAS_CUDA)
  message(STATUS "thermolearn: this build is CPU-only. For the GPU, install the CUDA toolkit (see docs/installation.md).")
  return()
endif()

# Machine code for the H100, and PTX that the driver compiles for every other GPU from Turing on.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 90-real 75-virtual CACHE STRING "CUDA architectures")
endif()
enable_language(CUDA)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_EXTENSIONS OFF)
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)  # Debian 12's CMake 3.25.1 does not know the flag
set(THERMOLEARN_NVCC_IN_USE ${CMAKE_CUDA_COMPILER} CACHE INTERNAL "Read by ./dev")
find_package(CUDAToolkit 12.8 REQUIRED)
message(STATUS "thermolearn: with the CUDA ${CUDAToolkit_VERSION} back end, for ${CMAKE_CUDA_ARCHITECTURES}")
