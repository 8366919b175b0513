# A project of someone else's, which wants Shale where it is supported and builds without it elsewhere.
cmake_minimum_required(VERSION 3.20)
project(portable C)

include(FetchContent)
FetchContent_Declare(shale SOURCE_DIR ${FROM})
FetchContent_MakeAvailable(shale)

add_executable(program ../silent.c)
target_link_libraries(program PRIVATE $<TARGET_NAME_IF_EXISTS:shale::override>)
if(INSIST)
  target_link_libraries(program PRIVATE shale::override)
endif()
