# find_package(Tilewright) gives the library Tilewright::Tilewright, the program Tilewright::Program, and the
# function tilewright_add_kernel.
if(CMAKE_VERSION VERSION_LESS 3.22)
  set(Tilewright_FOUND FALSE)
  set(Tilewright_NOT_FOUND_MESSAGE "Tilewright needs CMake 3.22 or later")
  return()
endif()
include("${CMAKE_CURRENT_LIST_DIR}/TilewrightTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/TilewrightKernels.cmake")
