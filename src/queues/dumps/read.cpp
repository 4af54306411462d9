#include "queues/dumps/read.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "queues/dumps/readers.h"
#include "support/algorithm.h"
#include "support/descriptor.h"
#include "support/error.h"

namespace tw::queues::dumps {
namespace {

namespace fs = std::filesystem;

constexpr size_t kPieceBytes = 1 << 16;
constexpr uint64_t kBinaryPatience = 4 << 20;  // bytes of a binary file in which to find a known line

/// By gzip, zip, xz, zstd, bzip2 or tar.
bool is_packed(std::string_view bytes) {
  constexpr std::array<std::string_view, 5> kMagics{"\x1f\x8b", "PK\3\4", "\3757zXZ", "\x28\xb5\x2f\xfd",
                                                    "BZh9"};
  constexpr size_t kTarMagic = 257;
  return std::ranges::any_of(kMagics, [&](std::string_view magic) { return bytes.starts_with(magic); }) ||
         (bytes.size() > kTarMagic && bytes.substr(kTarMagic).starts_with("ustar"));
}

/// Offers each line of one file to every reader, until one knows it.
class FileReader {
 public:
  FileReader(Capture& capture, std::string name, const fs::path& path)
      : capture_(capture), file_{std::move(name)}, lines_(file_.name, [this](const Line& line) {
          take(line);
        }) {
    readers_.push_back(debugfs_reader(capture));
    readers_.push_back(hip_log_reader(capture));
    readers_.push_back(umr_reader(capture));
    readers_.push_back(kernel_log_reader(capture));
    readers_.push_back(sysfs_reader(capture, path.string()));
    readers_.push_back(measurement_reader(capture));
  }

  /// False once there is no use in reading on.
  bool feed(std::string_view bytes) {
    if (size_ == 0 && is_packed(bytes)) {
      capture_.warn({file_.name}, "this is compressed, or an archive: unpack it first");
      is_stopped_ = true;
    }
    size_ += bytes.size();
    is_binary_ = is_binary_ || bytes.find('\0') != std::string_view::npos;
    if (!is_stopped_) lines_.feed(bytes);
    return !is_stopped_ && !(is_binary_ && file_.formats.empty() && size_ > kBinaryPatience);
  }

  void finish() {
    lines_.finish();
    for (const std::unique_ptr<Reader>& reader : readers_) note(reader->finish());
    // With no process on any GPU, mqds is empty, so only its name is left to go by.
    if (!has_lines_ && !is_stopped_ &&
        fs::path(file_.name).filename().string().find("mqd") != std::string::npos) {
      capture_.mqd_dumps.push_back({.place = {file_.name}});
      note("mqds");
    }
    capture_.files.push_back(file_);
  }

 private:
  void take(const Line& line) {
    has_lines_ = true;
    if (is_stopped_) return;
    if (capture_.records > kMostRecords) {
      capture_.warnings.push_back(
          {line.place(), fmt::format("reading stops here, at the limit of {} records", kMostRecords)});
      is_stopped_ = true;
      return;
    }
    for (const std::unique_ptr<Reader>& reader : readers_) {
      if (note(reader->read(line))) return;
    }
  }

  bool note(std::optional<std::string_view> format) {
    if (format && format != latest_format_) file_.formats.emplace(*format);
    if (format) latest_format_ = format;
    return format.has_value();
  }

  Capture& capture_;
  FileRead file_;
  LineSplitter lines_;
  std::vector<std::unique_ptr<Reader>> readers_;
  std::optional<std::string_view> latest_format_;
  uint64_t size_ = 0;
  bool has_lines_ = false;
  bool is_binary_ = false;
  bool is_stopped_ = false;
};

class PathReader {
 public:
  explicit PathReader(Capture& capture) : capture_(capture) {}

  std::optional<std::string> read(const fs::path& path) {
    if (path == "-") return read_open_file(STDIN_FILENO, "standard input", "");
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) return std::strerror(errno);
    std::error_code error;
    const fs::path whole = fs::absolute(path, error).lexically_normal();
    // A file may be named twice, or be in a folder that is also named.
    if (!seen_.insert(whole).second) return std::nullopt;
    if (S_ISDIR(status.st_mode)) return read_folder(path, whole);
    // The kernel's log device would wait for the next message.
    const Descriptor file(
        ::open(path.c_str(), O_RDONLY | O_CLOEXEC | (S_ISCHR(status.st_mode) ? O_NONBLOCK : 0)));
    if (!file) return std::strerror(errno);
    return read_open_file(file.number(), path.lexically_normal().string(), whole);
  }

