#include "support/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "support/error.h"

namespace tw {

InputFile::InputFile(std::filesystem::path path)
    : path_(std::move(path)), file_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (!file_) fail_to_read();
}

size_t InputFile::read(void* destination, size_t bytes) {
  size_t done = 0;
  while (done < bytes) {
    const ssize_t count = ::read(file_.number(), static_cast<char*>(destination) + done, bytes - done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_to_read();
    if (count > 0) done += count;
  }
  position_ += static_cast<int64_t>(done);
  return done;
}

std::optional<int64_t> InputFile::size() const {
  struct stat status {};
  if (::fstat(file_.number(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size;
}

void InputFile::fail_to_read() const {
  fail("cannot read {}: {}", path_.string(), std::generic_category().message(errno));
}

}  // namespace tw
