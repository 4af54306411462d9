// Runs the cases in tests/conformance on any back end:
//
//   for (const std::string& name : conformance_cases()) check_conformance(name, interpret);
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "common/source_tree.h"
#include "frontend/frontend.h"
#include "ir/value.h"
#include "session/call.h"
#include "support/files.h"

namespace tw {
namespace conformance {

using Json = nlohmann::json;

inline std::filesystem::path folder() {
  return source_tree() / "tests" / "conformance";
}

inline std::string kernel_text(const Json& spec) {
  std::string text;
  const Json& domains = spec.at("domain");
  for (const Json& domain : domains.is_array() ? domains : Json::array({domains})) {
    text += "domain " + domain.get<std::string>() + "\n";
  }
  if (spec.contains("assumptions")) text += "assume " + spec.at("assumptions").get<std::string>() + "\n";
  const Json shapes = spec.value("shapes", Json::object());
  for (const auto& shape : shapes.items()) {
    text += fmt::format("arg {}: [{}]\n", shape.key(), shape.value().get<std::string>());
  }
  return text + spec.at("instructions").get<std::string>();
}

inline double tolerance_of(const std::string& name) {
  return Json::parse(read_file(folder() / (name + ".json"))).at("rtol").get<double>();
}

inline Type type_of(const Json& array) {
  return type_named(array.at("dtype").get<std::string>()).value();
}

inline Value element_of(const Json& array, int64_t index) {
  const Json& datum = array.at("data").at(index);
  return is_float(type_of(array)) ? from_double(datum.get<double>(), type_of(array))
                                  : Value{datum.get<int64_t>()};
}

inline HostArray to_array(const std::string& name, const Json& data) {
  HostArray array(name, type_of(data), data.at("shape").get<Shape>());
  for (int64_t i = 0; i < array.elements(); ++i)
    store_element(array.type(), array.data(), i, element_of(data, i));
  return array;
}

inline void compare(const HostArray& array, const Json& expected, double tolerance) {
  ASSERT_EQ(name_of(array.type()), name_of(type_of(expected)));
  ASSERT_EQ(array.shape(), expected.at("shape").get<Shape>());
  for (int64_t i = 0; i < array.elements(); ++i) {
    const Value got = load_element(array.type(), array.data(), i);
    const Value wanted = element_of(expected, i);
    if (is_float(array.type())) {
      EXPECT_NEAR(got.real(), wanted.real(), tolerance * std::abs(wanted.real())) << "at element " << i;
    } else {
      EXPECT_EQ(got.integer, wanted.integer) << "at element " << i;
    }
  }
}

}  // namespace conformance

inline std::vector<std::string> conformance_cases() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(conformance::folder())) {
    if (entry.path().extension() == ".json") names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

/// `run` gets the unscheduled program, and arguments in host memory.
inline void check_conformance(const std::string& name,
                              const std::function<void(const Program&, const Arguments&)>& run) {
  using namespace conformance;  // NOLINT(google-build-using-namespace)
  SCOPED_TRACE(name);
  const Json spec = Json::parse(read_file(folder() / (name + ".json")));
  std::map<std::string, Type> types;
  for (const auto& input : spec.at("inputs").items()) types[input.key()] = type_of(input.value());
  const Program program = parse_kernel({name + ".tw", kernel_text(spec)}, types).program;
  verify(program);

  Call call;
  std::map<std::string, HostArray> arrays;
  for (const auto& size : spec.at("params").items()) call.numbers[size.key()] = size.value().get<int64_t>();
  for (const auto& input : spec.at("inputs").items()) {
    if (program.argument(input.key()) != nullptr) {
      call.arrays[input.key()] =
          arrays.emplace(input.key(), to_array(input.key(), input.value())).first->second.view();
    } else {
      const Value scalar = element_of(input.value(), 0);
      call.numbers[input.key()] =
          is_float(types.at(input.key())) ? Number(scalar.real()) : Number(scalar.integer);
    }
  }
  Binding binding = bind_call(program.signature, call);
  arrays.merge(allocate_missing_arrays(program.signature, binding));
  run(program, binding.arguments);

  EXPECT_EQ(std::ranges::count(program.signature.arrays, true, &ArrayArgument::written),
            std::ssize(spec.at("outputs")));
  for (const auto& output : spec.at("outputs").items()) {
    SCOPED_TRACE(output.key());
    compare(arrays.at(output.key()), output.value(), spec.at("rtol").get<double>());
  }
}

}  // namespace tw
