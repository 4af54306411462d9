// The page's files, as responses.
#pragma once

#include <filesystem>

#include "server/http.h"

namespace tw::server {

/// From `folder` if there is one, else from the program. Throws a NotFound.
Response page_file(const std::string& name, const std::optional<std::filesystem::path>& folder);

}  // namespace tw::server
