add_executable(cli_summary summary.c)
target_link_libraries(cli_summary PRIVATE test_support shale_measure)
add_test(NAME cli.summary COMMAND cli_summary)

add_executable(cli_subject subject.c)
target_link_libraries(cli_subject PRIVATE ${CMAKE_DL_LIBS})
add_executable(cli_static plain.c)
target_link_options(cli_static PRIVATE -static)
add_library(cli_bystander MODULE plain.c)
add_library(cli_rival MODULE rival.c)
foreach(target cli_subject cli_rival)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_compile_options(${target} PRIVATE -fno-builtin)
endforeach()

# Each function in cases.sh whose name begins with case_ is a test.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cases.sh)
file(STRINGS cases.sh cases REGEX "^case_")
foreach(line IN LISTS cases)
  string(REGEX REPLACE "^case_([a-z_]+).*" "\\1" case ${line})
  add_test(NAME cli.${case} COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/cases.sh ${case}
    ${PROJECT_BINARY_DIR} $<TARGET_FILE_DIR:cli_subject> ${CMAKE_COMMAND})
  set_tests_properties(cli.${case} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 120)
endforeach()
