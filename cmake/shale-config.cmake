# Read by find_package(shale). Gives shale::shale, shale::override and shale::shared.
# Each of those names may also be asked for as a component.
include("${CMAKE_CURRENT_LIST_DIR}/shale-targets.cmake")

foreach(shale_component IN LISTS ${CMAKE_FIND_PACKAGE_NAME}_FIND_COMPONENTS)
  if(TARGET shale::${shale_component})
    set(${CMAKE_FIND_PACKAGE_NAME}_${shale_component}_FOUND TRUE)
  elseif(${CMAKE_FIND_PACKAGE_NAME}_FIND_REQUIRED_${shale_component})
    set(${CMAKE_FIND_PACKAGE_NAME}_FOUND FALSE)
    set(${CMAKE_FIND_PACKAGE_NAME}_NOT_FOUND_MESSAGE "Shale has no component ${shale_component}.")
  endif()
endforeach()
unset(shale_component)
