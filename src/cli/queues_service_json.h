// The fields that `queues bench` and `queues simulate` both print.
#pragma once

#include "cli/json_value.h"
#include "queues/service.h"

namespace tw::cli {

/// Null if there are no samples.
inline Json latency_json(const queues::Latency& latency) {
  if (latency.samples == 0) return {};
  return {{"p50", latency.p50}, {"p95", latency.p95}, {"p99", latency.p99}, {"samples", latency.samples}};
}

inline Json service_json(const queues::Service& service) {
  return {{"requests_per_second", service.requests_per_second},
          {"latency", latency_json(service.latency)},
          {"fairness", service.fairness}};
}

}  // namespace tw::cli
