// The workbench: a server on loopback for the page in web/.
//
//   http, guard, routes, replies   requests in and JSON out
//   desk                           the open workbench, and what has changed since a revision
//   workbench                      all that can be done to a variant
//   listing, menu, advice          the texts to click on, and what a click offers
//   timekeeper, errand, tuning     whatever runs generated code, in other processes
//   study_tree                     follows the study, through which every change reaches the page
#pragma once

#include "server/opening.h"

namespace tw::server {

struct ServeRequest {
  Preferences preferences;
  std::optional<std::filesystem::path> file;  // a kernel or a study
  std::optional<ScheduleChoice> start;
  int port = 0;  // any that is free
  std::optional<std::filesystem::path> page_folder;
};

/// Tells its address as soon as it listens, and serves until `wants_stop`. Throws an Error if it cannot
/// start.
void serve(const ServeRequest& request, const std::function<void(const std::string&)>& on_listening,
           const std::function<bool()>& wants_stop);

}  // namespace tw::server
