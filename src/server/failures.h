// The Errors that a client can tell from the rest, by their status or by what comes with them.
#pragma once

#include "steps/schedule.h"
#include "support/error.h"

namespace tw::server {

class BadRequest : public Error {
 public:
  using Error::Error;
};

class NotFound : public Error {
 public:
  using Error::Error;
};

/// The request is sound, but not at present.
class Conflict : public Error {
 public:
  using Error::Error;
};

class StepRefused : public Error {
 public:
  explicit StepRefused(Refusal cause) : Error(cause.message()), refusal(std::move(cause)) {}

  Refusal refusal;
};

}  // namespace tw::server
