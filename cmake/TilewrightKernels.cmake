# tilewright_add_kernel(<target> <file.tw>
#                       [NAME <function>]                 # and of the header; by default the target's
#                       [TARGET <machine>]                # cpu (the default), cpu:avx2, cuda:sm_90a, ...
#                       [SCHEDULE recipe|none|<file>]
#                       [SIZES <name>=<value>...]         # built in, and so no longer parameters
#                       [PRECISION split|tf32]
#                       [THREADS <count>])                # to schedule a CPU's loops for
#
# Compiles a kernel into a static library, whose users include <function>.h. They need nothing of Tilewright
# at run time.
include_guard(GLOBAL)

function(tilewright_add_kernel target kernel)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "NAME;TARGET;SCHEDULE;PRECISION;THREADS" "SIZES")
  set(caller "tilewright_add_kernel(${target})")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${caller} does not know: ${arg_UNPARSED_ARGUMENTS}")
  elseif(DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "${caller} has no value for: ${arg_KEYWORDS_MISSING_VALUES}")
  endif()
  if(NOT DEFINED arg_NAME)
    string(MAKE_C_IDENTIFIER "${target}" arg_NAME)
  endif()
  if(NOT DEFINED arg_TARGET)
    set(arg_TARGET cpu)
  endif()
  # Not `auto`: a build should not depend on what its user once tuned.
  if(NOT DEFINED arg_SCHEDULE)
    set(arg_SCHEDULE recipe)
  endif()

  if(arg_TARGET STREQUAL "cpu" AND CMAKE_CROSSCOMPILING)
    message(FATAL_ERROR "${caller}: `cpu` means this machine's. Name the other one, as in TARGET cpu:neon")
  elseif(arg_TARGET MATCHES "^cpu(:|$)")
    set(language C)
    set(extension c)
  elseif(arg_TARGET MATCHES "^cuda:")
    set(language CUDA)
    set(extension cu)
  else()
    message(FATAL_ERROR "${caller}: TARGET is cpu, or a machine such as cpu:avx2 or cuda:sm_90a, not `${arg_TARGET}`")
  endif()
  if(NOT CMAKE_${language}_COMPILER_LOADED)
    message(FATAL_ERROR "${caller} needs ${language} among the LANGUAGES of project()")
  endif()

  cmake_path(ABSOLUTE_PATH kernel)
  set(inputs "${kernel}")
  if(NOT arg_SCHEDULE MATCHES "^(auto|none|recipe|recipe:.*)$")
    cmake_path(ABSOLUTE_PATH arg_SCHEDULE)
    list(APPEND inputs "${arg_SCHEDULE}")
  endif()
  set(options --name ${arg_NAME} --target ${arg_TARGET} --schedule "${arg_SCHEDULE}")
  foreach(size IN LISTS arg_SIZES)
    list(APPEND options -D ${size})
  endforeach()
  if(DEFINED arg_PRECISION)
    list(APPEND options --precision ${arg_PRECISION})
  endif()
  if(DEFINED arg_THREADS)
    list(APPEND options --threads ${arg_THREADS})
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/tilewright/${target}")
  set(source "${folder}/${arg_NAME}.${extension}")
  set(header "${folder}/${arg_NAME}.h")
  add_custom_command(
    OUTPUT "${source}" "${header}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND Tilewright::Program emit "${kernel}" ${options} -o "${source}" --header "${header}"
    DEPENDS ${inputs} Tilewright::Program
    COMMENT "Scheduling ${arg_NAME} for ${arg_TARGET}"
    VERBATIM)
  add_library(${target} STATIC "${source}" "${header}")
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF PUBLIC_HEADER "${header}")
  if(language STREQUAL "C")
    _tilewright_build_as_c(${target} ${arg_TARGET})
  else()
    _tilewright_build_as_cuda(${target} ${arg_TARGET})
  endif()
endfunction()

# The options are those of the file's "Compile with" line. They follow the project's own, and so prevail.
function(_tilewright_build_as_c target machine)
  # Loops are unrolled and tiles kept in registers only by an optimising compiler, so even a debug build has one.
  target_compile_options(${target} PRIVATE -fno-fast-math -O2 -ffp-contract=off -ftree-vectorize -fno-math-errno
                                           -fno-trapping-math)
  if(machine STREQUAL "cpu:rvv")
    target_compile_options(${target} PRIVATE -march=rv64gcv)
  elseif(machine MATCHES "^cpu:rvv([0-9]+)$")
    target_compile_options(${target} PRIVATE -march=rv64gcv_zvl${CMAKE_MATCH_1}b)
  endif()
  target_compile_features(${target} PRIVATE c_std_11)
  target_link_libraries(${target} PRIVATE m)
  find_package(OpenMP QUIET COMPONENTS C)
  if(OpenMP_C_FOUND)
    target_link_libraries(${target} PRIVATE OpenMP::OpenMP_C)
  else()
    message(WARNING "The C compiler has no OpenMP, so the kernel ${target} will run on one thread")
  endif()
endfunction()

function(_tilewright_build_as_cuda target machine)
  string(REGEX REPLACE "^cuda:sm_" "" number ${machine})
  # Code for an architecture such as 90a runs on no other, and -arch would also compile it for plain 90.
  if(number MATCHES "a$")
    set(architecture -gencode=arch=compute_${number},code=sm_${number})
  else()
    set(architecture -arch=sm_${number})
  endif()
  set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES OFF CUDA_STANDARD 17)
  target_compile_options(${target} PRIVATE ${architecture} --fmad=false)
  target_include_directories(${target} SYSTEM INTERFACE "$<BUILD_INTERFACE:${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES}>")
endfunction()
