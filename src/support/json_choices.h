// Optionals and variants in JSON and CBOR. The header is heavy, so it is for the few files that encode
// messages.
#pragma once

#include <array>
#include <nlohmann/json.hpp>
#include <optional>
#include <variant>

template <typename Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  static void to_json(json& out, const std::optional<Value>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<Value>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<Value>());
  }
};

/// As the number of the alternative, and its value.
template <typename... Kinds>
struct nlohmann::adl_serializer<std::variant<Kinds...>> {
  static void to_json(json& out, const std::variant<Kinds...>& value) {
    std::visit([&](const auto& held) { out = json::array({value.index(), held}); }, value);
  }
  template <typename Kind>
  static std::variant<Kinds...> read_as(const json& held) {
    return held.get<Kind>();
  }
  static void from_json(const json& in, std::variant<Kinds...>& value) {
    const std::array readers{&read_as<Kinds>...};
    value = readers.at(in.at(0).get<size_t>())(in.at(1));
  }
};
