// The loop tree and the generated source as texts to click on: each loop and access has a span that says
// which it is, in the tree's own names.
#pragma once

#include "session/variant.h"

namespace tw::server {

struct Place {
  enum class Kind : uint8_t { Loop, Read, Write };

  Kind kind = Kind::Loop;
  std::string name;       // of the loop or the array
  std::string statement;  // that makes the access, or the first inside the loop; may be empty

  auto operator<=>(const Place&) const = default;
};

/// In the order of Place::Kind.
constexpr std::array<std::string_view, 3> kPlaceKinds{"loop", "read", "write"};

struct Span {
  Place place;
  size_t from = 0;
  size_t to = 0;
};

struct Listing {
  std::string language;
  std::string text;         // ASCII, if it has spans
  std::vector<Span> spans;  // in order, and apart
  int first_line = 1;       // after headers and helpers
};

Listing tree_listing(const Program& program);
/// Throws an Error if the variant does not fit its target.
Listing source_listing(const Variant& variant);

}  // namespace tw::server
