cmake_minimum_required(VERSION 3.20)
project(shale VERSION 0.1.0 LANGUAGES C)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(SHALE_TESTS "Build the tests (needs cmocka and a C++ compiler)" OFF)
option(SHALE_BENCHMARKS "Build the benchmark programs" OFF)

include(cmake/ShaleTargets.cmake)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND EXISTS ${PROJECT_SOURCE_DIR}/src/cli/CMakeLists.txt)
  add_subdirectory(src/cli)
endif()
if(SHALE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SHALE_BENCHMARKS)
  add_subdirectory(bench)
endif()
