// Wide accesses to arrays of symbolic size are right only for round sizes, so each stands under a branch such
// as `n % 4 == 0`. Those branches move to the host, which launches one of two kernels that have none.
#include "ir/sizes.h"
#include "lower/blocks.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

const If* alignment_branch(const Instruction& instruction, const Signature& signature) {
  const If* branch = instruction.as<If>();
  const auto is_divisibility = [&](const Expr& test) {
    return test->op == Op::Equal && is_about_sizes(test, signature);
  };
  const bool matches = branch != nullptr && !branch->otherwise.empty() &&
                       std::ranges::all_of(conjuncts(branch->condition), is_divisibility);
  return matches ? branch : nullptr;
}

void keep_side(Kernel& kernel, const Signature& signature, bool aligned) {
  rewrite(kernel.body, [&](Instruction instruction) {
    const If* branch = alignment_branch(instruction, signature);
    if (branch == nullptr) return Block{std::move(instruction)};
    return aligned ? branch->then : branch->otherwise;
  });
}

}  // namespace

void specialise_on_alignment(Context& context) {
  Module& module = context.module;
  std::vector<Kernel> kernels;
  for (Kernel& kernel : module.kernels) {
    std::vector<Expr> tests;
    visit(kernel.body, [&](const Instruction& instruction) {
      if (const If* branch = alignment_branch(instruction, module.signature))
        tests.push_back(branch->condition);
    });
    if (tests.empty()) {
      kernels.push_back(std::move(kernel));
      continue;
    }
    Kernel general = kernel;
    general.name += "_any_size";
    keep_side(kernel, module.signature, true);
    keep_side(general, module.signature, false);
    rewrite(module.host, [&](Instruction instruction) {
      const Launch* launch = instruction.as<Launch>();
      if (launch == nullptr || launch->kernel != kernel.name) return Block{std::move(instruction)};
      return Block{
          If{conjunction(tidy_conditions(tests)), {*launch}, {Launch{general.name, launch->blocks}}}};
    });
    kernels.push_back(std::move(kernel));
    kernels.push_back(std::move(general));
  }
  module.kernels = std::move(kernels);
}

}  // namespace tw::lowering
