#include "server/static_files.h"

#include "server/failures.h"
#include "server/page.h"
#include "support/files.h"

namespace tw::server {

Response page_file(const std::string& name, const std::optional<std::filesystem::path>& folder) {
  static const std::map<std::string, std::string> types{{".html", "text/html; charset=utf-8"},
                                                        {".js", "text/javascript; charset=utf-8"},
                                                        {".css", "text/css; charset=utf-8"},
                                                        {".txt", "text/plain; charset=utf-8"},
                                                        {".svg", "image/svg+xml"},
                                                        {".woff2", "font/woff2"}};
  const auto type = types.find(std::filesystem::path(name).extension().string());
  const bool is_plain_name = name.find_first_of(std::string_view("/\0", 2)) == std::string::npos;
  if (type != types.end() && is_plain_name) {
    if (folder && exists(*folder / name)) return {200, type->second, read_file(*folder / name)};
    for (const PageFile& file : page_files()) {
      if (file.name == name && !folder) return {200, type->second, std::string(file.bytes)};
    }
  }
  if (name == "index.html" && !folder)
    throw NotFound("this program was built without its page: install Node.js and npm, and build it again");
  throw NotFound(fmt::format("the page has no file `{}`", name));
}

}  // namespace tw::server
