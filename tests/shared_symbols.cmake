# Fails if code built for AVX-512 defines a weak symbol outside its own namespace. The linker could give such a
# copy to callers on a processor that cannot run it. Optimised builds hide this by inlining.
execute_process(COMMAND ${NM} --demangle --defined-only ${OBJECTS} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " W [^\n]*" shared "${symbols}")
list(FILTER shared EXCLUDE REGEX "cpu::avx512::")
if(shared OR NOT symbols MATCHES "fill_normals")
  message(FATAL_ERROR "Shared between instruction sets: ${shared}")
endif()
