# Compiles the kernels once for each model and each kind of hardware. The tests call these functions again
# for their sanitized and emulated copies; further arguments are compile options.

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(THERMOLEARN_SIMD_TARGETS baseline avx2 avx512)
  find_path(XBYAK_INCLUDE_DIR xbyak/xbyak.h REQUIRED)
else()
  set(THERMOLEARN_SIMD_TARGETS baseline)
endif()
# usable_simd_targets() tests the processor for exactly these.
set(THERMOLEARN_FLAGS_avx2 -mavx2 -mfma)
set(THERMOLEARN_FLAGS_avx512 -mavx2 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl)

set(THERMOLEARN_MODEL_ROOT ${PROJECT_SOURCE_DIR})

function(select_model target model)
  target_include_directories(${target} PRIVATE ${THERMOLEARN_MODEL_ROOT}/include)
  target_compile_definitions(${target} PRIVATE
    THERMOLEARN_MODEL=${model} THERMOLEARN_MODEL_HEADER="thermolearn/models/${model}.hpp")
endfunction()

# The kernel sources for the shapes of work that a model's header declares.
function(kernel_sources result model folder extension)
  file(READ ${THERMOLEARN_MODEL_ROOT}/include/thermolearn/models/${model}.hpp header)
  if(header MATCHES "struct SmallSystems")
    list(APPEND sources ${folder}/small_system.${extension})
  endif()
  if(header MATCHES "struct Networks")
    list(APPEND sources ${folder}/network.${extension})
  endif()
  if(header MATCHES "struct LargeSystems")
    list(APPEND sources ${folder}/large_system.${extension})
  endif()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

function(add_simd_objects target simd)
  add_library(${target} OBJECT ${ARGN})
  target_link_libraries(${target} PRIVATE thermolearn_settings)
  target_compile_definitions(${target} PRIVATE THERMOLEARN_SIMD=${simd})
  # Scheduling before register allocation interleaves the independent chains, which is worth a fifth of the
  # speed. GCC 12 warns of the deliberately undefined registers inside its own AVX-512 intrinsics.
  target_compile_options(${target} PRIVATE ${THERMOLEARN_FLAGS_${simd}}
    $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic -Wno-maybe-uninitialized -Wno-uninitialized>
    $<$<AND:$<CXX_COMPILER_ID:GNU>,$<NOT:$<BOOL:${THERMOLEARN_SANITIZER}>>>:-fschedule-insns -fsched-pressure>)
  if(THERMOLEARN_SANITIZER STREQUAL "address")
    # These checks force every SIMD register into memory, and the suite then takes hours. Bounds are still checked.
    target_compile_options(${target} PRIVATE
      -fno-sanitize=null,alignment,object-size,pointer-overflow -fno-sanitize-address-use-after-scope)
  endif()
endfunction()

# These two append the targets that hold a model's kernels to `parts`.
macro(add_cpu_kernels name model)
  kernel_sources(kernels ${model} ${PROJECT_SOURCE_DIR}/host/cpu cpp)
  foreach(simd IN LISTS THERMOLEARN_SIMD_TARGETS)
    add_simd_objects(${name}_${simd}_${model} ${simd} ${kernels})
    select_model(${name}_${simd}_${model} ${model})
    list(APPEND parts ${name}_${simd}_${model})
  endforeach()
endmacro()

macro(add_cuda_kernels name model)
  kernel_sources(kernels ${model} ${PROJECT_SOURCE_DIR}/cuda cu)
  add_library(${name}_${model} OBJECT ${kernels})
  target_link_libraries(${name}_${model} PRIVATE thermolearn_settings)
  select_model(${name}_${model} ${model})
  list(APPEND parts ${name}_${model})
endmacro()

function(add_cpu_backend name)
  set(cpu ${PROJECT_SOURCE_DIR}/host/cpu)
  add_library(${name} STATIC ${cpu}/cpu_backend.cpp ${cpu}/cpu_worker.cpp ${cpu}/machine_code.cpp ${cpu}/routine.cpp
    ${cpu}/typed_kernels.cpp)
  target_link_libraries(${name} PRIVATE thermolearn_job)
  target_include_directories(${name} SYSTEM PRIVATE ${XBYAK_INCLUDE_DIR})
  foreach(simd IN LISTS THERMOLEARN_SIMD_TARGETS)
    add_simd_objects(${name}_${simd} ${simd} ${cpu}/column.cpp ${cpu}/noise.cpp ${cpu}/tally.cpp
      ${cpu}/typed_operations.cpp)
    list(APPEND parts ${name}_${simd})
  endforeach()
  foreach(model IN LISTS THERMOLEARN_MODELS)
    add_cpu_kernels(${name} ${model})
  endforeach()
  finish_backend(${name} "${parts}" ${ARGN})
endfunction()

function(add_cuda_backend name)
  set(cuda ${PROJECT_SOURCE_DIR}/cuda)
  add_library(${name} STATIC ${cuda}/cuda_backend.cu ${cuda}/gpu_worker.cu ${cuda}/reductions.cu
    ${cuda}/typed_kernels.cu)
  target_link_libraries(${name} PRIVATE thermolearn_job)
  foreach(model IN LISTS THERMOLEARN_MODELS)
    add_cuda_kernels(${name} ${model})
  endforeach()
  finish_backend(${name} "${parts}" ${ARGN})
endfunction()

function(finish_backend name parts)
  target_compile_options(${name} PRIVATE ${ARGN})
  foreach(part IN LISTS parts)
    target_compile_options(${part} PRIVATE ${ARGN})
    target_sources(${name} PRIVATE $<TARGET_OBJECTS:${part}>)
  endforeach()
endfunction()