 private:
  std::optional<std::string> read_open_file(int descriptor, const std::string& name, const fs::path& whole) {
    FileReader reader(capture_, name, whole);
    std::optional<std::string> failure;
    while (!failure) {
      const ssize_t count = ::read(descriptor, piece_.data(), piece_.size());
      if (count == 0 || (count < 0 && errno == EAGAIN)) break;
      // The log device gives EPIPE when it has overwritten a message.
      if (count < 0 && errno != EINTR && errno != EPIPE) failure = std::strerror(errno);
      if (count > 0 && !reader.feed({piece_.data(), static_cast<size_t>(count)})) break;
    }
    reader.finish();
    return failure;
  }

  std::optional<std::string> read_folder(const fs::path& folder, const fs::path& whole) {
    std::error_code error;
    std::vector<fs::directory_entry> entries;
    for (fs::directory_iterator next(folder, error); !error && next != fs::directory_iterator();
         next.increment(error))
      entries.push_back(*next);
    if (error) return error.message();
    std::ranges::sort(entries);
    if (fs::is_directory(whole / "proc", error) && fs::is_directory(whole / "topology", error))
      capture_.lists_processes = true;
    for (const fs::directory_entry& entry : entries) {
      if (++entries_ > kMostFiles)
        fail("{}: there are more than {} files to read", folder.string(), kMostFiles);
      if (!is_worth_reading(entry)) continue;
      if (const auto failure = read(entry.path())) capture_.warn({entry.path().string()}, *failure);
    }
    return std::nullopt;
  }

  bool is_worth_reading(const fs::directory_entry& entry) {
    std::error_code error;
    const std::string name = entry.path().filename().string();
    if (!entry.is_directory(error)) {
      // JSON is about dumps, like this program's own; a pipe would wait for ever.
      return entry.is_regular_file(error) && !name.ends_with(".json") && name != "hang_hws";
    }
    // Topology has thousands of files about caches and links, and sysfs's own links lead to all of /sys.
    constexpr std::array<std::string_view, 9> kSkipped{
        ".git", "caches", "io_links", "p2p_links", "mem_banks", "subsystem", "device", "power", "perf"};
    const bool is_sysfs = fs::exists(entry.path().parent_path() / "gpu_id", error) ||
                          fs::exists(entry.path().parent_path() / "topology", error);
    if (contains(kSkipped, name) && (is_sysfs || name == ".git")) return false;
    if (!entry.is_symlink(error)) return true;
    capture_.warn({entry.path().string()}, "this link to a folder is not followed: name it to have it read");
    return false;
  }

  Capture& capture_;
  std::set<fs::path> seen_;
  int64_t entries_ = 0;
  std::vector<char> piece_ = std::vector<char>(kPieceBytes);
};

}  // namespace

void read_text(Capture& capture, const std::string& name, std::string_view bytes) {
  FileReader reader(capture, name, name);
  reader.feed(bytes);
  reader.finish();
}

std::optional<std::string> read_path(Capture& capture, const fs::path& path) {
  return PathReader(capture).read(path);
}

Capture read_paths(const std::vector<fs::path>& paths) {
  Capture capture;
  PathReader reader(capture);
  for (const fs::path& path : paths) {
    if (const auto failure = reader.read(path)) fail("cannot read {}: {}", path.string(), *failure);
  }
  if (std::ranges::any_of(capture.files, [](const FileRead& file) { return !file.formats.empty(); }))
    return capture;
  std::string causes;
  for (const Warning& warning : capture.warnings)
    causes += fmt::format("\n{}: {}", to_string(warning.place), warning.message);
  fail(
      "nothing about GPU queues is in {}{}. These are known: the KFD driver's sysfs folder, its hqds, mqds "
      "and rls, kernel logs, HIP logs from AMD_LOG_LEVEL=3, and the output of `umr -cpc`.{}",
      paths.front() == "-" ? "standard input" : paths.front().string(),
      paths.size() > 1 ? " or the other paths" : "", causes);
}

}  // namespace tw::queues::dumps
