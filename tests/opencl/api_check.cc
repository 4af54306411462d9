// Compiles only if runtime/opencl_api.h agrees with Khronos's header. A test compiles it.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "common/api_check.h"
#include "runtime/opencl_api.h"

namespace tw::opencl {

static_assert(sizeof(Region) == sizeof(cl_buffer_region) &&
              offsetof(Region, size) == offsetof(cl_buffer_region, size));

#define CHECK_ERROR(name, value) static_assert(name == value);
TW_OPENCL_ERRORS(CHECK_ERROR)
TW_OPENCL_CONSTANTS(CHECK_CONSTANT)
TW_OPENCL_FUNCTIONS(CHECK_TYPE)

}  // namespace tw::opencl
