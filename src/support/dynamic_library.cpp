#include "support/dynamic_library.h"

#include <dlfcn.h>
#include <link.h>

#include "support/error.h"

namespace tw {

DynamicLibrary::DynamicLibrary(const std::string& name)
    : handle_(::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) fail("cannot load {}", ::dlerror());
}

std::filesystem::path DynamicLibrary::path() const {
  const link_map* map = nullptr;
  ensure(::dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0,
         "a loaded library has a link map");
  return map->l_name;
}

void* DynamicLibrary::address_of(const char* symbol, bool required) const {
  void* address = ::dlsym(handle_, symbol);
  if (address == nullptr && required) fail("{} has no function {}", path().string(), symbol);
  return address;
}

}  // namespace tw
