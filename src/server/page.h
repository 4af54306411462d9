// The workbench's page, which web/CMakeLists.txt builds into the program.
#pragma once

#include <span>
#include <string_view>

namespace tw::server {

struct PageFile {
  std::string_view name;  // "index.html"
  std::string_view bytes;
};

/// None if the program was built without Node.
std::span<const PageFile> page_files();

}  // namespace tw::server
