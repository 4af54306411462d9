find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB_RECURSE native_sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS ${native_sources})
target_include_directories(_native PRIVATE native)
target_compile_definitions(_native PRIVATE TILEWRIGHT_VERSION="${PROJECT_VERSION}")
# Without it, nanobind checks for the GIL at every change of a reference count.
target_compile_definitions(_native PRIVATE $<$<NOT:$<CONFIG:Debug>>:NDEBUG>)
target_compile_options(_native PRIVATE ${TILEWRIGHT_WARNINGS})
target_link_libraries(_native PRIVATE tilewright_core)
tilewright_unite(_native)
# The process may hold other packages' copies of what we link, so none of it is exported.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)

# The component `python` is a wheel's content. cmake/Install.cmake adds the program and the libraries to it.
set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
set_target_properties(_native PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _native LIBRARY DESTINATION tilewright ${in_wheel})
install(FILES _tilewright_command.py DESTINATION . ${in_wheel})
file(GLOB nanobind_licence ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${nanobind_licence} RENAME nanobind.txt DESTINATION tilewright/licences ${in_wheel})
# nanobind brings this library with no licence file, so its notice is the header's opening comment.
set(robin_map ${nanobind_ROOT}/../ext/robin_map/include/tsl/robin_map.h)
if(EXISTS ${robin_map})
  file(READ ${robin_map} notice LIMIT 2000)
  string(REGEX REPLACE "\\*/.*" "*/\n" notice "${notice}")
  file(CONFIGURE OUTPUT robin_map.txt CONTENT "@notice@" @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/robin_map.txt DESTINATION tilewright/licences ${in_wheel})
endif()

if(NOT SKBUILD)
  # scikit-build-core adds these itself, so that an editable install can leave them where they are.
  install(DIRECTORY tilewright DESTINATION . ${in_wheel} PATTERN __pycache__ EXCLUDE)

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
