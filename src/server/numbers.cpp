#include "server/numbers.h"

#include <unistd.h>

#include <numeric>
#include <sstream>

#include "analysis/counts.h"
#include "frontend/frontend.h"
#include "server/machine.h"
#include "session/made_up_scalars.h"
#include "support/text.h"

namespace tw::server {
namespace {

// A check keeps two sets of values and their working copies.
constexpr double kCopiesInACheck = 4;

constexpr int64_t kLargestMadeUpSize = 1 << 24;
constexpr double kMostMadeUpInstances = 1 << 27;
constexpr double kMostMadeUpBytes = 1 << 27;

double bytes_of_arrays(const Signature& signature, const Numbers& numbers) {
  const std::vector<int64_t> bytes = bind_shapes(signature, {.numbers = numbers}).bytes;
  return std::accumulate(bytes.begin(), bytes.end(), 0.0);
}

/// Where data decide, the elements of the arguments stand in.
double instances_of(const tune::Problem& problem) {
  const Counts counts = count_work(program_of(problem));
  return counts.instances ? counts.instances->value : counts.bytes.value / sizeof(float);
}

}  // namespace

Numbers parse_numbers(const std::string& text) {
  std::string spaced;
  for (const char letter : text)
    spaced += letter == '=' ? " = " : std::string(1, letter == ',' || letter == ';' ? ' ' : letter);
  Numbers numbers;
  std::istringstream words(spaced);
  for (std::string name; words >> name;) {
    std::string sign, value;
    if (!(words >> sign >> value) || sign != "=")
      fail("`{}` has no value; sizes are given as in `m=512, n=512`", name);
    const std::optional<Number> number = parse_number(value);
    if (!number) fail("`{}` is given `{}`, which is not a number", name, value);
    if (!numbers.emplace(name, *number).second) fail("`{}` is given twice", name);
  }
  return numbers;
}

std::string numbers_text(const Numbers& numbers) {
  std::vector<std::string> items;
  for (const auto& [name, number] : numbers)
    items.push_back(name + "=" + std::visit([](auto value) { return fmt::format("{}", value); }, number));
  return join(items, ", ");
}

Program parse_problem(const tune::Problem& problem) {
  return parse_kernel(Source(problem.file_name, problem.text), problem.types).program;
}

std::vector<std::string> needed_numbers(const Signature& signature) {
  std::vector<std::string> names = names_of(signature.sizes);
  for (const ScalarArgument& scalar : signature.scalars) {
    if (!is_float(scalar.type)) names.push_back(scalar.name);
  }
  return names;
}

void settle_numbers(tune::Problem& problem, const Signature& signature) {
  make_up_float_scalars(signature, problem.numbers);
  given_sizes(signature, problem.numbers);
  std::vector<std::string> missing = needed_numbers(signature);
  std::erase_if(missing, [&](const std::string& name) { return problem.numbers.contains(name); });
  if (!missing.empty()) fail("give a value for {}, as in `{}=512`", listing(missing, "and"), missing.front());
  const double bytes = bytes_of_arrays(signature, problem.numbers);
  const double memory =
      static_cast<double>(::sysconf(_SC_PHYS_PAGES)) * static_cast<double>(::sysconf(_SC_PAGESIZE));
  // A target that is only simulated gets smaller sizes.
  if (kCopiesInACheck * bytes > memory && !problem.target.empty() && !why_not_timed(target_of(problem))) {
    fail("at these sizes the arrays take {}. Checking needs {} times that, and this machine has {}",
         describe_bytes(bytes), kCopiesInACheck, describe_bytes(memory));
  }
}

void make_up_sizes(tune::Problem& problem) {
  const Signature signature = parse_problem(problem).signature;
  const std::vector<std::string> sizes = names_of(signature.sizes);
  for (const ScalarArgument& scalar : signature.scalars) {
    if (!is_float(scalar.type)) problem.numbers.try_emplace(scalar.name, int64_t{1});
  }
  make_up_float_scalars(signature, problem.numbers);
  if (std::ranges::all_of(sizes, [&](const std::string& name) { return problem.numbers.contains(name); }))
    return;
  std::optional<Numbers> best;
  for (int64_t size = 2; size <= kLargestMadeUpSize; size *= 2) {
    tune::Problem trial = problem;
    for (const std::string& name : sizes) trial.numbers.try_emplace(name, size);
    try {
      const bool is_too_large = bytes_of_arrays(signature, trial.numbers) > kMostMadeUpBytes ||
                                instances_of(trial) > kMostMadeUpInstances;
      if (is_too_large && best) break;
      best = trial.numbers;
    } catch (const Error&) {
      continue;  // this size breaks an assumption
    }
  }
  if (best) problem.numbers = *best;
}

tune::Problem shrunk(tune::Problem problem, double instances,
                     const std::function<bool(const tune::Problem&)>& is_fit) {
  SizeValues open = given_sizes(parse_problem(problem).signature, problem.numbers);
  while (!open.empty() && instances_of(problem) > instances) {
    const auto largest = std::ranges::max_element(open, {}, &SizeValues::value_type::second);
    tune::Problem smaller = problem;
    smaller.numbers[largest->first] = largest->second /= 2;
    if (largest->second > 0 && is_fit(smaller)) {
      problem = std::move(smaller);
    } else {
      open.erase(largest);
    }
  }
  return problem;
}

}  // namespace tw::server
