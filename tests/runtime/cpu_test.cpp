#include <atomic>
#include <thread>

#include "codegen/modules.h"
#include "codegen/tools.h"
#include "runtime/devices.h"
#include "runtime/executable.h"

namespace {
std::atomic<int64_t> allocations = 0;
}  // namespace

// These stand in for the C library's, so they also count what OpenMP allocates. Sanitizers have stand-ins of
// their own.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
extern "C" {
void* real_malloc(size_t) asm("__libc_malloc");
void* real_memalign(size_t, size_t) asm("__libc_memalign");
void* real_mmap(void*, size_t, int, int, int, off_t) asm("__mmap");

void* malloc(size_t size) noexcept {
  ++allocations;
  return real_malloc(size);
}
void* memalign(size_t alignment, size_t size) noexcept {
  ++allocations;
  return real_memalign(alignment, size);
}
void* mmap(void* addr, size_t len, int prot, int flags, int fd, off_t offset) noexcept {
  ++allocations;
  return real_mmap(addr, len, prot, flags, fd, offset);
}
}
#endif

namespace tw {
namespace {

namespace fs = std::filesystem;

struct Product {
  Product(int64_t m, int64_t n, int64_t l)
      : a(m * l),
        b(l * n),
        c(m * n, -1),
        expected(m * n),
        arguments{.sizes = {m, n, l}, .arrays = {a.data(), b.data(), c.data()}} {
    for (size_t i = 0; i < a.size(); ++i) a[i] = static_cast<float>(i % 7);
    for (size_t i = 0; i < b.size(); ++i) b[i] = static_cast<float>((i + n) % 5);
    for (int64_t e = 0; e < m * n; ++e) {
      for (int64_t k = 0; k < l; ++k) expected[e] += a[e / n * l + k] * b[k * n + e % n];
    }
  }

  bool is_computed_by(Executable& executable) {
    std::fill(c.begin(), c.end(), -1);
    executable.run(arguments, nullptr);
    return c == expected;
  }

  Floats a, b, c, expected;
  Arguments arguments;
};

class CpuRuntime : public CompilingTest {
 protected:
  static std::unique_ptr<Executable> build_product(int threads) {
    return build_module(cpu_product(2, 4), resolve_target("cpu:portable", threads));
  }

  /// A compiler that runs `script` and then cc.
  std::string wrapped_compiler(const std::string& script) {
    fs::permissions(file("my cc", "#!/bin/sh\necho >> \"$0.log\"\n" + script + "\nexec cc \"$@\"\n"),
                    fs::perms::owner_all);
    file("my cc.log", "");
    return file("my cc");
  }
  size_t compiler_runs() { return read_file(file("my cc.log")).size(); }
  fs::path only_cache_entry() { return fs::directory_iterator(file("cache/tilewright/kernels"))->path(); }

  Product product_{4, 11, 3};
};

TEST_F(CpuRuntime, ScratchMemoryFollowsTheSizes) {
  const auto executable = build_product(3);
  for (const int64_t l : {0, 1, 5000, 7, 20000})
    EXPECT_TRUE(Product(6, 13, l).is_computed_by(*executable)) << l;
  EXPECT_TRUE(Product(0, 0, 0).is_computed_by(*executable));
}

TEST_F(CpuRuntime, RepeatedCallsDoNotAllocate) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "allocations are not counted under a sanitizer";
#endif
  Product smaller(2, 3, 1);
  for (const int threads : {1, 2}) {
    const auto executable = build_product(threads);
    const int64_t at_first = allocations;
    // OpenMP settles on its second team.
    for (int call = 0; call < 2; ++call) ASSERT_TRUE(product_.is_computed_by(*executable));
    const int64_t when_warm = allocations;
    const bool are_right = smaller.is_computed_by(*executable) && product_.is_computed_by(*executable);
    EXPECT_EQ(allocations, when_warm) << threads << " threads";
    EXPECT_GT(when_warm, at_first);
    EXPECT_TRUE(are_right);
  }
}

TEST_F(CpuRuntime, ThreadsMayCallAtOnce) {
  const auto executable = build_product(1);
  std::atomic<int> wrong = 0;
  std::vector<std::thread> callers;
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&, caller] {
      Product own(8, 41 + caller, 300);
      for (int call = 0; call < 300; ++call) wrong += own.is_computed_by(*executable) ? 0 : 1;
    });
  }
  for (std::thread& caller : callers) caller.join();
  EXPECT_EQ(wrong, 0);
}

