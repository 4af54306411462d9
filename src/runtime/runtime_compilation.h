// One compilation by NVRTC, or by hipRTC, which copies its calls.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "support/error.h"

namespace tw {

/// `Functions` has the members of cuda::NvrtcFunctions that these use. `tool` is its name in errors.
template <typename Functions>
class RuntimeCompilation {
 public:
  /// Throws an Error with the compiler's messages if the source does not build.
  RuntimeCompilation(const Functions& functions, std::string_view tool, const std::string& source,
                     const char* file_name, const std::vector<std::string>& options)
      : functions_(functions), tool_(tool), owner_(nullptr, functions.destroy_program) {
    check(functions.create_program(&program_, source.c_str(), file_name, 0, nullptr, nullptr));
    owner_.reset(&program_);
    std::vector<const char*> words;
    words.reserve(options.size());
    for (const std::string& option : options) words.push_back(option.c_str());
    const int result = functions.compile(program_, static_cast<int>(words.size()), words.data());
    if (result != 0)
      fail("{} could not build the kernel: {}\n{}", tool, functions.error_text(result), messages());
  }
  RuntimeCompilation(const RuntimeCompilation&) = delete;
  RuntimeCompilation& operator=(const RuntimeCompilation&) = delete;

  [[nodiscard]] std::string messages() const {
    std::string text = fetch(functions_.log_size, functions_.log);
    std::erase(text, '\0');
    return text;
  }

  /// One of the outputs, by its pair of functions.
  [[nodiscard]] std::string fetch(int (*get_size)(void*, size_t*), int (*get)(void*, char*)) const {
    size_t size = 0;
    check(get_size(program_, &size));
    std::string bytes(size, '\0');
    if (size > 0) check(get(program_, bytes.data()));
    return bytes;
  }

 private:
  void check(int result) const {
    if (result != 0) fail("{} failed: {}", tool_, functions_.error_text(result));
  }

  const Functions& functions_;
  std::string_view tool_;
  void* program_ = nullptr;
  std::unique_ptr<void*, int (*)(void**)> owner_;
};

}  // namespace tw
