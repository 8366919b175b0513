foreach(name portable_statistics libc_statistics)
  add_executable(observe_${name} ${name}.c)
  target_link_libraries(observe_${name} PRIVATE test_support shale::shared)
  add_test(NAME observe.${name} COMMAND observe_${name})
endforeach()

# The subject has no frame pointers, and Shale is either a library of its own or part of it.
foreach(form shared override)
  add_executable(subject_${form} subject.c)
  target_compile_options(subject_${form} PRIVATE -O1 -g -fomit-frame-pointer
    -fno-optimize-sibling-calls)
  target_link_libraries(subject_${form} PRIVATE test_support shale::${form})
endforeach()

function(observe_scene scene form)
  add_test(NAME observe.${scene}.${form}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scenes.sh ${scene} $<TARGET_FILE:subject_${form}>)
endfunction()

foreach(scene report descriptors leak children call sudden unwritable)
  observe_scene(${scene} shared)
endforeach()
observe_scene(report override)
observe_scene(leak override)
observe_scene(sudden override)
