// Prints what the installed library asks of the mock CUDA driver, and the errors that it gives.
#include <dlfcn.h>
#include <tilewright/tilewright.h>

#include <iostream>

namespace tw = tilewright;

template <typename Action>
void report(const char* title, const Action& action) {
  char* const log = static_cast<char*>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "mock_log"));
  log[0] = '\0';
  try {
    action();
    std::cout << title << ": " << log << '\n';
  } catch (const tw::Error& error) {
    std::cout << title << ": " << error.what() << '\n';
  }
}

int main() {
  const tw::Device device;
  const tw::CompiledKernel twice =
      tw::parse("domain {[i]: 0<=i<n}\ny[i] = 2*x[i]", {}, "twice").schedule(device).compile();
  const tw::Stream stream(device);
  tw::Buffer<float> x(device, {3});
  tw::Buffer<float> y(device, {3});
  std::vector<float> host{1, 2, 3};
  x.write(host, stream);
  std::cout << "copies: " << (x.read(stream) == host ? "same" : "differ") << '\n';

  report("buffer", [&] { tw::Buffer<double>(device, {5}); });
  report("launch", [&] { twice({{"x", x}, {"y", y}}, stream); });
  report("wait", [&] { stream.wait(); });
  report("host array", [&] { twice({{"x", tw::view(host, {3})}, {"y", y}}); });
  report("host stream", [&] { twice({{"x", x}, {"y", y}}, tw::Stream(tw::Device("interp"))); });
  report("too large", [&] { tw::Buffer<float>(device, {1 << 20}); });
}
