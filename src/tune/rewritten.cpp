#include "tune/rewritten.h"

#include <algorithm>
#include <charconv>
#include <sstream>

#include "codegen/codegen.h"
#include "ir/tree.h"
#include "runtime/c_compiler.h"
#include "runtime/call_values.h"
#include "runtime/cuda_driver.h"
#include "runtime/gpu.h"
#include "runtime/nvrtc.h"
#include "session/host_array.h"
#include "session/precision.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/text.h"

namespace tw::tune {
namespace {

/// Each outermost nest gets as many parallel loops as are legal, from the outside in.
Program with_parallel_nests(Program program) {
  for (size_t nest = 0; nest < program.body.size(); ++nest) {
    const Site site = sites_in(program.body[nest]).front();
    const std::string id = site.statement->id;
    for (const std::string& loop : names_of(site.loops)) {
      auto result = try_schedule(program, {{.words = {"parallel", id + "." + loop}}});
      if (std::holds_alternative<Refusal>(result)) break;
      program = std::get<Program>(std::move(result));
    }
  }
  return program;
}

Module naive_module(const Program& program, const Target& target) {
  return lower(target.is_gpu ? with_parallel_nests(program) : program, target);
}

int64_t scratch_bytes_of(const Module& module) {
  return evaluate(module.workspace_bytes + module.worker_bytes, {});
}

std::string launch_comments(const Module& module) {
  std::string text;
  for (const Instruction& instruction : module.host) {
    if (instruction.as<Declare>() != nullptr) continue;
    const auto* launch = instruction.as<Launch>();
    if (launch == nullptr)
      fail("this kernel's source cannot be rewritten, since its host code does more than launch");
    const Kernel& kernel = kernel_of(module, *launch);
    text += fmt::format("// launch {} grid={} block={} shared={}\n", kernel_symbol(module, kernel),
                        evaluate(launch->blocks, {}), kernel.threads, kernel.shared_bytes);
  }
  return text;
}

/// The span of the function through which we call a C file.
std::pair<size_t, size_t> entry_point_in(const std::string& loadable) {
  constexpr std::string_view kEnd = "\n}\n";
  const size_t start = loadable.find(fmt::format("void {}(", kEntryPoint));
  ensure(start != std::string::npos, "a loadable file has an entry point");
  return {start, loadable.find(kEnd, start) + kEnd.size() - start};
}

class RewrittenC final : public Executable {
 public:
  RewrittenC(const std::string& source, const Module& naive, const Target& target)
      : signature_(naive.signature),
        values_(signature_),
        scratch_("the scratch memory", Type::U8, {scratch_bytes_of(naive)}) {
    const std::string loadable = loadable_source(naive, target);
    const auto [start, length] = entry_point_in(loadable);
    // In case the model drops the lines that let it use the machine's instructions.
    const std::string features =
        target.cpu.instruction_set == InstructionSet::X86
            ? fmt::format("#pragma GCC target(\"{}\")\n", join(target.cpu.features, ","))
            : "";
    const std::string file = fmt::format("#include <stdint.h>\n{}#line 1\n{}\n{}", features, source,
                                         loadable.substr(start, length));
    entry_ = compile_and_load(file, target, true).get<CpuEntryPoint>(kEntryPoint);
  }

  void run(const Arguments& arguments, StreamHandle /*stream*/) override {
    values_.assign(signature_, arguments);
    entry_(arguments.arrays.data(), reinterpret_cast<const char*>(values_.scalars.data()),
           arguments.sizes.data(), scratch_.data(), 1);
  }

 private:
  Signature signature_;
  CallValues values_;
  HostArray scratch_;
  CpuEntryPoint* entry_ = nullptr;
};

class RewrittenCuda final : public Executable {
 public:
  RewrittenCuda(const std::string& source, const Module& naive, const Target& target)
      : signature_(naive.signature),
        values_(signature_),
        launches_(launch_lines_in(source)),
        scratch_(std::max<int64_t>(scratch_bytes_of(naive), 1)) {
    const std::string image = compile_cuda_source(source, target);
    cuda::Handle loaded = nullptr;
    cuda::check(cuda::driver().load_module(&loaded, image.c_str()), "load the kernels");
    for (const LaunchLine& launch : launches_) {
      cuda::Handle& function = functions_.emplace_back();
      cuda::check(cuda::driver().get_function(&function, loaded, launch.kernel.c_str()),
                  fmt::format("find the extern \"C\" kernel {}", launch.kernel));
      cuda::check(cuda::driver().set_function_attribute(function, cuda::kDynamicSharedBytes,
                                                        static_cast<int>(launch.shared_bytes)),
                  fmt::format("give {} its shared memory", launch.kernel));
    }
  }

