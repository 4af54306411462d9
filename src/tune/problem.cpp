#include "tune/problem.h"

#include "frontend/frontend.h"
#include "runtime/cache.h"
#include "runtime/devices.h"
#include "runtime/runner.h"
#include "session/layouts.h"
#include "session/winners.h"
#include "support/hash.h"
#include "support/text.h"

namespace tw::tune {
namespace {

Program parse(const Problem& problem) {
  return parse_kernel(Source(problem.file_name, problem.text), problem.types).program;
}

}  // namespace

Program program_of(const Problem& problem) {
  Program program = parse(problem);
  program.precision = problem.precision;
  const SizeValues sizes = given_sizes(program.signature, problem.numbers);
  return specialize(std::move(program), sizes);
}

Target target_of(const Problem& problem) {
  const Target target = resolve_target(problem.target, problem.threads);
  return problem.runner.empty() ? target : with_runner(target, problem.runner);
}

BoundInputs::BoundInputs(const Problem& problem, const Program& program) {
  Call call{.numbers = problem.numbers};
  for (const auto& [name, file] : problem.inputs) {
    HostArray array = read_npy(file);
    if (array.type() != program.type_of(name)) array = converted(name, array, program.type_of(name));
    call.arrays[name] = arrays_.emplace(name, std::move(array)).first->second.view();
  }
  binding_ = bind_shapes(program.signature, call);
  store_as_declared(program.signature, arrays_, binding_);
}

store::Kernel kernel_record(const Problem& problem) {
  std::vector<std::string> types;
  for (const auto& [name, type] : problem.types) types.push_back(fmt::format("{}={}", name, name_of(type)));
  return {problem.file_name, problem.text, join(types, ","), fingerprint_of(parse(problem))};
}

store::Setting setting_record(const Problem& problem, const Target& target) {
  std::vector<std::string> numbers;
  for (const auto& [name, number] : problem.numbers)
    numbers.push_back(name + "=" + std::visit([](auto value) { return fmt::format("{}", value); }, number));
  return {.device = device_name(target),
          .target = to_string(target),
          .threads = target.is_gpu ? 0 : target.threads,
          .runner = target.runner,
          .numbers = join(numbers, ","),
          .precision = std::string(name_of(problem.precision))};
}

std::filesystem::path default_study_file(const Problem& problem) {
  constexpr size_t kDigits = 12;
  const std::optional<std::filesystem::path> cache = cache_directory();
  if (!cache) fail("there is no cache directory of this user's own for the study; name a file for it");
  std::error_code ignored;
  std::filesystem::create_directory(*cache / "studies", ignored);
  const Program program = parse(problem);
  return *cache / "studies" /
         fmt::format("{}-{}.study", program.signature.name,
                     fingerprint_of(program).substr(kDigestLength - kDigits));
}

}  // namespace tw::tune
