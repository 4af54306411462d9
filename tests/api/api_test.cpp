// The public C++ API. tests/install uses the installed library, also with a mock of CUDA's driver.
#include <numeric>
#include <thread>

#include "opencl/pocl.h"
#include "tilewright/tilewright.h"

namespace tilewright {
namespace {

using tw::has_text;
using Floats = std::vector<float>;

constexpr const char* kProduct = "domain {[i,j]: 0<=i<m and 0<=j<n}\ny[i] = alpha*sum(j, a[i,j]*x[j])";
constexpr const char* kScale = "domain {[i]: 0<=i<n}\ny[i] = alpha*x[i]";

template <typename Action>
std::string error_of(const Action& action) {
  try {
    static_cast<void>(action());
  } catch (const Error& error) {
    return error.what();
  }
  return "there was no error";
}
#define EXPECT_ERROR(expression, reason) EXPECT_TRUE(has_text(error_of([&] { return expression; }), reason))

Floats counting(size_t count) {
  Floats values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

/// Two launches in one stream, of which the second reads what the first writes.
void expect_chain_runs_on(const Device& device) {
  constexpr int64_t kRows = 301;
  constexpr int64_t kColumns = 37;
  constexpr int64_t kFirstRowSum = kColumns * (kColumns - 1) / 2;
  const CompiledKernel product = parse(kProduct).schedule(device).compile();
  const CompiledKernel scale = parse(kScale).with_sizes({{"n", kRows}}).schedule(device).compile();
  Buffer<float> a(device, {kRows, kColumns});
  Buffer<float> x(device, {kColumns});
  Buffer<float> y(device, {kRows});
  Buffer<float> z(device, {kRows});
  EXPECT_EQ(z.read(), Floats(kRows, 0));

  const Stream stream(device);
  a.write(counting(a.size()), stream);
  x.write(Floats(kColumns, 1));
  const Event start(stream);
  product({{"a", a}, {"x", x}, {"y", y}, {"alpha", 2}}, stream);
  scale.bind({{"x", y}, {"y", z}, {"alpha", 0.5}})(Stream::borrow(device, stream.handle()));
  EXPECT_GT(Event(stream).seconds_since(start), 0);
  stream.wait();

  Floats expected;
  for (int64_t i = 0; i < kRows; ++i) expected.push_back(i * kColumns * kColumns + kFirstRowSum);
  EXPECT_EQ(z.read(stream), expected) << device.target();
}

using Api = tw::CompilingTest;
using GpuApi = tw::CompilingTest;
using OpenClApi = tw::OnOpenCl;

TEST_F(Api, OneProgramRunsOnEachDevice) {
  for (const char* target : {"cpu", "sim", "interp"}) expect_chain_runs_on(Device(target));
}

TEST_F(OpenClApi, TheSameProgramRuns) {
  expect_chain_runs_on(Device("opencl"));
}

TEST_F(GpuApi, TheSameProgramRuns) {
  const Device device;
  if (device.memory() != Memory::Cuda) GTEST_SKIP() << "there is no NVIDIA GPU";
  expect_chain_runs_on(device);
}

TEST_F(Api, AKernelListsItsParameters) {
  const Kernel kernel =
      load(file("halo.tw", "domain {[i]: 0<=i<n}\ny[i] = alpha*x[i+2]"), {{"x", Type::F64}});
  EXPECT_EQ(kernel.name(), "halo");
  std::string listed;
  for (const Parameter& parameter : kernel.parameters()) {
    listed +=
        fmt::format("{} {} {}{}; ", parameter.name, name_of(parameter.type),
                    parameter.shape.empty() ? "-" : parameter.shape[0], parameter.is_written ? " out" : "");
  }
  EXPECT_EQ(listed, "x f64 n + 2; y f64 n out; alpha f32 -; n i64 -; ");
  EXPECT_EQ(kernel.with_sizes({{"n", 5}}).parameters().size(), 3);
  EXPECT_EQ(parse("domain {[i]: 0<=i<n}\ny[i] = i*3%2").warnings().size(), 1);
}

TEST_F(Api, StepsMakeNewVariants) {
  const Device device("cpu", 2);
  const Variant plain = parse(kProduct).schedule(device, Schedule::none());
  const Variant tiled = plain.then("split i 4").then("parallel i0");
  EXPECT_FALSE(has_text(plain.tree(), "i0"));
  EXPECT_TRUE(has_text(tiled.source(), "#pragma omp for"));
  EXPECT_EQ(tiled.source(),
            parse(kProduct).schedule(device, Schedule::load(file("s.sched", tiled.steps()))).source());
  EXPECT_ERROR(tiled.then("split k 2"), "`k`");
  EXPECT_ERROR(parse("domain {[i]: 1<=i<n}\nx[i] = x[i-1]").schedule(device, Schedule::parse("parallel i")),
               "step 1, parallel i: iteration i=1");
  EXPECT_ERROR(parse(kProduct).schedule(device, Schedule::recipe({{"nonsense", 1}})), "nonsense");
}

TEST_F(Api, AnAbsentMachineGetsSourceButRunsNothing) {
  const Device device("hip:gfx90a");
  if (device.is_available()) GTEST_SKIP() << "there is such a card here";
  const Variant variant = parse(kScale).schedule(device);
  EXPECT_TRUE(has_text(variant.source(), "hipStream_t"));
  EXPECT_ERROR(variant.compile(), "AMD");
  EXPECT_ERROR(Buffer<float>(device, {1}), "AMD");
}

TEST_F(Api, PrecisionReachesTheRecipes) {
  const Kernel kernel = parse("domain {[i,j,k]: 0<=i,j,k<1024}\nc[i,j] = sum(k, a[i,k]*b[k,j])");
  const Device device("sim:sm_80");
  EXPECT_FALSE(has_text(kernel.schedule(device).steps(), "tensorize"));
  EXPECT_TRUE(has_text(kernel.with_precision(Precision::Tf32).schedule(device).steps(), "tensorize"));
}

TEST_F(Api, MistakesBeforeACallAreNamed) {
  EXPECT_ERROR(parse("domain {[i]: 0<=i<n}\ny[i] = (x[i]", {}, "mine"), "mine:2:");
  EXPECT_ERROR(load(file("absent.tw")), "absent.tw");
  EXPECT_ERROR(parse(kScale, {{"xx", Type::F64}}), "no array or scalar `xx`");
  EXPECT_ERROR(parse(std::string(kScale) + "\narg x: f32", {{"x", Type::F64}}), "the kernel makes it f32");
  EXPECT_ERROR(parse(kScale).with_sizes({{"alpha", 1}}), "`alpha` is a scalar");
  EXPECT_ERROR(parse(std::string(kScale) + "\nassume n > 4").with_sizes({{"n", 2}}), "assumes");
  EXPECT_ERROR(Device("gpu"), "gpu");
  const Device device("interp");
  EXPECT_ERROR(Buffer<float>(device, {2, -1}), "negative length");
  EXPECT_ERROR(Buffer<float>(device, {int64_t{1} << 40, int64_t{1} << 40}), "`buffer`");
  EXPECT_ERROR(Buffer<float>(device, {2, 3}).write(Floats(5)), "has 6 elements, but 5 are given");
}

TEST_F(Api, MistakesInACallAreNamed) {
  const CompiledKernel scale = parse(kScale).schedule(Device("interp")).compile();
  Floats x(4);
  Floats y(4);
  std::vector<double> wide(4);
  const auto call = [&](const Array& from, const Array& to) {
    scale({{"x", from}, {"y", to}, {"alpha", 2}});
  };
  EXPECT_ERROR(call(view(wide, {4}), view(y, {4})), "`x` has type f64");
  EXPECT_ERROR(call(view(x, {5}), view(y, {4})), "has 5 elements, but 4 are given");
  EXPECT_ERROR(call(view(x, {4}), view(std::span(y).first(3), {3})), "`y`");
  EXPECT_ERROR(call(view(x, {4}), view(std::as_const(y), {4})), "`y` is written, so it may not be const");
  EXPECT_ERROR(call(view(x, {4}), view(x, {4})), "may not share memory with `x`");
  EXPECT_ERROR(call(view<float>(nullptr, {4}, Memory::Host), view(y, {4})), "`x` is a null pointer");
  EXPECT_ERROR(call(view(x.data(), {4}, Memory::Cuda), view(y, {4})), "`x` is in CUDA's memory");
  EXPECT_ERROR(call({.shape = {2}, .data = x.data(), .strides = {2}}, view(y.data(), {2}, Memory::Host)),
               "`x` has strides [2], but the kernel needs it dense");
  EXPECT_ERROR(scale({{"x", view(x, {4})}, {"alpha", 2}}),
               "the output `y` is not given: the kernel writes it as f32[4]");
  EXPECT_ERROR(scale({{"x", view(x, {4})}, {"y", view(y, {4})}}), "`alpha` is not given");
  EXPECT_ERROR(scale({{"alpha", 1}, {"alpha", 2}}), "`alpha` is given twice");
  EXPECT_NO_THROW(call(view<float>(nullptr, {0}, Memory::Host), view<float>(nullptr, {0}, Memory::Host)));
}

TEST_F(Api, DeclaredStridesAreUsedInPlace) {
  const CompiledKernel product =
      parse(std::string(kProduct) + "\narg a: f32[m,n] strides[1,lda]").schedule(Device("interp")).compile();
  Floats padded{1, 2, -9, 3, 4};
  const Floats x{1, 10};
  Floats y(2);
  Array a = view(padded.data(), {2, 2}, Memory::Host);
  const auto call = [&](float* out) {
    product({{"a", a}, {"x", view(x, {2})}, {"y", view(out, {2}, Memory::Host)}, {"alpha", 1}});
  };
  EXPECT_ERROR(call(y.data()), "`a` is dense and row-major, but the kernel needs strides [1, lda]");
  a.strides = {1, 3};
  call(y.data());
  EXPECT_EQ(y, Floats({31, 42}));
  EXPECT_ERROR(call(&padded[3]), "`y` is written, so it may not share memory with `a`");
}

TEST_F(Api, ACheckedVariantNamesABadSubscript) {
  const CompiledKernel gather =
      parse("domain {[i]: 0<=i<n}\narg x: [m]\ny[i] = x[at[i]]").schedule(Device("cpu")).checked().compile();
  const Floats x{1, 2};
  const std::vector<int32_t> at{1, 7};
  Floats y(2);
  EXPECT_ERROR(gather({{"x", view(x, {2})}, {"at", view(at, {2})}, {"y", view(y, {2})}}), "x[7]");
}

TEST_F(Api, HalvesAndWideIntegersKeepTheirBits) {
  const Device device("interp");
  Buffer<BF16> half(device, {1});
  Buffer<uint64_t> whole(device, {1});
  parse("domain {[i]: 0<=i<1}\narg h: bf16\narg w, s: u64\nh[i] = 1.5\nw[i] = s")
      .schedule(device)
      .compile()({{"h", half}, {"w", whole}, {"s", UINT64_MAX}});
  EXPECT_EQ(half.read()[0].bits, 0x3fc0);
  EXPECT_EQ(whole.read()[0], UINT64_MAX);
}

TEST_F(Api, ALaunchOutlivesItsKernelAndThreadsShareOne) {
  const Floats x = counting(1000);
  Floats mine(1000);
  Floats theirs(1000);
  const auto [my_launch, their_launch] = [&] {
    const CompiledKernel scale = parse(kScale).schedule(Device("cpu", 1)).compile();
    return std::pair(scale.bind({{"x", view(x, {1000})}, {"y", view(mine, {1000})}, {"alpha", 1}}),
                     scale.bind({{"x", view(x, {1000})}, {"y", view(theirs, {1000})}, {"alpha", -1}}));
  }();
  std::thread other(their_launch);
  my_launch();
  other.join();
  EXPECT_EQ(mine, x);
  EXPECT_EQ(theirs.back(), -999);
}

}  // namespace
}  // namespace tilewright
