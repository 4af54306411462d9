#include "tune/tuner.h"

#include <climits>
#include <cmath>
#include <numeric>
#include <utility>

#include "runtime/runner.h"
#include "session/winners.h"
#include "support/algorithm.h"
#include "tune/beam.h"
#include "tune/builder.h"
#include "tune/rewritten.h"
#include "tune/search.h"

namespace tw::tune {
namespace {

using Stage = Progress::Stage;
using Kind = ScheduleChoice::Kind;

constexpr double kTick = 0.2;
constexpr double kTickAmongRanks = 0.02;
constexpr double kBudgetTolerance = 1.1;
constexpr double kLargestShareOfFinals = 0.6;
constexpr double kLargestShareOfStart = 0.25;

class Tuner {
 public:
  Tuner(const TuneRequest& request, store::Study& study, const Watcher& watcher)
      : request_(request),
        study_(study),
        watcher_(watcher),
        program_(program_of(request.problem)),
        target_(target_of(request.problem)),
        lab_(request.problem, request.lab),
        ledger_(study, lab_.setting()),
        history_(ledger_.history()) {}

  Report run() {
    open_run();
    if (measure_baselines()) {
      search();
      conclude();
    }
    report_.was_stopped = watcher_.wants_stop();
    report_.progress = progress();
    return report_;
  }

 private:
  struct Flight {
    Proposal proposal;
    std::optional<Id> rival;
  };
  struct Rematch {
    int64_t ticket = 0;
    Id variant = 0;
  };

  [[nodiscard]] bool rewrites_source() const { return request_.model && request_.model->rewrites_source; }
  [[nodiscard]] double elapsed() const { return now() - began_; }
  [[nodiscard]] double search_seconds_left() const {
    return watcher_.wants_stop() ? 0 : search_ends_ - now();
  }

  Id add_choice(const ScheduleChoice& choice, const std::string& proposer, Id parent) {
    const Variant made = make_variant(program_, target_, choice);
    variant_of(program_, target_, to_string(made.plan.schedule));  // it has to keep the kernel's interface
    const bool is_recipe = choice.kind == Kind::Recipe;
    return ledger_.add(
        store::Variant{.parent = parent,
                       .proposer = proposer,
                       .schedule = to_string(made.plan.schedule),
                       .given_knobs = is_recipe ? std::optional(knobs_text(choice.knobs)) : std::nullopt,
                       .knobs = is_recipe ? knobs_text(made.plan.knobs) : ""});
  }

  /// It keeps its place in the study, so that a proposer that is resumed still has its best. Only the search
  /// from the recipe builds on it whoever found it.
  Id add_automatic() {
    const Variant made = make_variant(program_, target_, {.kind = Kind::Auto});
    if (!made.is_tuned) return field_.recipe;
    store::Variant winner = study_.variant(study_.add(store::Variant{
        .parent = field_.recipe, .proposer = "auto", .schedule = to_string(made.plan.schedule)}));
    if (winner.id == field_.recipe) return winner.id;
    if (request_.strategy == Strategy::Search && std::holds_alternative<std::monostate>(request_.start))
      winner.parent = field_.recipe;
    return ledger_.add(winner);
  }

  Id add_start() {
    if (const auto* id = std::get_if<Id>(&request_.start)) {
      const store::Variant variant = study_.variant(*id);
      if (variant.is_deleted) fail("variant {} is deleted", *id);
      if (variant.source.empty() == rewrites_source())
        fail("variant {} is {}", *id,
             rewrites_source() ? "a schedule, not source" : "source, not a schedule");
      variant_of(program_, target_, variant.schedule);  // it may be legal only at other sizes
      return *id;
    }
    if (rewrites_source()) {
      return ledger_.add(store::Variant{
          .parent = store::Study::kRoot, .proposer = "kernel", .source = naive_source(program_, target_)});
    }
    if (const auto* choice = std::get_if<ScheduleChoice>(&request_.start))
      return add_choice(*choice, "user", store::Study::kRoot);
    return request_.strategy == Strategy::Search ? field_.recipe : store::Study::kRoot;
  }

