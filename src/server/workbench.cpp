#include "server/workbench.h"

#include "codegen/codegen.h"
#include "insight/profile.h"
#include "server/exports.h"
#include "server/failures.h"
#include "server/machine.h"
#include "server/placed_message.h"
#include "support/algorithm.h"
#include "tune/history.h"

namespace tw::server {
namespace {

// Each node holds its whole schedule, so in a longer chain they take several steps each.
constexpr int64_t kLongestChain = 200;
constexpr size_t kLongestVariantName = 200;
constexpr double kInspectionLimit = 120;
constexpr double kProfileLimit = 600;
constexpr double kLongestWaitForPeaks = 5;
constexpr const char* kProfileNote = "profile";

store::Setting simulated_setting(const tune::Problem& problem, const Target& target) {
  Target simulated = target;
  simulated.backend = Backend::Sim;
  simulated.runner.clear();
  store::Setting setting = setting_record(problem, simulated);
  setting.device = kSimulatorDevice;
  setting.target = to_string(target);
  return setting;
}

/// The last comment of a recipe says what its last steps are for.
std::string last_comment(const std::string& schedule) {
  const size_t start = schedule.rfind("\n# ");
  return start == std::string::npos ? ""
                                    : schedule.substr(start + 3, schedule.find('\n', start + 1) - start - 3);
}

}  // namespace

Workbench::Workbench(const Opening& opening, Preferences preferences,
                     const std::optional<ScheduleChoice>& start)
    : preferences_(std::move(preferences)),
      target_(target_of(opening.problem)),
      programs_(program_of(opening.problem)),
      facts_{opening, form_of(opening.problem), why_not_timed(target_)},
      study_(opening.study, kernel_record(opening.problem)) {
  const tune::Problem& problem = opening.problem;
  facts_.can_profile = !facts_.why_simulated && insight::can_profile(target_);
  facts_.setting = study_.add(facts_.why_simulated ? simulated_setting(problem, target_)
                                                   : setting_record(problem, target_));
  if (start) {
    const Variant made = make_variant(programs_.kernel(), target_, *start);
    programs_.after(made.plan.schedule);
    const std::vector<Id> chain = add_chain(variant(store::Study::kRoot), made.plan.schedule,
                                            start->text     ? "user"
                                            : made.is_tuned ? "auto"
                                                            : "recipe");
    if (!chain.empty()) facts_.start = chain.back();
  }
  recipe_ = std::async(std::launch::async, [this] { return plan(programs_.kernel(), target_); });
  timekeeper_.emplace(TimingPlan{problem, opening.study, facts_.setting, facts_.why_simulated.has_value(),
                                 preferences_.program, preferences_.trial_limit});
}

Activity Workbench::activity() {
  const std::lock_guard lock(tuning_mutex_);
  return {timekeeper_->queue().state(), timekeeper_->trouble(),
          tuning_ ? std::optional(tuning_->state()) : std::nullopt};
}

store::Variant Workbench::variant(Id id) {
  return with_study([&](store::Study& study) {
    if (!study.has_variant(id)) throw NotFound(fmt::format("there is no variant {}", id));
    return study.variant(id);
  });
}

store::Variant Workbench::scheduled_variant(Id id) {
  store::Variant found = variant(id);
  if (const std::optional<std::string> why = why_no_schedule(found))
    throw Conflict(fmt::format("variant {} has no steps: {}", id, *why));
  return found;
}

Variant Workbench::compiled(const Schedule& schedule) {
  return make_variant({.schedule = schedule, .program = *programs_.after(schedule)}, target_);
}

VariantView Workbench::view(Id id) {
  const store::Variant stored = variant(id);
  VariantView shown = views_.find_or_make(id, [&] {
    VariantView made{.id = id, .schedule = stored.schedule};
    if (stored.proposer == "recipe") made.comment = last_comment(stored.schedule);
    if (!stored.source.empty())
      made.source = {.language = std::string(language_of(target_).name), .text = stored.source};
    try {
      const Variant variant = compiled(tune::schedule_of(scheduled_variant(id)));
      made.tree = tree_listing(variant.plan.program);
      made.source = source_listing(variant);
    } catch (const std::exception& error) {
      made.problem = error.what();
    }
    return made;
  });
  shown.profile =
      with_study([&](store::Study& study) { return study.note(id, facts_.setting, kProfileNote); });
  return shown;
}

Menu Workbench::offers(Id id, const std::optional<Place>& place) {
  const Schedule schedule = tune::schedule_of(scheduled_variant(id));
  const std::shared_ptr<const Program> program = programs_.after(schedule);
  const std::vector<Advice> recommended = advice_.find_or_make(
      id, [&] { return recommend(*program, target_, schedule, recipe_.get().schedule); });
  if (!place) return make_menu(recommended);
  return menus_.find_or_make({id, *place}, [&] { return make_menu(recommended, *program, target_, *place); });
}

Schedule Workbench::proved_steps(const store::Variant& variant, const std::string& text) {
  const Source source("steps", text);
  Schedule steps;
  try {
    steps = parse_schedule(source);
  } catch (const Error& error) {
    const auto [where, reason] = take_apart(error.what(), source);
    throw StepRefused({.number = 1, .step = {.origin = where}, .reason = reason});
  }
  Schedule all = tune::schedule_of(variant);
  const auto earlier = static_cast<int>(all.size());
  for (Step& step : all) step.origin = {};  // they are not in this text
  append(all, steps);
  try {
    programs_.after(all);
  } catch (StepRefused& refused) {
    if (refused.refusal.number > earlier) refused.refusal.number -= earlier;
    throw StepRefused(std::move(refused.refusal));
  }
  return steps;
}

void Workbench::check_steps(Id id, const std::string& text) {
  proved_steps(scheduled_variant(id), text);
}

std::vector<Id> Workbench::add_steps(Id id, const std::string& text) {
  const store::Variant parent = scheduled_variant(id);
  if (parent.is_deleted) throw Conflict(fmt::format("variant {} is deleted", id));
  const Schedule steps = proved_steps(parent, text);
  if (steps.empty()) fail("there is no step in this text");
  return add_chain(parent, steps, "user");
}

std::vector<Id> Workbench::add_recipe() {
  const Plan& recipe = recipe_.get();
  if (recipe.schedule.empty()) fail("the recipe has no steps for this kernel: it runs as it is written");
  return add_chain(variant(store::Study::kRoot), recipe.schedule, "recipe", recipe.knobs);
}

std::vector<Id> Workbench::add_chain(const store::Variant& parent, const Schedule& steps,
                                     const std::string& proposer, const std::optional<Knobs>& knobs) {
  const auto stride = static_cast<size_t>(ceil_div(std::ssize(steps), kLongestChain));
  store::Variant link{.parent = parent.id, .proposer = proposer, .schedule = parent.schedule};
  if (!link.schedule.empty() && !link.schedule.ends_with('\n')) link.schedule += '\n';
  std::vector<Id> chain;
  const std::lock_guard lock(study_mutex_);
  study_.transaction([&] {
    for (size_t done = 1; done <= steps.size(); ++done) {
      link.schedule += to_string(Schedule{steps[done - 1]});
      if (done == steps.size() && knobs) {
        link.given_knobs = "";
        link.knobs = knobs_text(*knobs);
      }
      if (done % stride == 0 || done == steps.size())
        link.parent = chain.emplace_back(study_.add_child(link));
    }
  });
  return chain;
}

void Workbench::relabel(Id id, const LabelChange& change) {
  const store::Variant stored = variant(id);
  if (change.name && change.name->size() > kLongestVariantName)
    fail("a name has at most {} bytes", kLongestVariantName);
  const std::lock_guard lock(study_mutex_);
  study_.transaction([&] {
    if (change.is_deleted && change.is_deleted != stored.is_deleted) set_deleted(stored, *change.is_deleted);
    if (change.name) study_.rename(id, *change.name);
    if (change.is_hidden) study_.set_hidden(id, *change.is_hidden);
  });
}

void Workbench::set_deleted(const store::Variant& variant, bool is_deleted) {
  if (is_deleted) {
    std::set<Id> branch{variant.id};
    std::vector<Id> earlier;
    for (const store::Variant& other : study_.variants(variant.id)) {
      if (!branch.contains(other.parent.value_or(0))) continue;
      if (other.is_deleted) earlier.push_back(other.id);
      if (!other.is_deleted) branch.insert(other.id);
    }
    study_.set_deleted(variant.id, true);
    deleted_before_[variant.id] = std::move(earlier);
    return;
  }
  if (variant.parent && study_.variant(*variant.parent).is_deleted)
    throw Conflict(fmt::format("variant {} lies below one that is deleted", variant.id));
  study_.set_deleted(variant.id, false);
  for (const Id earlier : deleted_before_[variant.id]) study_.set_deleted(earlier, true);
}

ExportedFile Workbench::export_as(Id id, ExportKind kind) {
  const tune::Problem& problem = facts_.opening.problem;
  const std::string& name = facts_.form.name;
  const std::string stem = fmt::format("{}_{}", name, id);
  if (kind == ExportKind::Schedule)
    return {stem + ".sched", schedule_file(problem, name, scheduled_variant(id).schedule)};
  if (kind == ExportKind::Python)
    return {stem + ".py",
            python_script(problem, name, scheduled_variant(id).schedule, !facts_.why_simulated)};
  VariantView shown = view(id);
  if (!shown.source) fail("variant {} has no source: {}", id, shown.problem);
  return {stem + std::string(language_of(target_).extension), std::move(shown.source->text)};
}

std::string Workbench::inspect(Id id, Errand::Kind kind) {
  Errand errand{kind, facts_.opening.problem, scheduled_variant(id).schedule};
  if (kind == Errand::Kind::Statistics) {
    const double end = tune::now() + kLongestWaitForPeaks;
    while (!timekeeper_->has_tried_peaks() && !timekeeper_->is_closing() && tune::now() < end)
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    const Yardstick known =
        with_study([&](store::Study& study) { return read_yardstick(study, facts_.setting); });
    errand.yardstick = Yardstick{.peaks = known.peaks}.figures();
  }
  const std::string key = fmt::format("{} {} {}", id, static_cast<int>(kind), figures_text(errand.yardstick));
  if (std::optional<std::string> known = inspections_.find(key)) return std::move(*known);
  const std::lock_guard one_at_a_time(kind == Errand::Kind::Statistics ? counting_mutex_ : tracing_mutex_);
  return inspections_.find_or_make(key, [&] { return answer_to(errand, kInspectionLimit); });
}

std::string Workbench::answer_to(const Errand& errand, double time_limit) {
  std::optional<std::string> answer =
      run_errand(preferences_.program, errand, time_limit, [&] { return timekeeper_->is_closing(); });
  if (!answer) throw Conflict("the kernel was closed");
  return std::move(*answer);
}

std::string Workbench::profile(Id id) {
  const Errand errand{Errand::Kind::Profile, facts_.opening.problem, scheduled_variant(id).schedule};
  if (!facts_.can_profile) throw Conflict("a profile needs an NVIDIA GPU and Nsight Compute's `ncu`");
  std::string json;
  std::unique_lock lock(tuning_mutex_);
  require_no_tuning();
  std::future<void> done = timekeeper_->run_alone([&](store::Study& study) {
    json = answer_to(errand, kProfileLimit);
    study.set_note(id, facts_.setting, kProfileNote, json);
  });
  lock.unlock();
  done.get();
  return json;
}

void Workbench::measure(const std::vector<Id>& ids, bool was_asked_for) {
  timekeeper_->queue().put_first(ids, was_asked_for);
}

void Workbench::require_no_tuning() const {
  if (tuning_ && !tuning_->is_over()) throw Conflict("the tuner is running; stop it first");
}

void Workbench::start_tuning(tune::TuneRequest request) {
  if (facts_.why_simulated)
    throw Conflict("the tuner has to time what it tries, but " + *facts_.why_simulated);
  const store::Variant start = scheduled_variant(std::get<Id>(request.start));
  if (start.is_deleted) throw Conflict(fmt::format("variant {} is deleted", start.id));
  request.problem = facts_.opening.problem;
  request.lab = {.program = preferences_.program};
  const std::lock_guard lock(tuning_mutex_);
  require_no_tuning();
  tuning_ = std::make_shared<Tuning>(std::move(request));
  timekeeper_->run_alone([this, tuning = tuning_](store::Study& study) {
    tuning->run(study, [this] { return timekeeper_->is_closing(); });
  });
}

void Workbench::stop_tuning() {
  const std::lock_guard lock(tuning_mutex_);
  if (tuning_) tuning_->stop();
}

}  // namespace tw::server
