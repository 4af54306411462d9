#include "common/conformance.h"

#include "ir/interpreter.h"

namespace tw {
namespace {

class Conformance : public testing::TestWithParam<std::string> {};

TEST_P(Conformance, InterpreterGivesLoopysValues) {
  check_conformance(GetParam(), interpret);
}

INSTANTIATE_TEST_SUITE_P(Cases, Conformance, testing::ValuesIn(conformance_cases()),
                         [](const auto& tested) { return tested.param; });

}  // namespace
}  // namespace tw
