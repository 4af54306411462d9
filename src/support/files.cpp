#include "support/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>
#include <sstream>

#include "support/error.h"

namespace tw {
namespace {

namespace fs = std::filesystem;

constexpr int kMostLinks = 40;  // as Linux

[[noreturn]] void fail_to(std::string_view action, const fs::path& path, int error = errno) {
  fail("cannot {} {}: {}", action, path.string(), std::generic_category().message(error));
}

/// Where the chain of links ends, whether or not a file is there yet.
fs::path link_target(const fs::path& path) {
  fs::path target = path;
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code no_link;
    const fs::path next = fs::read_symlink(target, no_link);
    if (no_link) return target;
    target = target.parent_path() / next;
  }
  fail_to("write", path, ELOOP);
}

}  // namespace

std::string read_file(const fs::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::optional<std::string> content = file ? file.read_to_end() : std::nullopt;
  if (!content) fail_to("read", path);
  return std::move(*content);
}

void write_file(const fs::path& path, std::string_view content) {
  OutputFile file(path);
  file.write(content);
  file.commit();
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)), file_(open()) {
  if (!file_) fail_to("write", path_);
}

OutputFile::~OutputFile() {
  if (!is_committed_ && !draft_.empty()) ::unlink(draft_.c_str());
}

int OutputFile::open() {
  struct stat old {};
  const bool exists = ::stat(path_.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) return ::open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  // Renaming would replace a file that its owner has made read-only.
  if (exists && ::access(path_.c_str(), W_OK) != 0) fail_to("write", path_);

  target_ = link_target(path_);
  draft_ = target_.parent_path() / fmt::format(".tilewright-{}-{:x}", ::getpid(), std::random_device()());
  const int number = ::open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (exists && number >= 0) ::fchmod(number, old.st_mode & 0777);  // some file systems have no permissions
  return number;
}

void OutputFile::write(std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = ::write(file_.number(), content.data(), content.size());
    if (written < 0 && errno != EINTR) fail_to("write", path_);
    if (written > 0) content.remove_prefix(written);
  }
}

void OutputFile::commit() {
  if (!file_.close() || (!draft_.empty() && ::rename(draft_.c_str(), target_.c_str()) != 0))
    fail_to("write", path_);
  is_committed_ = true;
}

TemporaryDirectory::TemporaryDirectory() {
  for (const std::string& parent : {environment("TMPDIR").value_or("/tmp"), std::string("/tmp")}) {
    std::string name = (fs::absolute(parent) / "tilewright-XXXXXX").string();
    if (::mkdtemp(name.data()) != nullptr) {
      path_ = name;
      return;
    }
  }
  fail_to("make a directory in", "$TMPDIR or /tmp");
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::vector<fs::path> path_list(const char* variable) {
  std::vector<fs::path> paths;
  std::istringstream list(environment(variable).value_or(""));
  for (std::string entry; std::getline(list, entry, ':');) {
    if (!entry.empty()) paths.emplace_back(entry);
  }
  return paths;
}

}  // namespace tw
