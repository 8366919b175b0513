# The tools of clang and lld are plain LLVM executables, in subdirectories.
add_llvm_executable(clang ${main})