  /// Whatever is wrong with the request shows here, before any time is spent.
  void open_run() {
    if (needs_model(request_.strategy) != request_.model.has_value())
      fail("a model goes with the strategies meta, plain and cot, and only with them");
    if (request_.model) check_model_options(*request_.model);
    if (rewrites_source()) lab_.allow_source({});
    for (const auto& [id, entry] : history_.entries()) report_.earlier_trials += entry.outcome ? 1 : 0;
    field_.recipe = add_choice({.kind = Kind::Recipe}, "recipe", store::Study::kRoot);
    field_.automatic = add_automatic();
    run_ = {.setting = ledger_.setting(),
            .start = add_start(),
            .strategy = name_of(request_.strategy),
            .budget = request_.budget};
    ledger_.set_run(run_.id = study_.add(run_));
    proposer_ = make_proposer();
    for (const Entry* entry : ranked_proposals()) lab_.note_code(entry->code);
    report_.device = lab_.setting().device;
    report_.proposer = proposer_->name();
    // Unproved code stays on this machine, where confinement has been tried.
    ranks_ = rewrites_source() ? nullptr : request_.ranks;
    if (ranks_ != nullptr) ranks_->greet(request_.problem);
  }

  std::unique_ptr<Proposer> make_proposer() {
    // A resumed run should not draw what the last one drew.
    const Ground ground{program_, target_, history_, run_.start,
                        request_.seed + 1000 * report_.earlier_trials};
    if (request_.strategy == Strategy::Search) return make_search(ground);
    if (request_.strategy == Strategy::Random) return make_random_search(ground);
    chat_.emplace(*request_.model, study_, run_.id, ground.seed, [this] {
      watcher_.on_progress(progress());
      return search_seconds_left();
    });
    return make_beam(ground, request_.problem, *request_.model, request_.strategy, *chat_);
  }

  [[nodiscard]] Order order_beside_recipe(const store::Variant& variant, Order order) const {
    order.candidate = {.schedule = variant.schedule, .source = variant.source};
    order.is_wanted = true;
    order.most_spilled_bytes.reset();
    if (variant.id != field_.recipe) order.rival = history_.at(field_.recipe).variant.schedule;
    return order;
  }

  /// Nothing if it is stopped first.
  std::optional<Result> measure(Id id, const Order& order) {
    confirmed_.insert(id);
    lab_.submit(order_beside_recipe(history_.at(id).variant, order));
    std::vector<Result> results;
    for (; results.empty(); results = lab_.advance(kTick)) {
      watcher_.on_progress(progress());
      if (watcher_.wants_stop()) return std::nullopt;
    }
    ledger_.add(id, results.front(), field_.recipe);
    return results.front();
  }

  /// The recipe gets as long as it needs, since without it there is no result. So does `auto`, or a slower
  /// winner could replace it. False if it is stopped first.
  bool measure_baselines() {
    const std::optional<Result> recipe = measure(field_.recipe, {});
    if (!recipe) return false;
    if (recipe->outcome != Outcome::Right) fail("the recipe's own schedule fails: {}", recipe->reason);
    set_limits(*recipe);
    if (field_.automatic != field_.recipe)
      measure(field_.automatic, {.trusted_seconds = usual_order_.trusted_seconds});
    if (!std::isfinite(history_.at(field_.automatic).score)) field_.automatic = field_.recipe;
    if (run_.start != field_.recipe && run_.start != field_.automatic) measure_start();
    if (rewrites_source()) let_source_meet_peer();
    const double finals = seconds_for_finals(history_, field_, request_.budget);
    search_ends_ = began_ + std::max(request_.budget - finals, (1 - kLargestShareOfFinals) * request_.budget);
    return true;
  }

  void set_limits(const Result& recipe) {
    const double call = quantile(recipe.samples, 0.5);
    const auto spilled = recipe.statistics.find("spilled_bytes");
    field_.trial_seconds = recipe.run_seconds;
    usual_order_ = {.is_wanted = false,
                    .most_spilled_bytes = spilled == recipe.statistics.end() ? 0 : spilled->second,
                    .trusted_seconds = call,
                    .build_limit = 10 + 5 * recipe.build_seconds,
                    .run_limit = request_.trial_limit.value_or(3 + 4 * recipe.run_seconds + 20 * call)};
  }

