foreach(name portable_statistics libc_statistics)
  add_executable(observe_${name} ${name}.c)
  target_link_libraries(observe_${name} PRIVATE test_support shale::shared)
  add_test(NAME observe.${name} COMMAND observe_${name})
endforeach()

# Builds the subject, without frame pointers, and runs the scenes that follow the first arguments.
function(observe_subject form link)
  add_executable(subject_${form} subject.c)
  target_compile_options(subject_${form} PRIVATE -O1 -g -fomit-frame-pointer
    -fno-optimize-sibling-calls -fno-builtin -Wall -Wextra)
  target_include_directories(subject_${form} PRIVATE ../support)
  target_compile_definitions(subject_${form} PRIVATE _GNU_SOURCE)
  target_link_libraries(subject_${form} PRIVATE Threads::Threads ${link})
  foreach(scene IN LISTS ARGN)
    add_test(NAME observe.${scene}.${form}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scenes.sh ${scene} $<TARGET_FILE:subject_${form}>)
  endforeach()
endfunction()

observe_subject(shared shale::shared report descriptors leak arena off children call sudden
  unwritable quoted unfreed modes)
observe_subject(override shale::override report leak sudden)
observe_subject(fixed "shale::override;-no-pie" unfreed)
observe_subject(static "shale::override;-static;-s;-Wl,--gc-sections" sudden_report)
observe_subject(unindexed "shale::override;-Wl,--no-eh-frame-hdr" stackless)

function(observe_running scene form subject)
  add_test(NAME observe.running.${scene}.${form} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/running.sh
    ${scene} ${subject} $<TARGET_FILE:shale_command>)
  set_tests_properties(observe.running.${scene}.${form} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 120)
endfunction()

foreach(form shared override fixed static)
  observe_running(stats ${form} $<TARGET_FILE:subject_${form}>)
endforeach()
foreach(scene watch growth peak orphan worker)
  observe_running(${scene} shared $<TARGET_FILE:subject_shared>)
endforeach()
observe_running(starting shared $<TARGET_FILE:subject_shared>)
observe_running(server redis redis-server)

add_executable(observe_forged forged.c)
target_include_directories(observe_forged PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(observe_forged PRIVATE test_support)
observe_running(refusals forged $<TARGET_FILE:observe_forged>)

add_test(NAME observe.containers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/containers.sh
  $<TARGET_FILE:subject_shared>)
set_tests_properties(observe.containers PROPERTIES SKIP_RETURN_CODE 77)

add_test(NAME observe.go_programs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/go_programs.sh
  $<TARGET_FILE:shale_command>)
