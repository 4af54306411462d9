#include "server/programs.h"

#include "server/failures.h"
#include "steps/interface.h"
#include "support/hash.h"
#include "tune/offers.h"

namespace tw::server {
namespace {

// A long schedule is much quicker in one piece, and its stages would crowd out all others.
constexpr size_t kMostStepsOneByOne = 200;

}  // namespace

std::shared_ptr<const Program> Programs::after(const Schedule& schedule) {
  std::vector<std::string> keys{""};  // of the first 0, 1, 2, ... steps
  for (const Step& step : schedule) {
    if (changes_interface(step)) {
      throw StepRefused({static_cast<int>(keys.size()), step,
                         "it changes how the kernel is called, and all variants are called alike",
                         "Give sizes and layouts with the kernel instead"});
    }
    keys.push_back(digest({keys.back(), to_string(step)}));
  }
  std::shared_ptr<const Program> program = kernel_;
  size_t done = schedule.size();
  for (; done > 0; --done) {
    if (const auto known = known_.find(keys[done])) {
      program = *known;
      break;
    }
  }
  while (done < schedule.size()) {
    const size_t end = schedule.size() - done > kMostStepsOneByOne ? schedule.size() : done + 1;
    auto result = tune::try_steps(*program, {schedule.begin() + done, schedule.begin() + end});
    if (auto* refusal = std::get_if<Refusal>(&result)) {
      refusal->number += static_cast<int>(done);
      throw StepRefused(std::move(*refusal));
    }
    program = std::make_shared<const Program>(std::get<Program>(std::move(result)));
    known_.keep(keys[done = end], program);
  }
  return program;
}

}  // namespace tw::server
