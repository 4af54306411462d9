// Compiles a kernel as the program runs. Usage: at_run_time [cpu|cuda|sim|...]
#include <tilewright/tilewright.h>

#include <iostream>
#include <numeric>

namespace tw = tilewright;

int main(int argc, char** argv) try {
  const tw::Kernel kernel = tw::parse(R"(
    domain {[i,j]: 0<=i<m and 0<=j<n}
    y[i] = alpha * sum(j, a[i,j]*x[j])
  )");
  const tw::Device device = argc > 1 ? tw::Device(argv[1]) : tw::Device();
  const tw::Variant variant = kernel.with_sizes({{"n", 4}}).schedule(device);
  std::cout << variant.steps();
  const tw::CompiledKernel product = variant.compile();

  tw::Buffer<float> a(device, {3, 4});
  tw::Buffer<float> x(device, {4});
  tw::Buffer<float> y(device, {3});
  std::vector<float> counting(a.size());
  std::iota(counting.begin(), counting.end(), 0.0F);

  const tw::Stream stream(device);
  a.write(counting, stream);
  x.write(std::vector<float>(4, 1.0F), stream);
  const tw::Event start(stream);
  product({{"a", a}, {"x", x}, {"y", y}, {"alpha", 0.5}}, stream);
  const double seconds = tw::Event(stream).seconds_since(start);

  std::cout << "y =";
  for (const float element : y.read(stream)) std::cout << ' ' << element;
  std::cout << " on " << device.target() << ", in " << seconds << " s\n";
} catch (const tw::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
