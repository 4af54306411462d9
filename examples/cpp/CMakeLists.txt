# cmake -S examples/cpp -B example -DCMAKE_PREFIX_PATH=WHERE_TILEWRIGHT_IS_INSTALLED && cmake --build example
cmake_minimum_required(VERSION 3.22)
project(TilewrightExamples LANGUAGES C CXX)

find_package(Tilewright 0.1 REQUIRED)

# Compiles its kernel when it runs, for whatever device it finds.
add_executable(at_run_time at_run_time.cpp)
target_link_libraries(at_run_time PRIVATE Tilewright::Tilewright)

# These two need nothing of Tilewright once they are built.
tilewright_add_kernel(dense_layer ../dense_layer.tw)
add_executable(ahead_of_time ahead_of_time.c)
target_link_libraries(ahead_of_time PRIVATE dense_layer)

set(GPU "" CACHE STRING "The machine to build ahead_of_time_cuda for, such as sm_90a")
if(GPU)
  enable_language(CUDA)
  tilewright_add_kernel(dense_layer_cuda ../dense_layer.tw TARGET cuda:${GPU} SIZES n=64 l=48)
  add_executable(ahead_of_time_cuda ahead_of_time_cuda.cpp)
  target_link_libraries(ahead_of_time_cuda PRIVATE dense_layer_cuda)
endif()
