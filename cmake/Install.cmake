# The command, the library, its headers and the files that find_package(thermolearn) reads.
include(CMakePackageConfigHelpers)

file(RELATIVE_PATH library_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(thermolearn_command PROPERTIES INSTALL_RPATH $ORIGIN/${library_from_command})
install(TARGETS thermolearn_command COMPONENT runtime)
install(TARGETS thermolearn_shared EXPORT thermolearn
  LIBRARY COMPONENT runtime
  FILE_SET HEADERS COMPONENT development)

# The library is shared and its headers use only the standard library, so a user has nothing else to find.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/thermolearn)
install(EXPORT thermolearn NAMESPACE thermolearn:: FILE thermolearnConfig.cmake
  DESTINATION ${package_folder} COMPONENT development)
write_basic_package_version_file(thermolearnConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/thermolearnConfigVersion.cmake DESTINATION ${package_folder} COMPONENT development)
