cmake_minimum_required(VERSION 3.22)
project(Tilewright VERSION 0.1.0 LANGUAGES CXX)

option(TILEWRIGHT_TESTS "Build the tests" ON)
option(TILEWRIGHT_WERROR "Treat warnings in src/ as errors" OFF)
option(TILEWRIGHT_MPI "Let `tune` run under mpirun, if MPI is installed" ON)
option(TILEWRIGHT_PYTHON "Build the Python package (needs nanobind)" OFF)
option(TILEWRIGHT_UNITY "Compile each folder as one unit; OFF is slower at first, and quicker after an edit" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(ISL_LIBRARY isl REQUIRED)
find_path(ISL_INCLUDE_DIR isl/set.h REQUIRED)

# Designated initialisers leave members at their defaults on purpose.
set(TILEWRIGHT_WARNINGS -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${TILEWRIGHT_WERROR}>:-Werror>)

include(cmake/Unite.cmake)

# Writes generated/NAME_files.inc, with a pair of a name and a raw string for each of these files of the folder.
function(tilewright_embed name folder)
  foreach(file IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${file})
    file(READ ${folder}/${file} text)
    string(APPEND pairs "{\"${file}\", R\"prompt(${text})prompt\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT generated/${name}_files.inc CONTENT "@pairs@" @ONLY)
endfunction()

file(GLOB_RECURSE prompts CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/prompts prompts/*.txt)
tilewright_embed(prompt prompts ${prompts})
file(GLOB examples CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/examples examples/*.tw)
tilewright_embed(example examples ${examples})

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/src/(api|cli|server|tune/mpi)/")
add_library(tilewright_core STATIC ${core_sources})
target_include_directories(tilewright_core PUBLIC src PRIVATE ${ISL_INCLUDE_DIR} ${PROJECT_BINARY_DIR}/generated)
target_compile_options(tilewright_core PRIVATE ${TILEWRIGHT_WARNINGS})
tilewright_unite(tilewright_core)
target_link_libraries(tilewright_core PUBLIC fmt::fmt Threads::Threads
                      PRIVATE ${ISL_LIBRARY} ${CMAKE_DL_LIBS} SQLite::SQLite3 nlohmann_json::nlohmann_json)

find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET cpp-httplib)
file(GLOB_RECURSE program_sources CONFIGURE_DEPENDS src/cli/*.cpp src/server/*.cpp)
add_executable(tilewright ${program_sources})
target_include_directories(tilewright PRIVATE ${PROJECT_BINARY_DIR}/generated)
tilewright_unite(tilewright)
target_compile_definitions(tilewright PRIVATE TILEWRIGHT_VERSION="${PROJECT_VERSION}")
target_compile_options(tilewright PRIVATE ${TILEWRIGHT_WARNINGS})
target_link_libraries(tilewright PRIVATE tilewright_core CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::HTTPLIB)
add_subdirectory(web)
target_link_libraries(tilewright PRIVATE tilewright_page)
# A bundle keeps its libraries in ../lib. The old kind of search path also covers the libraries' own needs.
set_target_properties(tilewright PROPERTIES BUILD_RPATH "$ORIGIN/../lib")
target_link_options(tilewright PRIVATE LINKER:--disable-new-dtags)

# The program loads this from beside itself, and only under a launcher.
if(TILEWRIGHT_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(MPI_CXX_FOUND AND TILEWRIGHT_MPI)
  add_library(tilewright_mpi MODULE src/tune/mpi/plugin.cpp)
  target_include_directories(tilewright_mpi PRIVATE src)
  target_compile_options(tilewright_mpi PRIVATE ${TILEWRIGHT_WARNINGS})
  target_link_libraries(tilewright_mpi PRIVATE MPI::MPI_CXX)
  add_dependencies(tilewright tilewright_mpi)
endif()

if(TILEWRIGHT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(TILEWRIGHT_PYTHON)
  add_subdirectory(python)
endif()

include(cmake/Install.cmake)