  /// The kernel as it is written may be thousands of times slower than the recipe, and so may its children.
  void measure_start() {
    Order order = usual_order_;
    order.run_limit = std::max(order.run_limit, kLargestShareOfStart * request_.budget);
    const std::optional<Result> start = measure(run_.start, order);
    if (!start) return;
    if (!request_.trial_limit)
      usual_order_.run_limit = std::max(usual_order_.run_limit, 2 * start->run_seconds);
    if (start->outcome != Outcome::Right)
      report_.warnings.push_back("the start has no time: " + start->reason);
  }

  /// A confined worker sees the peer's library only if it is told where that lies.
  void let_source_meet_peer() {
    const std::optional<Standings> standings =
        lab_.compare({.with_peer = true}, request_.budget, watcher_.wants_stop);
    if (standings && !standings->peer.file.empty()) lab_.allow_source({standings->peer.file});
  }

  void search() {
    report_.progress.stage = Stage::Searching;
    while (search_seconds_left() > 0) {
      confirm_leader();
      hand_out_proposals();
      if (orders_in_hand() == 0) break;
      take_results(std::min(ranks_ != nullptr ? kTickAmongRanks : kTick, search_seconds_left()));
    }
    // Letting the last timing end spares the finals a new worker.
    lab_.cancel_builds();
    const double last_call = now() + (began_ + request_.budget - search_ends_) / 4;
    while (lab_.orders_in_hand() > 0 && now() < last_call && !watcher_.wants_stop())
      take_results(kTickAmongRanks);
    lab_.cancel_all();
    if (ranks_ != nullptr) ranks_->dismiss();
  }

  [[nodiscard]] int64_t orders_in_hand() const {
    return lab_.orders_in_hand() + (ranks_ != nullptr ? ranks_->orders_in_hand() : 0);
  }

  [[nodiscard]] const Entry& leader() const {
    return *history_.ranking([](const store::Variant& variant) { return variant.source.empty(); }).front();
  }

  /// A variant leads partly by luck, and its successor would add its own to that. So each new leader is timed
  /// again, beside the recipe.
  void confirm_leader() {
    const store::Variant& variant = leader().variant;
    if (rematch_ || variant.id == field_.recipe || !confirmed_.insert(variant.id).second) return;
    Order order = order_beside_recipe(variant, usual_order_);
    order.ticket = ++tickets_;
    rematch_ = {order.ticket, variant.id};
    lab_.submit(order);
  }

  void hand_out_proposals() {
    while (report_.progress.trials() + std::ssize(flights_) < request_.most_trials.value_or(INT_MAX) &&
           search_seconds_left() > 0) {
      const bool goes_abroad = ranks_ != nullptr && ranks_->has_room() && lab_.orders_in_hand() > 0;
      if (!goes_abroad && (lab_.orders_in_hand() >= lab_.capacity() || lab_.needs_quiet())) return;
      std::optional<Proposal> proposal = proposer_->propose(orders_in_hand() == 0);
      if (!proposal) return;
      const store::Variant& rival = leader().variant;
      Order order = usual_order_;
      order.ticket = ++tickets_;
      order.candidate = proposal->candidate;
      order.rival = rival.schedule;
      flights_[order.ticket] = {std::move(*proposal), rival.id};
      goes_abroad ? ranks_->submit(order) : lab_.submit(order);
    }
  }

  void take_results(double seconds) {
    std::vector<Result> results = lab_.advance(seconds);
    if (ranks_ != nullptr) {
      // Another rank knows only the code that it has built itself.
      for (Result& result : ranks_->collect(report_.warnings))
        results.push_back(lab_.sifted(std::move(result)));
    }
    for (const Result& result : results) {
      if (rematch_ && rematch_->ticket == result.ticket) {
        ledger_.add(std::exchange(rematch_, std::nullopt)->variant, result, field_.recipe);
        continue;
      }
      const Flight flight = flights_.extract(result.ticket).mapped();
      if (!ledger_.add(flight.proposal, proposer_->name(), result, flight.rival)) continue;
      ++report_.progress.outcomes[result.outcome];
      ++report_.trials_by_rank[result.rank];
    }
    watcher_.on_progress(progress());
  }

