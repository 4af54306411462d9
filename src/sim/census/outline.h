// A module's scopes, accesses and actions, before anything is counted.
#pragma once

#include "sim/census/census.h"

namespace tw::census {

Census outline(const Module& module, const Inputs& inputs);

}  // namespace tw::census
