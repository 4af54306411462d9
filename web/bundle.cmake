# Run in the build tree by CMakeLists.txt. Writes OUTPUT, a C++ source with the page's files, or with none.
cmake_minimum_required(VERSION 3.22)

macro(do_without reason)
  if(WANTED AND NOT WANTED STREQUAL AUTO)
    message(FATAL_ERROR "The workbench's page cannot be built: ${reason}")
  elseif(WANTED)
    message(NOTICE "Building without the workbench's page, which only `tilewright ui` needs: ${reason}")
  endif()
  file(CONFIGURE OUTPUT ${OUTPUT} CONTENT [[
#include "server/page.h"
std::span<const tw::server::PageFile> tw::server::page_files() { return {}; }
]])
  return()
endmacro()

file(REMOVE bundled.stamp)
if(NOT WANTED)
  file(TOUCH bundled.stamp)
  do_without("it is turned off.")
endif()

if(NODE AND NPM)
  execute_process(COMMAND ${NODE} --print process.versions.node OUTPUT_VARIABLE version)
endif()
if(NOT version VERSION_GREATER_EQUAL 18)
  do_without("it takes Node.js 18 or later, with npm. Install them, and run cmake again.")
endif()

# A copy of the lock file among the packages records that they are installed.
set(web ${CMAKE_CURRENT_LIST_DIR})
execute_process(COMMAND ${CMAKE_COMMAND} -E compare_files ${web}/package-lock.json node_modules/installed.json
                RESULT_VARIABLE is_stale)
if(is_stale)
  file(COPY ${web}/package.json ${web}/package-lock.json ${web}/.npmrc DESTINATION .)
  execute_process(COMMAND ${NPM} ci --omit=dev --prefer-offline --loglevel=error RESULT_VARIABLE has_failed
                  OUTPUT_QUIET)
  if(has_failed)
    do_without("npm could not fetch its packages.")
  endif()
  file(COPY_FILE package-lock.json node_modules/installed.json)
endif()

execute_process(COMMAND ${NODE} ${web}/build.js dist ${OUTPUT} COMMAND_ERROR_IS_FATAL ANY)
file(TOUCH bundled.stamp)
