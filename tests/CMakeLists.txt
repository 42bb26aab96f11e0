# Suites whose names start with Long carry the label `long`, and run only in `./dev test --full`.
find_package(GTest REQUIRED)
include(GoogleTest)

add_library(test_support STATIC support/helpers.cpp support/machinery.cpp support/network_replay.cpp support/replay.cpp)
target_link_libraries(test_support PUBLIC thermolearn_settings GTest::gtest_main GTest::gmock)
target_compile_definitions(test_support PRIVATE THERMOLEARN_REFERENCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/reference"
  THERMOLEARN_EXAMPLES_DIR="${PROJECT_SOURCE_DIR}/examples")

file(GLOB unit_test_sources CONFIGURE_DEPENDS *_test.cpp)
list(FILTER unit_test_sources EXCLUDE REGEX "/gpu_")
add_executable(unit_tests ${unit_test_sources})
target_link_libraries(unit_tests PRIVATE test_support thermolearn)
compile_by_folder(unit_tests ${unit_test_sources})
foreach(simd IN LISTS THERMOLEARN_SIMD_TARGETS)
  add_simd_objects(simd_probe_${simd} ${simd} support/simd_probe.cpp)
  target_link_libraries(unit_tests PRIVATE simd_probe_${simd})
endforeach()
gtest_discover_tests(unit_tests TEST_FILTER "-Long*" DISCOVERY_MODE PRE_TEST)
gtest_discover_tests(unit_tests TEST_FILTER "Long*" PROPERTIES LABELS long TIMEOUT 3000)

if(avx512 IN_LIST THERMOLEARN_SIMD_TARGETS)
  set(cpu ${PROJECT_SOURCE_DIR}/host/cpu)
  add_simd_objects(unoptimised avx512 ${cpu}/column.cpp ${cpu}/network.cpp ${cpu}/noise.cpp ${cpu}/small_system.cpp
    ${cpu}/tally.cpp ${cpu}/typed_operations.cpp)
  select_model(unoptimised teacher_student)
  add_simd_objects(unoptimised_large avx512 ${cpu}/large_system.cpp)
  select_model(unoptimised_large ising_perceptron)
  target_compile_options(unoptimised PRIVATE -O0)
  target_compile_options(unoptimised_large PRIVATE -O0)
  add_test(NAME Simd.SharesNoCodeBetweenInstructionSets
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=$<TARGET_OBJECTS:unoptimised>;$<TARGET_OBJECTS:unoptimised_large>"
      -P ${CMAKE_CURRENT_SOURCE_DIR}/shared_symbols.cmake)
endif()

add_subdirectory(new_model)

# The .cu files, built as C++ for the emulator. Properties of sources hold in this directory only.
if(THERMOLEARN_HAS_CUDA)
  find_package(Boost REQUIRED CONFIG COMPONENTS context)
  file(GLOB cuda_sources ${PROJECT_SOURCE_DIR}/cuda/*.cu)
  set_source_files_properties(${cuda_sources} PROPERTIES LANGUAGE CXX)
  set(emulated -include ${CMAKE_CURRENT_SOURCE_DIR}/emulator/emulator.hpp -Wno-unknown-pragmas
    -DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP -DTHERMOLEARN_GPU_BLOCK=16896)
  foreach(folder IN LISTS CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES)
    list(APPEND cuda_headers ${folder} ${folder}/cccl)
    list(APPEND emulated -isystem${folder} -isystem${folder}/cccl)
  endforeach()
endif()

# The emulated GPU back end under a sanitizer, with the rest of the host code as it is.
function(add_sanitized_tests name)
  add_executable(${name})
  target_compile_options(${name} PRIVATE ${ARGN})
  target_link_options(${name} PRIVATE ${ARGN})
  set(gpu_library thermolearn_gpu)
  if(THERMOLEARN_HAS_CUDA)
    set(gpu_library ${name}_gpu)
    add_cuda_backend(${gpu_library} ${emulated} ${ARGN})
    add_library(${name}_emulator OBJECT gpu_kernel_test.cpp emulator/compiler.cpp emulator/runtime.cpp emulator/scheduler.cpp)
    target_compile_options(${name}_emulator PRIVATE ${emulated} ${ARGN})
    list(JOIN emulated " " flags)
    target_compile_definitions(${name}_emulator PRIVATE THERMOLEARN_EMULATING_COMPILER="${CMAKE_CXX_COMPILER} -std=c++20 -w -shared -fPIC -ffp-contract=off ${flags} -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/include")
    target_link_libraries(${name}_emulator PUBLIC test_support thermolearn_nvrtc Boost::context)
    target_link_libraries(${gpu_library} PRIVATE thermolearn_nvrtc)
    set_target_properties(${name} PROPERTIES ENABLE_EXPORTS ON)  # generated kernels call the emulator
    target_link_libraries(${name} PRIVATE ${name}_emulator)
  endif()
  target_link_libraries(${name} PRIVATE test_support thermolearn_host thermolearn_cpu ${gpu_library})
endfunction()

# Thrust's iterators bind references to null by design.
set(address_and_undefined -Og -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize=null -fno-sanitize-recover=all)
if(THERMOLEARN_HAS_CUDA)
  add_sanitized_tests(sanitized_tests ${address_and_undefined})
  gtest_discover_tests(sanitized_tests TEST_PREFIX Sanitized. DISCOVERY_MODE PRE_TEST)
endif()

if(THERMOLEARN_SANITIZER STREQUAL "thread")
  add_sanitized_tests(race_tests)
  target_sources(race_tests PRIVATE cpu_kernel_test.cpp ranks_test.cpp resume_test.cpp)
endif()

# Never built: it gives clang-tidy a command for the GPU peer, which otherwise only nvcc compiles.
if(THERMOLEARN_HAS_CUDA)
  set(peer ${PROJECT_SOURCE_DIR}/benchmarks/peers/curand_peer.cu)
  set_source_files_properties(${peer} PROPERTIES LANGUAGE CXX)
  add_library(linted_gpu_peer OBJECT EXCLUDE_FROM_ALL ${peer})
  target_compile_options(linted_gpu_peer PRIVATE 
    "SHELL:-include device_launch_parameters.h" "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/emulator/declarations.hpp")
  target_include_directories(linted_gpu_peer SYSTEM PRIVATE ${cuda_headers})
endif()