  void run(const Arguments& arguments, StreamHandle stream) override {
    values_.assign(signature_, arguments);
    std::vector<void*> arrays = arguments.arrays;
    void* scratch = scratch_.data();
    std::vector<void*> places;
    for (void*& array : arrays) places.push_back(static_cast<void*>(&array));
    for (uint64_t& scalar : values_.scalars) places.push_back(&scalar);
    places.push_back(static_cast<void*>(&scratch));  // a kernel without that parameter never looks
    for (size_t i = 0; i < launches_.size(); ++i) {
      const auto& [kernel, grid, block, shared_bytes] = launches_[i];
      cuda::check(cuda::driver().launch(functions_[i], grid[0], grid[1], grid[2], block[0], block[1],
                                        block[2], shared_bytes, stream, places.data(), nullptr),
                  "launch a kernel");
    }
  }

 private:
  Signature signature_;
  CallValues values_;
  std::vector<LaunchLine> launches_;
  DeviceBuffer scratch_;
  std::vector<cuda::Handle> functions_;
};

/// "16,16" for the first two of `numbers`.
bool read_numbers(std::string_view text, std::span<unsigned> numbers) {
  for (unsigned& number : numbers) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc()) return false;
    text.remove_prefix(end - text.data());
    if (!text.starts_with(',')) return text.empty();
    text.remove_prefix(1);
  }
  return false;
}

bool read_setting(const std::string& word, LaunchLine& launch) {
  const std::map<std::string, std::span<unsigned>> settings{
      {"grid", launch.grid}, {"block", launch.block}, {"shared", {&launch.shared_bytes, 1}}};
  const size_t equals = word.find('=');
  const auto found = settings.find(word.substr(0, equals));
  return found != settings.end() && read_numbers(word.substr(equals + 1), found->second);
}

}  // namespace

std::string naive_source(const Program& program, const Target& target) {
  if (target.backend != Backend::Cuda && (target.backend != Backend::Cpu || !target.runner.empty()))
    fail("source is rewritten only as C for this machine's CPU, or as CUDA");
  const Module module = naive_module(program, target);
  std::string source = loadable_source(module, target);
  if (target.is_gpu) return source + "\n" + launch_comments(module);
  const auto [start, length] = entry_point_in(source);
  return source.erase(start, length);
}

std::unique_ptr<Executable> build_rewritten(const std::string& source, const Program& program,
                                            const Target& target) {
  const Module naive = naive_module(program, target);
  if (target.is_gpu) return std::make_unique<RewrittenCuda>(source, naive, target);
  return std::make_unique<RewrittenC>(source, naive, target);
}

ErrorModel error_model_of_source(const Program& program, const Target& target) {
  if (!target.is_gpu || !target.gpu.has_mma) return {};
  const bool has_halves = std::ranges::any_of(float_types_of(program), is_half);
  return {.precision = program.precision,
          .narrows = has_halves,
          .on_tensor_cores = has_halves || program.precision != Precision::Default};
}

std::vector<LaunchLine> launch_lines_in(const std::string& source) {
  constexpr std::string_view kForm = "// launch KERNEL grid=X,Y,Z block=X,Y,Z shared=BYTES";
  std::vector<LaunchLine> launches;
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string slashes;
    std::string keyword;
    LaunchLine launch;
    words >> slashes >> keyword >> launch.kernel;
    if (slashes != "//" || keyword != "launch" || line.find("grid=") == std::string::npos) continue;
    for (std::string word; words >> word;) {
      if (!read_setting(word, launch)) fail("cannot read `{}` in `{}`; write `{}`", word, line, kForm);
    }
    launches.push_back(launch);
  }
  if (launches.empty()) fail("the source has no line `{}`", kForm);
  return launches;
}

}  // namespace tw::tune