  [[nodiscard]] std::vector<const Entry*> ranked_proposals() const {
    return history_.ranking([&](const store::Variant& variant) {
      return variant.id != field_.recipe && proposer_->claims(variant) &&
             history_.descends(variant.id, run_.start);
    });
  }

  [[nodiscard]] Progress progress() const {
    Progress made = report_.progress;
    made.seconds = elapsed();
    made.model_calls = chat_ ? chat_->calls() : 0;
    if (const std::vector<const Entry*> ranked = ranked_proposals();
        !ranked.empty() && made.stage != Stage::Starting) {
      made.best = ranked.front()->variant.id;
      made.best_seconds = quantile(ranked.front()->samples, 0.5);
      made.speedup = history_.at(field_.recipe).score / ranked.front()->score;
    }
    return made;
  }

  void conclude() {
    report_.progress.stage = Stage::Finals;
    field_.proposals = ranked_proposals();
    const double deadline = std::min(
        began_ + request_.budget, now() + seconds_for_finals(history_, field_, elapsed() * kBudgetTolerance));
    const Podium& podium = report_.podium.emplace(hold_finals(lab_, ledger_, field_, deadline, [&] {
      watcher_.on_progress(progress());
      return watcher_.wants_stop();
    }));
    if (watcher_.wants_stop()) return;
    run_.winner = podium.winner.variant.id;
    run_.speedup = podium.winner.speedup;
    run_.peer = podium.peer.name;
    if (!podium.peer.name.empty()) run_.peer_seconds = quantile(podium.peer.samples, 0.5);
    study_.finish(run_);
    add_warnings(podium);
    // Where unproved code or an emulator took part in the timing, it says nothing that `auto` should act on.
    if (request_.remembers && podium.was_retimed && !rewrites_source() && !is_emulated(target_))
      remember(podium.winner.variant);
  }

  void add_warnings(const Podium& podium) {
    std::vector<std::string>& warnings = report_.warnings;
    append(warnings, podium.peer.warnings);
    if (chat_ && !chat_->trouble().empty())
      warnings.push_back("the last call to the model failed: " + chat_->trouble());
    if (chat_ && chat_->answers() == 0) warnings.emplace_back("the model gave no answer");
    if (is_emulated(target_))
      warnings.emplace_back("these times are an emulator's, so the winner is not remembered");
    if (!podium.was_retimed)
      warnings.emplace_back(
          "the finalists could not be timed again, or not within the budget, so `auto` stays as it is");
    if (elapsed() > kBudgetTolerance * request_.budget) {
      warnings.push_back(fmt::format(
          "the budget is too short for this kernel: checking and timing it took {:.1f} s", elapsed()));
    }
  }

  void remember(const store::Variant& winner) {
    try {
      report_.remembered = remember_winner(program_, target_, winner.schedule);
    } catch (const Error& error) {
      report_.warnings.push_back(fmt::format("the winner is not remembered: {}", error.what()));
    }
  }

  const TuneRequest& request_;
  store::Study& study_;
  const Watcher& watcher_;
  const double began_ = now();
  const Program program_;
  const Target target_;
  Lab lab_;
  Ledger ledger_;
  const History& history_;
  Ranks* ranks_ = nullptr;
  store::Run run_;
  Field field_;
  std::optional<Chat> chat_;
  std::unique_ptr<Proposer> proposer_;
  Order usual_order_;
  double search_ends_ = 0;
  int64_t tickets_ = 0;
  std::map<int64_t, Flight> flights_;
  std::optional<Rematch> rematch_;
  std::set<Id> confirmed_;
  Report report_;
};

}  // namespace

int Progress::trials() const {
  return std::accumulate(outcomes.begin(), outcomes.end(), 0,
                         [](int sum, const auto& entry) { return sum + entry.second; });
}

Report tune(const TuneRequest& request, store::Study& study, const Watcher& watcher) {
  return Tuner(request, study, watcher).run();
}

}  // namespace tw::tune
