find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB_RECURSE native_sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS ${native_sources})
target_include_directories(_native PRIVATE native)
target_compile_definitions(_native PRIVATE TILEWRIGHT_VERSION="${PROJECT_VERSION}")
target_compile_options(_native PRIVATE ${TILEWRIGHT_WARNINGS})
target_link_libraries(_native PRIVATE tilewright_core)
# The process may hold other packages' copies of what we link, so none of it is exported.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
  install(TARGETS _native LIBRARY DESTINATION tilewright COMPONENT python)
  install(TARGETS tilewright RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
else()
  # With PYTHONPATH=BUILD/python, the package runs from the build tree.
  set(package ${CMAKE_CURRENT_BINARY_DIR}/tilewright)
  set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  file(GLOB_RECURSE old_links ${package}/*.py ${package}/*.pyi)
  file(REMOVE ${package}/py.typed ${old_links})
  file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tilewright
       tilewright/*.py tilewright/*.pyi tilewright/py.typed)
  foreach(module IN LISTS modules)
    cmake_path(GET module PARENT_PATH folder)
    file(MAKE_DIRECTORY ${package}/${folder})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tilewright/${module} ${package}/${module} SYMBOLIC)
  endforeach()
  file(MAKE_DIRECTORY ${package}/bin)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/tilewright ${package}/bin/tilewright SYMBOLIC)
endif()
