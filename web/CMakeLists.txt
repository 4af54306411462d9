# The library tilewright_page: the workbench's page, bundled in the build tree and compiled into the program.

set(TILEWRIGHT_PAGE AUTO CACHE STRING "Build the workbench's page: ON, OFF, or AUTO to do without if Node cannot")

find_program(TILEWRIGHT_NODE NAMES node nodejs)
find_program(TILEWRIGHT_NPM npm)

set(page_source ${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp)
file(GLOB_RECURSE page_inputs CONFIGURE_DEPENDS src/*)
# Only a bundle that succeeds leaves the stamp, so a build without the page tries again next time.
add_custom_command(
  OUTPUT bundled.stamp
  BYPRODUCTS ${page_source}
  COMMAND ${CMAKE_COMMAND} -DWANTED=${TILEWRIGHT_PAGE} -DNODE=${TILEWRIGHT_NODE} -DNPM=${TILEWRIGHT_NPM}
          -DOUTPUT=${page_source} -P ${CMAKE_CURRENT_SOURCE_DIR}/bundle.cmake
  DEPENDS ${page_inputs} build.js bundle.cmake package.json package-lock.json tsconfig.json
  COMMENT "Bundling the workbench's page"
  VERBATIM)
add_custom_target(tilewright_bundle DEPENDS bundled.stamp)

add_library(tilewright_page STATIC ${page_source})
add_dependencies(tilewright_page tilewright_bundle)
target_include_directories(tilewright_page PRIVATE ${PROJECT_SOURCE_DIR}/src)
