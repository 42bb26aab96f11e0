add_executable(timed_run EXCLUDE_FROM_ALL timed_run.cpp)
target_link_libraries(timed_run PRIVATE thermolearn::thermolearn)

add_custom_target(noise_limit)
foreach(simd IN LISTS THERMOLEARN_SIMD_TARGETS)
  add_simd_objects(noise_loop_${simd} ${simd} noise_limit.cpp)
  set_target_properties(noise_loop_${simd} PROPERTIES EXCLUDE_FROM_ALL ON)
  add_executable(noise_limit_${simd} EXCLUDE_FROM_ALL)
  target_link_libraries(noise_limit_${simd} PRIVATE noise_loop_${simd} thermolearn_cpu)
  add_dependencies(noise_limit noise_limit_${simd})
endforeach()

# A peer may use every flag that an expert would.
add_executable(simd_peer EXCLUDE_FROM_ALL peers/simd_peer.cpp)
target_compile_options(simd_peer PRIVATE -O3 -march=native -ffast-math -fopenmp
  $<$<IN_LIST:avx512,${THERMOLEARN_SIMD_TARGETS}>:-mprefer-vector-width=512>)
target_link_options(simd_peer PRIVATE -fopenmp)

if(THERMOLEARN_HAS_CUDA)
  add_executable(typed_source EXCLUDE_FROM_ALL typed_source.cpp)
  target_link_libraries(typed_source PRIVATE thermolearn thermolearn_nvrtc thermolearn_job thermolearn_cpu)
endif()