TEST_F(CpuRuntime, ScalarsArriveInTheirOwnTypes) {
  Module module = empty_module("scalars");
  module.signature.scalars = {{"flag", Type::Bool},
                              {"small", Type::I8},
                              {"half", Type::F16},
                              {"single", Type::F32},
                              {"large", Type::U64}};
  add_array(module, "y", Type::F64, {integer(5)}, true);
  for (const ScalarArgument& scalar : module.signature.scalars) {
    module.host.emplace_back(
        Store{"y", {integer(std::ssize(module.host))}, cast(Type::F64, var(scalar.name, scalar.type))});
  }
  std::vector<double> y(5);
  build_module(module, resolve_target("cpu"))
      ->run({.scalars = {int64_t{1}, int64_t{-5}, 1.5, 0.1, int64_t{-1}}, .arrays = {y.data()}}, nullptr);
  EXPECT_EQ(y, (std::vector<double>{1, -5, 1.5, 0.1F, 0x1p64}));
}

TEST_F(CpuRuntime, ImpossibleScratchMemoryIsAnError) {
  Module module = cpu_product(2, 4);
  module.workspace_bytes = integer(int64_t{1} << 60);
  EXPECT_TRUE(fails_with("not enough memory", [&] {
    product_.is_computed_by(*build_module(module, resolve_target("cpu:portable")));
  }));
}

TEST_F(CpuRuntime, OnlyANewKernelOrANewCompilerStartsAProcess) {
  const ScopedVariable compiler("CC", wrapped_compiler(""));
  build_product(2);
  EXPECT_TRUE(product_.is_computed_by(*build_product(3)));
  EXPECT_EQ(compiler_runs(), 1);
  build_module(doubling(), resolve_target("cpu"));
  EXPECT_EQ(compiler_runs(), 2);
  wrapped_compiler("# upgraded");
  build_product(2);
  EXPECT_EQ(compiler_runs(), 1);
  EXPECT_EQ(fs::status(file("cache/tilewright")).permissions(), fs::perms::owner_all);
}

TEST_F(CpuRuntime, ADamagedCacheEntryIsMadeAgain) {
  const ScopedVariable compiler("CC", wrapped_compiler(""));
  build_product(1);
  const std::string sound = read_file(only_cache_entry());
  std::string flipped = sound;
  flipped[sound.size() / 2] ^= 1;
  for (const std::string& damaged : {std::string(), sound.substr(0, 5000), flipped}) {
    const size_t runs = compiler_runs();
    write_file(only_cache_entry(), damaged);
    EXPECT_TRUE(product_.is_computed_by(*build_product(1)));
    build_product(1);
    EXPECT_EQ(compiler_runs(), runs + 1);
  }
}

TEST_F(CpuRuntime, ACacheThatCannotBeWrittenOnlyCostsTime) {
  build_product(1);
  const fs::path entry = only_cache_entry();
  fs::remove(entry);
  fs::create_directory(entry);
  EXPECT_TRUE(product_.is_computed_by(*build_product(1)));
  const ScopedVariable cache("XDG_CACHE_HOME", file("a file", ""));
  EXPECT_TRUE(product_.is_computed_by(*build_product(1)));
}

TEST_F(CpuRuntime, ACacheThatOthersCanWriteIsNotTrusted) {
  const ScopedVariable compiler("CC", wrapped_compiler(""));
  build_product(1);
  fs::permissions(file("cache/tilewright/kernels"), fs::perms::all);
  build_product(1);
  EXPECT_EQ(compiler_runs(), 2);
}

TEST_F(CpuRuntime, BuildersMayRace) {
  std::unique_ptr<Executable> theirs;
  std::thread other([&] { theirs = build_product(1); });
  const auto mine = build_product(1);
  other.join();
  EXPECT_TRUE(product_.is_computed_by(*mine) && product_.is_computed_by(*theirs));
}

TEST_F(CpuRuntime, WithoutOpenMpItSaysSoAndRunsOneThread) {
  const ScopedVariable compiler("CC", wrapped_compiler(R"(case "$*" in *-fopenmp*) exit 1;; esac)"));
  testing::internal::CaptureStderr();
  EXPECT_TRUE(product_.is_computed_by(*build_product(4)));
  EXPECT_TRUE(has_text(testing::internal::GetCapturedStderr(), "has no OpenMP"));
}

TEST_F(CpuRuntime, CompilerTroubleIsExplained) {
  const auto attempt = [](const std::optional<std::string>& command, std::string_view reason) {
    const ScopedVariable compiler("CC", command);
    return fails_with(reason, [] { build_product(2); });
  };
  EXPECT_TRUE(attempt("absent-cc -m64", "there is no program `absent-cc`"));
  EXPECT_TRUE(attempt(wrapped_compiler("echo out of cheese; exit 4"),
                      "status 4. Set CC to use another.\nout of cheese"));
  const ScopedVariable path("PATH", file(""));
  EXPECT_TRUE(attempt(std::nullopt, "no C compiler on PATH"));
}

}  // namespace
}  // namespace tw
