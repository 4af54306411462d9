#include "tune/lab.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "runtime/devices.h"
#include "runtime/host.h"
#include "runtime/libraries.h"
#include "runtime/nvrtc.h"
#include "support/algorithm.h"

namespace tw::tune {
namespace {

// More would only work on proposals that were made in ignorance of the results to come.
constexpr int kMostBuilders = 12;
constexpr double kBaseMemory = 4.0 * (1 << 30);
// Two sets of values, the working copies, second opinions, the peer's matrices, and room for temporaries.
constexpr double kCopiesOfArrays = 10;
constexpr double kLongestWait = 0.1;

double default_memory_limit(const Problem& problem) {
  const std::vector<int64_t> bytes =
      bind_shapes(program_of(problem).signature, {.numbers = problem.numbers}).bytes;
  return kBaseMemory + kCopiesOfArrays * std::accumulate(bytes.begin(), bytes.end(), 0.0);
}

/// A worker that has run unproved code may say anything.
Result result_in(Message answer) {
  auto* result = std::get_if<Result>(&answer);
  if (result != nullptr && result->outcome <= Outcome::OutOfMemory) return std::move(*result);
  return {.outcome = Outcome::Crashed, .reason = "the worker's answer makes no sense"};
}

bool makes_sense(const Standings& standings, const Comparison& comparison) {
  std::set<size_t> rounds;
  if (!standings.peer.name.empty()) rounds.insert(standings.peer.samples.size());
  for (const Result& result : standings.results) {
    if (result.outcome > Outcome::OutOfMemory) return false;
    if (result.outcome == Outcome::Right) rounds.insert(result.samples.size());
  }
  return standings.results.size() == comparison.candidates.size() && rounds.size() <= 1 &&
         !rounds.contains(0);
}

}  // namespace

Lab::Lab(Problem problem, LabOptions options) : problem_(std::move(problem)), options_(std::move(options)) {
  const Target target = target_of(problem_);
  if (target.backend == Backend::Sim || target.backend == Backend::Interp)
    fail("{} is no real machine, so nothing can be timed on it", to_string(target));
  require_runnable(target);
  setting_ = setting_record(problem_, target);
  // An OpenCL device may be this very processor, and so may a runner's emulator.
  shares_processor_ = target.backend != Backend::Cuda;
  const int spare_cores = std::max(usable_cores() - (shares_processor_ ? 0 : 2), 1);
  builders_.resize(options_.builders.value_or(std::min(spare_cores, kMostBuilders)));
  if (!options_.memory_limit) options_.memory_limit = default_memory_limit(problem_);
}

int64_t Lab::orders_in_hand() const {
  return static_cast<int64_t>(waiting_.size() + built_.size()) + (examined_ ? 1 : 0) +
         std::ranges::count_if(builders_, [](const Builder& builder) { return builder.job.has_value(); });
}

void Lab::allow_source(const std::vector<std::filesystem::path>& libraries) {
  Confinement confinement{
      .program = options_.program, .has_gpu = !shares_processor_, .threads = problem_.threads};
  for (const auto& [name, file] : problem_.inputs) confinement.readable.emplace_back(file);
  // What a library needs lies beside it.
  for (const std::filesystem::path& library : libraries)
    confinement.readable.push_back(library.parent_path());
  if (confinement.has_gpu) confinement.readable.push_back(nvrtc_installation().path.parent_path());
  require_confinement(confinement);
  confinement_ = std::move(confinement);
}

Result Lab::sifted(Result result) {
  const bool was_pruned =
      contains(std::array{Outcome::Unfit, Outcome::Spills, Outcome::Duplicate}, result.outcome);
  if (was_pruned || result.code.empty() || known_code_.insert(result.code).second) return result;
  result.outcome = Outcome::Duplicate;
  result.reason = "its code is that of an earlier variant";
  result.samples.clear();
  result.rival_samples.clear();
  return result;
}

std::unique_ptr<WorkerProcess> Lab::start_worker(bool examines, bool is_confined) const {
  ensure(!is_confined || confinement_, "source runs only where confinement was asked for");
  Greeting greeting{problem_, examines};
  for (const std::filesystem::path& directory : site_packages())
    greeting.site_packages.push_back(directory.string());
  const WorkerCommand plain = [&](const std::filesystem::path& /*scratch*/) {
    return std::vector<std::string>{options_.program.string(), "worker"};
  };
  return std::make_unique<WorkerProcess>(is_confined ? confined_worker(*confinement_) : plain, greeting,
                                         *options_.memory_limit);
}

/// Unproved code may leave anything behind, so its worker serves once.
void Lab::prepare_examiner(bool for_source) {
  if (examiner_ && !for_source && !examiner_is_confined_) return;
  examiner_.reset();
  examiner_ = start_worker(true, for_source);
  examiner_is_confined_ = for_source;
}

std::vector<Result> Lab::advance(double seconds) {
  const double end = now() + seconds;
  std::vector<Result> results;
  while (true) {
    collect_builds(results);
    collect_examination(results);
    // The caller gets its turn, to think of more orders, before the next timing starts.
    if (!results.empty()) return results;
    start_jobs();
    if (now() >= end) return results;
    wait(end - now());
  }
}

void Lab::start_jobs() {
  for (; !waiting_.empty() && !waiting_.front().order.candidate.source.empty(); waiting_.pop_front())
    built_.push_back(std::move(waiting_.front()));
  if (!examined_ && !built_.empty()) {
    examined_ = std::move(built_.front());
    built_.pop_front();
    const Order& order = examined_->order;
    prepare_examiner(!order.candidate.source.empty());
    examiner_->ask(order, order.build_limit, order.run_limit);
  }
  for (Builder& builder : builders_) {
    if (!builder.job && !waiting_.empty() && waiting_.front().order.candidate.source.empty() &&
        !needs_quiet()) {
      if (!builder.process) builder.process = start_worker(false, false);
      builder.job = std::move(waiting_.front());
      waiting_.pop_front();
      builder.process->ask(builder.job->order, builder.job->order.build_limit, 0);
      if (!examiner_) prepare_examiner(false);  // it computes the reference meanwhile
    }
    if (builder.process) builder.process->set_paused(needs_quiet());
  }
}

void Lab::collect_builds(std::vector<Result>& results) {
  for (Builder& builder : builders_) {
    std::optional<Message> answer = builder.job ? builder.process->answer() : std::nullopt;
    if (!answer) continue;
    Job job = *std::exchange(builder.job, std::nullopt);
    Result& result = job.result = result_in(std::move(*answer));
    result.build_seconds = builder.process->seconds_spent(Phase::Build);
    if (!builder.process->is_alive()) builder.process.reset();
    if (job.order.is_wanted) {
      note_code(result.code);
    } else {
      result = sifted(std::move(result));
    }
    if (result.outcome != Outcome::Right) {
      results.push_back(finished(std::move(job)));
      continue;
    }
    if (job.order.candidate.knobs) job.order.candidate = {.schedule = result.schedule};
    built_.push_back(std::move(job));
  }
}

void Lab::collect_examination(std::vector<Result>& results) {
  std::optional<Message> answer = examined_ ? examiner_->answer() : std::nullopt;
  if (!answer) return;
  Result examination = result_in(std::move(*answer));
  if (examination.outcome == Outcome::Right && examination.samples.empty()) examination = result_in({});
  Job job = *std::exchange(examined_, std::nullopt);
  job.result.outcome = examination.outcome;
  job.result.reason = std::move(examination.reason);
  job.result.samples = std::move(examination.samples);
  job.result.rival_samples = std::move(examination.rival_samples);
  job.result.run_seconds = examiner_->seconds_spent(Phase::Build) + examiner_->seconds_spent(Phase::Run);
  // Wrong code may have spoiled the worker's memory, or its GPU context.
  if (examination.outcome != Outcome::Right || examiner_is_confined_) examiner_.reset();
  results.push_back(finished(std::move(job)));
}

Result Lab::finished(Job job) const {
  job.result.ticket = job.order.ticket;
  job.result.setting = setting_;
  return std::move(job.result);
}

void Lab::wait(double seconds) const {
  std::vector<const Channel*> channels;
  if (examined_) channels.push_back(&examiner_->channel());
  for (const Builder& builder : builders_) {
    if (builder.job) channels.push_back(&builder.process->channel());
  }
  Channel::wait(channels, std::min(seconds, kLongestWait));
}

void Lab::cancel_builds() {
  waiting_.clear();
  built_.clear();
  for (Builder& builder : builders_) {
    if (builder.job) builder = {};
  }
}

void Lab::cancel_all() {
  cancel_builds();
  if (examined_) examiner_.reset();
  examined_.reset();
}

std::optional<Standings> Lab::compare(const Comparison& comparison, double time_limit,
                                      const std::function<bool()>& gives_up) {
  cancel_all();
  prepare_examiner(std::ranges::any_of(comparison.candidates,
                                       [](const Candidate& candidate) { return !candidate.source.empty(); }));
  examiner_->ask(comparison, time_limit, time_limit);
  std::optional<Message> answer;
  for (; !answer && !gives_up(); answer = examiner_->answer())
    Channel::wait({&examiner_->channel()}, kLongestWait);
  auto* standings = answer ? std::get_if<Standings>(&*answer) : nullptr;
  const bool is_whole = standings != nullptr && makes_sense(*standings, comparison);
  if (!is_whole || examiner_is_confined_) examiner_.reset();
  return is_whole ? std::optional(std::move(*standings)) : std::nullopt;
}

}  // namespace tw::tune
