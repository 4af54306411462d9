#include "measure/trial.h"

#include <cstring>
#include <numeric>

#include "measure/inputs.h"

namespace tw {

Trial::Trial(const Program& program, const Binding& binding, bool is_on_gpu, double effort)
    : program_(program),
      effort_(effort),
      original_arguments_(binding.arguments),
      arguments_(binding.arguments) {
  require_host_memory(2 * std::accumulate(binding.bytes.begin(), binding.bytes.end(), 0.0),
                      "the arrays and their working copies");
  for (size_t i = 0; i < program_.signature.arrays.size(); ++i) {
    const ArrayArgument& array = program_.signature.arrays[i];
    const HostArray& original = originals_.emplace_back(array.name, array.type, binding.shapes[i]);
    if (!array.read) {
      std::memset(original.data(), poison_of(array.type), original.bytes());
    } else if (binding.arguments.arrays[i] != nullptr) {
      std::memcpy(original.data(), binding.arguments.arrays[i], original.bytes());
    }
    original_arguments_.arrays[i] = original.data();
    is_made_up_.push_back(array.read && binding.arguments.arrays[i] == nullptr);
  }
  prepare_data(0);
  for (size_t i = 0; i < originals_.size(); ++i) {
    arguments_.arrays[i] =
        arrays_.emplace_back(program_.signature.arrays[i].name, originals_[i], is_on_gpu).data();
  }
}

void Trial::prepare_data(uint64_t edition) {
  constexpr double kLeastReach = 1.0 / 64;
  DataStyle style{.edition = edition};
  while (true) {
    bool is_made_up = false;
    for (size_t i = 0; i < originals_.size(); ++i) {
      if (!is_made_up_[i]) continue;
      fill_input(program_, program_.signature.arrays[i].name, style, originals_[i]);
      is_made_up = true;
    }
    try {
      checkers_.clear();
      Checker& checker = checker_for({});
      if (!is_made_up || style.is_positive || !checker.has_undefined_results()) return;
      style.is_positive = true;
    } catch (const InvalidData& error) {
      if (!is_made_up) throw;
      if (style.reach <= kLeastReach) {
        fail("made-up data do not suit this kernel, so give it some of your own: {}", error.what());
      }
      style = {
          .is_positive = style.is_positive || style.reach < 1, .reach = style.reach / 4, .edition = edition};
    }
  }
}

Checker& Trial::checker_for(const ErrorModel& model) {
  for (const auto& [known, checker] : checkers_) {
    if (known == model) return *checker;
  }
  return *checkers_
              .emplace_back(model, std::make_unique<Checker>(program_, original_arguments_, effort_, model))
              .second;
}

Verdict Trial::check(const std::function<void()>& run, const ErrorModel& model) {
  for (size_t i = 0; i < arrays_.size(); ++i) {
    if (program_.signature.arrays[i].written || !inputs_are_intact_) arrays_[i].restore();
  }
  inputs_are_intact_ = false;
  run();

  std::vector<void*> results;
  std::vector<void*> opinions;
  for (size_t i = 0; i < arrays_.size(); ++i) {
    arrays_[i].fetch();
    results.push_back(arrays_[i].fetched());
    opinions.push_back(second_opinion_.contains(i) ? second_opinion_.at(i).data() : nullptr);
  }
  const std::string stray_write = find_stray_write();
  inputs_are_intact_ = stray_write.empty();
  return inputs_are_intact_ ? checker_for(model).check(results, opinions) : Verdict{.problem = stray_write};
}

std::string Trial::find_stray_write() const {
  for (size_t i = 0; i < arrays_.size(); ++i) {
    const ArrayArgument& array = program_.signature.arrays[i];
    if (!arrays_[i].has_intact_guards())
      return fmt::format("memory just outside `{}` was overwritten", array.name);
    if (!array.written && !arrays_[i].has_original_contents()) {
      return fmt::format("the input `{}` was changed", array.name);
    }
  }
  return "";
}

void Trial::switch_data() {
  const bool is_new = !spare_;
  if (is_new) spare_.emplace();
  for (size_t i = 0; i < originals_.size(); ++i) {
    HostArray& original = originals_[i];
    if (is_new) {
      spare_->originals.emplace_back(program_.signature.arrays[i].name, original.type(), original.shape());
      std::memcpy(spare_->originals[i].data(), original.data(), original.bytes());
    }
    std::swap(original, spare_->originals[i]);  // in place, since the working copy points at it
    original_arguments_.arrays[i] = original.data();
  }
  std::swap(checkers_, spare_->checkers);
  std::swap(second_opinion_, spare_->second_opinion);
  if (is_new) prepare_data(1);
  inputs_are_intact_ = false;
}

void Trial::keep_as_second_opinion() {
  for (size_t i = 0; i < arrays_.size(); ++i) {
    const ArrayArgument& array = program_.signature.arrays[i];
    if (!array.written) continue;
    const HostArray& copy =
        second_opinion_.try_emplace(i, array.name, array.type, originals_[i].shape()).first->second;
    std::memcpy(copy.data(), arrays_[i].fetched(), copy.bytes());
  }
}

void Trial::restore_updated_arrays() {
  for (size_t i = 0; i < arrays_.size(); ++i) {
    if (!inputs_are_intact_ || (program_.signature.arrays[i].read && program_.signature.arrays[i].written))
      arrays_[i].restore();
  }
  inputs_are_intact_ = true;
}

}  // namespace tw
