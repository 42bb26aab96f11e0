# The extension module. A wheel's layout is that of an installation, inside the package's folder.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind REQUIRED CONFIG)

set(package ${CMAKE_CURRENT_BINARY_DIR}/thermolearn)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS bindings.cpp)
target_link_libraries(_core PRIVATE thermolearn_shared)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})
install(TARGETS _core DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)

# With links to the sources beside the module, this folder of the build is a working package.
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/thermolearn thermolearn/*.py* thermolearn/plotting)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/thermolearn/${source} ${package}/${source} SYMBOLIC)
endforeach()
configure_file(thermolearn-plot.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/thermolearn-plot @ONLY)
