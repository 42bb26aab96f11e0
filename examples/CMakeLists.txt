# Part of thermolearn's build, and also a project of its own that uses an installed thermolearn.
cmake_minimum_required(VERSION 3.25)
project(thermolearn_examples LANGUAGES CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(thermolearn 0.1 REQUIRED)
endif()

add_executable(efficiency_example efficiency.cpp)
target_link_libraries(efficiency_example PRIVATE thermolearn::thermolearn)
