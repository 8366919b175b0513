foreach(name portable_statistics libc_statistics)
  add_executable(observe_${name} ${name}.c)
  target_link_libraries(observe_${name} PRIVATE test_support shale::shared)
  add_test(NAME observe.${name} COMMAND observe_${name})
endforeach()

# Builds the subject, without frame pointers, and runs the scenes that follow the first arguments.
function(observe_subject form link)
  add_executable(subject_${form} subject.c)
  target_compile_options(subject_${form} PRIVATE -O1 -g -fomit-frame-pointer
    -fno-optimize-sibling-calls)
  target_link_libraries(subject_${form} PRIVATE test_support ${link})
  foreach(scene IN LISTS ARGN)
    add_test(NAME observe.${scene}.${form}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scenes.sh ${scene} $<TARGET_FILE:subject_${form}>)
  endforeach()
endfunction()

observe_subject(shared shale::shared report descriptors leak arena off children call sudden
  unwritable)
observe_subject(override shale::override report leak sudden)
observe_subject(unindexed "shale::override;-Wl,--no-eh-frame-hdr" stackless)
