cmake_minimum_required(VERSION 3.25)
project(thermolearn VERSION 0.1.0 LANGUAGES C CXX)  # FindHDF5 needs C

option(THERMOLEARN_CUDA "Build the CUDA back end if the toolkit is found" ON)
option(THERMOLEARN_MPI "Let the command share a run between MPI ranks, if MPI is found" ON)
option(THERMOLEARN_PYTHON "Build the Python package, for the interpreter Python_EXECUTABLE" OFF)
option(THERMOLEARN_TESTS "Build the tests" OFF)
set(THERMOLEARN_SANITIZER "" CACHE STRING "address, thread, or nothing")
option(THERMOLEARN_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(Boost 1.74 REQUIRED CONFIG)
find_package(cereal REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt 9 REQUIRED)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C HL)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(TBB REQUIRED)
find_package(tomlplusplus REQUIRED)
pkg_check_modules(SLEEF REQUIRED IMPORTED_TARGET sleef)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
find_library(CSV_LIBRARY csv REQUIRED)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

include(GNUInstallDirs)
include(cmake/Sanitizer.cmake)
include(cmake/Cuda.cmake)
include(cmake/Kernels.cmake)
include(cmake/Unity.cmake)

# What all of our own sources are compiled with. Fused multiply-adds are written out, so that a result does
# not depend on where the compiler would have placed them.
add_library(thermolearn_settings INTERFACE)
target_include_directories(thermolearn_settings INTERFACE include host ${PROJECT_SOURCE_DIR})
target_compile_options(thermolearn_settings INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow -ffp-contract=off -fno-semantic-interposition $<$<BOOL:${THERMOLEARN_WERROR}>:-Werror>>
  $<$<COMPILE_LANGUAGE:CUDA>:-fmad=false -Xfatbin=-compress-all>)
target_compile_definitions(thermolearn_settings INTERFACE $<$<BOOL:${THERMOLEARN_HAS_CUDA}>:THERMOLEARN_WITH_CUDA>)
target_link_libraries(thermolearn_settings INTERFACE Boost::headers fmt::fmt TBB::tbb PkgConfig::SLEEF)

# A model is the folder host/models/NAME/. Kernels are built for each header in include/thermolearn/models/.
file(GLOB physics_headers CONFIGURE_DEPENDS include/thermolearn/models/*.hpp)
foreach(header IN LISTS physics_headers)
  cmake_path(GET header STEM model)
  list(APPEND THERMOLEARN_MODELS ${model})
endforeach()
file(GLOB model_declarations CONFIGURE_DEPENDS host/models/*/model.cpp)
foreach(declaration IN LISTS model_declarations)
  cmake_path(GET declaration PARENT_PATH folder)
  cmake_path(GET folder FILENAME model)
  string(APPEND MODEL_DECLARATIONS "namespace ${model} {\nModel declare();\n}\n")
  string(APPEND MODEL_CALLS "${model}::declare(), ")
endforeach()
configure_file(host/models/all_models.cpp.in all_models.cpp @ONLY)

file(GLOB host_sources CONFIGURE_DEPENDS
  host/analysis/*.cpp host/config/*.cpp host/data/*.cpp host/formula/*.cpp host/io/*.cpp host/models/*.cpp
  host/models/*/*.cpp host/run/*.cpp host/text/*.cpp host/theory/*.cpp)
list(FILTER host_sources EXCLUDE REGEX "formula/(evaluator|expr|tape)")  # the back ends need these
add_library(thermolearn_host OBJECT ${host_sources} ${PROJECT_BINARY_DIR}/all_models.cpp)
target_link_libraries(thermolearn_host PUBLIC thermolearn_job cereal::cereal Eigen3::Eigen tomlplusplus::tomlplusplus PkgConfig::ZSTD
  PkgConfig::XXHASH ${CSV_LIBRARY} hdf5::hdf5_hl hdf5::hdf5)
target_compile_definitions(thermolearn_host PRIVATE THERMOLEARN_VERSION="${PROJECT_VERSION}")
compile_by_folder(thermolearn_host ${host_sources})

add_library(thermolearn_job STATIC host/backend/ensemble.cpp host/backend/job.cpp host/backend/tally.cpp
  host/formula/evaluator.cpp host/formula/tape.cpp host/formula/expr.cpp)
target_link_libraries(thermolearn_job PUBLIC thermolearn_settings)

add_cpu_backend(thermolearn_cpu)
if(THERMOLEARN_HAS_CUDA)
  add_cuda_backend(thermolearn_gpu)
  include(cmake/Nvrtc.cmake)
  # CMake adds this only in projects that enable CUDA, and one that includes ours need not.
  target_link_libraries(thermolearn_gpu INTERFACE CUDA::cudart_static)
else()
  add_library(thermolearn_gpu STATIC host/backend/no_cuda.cpp)
  target_link_libraries(thermolearn_gpu PRIVATE thermolearn_settings)
endif()

# The same objects twice: static for programs built here, and shared for Python and for an installation.
add_library(thermolearn STATIC)
add_library(thermolearn::thermolearn ALIAS thermolearn)
add_library(thermolearn_shared SHARED)
set_target_properties(thermolearn_shared PROPERTIES OUTPUT_NAME thermolearn EXPORT_NAME thermolearn)
target_link_options(thermolearn_shared PRIVATE LINKER:-Bsymbolic-functions)  # calls within it stay direct
file(GLOB public_headers CONFIGURE_DEPENDS include/thermolearn/*.hpp)
foreach(library thermolearn thermolearn_shared)
  target_sources(${library} PUBLIC FILE_SET HEADERS BASE_DIRS include FILES ${public_headers})
  target_compile_features(${library} PUBLIC cxx_std_20)
  target_link_libraries(${library} PRIVATE thermolearn_host thermolearn_cpu thermolearn_gpu)
endforeach()

file(GLOB cli_sources CONFIGURE_DEPENDS host/cli/*.cpp)
add_executable(thermolearn_command ${cli_sources})
set_target_properties(thermolearn_command PROPERTIES OUTPUT_NAME thermolearn)
compile_by_folder(thermolearn_command ${cli_sources})
# In a wheel it shares the Python package's copy of the kernels.
target_link_libraries(thermolearn_command PRIVATE
  $<IF:$<BOOL:${SKBUILD}>,thermolearn_shared,thermolearn> thermolearn_settings CLI11::CLI11 nlohmann_json::nlohmann_json)

include(cmake/Mpi.cmake)
include(cmake/Optimizer.cmake)
include(cmake/Install.cmake)
if(THERMOLEARN_PYTHON)
  add_subdirectory(python)
endif()
add_subdirectory(examples)
add_subdirectory(benchmarks)
if(THERMOLEARN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
