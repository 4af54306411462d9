// A sysfs file holds a bare number, so its meaning is in the last parts of its path. The folders above those
// may have any names.
#include <algorithm>
#include <array>
#include <cctype>
#include <limits>
#include <utility>

#include "queues/dumps/readers.h"
#include "support/algorithm.h"
#include "support/trimmed.h"

namespace tw::queues::dumps {
namespace {

constexpr std::array<std::string_view, 3> kParameters{"sched_policy", "hws_max_conc_proc",
                                                      "enforce_isolation"};
constexpr std::array<std::string_view, 8> kProperties{
    "cpu_cores_count", "simd_count", "simd_per_cu", "gfx_target_version",
    "location_id",     "domain",     "num_xcc",     "num_cp_queues"};

std::optional<int> small_number(std::string_view text) {
  const std::optional<uint64_t> number = whole_number(text);
  if (!number || *number > std::numeric_limits<int>::max()) return std::nullopt;
  return static_cast<int>(*number);
}

/// A path's parts, counted from its end.
class PathEnd {
 public:
  explicit PathEnd(std::string_view path) : path_(path), parts_(split(path, '/')) {}

  std::string_view operator[](size_t up) const { return up < parts_.size() ? parts_.rbegin()[up] : ""; }
  [[nodiscard]] std::optional<int> number(size_t up) const { return small_number((*this)[up]); }
  /// The folder that holds the part `up`.
  [[nodiscard]] std::string folder(size_t up = 0) const {
    return std::string(path_.substr(0, up < parts_.size() ? (*this)[up].data() - path_.data() : 0));
  }

 private:
  std::string_view path_;
  std::vector<std::string_view> parts_;
};

class SysfsReader : public Reader {
 public:
  SysfsReader(Capture& capture, std::string_view path) : capture_(capture), path_(path) {
    for (char& letter : path_) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }

  std::optional<std::string_view> read(const Line& line) override {
    const std::string_view text = line.text;
    const bool is_first = std::exchange(is_first_line_, false);
    const size_t slash = text.rfind('/');
    if (slash == std::string_view::npos) {
      if (read_property(path_, text, line)) return "sysfs";
      return is_first ? read_value(PathEnd(path_), text, line) : std::nullopt;
    }
    is_listing_ = true;
    const size_t blank = text.rfind(' ', slash);
    const std::string_view from_path = text.substr(blank == std::string_view::npos ? 0 : blank + 1);
    const std::string_view path = from_path.substr(0, from_path.find_first_of(": ", from_path.rfind('/')));
    if (from_path.substr(path.size()).starts_with(':')) {
      const std::string_view value = trimmed(from_path.substr(path.size() + 1));
      if (path.ends_with("/properties") && read_property(path, value, line)) return "sysfs";
      return read_value(PathEnd(path), value, line);
    }
    if (line.has("==> ") || line.has("cat ")) {
      path_ = path;
      is_first_line_ = true;
    }
    return std::nullopt;
  }

 private:
  bool read_property(std::string_view path, std::string_view text, const Line& line) {
    const size_t blank = text.rfind(' ');
    if (blank == std::string_view::npos) return false;
    const std::optional<int> value = small_number(text.substr(blank + 1));
    std::string_view name = text.substr(0, blank);
    name.remove_prefix(name.rfind(' ') + 1);
    if (!value || !contains(kProperties, name)) return false;
    const PathEnd end(path);
    const bool is_in_place = end[0] == "properties" && end[1] != "*";
    // Several nodes' properties may be pasted one after another, and each starts with this one.
    if (!is_in_place && name == "cpu_cores_count") ++loose_nodes_;
    TopologyNode& node = is_in_place
                             ? node_of(end.folder(), end.number(1), line)
                             : node_of(std::string(path) + "#" + std::to_string(loose_nodes_), {}, line);
    node.place = {std::string(line.file)};
    node.properties[std::string(name)] = *value;
    return true;
  }

  std::optional<std::string_view> read_value(const PathEnd& end, std::string_view text, const Line& line) {
    const std::string_view name = end[0];
    if (contains(kParameters, name)) return read_parameter(name, text, line);
    const bool is_of_queue = end[2] == "queues" && end.number(1) && end.number(3) &&
                             (name == "type" || name == "size" || name == "gpuid");
    const std::optional<int> evicted_on =
        end[1].starts_with("stats_") && name == "evicted_ms" && end.number(2)
            ? small_number(end[1].substr(end[1].find('_') + 1))
            : std::nullopt;
    if (!is_of_queue && !evicted_on && name != "gpu_id" && !(name == "pasid" && end.number(1))) return {};
    const std::optional<int> value = small_number(text);
    if (!value) {
      capture_.warn(line.place(), "`" + std::string(name) + "` should be one decimal number");
    } else if (is_of_queue) {
      const auto [entry, is_new] = process_of(end, 3, line).queues.try_emplace(*end.number(1));
      SysfsQueue& queue = entry->second;
      if (is_new) queue.place = line.place();
      capture_.records += is_new ? 1 : 0;
      if (name == "type") queue.type = *value;
      if (name == "size") queue.ring_bytes = *value;
      if (name == "gpuid") queue.gpu_id = *value;
    } else if (evicted_on) {
      process_of(end, 2, line).evicted_ms[*evicted_on] = {line.place(), *value};
    } else if (name == "gpu_id") {
      node_of(end.folder(), end.number(1), line).heading.gpu_id = *value;
    } else {
      // Newer drivers keep the file, and print 0.
      process_of(end, 1, line).pasid = *value != 0 ? value : std::nullopt;
    }
    return "sysfs";
  }

  std::optional<std::string_view> read_parameter(std::string_view name, std::string_view text,
                                                 const Line& line) {
    Reading reading{line.place(), small_number(text).value_or(-1)};
    if (name == "enforce_isolation") {
      // There is one for the module and one for each card, which has a value for each partition.
      if (text != "y" && !contains(split(text, ' '), "1")) return "sysfs";
      reading.value = 1;
    }
    capture_.parameters[std::string(name)] = reading;
    return "sysfs";
  }

  /// The pid is the part `up`. Each folder of pids is a capture of its own, as is each text that lists one.
  SysfsProcess& process_of(const PathEnd& end, size_t up, const Line& line) {
    capture_.lists_processes = true;
    auto& copy = capture_.processes[std::string(is_listing_ ? line.file : "") + end.folder(up)];
    const auto [entry, is_new] = copy.try_emplace(*end.number(up));
    capture_.records += is_new ? 1 : 0;
    return entry->second;
  }

  TopologyNode& node_of(const std::string& key, std::optional<int> number, const Line& line) {
    const auto [entry, is_new] = capture_.nodes.try_emplace(key);
    if (is_new) entry->second = {.place = line.place(), .heading = {.node = number}};
    capture_.records += is_new ? 1 : 0;
    return entry->second;
  }

  Capture& capture_;
  std::string path_;  // of the file whose lines these are
  bool is_first_line_ = true;
  bool is_listing_ = false;  // the text names files, and is not one
  int loose_nodes_ = 0;
};

}  // namespace

std::unique_ptr<Reader> sysfs_reader(Capture& capture, std::string_view path) {
  return std::make_unique<SysfsReader>(capture, path);
}

}  // namespace tw::queues::dumps
