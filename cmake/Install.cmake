# The C++ library, and what `cmake --install` gives. Two more components are installed only when they are
# named. Each is a folder PREFIX/tilewright with the program and the shared libraries that it needs: `bundle`
# has no more, and `python` has the package around them.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

file(GLOB api_sources CONFIGURE_DEPENDS src/api/*.cpp)
add_library(tilewright_api OBJECT ${api_sources})
target_include_directories(tilewright_api PUBLIC include)
target_compile_options(tilewright_api PRIVATE ${TILEWRIGHT_WARNINGS})
target_link_libraries(tilewright_api PUBLIC tilewright_core)
tilewright_unite(tilewright_api)
if(TARGET api_test)
  target_link_libraries(api_test PRIVATE tilewright_api)
endif()

# It is shared so that its users meet neither the compiler's own symbols nor isl, fmt and SQLite.
add_library(tilewright_library SHARED)
target_link_libraries(tilewright_library PRIVATE tilewright_api)
target_link_options(tilewright_library PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/api/exports.map")
target_compile_features(tilewright_library INTERFACE cxx_std_20)
set_target_properties(tilewright_library PROPERTIES
  OUTPUT_NAME tilewright EXPORT_NAME Tilewright LINK_DEPENDS ${PROJECT_SOURCE_DIR}/src/api/exports.map
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set_target_properties(tilewright PROPERTIES EXPORT_NAME Program)
# Libraries from outside the system's folders are still found once these are installed.
set_target_properties(tilewright tilewright_library PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Tilewright)
write_basic_package_version_file(TilewrightConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS tilewright tilewright_library EXPORT TilewrightTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tilewright TYPE INCLUDE)
install(EXPORT TilewrightTargets NAMESPACE Tilewright:: DESTINATION ${package_folder})
install(FILES cmake/TilewrightConfig.cmake cmake/TilewrightKernels.cmake
              ${PROJECT_BINARY_DIR}/TilewrightConfigVersion.cmake DESTINATION ${package_folder})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/tilewright)
if(TARGET tilewright_mpi)
  install(TARGETS tilewright_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_BINDIR})
endif()

find_file(CLI11_HEADER CLI/CLI.hpp)
find_file(JSON_HEADER nlohmann/json.hpp)
set(self_contained bundle)
if(TILEWRIGHT_PYTHON)
  list(APPEND self_contained python)
endif()
foreach(component IN LISTS self_contained)
  set(if_named COMPONENT ${component} EXCLUDE_FROM_ALL)
  install(TARGETS tilewright RUNTIME DESTINATION tilewright/bin ${if_named})
  install(FILES ${PROJECT_BINARY_DIR}/web/dist/licences.txt RENAME workbench.txt DESTINATION tilewright/licences
          OPTIONAL ${if_named})
  install(CODE "set(FOLDER \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/tilewright\")
                set(HEADERS \"${CLI11_HEADER};${JSON_HEADER}\")
                include(\"${PROJECT_SOURCE_DIR}/cmake/CarryLibraries.cmake\")" ${if_named})
endforeach()
