find_package(GTest REQUIRED)

# One program a folder, so that work on one layer builds and runs only its own tests.
file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM test_sources REPLACE "/.*" "" OUTPUT_VARIABLE layers)
list(REMOVE_DUPLICATES layers)
foreach(layer IN LISTS layers)
  set(sources ${test_sources})
  list(FILTER sources INCLUDE REGEX "^${layer}/")
  add_executable(${layer}_test ${sources})
  target_include_directories(${layer}_test PRIVATE .)
  target_compile_definitions(${layer}_test PRIVATE TILEWRIGHT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_compile_options(${layer}_test PRIVATE -O0)
  target_link_libraries(${layer}_test PRIVATE tilewright_core GTest::gtest_main)
  tilewright_unite(${layer}_test)
  add_test(NAME ${layer} COMMAND ${layer}_test)
endforeach()
# The longest go first, so that none is left to run alone at the end.
set_tests_properties(recipes codegen attention PROPERTIES COST 100)
