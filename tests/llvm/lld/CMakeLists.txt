# A real lld, linked statically from the packaged archives by LLVM's own add_llvm_tool. Nothing here
# mentions Shale: the project has LLVM's name, so CMAKE_PROJECT_LLVM_INCLUDE applies to it.
cmake_minimum_required(VERSION 3.20)
project(LLVM C CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)
list(APPEND CMAKE_MODULE_PATH ${LLVM_CMAKE_DIR})
set(LLVM_LINK_LLVM_DYLIB OFF)
set(LLVM_BUILD_TOOLS ON)
set(LLVM_TOOLS_INSTALL_DIR bin)
set(LLVM_RUNTIME_OUTPUT_INTDIR ${CMAKE_BINARY_DIR}/bin)
set(LLVM_LIBRARY_OUTPUT_INTDIR ${CMAKE_BINARY_DIR}/lib)
include(AddLLVM)
include_directories(SYSTEM ${LLVM_INCLUDE_DIRS})

# The package's targets for these would bring in the shared libLLVM.
set(LLVM_LINK_COMPONENTS ${LLVM_TARGETS_TO_BUILD} BinaryFormat BitWriter CodeGen Core DebugInfoDWARF
  Demangle LTO MC Object Option Passes Support TargetParser TransformUtils)
llvm_map_components_to_libnames(llvm_archives ${LLVM_LINK_COMPONENTS})
foreach(name lldCommon lldELF)
  add_library(${name} STATIC IMPORTED)
  set_target_properties(${name} PROPERTIES IMPORTED_LOCATION ${LLVM_LIBRARY_DIR}/lib${name}.a)
  target_link_libraries(${name} INTERFACE ${llvm_archives})
endforeach()
target_link_libraries(lldELF INTERFACE lldCommon)
set_property(TARGET LLVMExtensions PROPERTY INTERFACE_LINK_LIBRARIES LLVMSupport)

# Two tools from the same code, so that one can be left on the system allocator.
add_library(driver OBJECT main.cpp)
foreach(tool lld lld-control)
  add_llvm_tool(${tool} PARTIAL_SOURCES_INTENDED $<TARGET_OBJECTS:driver>)
  target_link_libraries(${tool} PRIVATE lldELF)
  target_link_options(${tool} PRIVATE -fuse-ld=lld)
  file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/${tool}.link)
  file(CREATE_LINK ../bin/${tool} ${CMAKE_BINARY_DIR}/${tool}.link/ld.lld SYMBOLIC)
endforeach()
