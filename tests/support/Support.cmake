# What a test program links: support/ on the include path, cmocka and threads. Without builtins the
# compiler cannot remove or foresee the allocator calls under test.
find_library(CMOCKA_LIBRARY cmocka REQUIRED)

add_library(test_support INTERFACE)
target_include_directories(test_support INTERFACE ${CMAKE_CURRENT_LIST_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(test_support INTERFACE _GNU_SOURCE TEST_WITH_CMOCKA)
target_compile_options(test_support INTERFACE -Wall -Wextra -fno-builtin)
target_link_libraries(test_support INTERFACE ${CMOCKA_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})
