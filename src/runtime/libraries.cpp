#include "runtime/libraries.h"

#include <dlfcn.h>

#include <algorithm>
#include <mutex>

#include "runtime/cuda_driver.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace tw {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

constexpr int kOldestCuda = 12;
constexpr int kNewestCuda = 13;

struct AddedDirectories {
  std::mutex mutex;
  Paths paths;
};

AddedDirectories& added_directories() {
  static AddedDirectories added;
  return added;
}

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

/// In descending order, which puts newer versions first.
Paths entries_starting_with(const fs::path& directory, std::string_view prefix) {
  Paths entries;
  std::error_code error;
  for (fs::directory_iterator entry(directory, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    if (entry->path().filename().string().starts_with(prefix)) entries.push_back(entry->path());
  }
  std::ranges::sort(entries, std::greater());
  return entries;
}

void append_variable(Paths& paths, const char* variable) {
  if (const std::optional<std::string> value = environment(variable)) paths.emplace_back(*value);
}

/// The file that holds this code: the program, the C++ library or the Python package's.
fs::path own_file() {
  Dl_info info{};
  const bool is_library = ::dladdr(reinterpret_cast<void*>(&own_file), &info) != 0 &&
                          fs::path(info.dli_fname).filename().string().find(".so") != std::string::npos;
  std::error_code ignored;
  return fs::canonical(is_library ? info.dli_fname : "/proc/self/exe", ignored);
}

/// Directories that may hold lib/python3.X.
Paths python_prefixes() {
  Paths prefixes;
  append_variable(prefixes, "VIRTUAL_ENV");
  // Installed as bin/tilewright, or in site-packages/tilewright, or built in a checkout beside its .venv.
  const fs::path own = own_file();
  for (fs::path above = own.parent_path(); above.has_relative_path(); above = above.parent_path()) {
    if (above.filename() == "bin" || above.filename() == "lib") prefixes.push_back(above.parent_path());
    if (is_present(above / "CMakeLists.txt")) prefixes.push_back(above / ".venv");
  }
  append_variable(prefixes, "CONDA_PREFIX");
  if (const std::optional<fs::path> python = find_program("python3"))
    prefixes.push_back(python->parent_path().parent_path());
  if (const std::optional<std::string> home = environment("HOME"))
    prefixes.push_back(fs::path(*home) / ".local");
  prefixes.emplace_back("/usr/local");
  return prefixes;
}

Paths toolkit_directories(const Paths& roots) {
  Paths directories;
  for (const fs::path& root : roots) {
    append(directories, {root / "lib64", root / "lib"});
    for (const fs::path& target : entries_starting_with(root / "targets", ""))
      directories.push_back(target / "lib");
  }
  return directories;
}

/// An empty path stands for the loader's own search.
Paths library_directories(const std::string& name) {
  Paths chosen;
  append_variable(chosen, "CUDA_HOME");
  append_variable(chosen, "CUDA_PATH");
  Paths directories = toolkit_directories(chosen);
  directories.emplace_back();
  Paths usual = concat({"/usr/local/cuda"}, entries_starting_with("/usr/local", "cuda-"));
  usual.emplace_back("/opt/cuda");
  append_variable(usual, "CONDA_PREFIX");
  append(directories, toolkit_directories(usual));
  // CUDA 13's wheels share a directory; CUDA 12's have one each.
  for (const fs::path& packages : site_packages()) {
    for (const std::string& wheel : {std::string("cu13"), name, "cuda_" + name})
      directories.push_back(packages / "nvidia" / wheel / "lib");
  }
  return directories;
}

/// NVIDIA's libraries ask for their companions by bare name, which finds one that is loaded already.
void load_companions(const fs::path& library, const std::string& name) {
  const std::string version = ".so" + library.extension().string();
  for (const char* suffix : {"-builtins", "Lt"}) {
    const Paths found =
        entries_starting_with(library.parent_path(), fmt::format("lib{}{}{}", name, suffix, version));
    if (!found.empty()) static_cast<void>(DynamicLibrary(found.front().string()));
  }
}

}  // namespace

Paths site_packages() {
  Paths candidates;
  {
    const std::lock_guard lock(added_directories().mutex);
    candidates = added_directories().paths;
  }
  // An installed package's neighbours, wherever pip was told to put them.
  if (const fs::path package = own_file().parent_path().parent_path(); is_present(package / "__init__.py"))
    candidates.push_back(package.parent_path());
  for (const fs::path& prefix : python_prefixes()) {
    for (const fs::path& python : entries_starting_with(prefix / "lib", "python3")) {
      append(candidates, {python / "site-packages", python / "dist-packages"});
    }
  }
  Paths found;
  for (const fs::path& candidate : candidates) {
    if (is_present(candidate)) append_unique(found, candidate);
  }
  return found;
}

void add_site_packages(const fs::path& directory) {
  const std::lock_guard lock(added_directories().mutex);
  append_unique(added_directories().paths, directory);
}

int newest_cuda_major() {
  if (cuda::unavailability()) return kNewestCuda;
  return std::clamp(cuda::current_device().cuda_version / 1000, kOldestCuda, kNewestCuda);
}

Paths nvidia_library_candidates(const std::string& name) {
  const int newest = newest_cuda_major();
  Paths candidates;
  for (const fs::path& directory : library_directories(name)) {
    for (int major = newest; major >= kOldestCuda; --major) {
      const fs::path file = directory / fmt::format("lib{}.so.{}", name, major);
      if (directory.empty() || is_present(file)) append_unique(candidates, file);
    }
  }
  return candidates;
}

std::optional<DynamicLibrary> open_nvidia_library(const std::string& name) {
  for (const fs::path& candidate : nvidia_library_candidates(name)) {
    try {
      if (candidate.has_parent_path()) load_companions(candidate, name);
      const DynamicLibrary library(candidate.string());
      if (!candidate.has_parent_path()) load_companions(library.path(), name);
      return library;
    } catch (const Error&) {
      continue;
    }
  }
  return std::nullopt;
}

}  // namespace tw
