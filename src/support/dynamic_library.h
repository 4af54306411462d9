// Shared libraries opened at run time.
#pragma once

#include <filesystem>
#include <string>

namespace tw {

/// A handle, cheap to copy. A library is never unloaded: OpenMP, BLAS and CUDA all keep threads running in
/// their own code after a call has returned.
class DynamicLibrary {
 public:
  /// A name without a slash is searched for by the loader. Throws an Error with the loader's reason.
  explicit DynamicLibrary(const std::string& name);

  /// Null if there is no such symbol.
  template <typename Function>
  [[nodiscard]] Function* find(const char* symbol) const {
    return reinterpret_cast<Function*>(address_of(symbol, false));
  }
  /// Throws an Error if there is no such symbol.
  template <typename Function>
  [[nodiscard]] Function* get(const char* symbol) const {
    return reinterpret_cast<Function*>(address_of(symbol, true));
  }

  /// The file that the loader chose.
  [[nodiscard]] std::filesystem::path path() const;

 private:
  void* address_of(const char* symbol, bool required) const;

  void* handle_;
};

}  // namespace tw
