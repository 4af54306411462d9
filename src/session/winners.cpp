#include "session/winners.h"

#include <algorithm>

#include "runtime/cache.h"
#include "runtime/devices.h"
#include "support/error.h"
#include "support/files.h"
#include "support/hash.h"

namespace tw {
namespace {

namespace fs = std::filesystem;

std::string describe(const Signature& signature) {
  std::string text;
  for (const Size& size : signature.sizes)
    text += fmt::format("{}={}\n", size.name, size.fixed ? std::to_string(*size.fixed) : "");
  for (const ScalarArgument& scalar : signature.scalars)
    text += fmt::format("{}: {}\n", scalar.name, name_of(scalar.type));
  for (const ArrayArgument& array : signature.arrays) {
    text += fmt::format("{}: {}\n", to_string(array.name, array.shape), name_of(array.type));
    if (array.view) text += to_string("strides", array.view->strides) + "\n";
  }
  for (const Expr& assumption : signature.assumptions) text += to_string(assumption) + "\n";
  return text;
}

std::optional<fs::path> directory_of(const Program& program) {
  const std::optional<fs::path> cache = cache_directory();
  if (!cache) return std::nullopt;
  return *cache / "winners" /
         digest({fingerprint_of(program), std::to_string(static_cast<int>(program.precision))});
}

std::string file_name_of(const Target& target) {
  const std::string threads = target.is_gpu ? "" : std::to_string(target.threads);
  return digest({to_string(target), device_name(target), threads, target.runner}) + ".sched";
}

std::string seal_of(std::string_view content) {
  return fmt::format("# {}\n", digest({content}));
}

std::optional<Source> read_sealed(const fs::path& file) {
  const std::string stored = read_file(file);
  const std::string content = stored.substr(0, stored.size() - std::min(stored.size(), seal_of("").size()));
  if (!stored.ends_with(seal_of(content))) return std::nullopt;
  return Source(file.string(), content);
}

}  // namespace

std::string fingerprint_of(const Program& program) {
  return digest({describe(program.signature), to_string(program)});
}

std::optional<Winner> recall_winner(const Program& program, const Target& target) {
  if (std::ranges::any_of(program.signature.sizes, [](const Size& size) { return !size.fixed; }))
    return std::nullopt;
  const std::optional<fs::path> directory = directory_of(program);
  std::error_code ignored;
  if (!directory || !fs::is_directory(*directory, ignored)) return std::nullopt;
  try {
    const fs::path file = *directory / file_name_of(target);
    if (fs::is_regular_file(file, ignored)) return Winner{file, read_sealed(file)};
  } catch (const Error&) {
    return std::nullopt;  // as when code is emitted for a device that is not here
  }
  return std::nullopt;
}

fs::path remember_winner(const Program& program, const Target& target, const std::string& schedule) {
  const std::optional<fs::path> directory = directory_of(program);
  if (!directory) fail("there is no cache directory of this user's own; set XDG_CACHE_HOME to one");
  std::error_code ignored;
  fs::create_directories(*directory, ignored);
  const fs::path file = *directory / file_name_of(target);
  const std::string content =
      fmt::format("# {} on {}\n{}", program.signature.name, to_string(target), schedule);
  write_file(file, content + seal_of(content));
  return file;
}

}  // namespace tw
