// Compiles only if runtime/sharing_api.h agrees with AMD's header.
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>

#include "common/api_check.h"
#include "runtime/sharing_api.h"

TW_HIP_SHARING_FUNCTIONS(CHECK_TYPE)
