// The inverse of Source::describe, for a page that shows a message at its place.
#pragma once

#include "support/source.h"

namespace tw::server {

struct PlacedMessage {
  Position where;
  std::string text;
};

/// A message that does not point into `source` is kept whole, with no place.
PlacedMessage take_apart(std::string_view message, const Source& source);

}  // namespace tw::server
