#include <csignal>
#include <iostream>

#include "cli/problem.h"
#include "cli/tuning_json.h"
#include "cli/tuning_text.h"
#include "support/files.h"
#include "tune/builder.h"
#include "tune/worker.h"

namespace tw::cli {
namespace {

volatile std::sig_atomic_t caught_signal = 0;

/// The first lets the tuner end its workers and close the study. The second ends the process at once.
void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int signal) { caught_signal = signal; };
  action.sa_flags = SA_RESETHAND;
  for (const int signal : {SIGINT, SIGTERM}) ::sigaction(signal, &action, nullptr);
}

tune::TuneRequest request_for(Job& job, const Options& options, const tune::LabOptions& lab) {
  const TuneOptions& own = options.tune;
  tune::TuneRequest request{.problem = problem_of(job, options),
                            .budget = own.budget,
                            .lab = lab,
                            .strategy = own.strategy,
                            .most_trials = own.most_trials,
                            .trial_limit = own.trial_limit,
                            .seed = own.seed,
                            .remembers = !own.forgets};
  if (needs_model(own.strategy)) request.model = own.model;
  if (own.start_variant) request.start = *own.start_variant;
  if (!options.schedules.empty()) request.start = job.schedules.at(options.schedules.front());
  return request;
}

tune::Report tune_with_progress(const tune::TuneRequest& request, const std::filesystem::path& file) {
  store::Study study(file, kernel_record(request.problem));
  ProgressLine line(request.budget);
  catch_interrupts();
  return tune::tune(request, study,
                    {.on_progress = [&](const tune::Progress& progress) { line.show(progress); },
                     .wants_stop = [] { return caught_signal != 0; }});
}

void present(Job& job, const Options& options, const tune::Report& report,
             const std::filesystem::path& study) {
  const tune::Podium& podium = *report.podium;
  job.precision_used =
      precision_used(tune::variant_of(job.program, job.target, podium.winner.variant.schedule).plan);
  const std::string text = describe_tuning(job, report, study);
  print(options.json ? tune_json(job, options, report, study) : text);
  for (const std::string& warning : report.warnings) warn(warning);
  if (!options.output_file) return;
  if (!options.tune.model.rewrites_source) return write_file(*options.output_file, text);
  if (!podium.champion)
    fail("no source of the model's was right, so {} is not written", options.output_file->string());
  write_file(*options.output_file, describe_rewritten(job, *podium.champion));
}

void tune_as_rank(const Options& options) {
  const tune::LabOptions lab{std::filesystem::read_symlink("/proc/self/exe"), options.tune.jobs,
                             options.tune.memory_limit};
  const std::unique_ptr<tune::Ranks> ranks = tune::Ranks::join(lab.program);
  if (ranks && ranks->rank() != 0) {
    catch_interrupts();  // a launcher signals every rank, and rank 0 waits for the others to end their
                         // workers
    return ranks->serve(lab);
  }

  Job job = load_job(options);
  tune::TuneRequest request = request_for(job, options, lab);
  request.ranks = ranks.get();
  // Found out now, rather than when the budget is spent.
  if (options.output_file) static_cast<void>(OutputFile(*options.output_file));
  const std::filesystem::path study =
      options.tune.study ? *options.tune.study : default_study_file(request.problem);
  refuse_to_overwrite(options, study, "the study");
  const tune::Report report = tune_with_progress(request, study);
  if (!report.was_stopped) return present(job, options, report, study);
  std::cerr << fmt::format(
      "stopped after {} trials, which are kept in {}; the same command goes on from there\n",
      report.progress.trials(), study.string());
}

}  // namespace

int tune_command(const Options& options) {
  tune_as_rank(options);
  if (caught_signal != 0) std::raise(caught_signal);  // so that a shell's loop ends too
  return kSuccess;
}

int worker_command(const Options& /*options*/) {
  tune::serve_as_worker();
  return kSuccess;
}

}  // namespace tw::cli
