#include "tune/beam.h"

#include <algorithm>
#include <deque>

#include "support/algorithm.h"
#include "tune/questions.h"

namespace tw::tune {
namespace {

class Beam final : public Proposer {
 public:
  Beam(const Ground& ground, const Problem& problem, const ModelOptions& options, Strategy strategy,
       Chat& chat)
      : ground_(ground),
        options_(options),
        strategy_(strategy),
        chat_(chat),
        questions_(ground, problem, options) {}

  [[nodiscard]] std::string name() const override {
    return "model:" + options_.name +
           (strategy_ == Strategy::Meta ? "" : fmt::format(" ({})", name_of(strategy_)));
  }

  std::optional<Proposal> propose(bool is_idle) override {
    while (ready_.empty()) {
      if (!is_idle) return std::nullopt;
      if (tasks_.empty()) start_round();
      const Task task = tasks_.front();
      tasks_.pop_front();
      const std::optional<Answer> answer = chat_.ask(task.survivor, question_for(task));
      if (!answer) return std::nullopt;
      take(task, *answer);
    }
    Proposal proposal = std::move(ready_.front());
    ready_.pop_front();
    return proposal;
  }

 private:
  struct Task {
    Id survivor = 0;
    std::string primitive;  // empty if it is yet to be chosen
  };

  /// A step such as `split` gains nothing until another follows, so the newest results go on even if they are
  /// slower.
  void start_round() {
    const History& history = ground_.history;
    std::vector<Id> survivors;
    const auto admit = [&](size_t places, Id after) {
      for (const Entry* entry : history.ranking([&](const store::Variant& variant) {
             return variant.id > after && history.descends(variant.id, ground_.start) &&
                    (variant.id == ground_.start || claims(variant));
           })) {
        if (survivors.size() < places) append_unique(survivors, entry->variant.id);
      }
    };
    if (strategy_ == Strategy::Meta) {
      admit(options_.beam_width > 1 ? 1 : 0, 0);
      admit(options_.beam_width, newest_before_round_);
      admit(options_.beam_width, 0);
    }
    if (survivors.empty()) survivors = {ground_.start};
    newest_before_round_ = history.entries().rbegin()->first;
    for (const Id survivor : survivors) tasks_.push_back({survivor});
  }

  [[nodiscard]] bool is_choice(const Task& task) const {
    return strategy_ == Strategy::Meta && task.primitive.empty();
  }

  Question question_for(const Task& task) {
    if (strategy_ != Strategy::Meta)
      return questions_.optimise(task.survivor, strategy_ == Strategy::ChainOfThought);
    return is_choice(task) ? questions_.which_primitives(task.survivor)
                           : questions_.apply_primitive(task.survivor, task.primitive);
  }

  void take(const Task& task, const Answer& answer) {
    try {
      if (!answer.problem.empty()) throw Error(answer.problem);
      if (is_choice(task)) {
        take_choice(task.survivor, read_choice(answer.text, primitives()));
      } else if (options_.rewrites_source) {
        offer({task.survivor, {.source = read_source_block(answer.text)}, answer.exchange});
      } else {
        take_steps(task.survivor, read_steps(answer.text), answer.exchange);
      }
      if (!is_choice(task) && ready_.empty()) fail("the answer repeats an earlier attempt");
    } catch (const std::exception& error) {
      chat_.reject(answer, error.what());
      questions_.note_lapse(task.survivor, error.what());
      // A model that cannot choose may still be able to apply.
      if (is_choice(task)) take_choice(task.survivor, {primitives()[fallbacks_++ % primitives().size()]});
    }
  }

  void take_choice(Id survivor, std::vector<std::string> chosen) {
    chosen.resize(std::min(chosen.size(), kMostPrimitivesAtOnce));
    for (auto primitive = chosen.rbegin(); primitive != chosen.rend(); ++primitive)
      tasks_.push_front({survivor, *primitive});
  }

  /// If a step is refused, that goes on record, and the steps before it still get their trial.
  void take_steps(Id survivor, const StepsAnswer& answer, Id exchange) {
    Schedule schedule = schedule_of(ground_.history.at(survivor).variant);
    schedule.resize(schedule.size() - std::min(answer.undo, schedule.size()));
    const size_t kept = schedule.size();
    append(schedule, parse_schedule(Source("the answer", answer.steps)));
    if (schedule.size() == kept) fail("the answer has no steps");
    const auto offer_first = [&](size_t count) {
      offer({survivor,
             {.schedule = to_string(Schedule(schedule.begin(), schedule.begin() + count))},
             exchange});
    };
    const auto result = try_schedule(ground_.program, schedule);
    const auto* refusal = std::get_if<Refusal>(&result);
    const size_t count = refusal != nullptr ? refusal->number : schedule.size();
    offer_first(count);
    if (refusal != nullptr && count - 1 > kept) offer_first(count - 1);
  }

  void offer(Proposal proposal) {
    const auto is_same = [&](const auto& known) {
      const store::Variant& variant = known.second.variant;
      return known.second.outcome && claims(variant) && variant.schedule == proposal.candidate.schedule &&
             variant.source == proposal.candidate.source;
    };
    if (std::ranges::none_of(ground_.history.entries(), is_same)) ready_.push_back(std::move(proposal));
  }

  Ground ground_;
  ModelOptions options_;
  Strategy strategy_;
  Chat& chat_;
  Questions questions_;
  std::deque<Task> tasks_;
  std::deque<Proposal> ready_;
  Id newest_before_round_ = 0;
  size_t fallbacks_ = 0;
};

}  // namespace

std::unique_ptr<Proposer> make_beam(const Ground& ground, const Problem& problem, const ModelOptions& options,
                                    Strategy strategy, Chat& chat) {
  return std::make_unique<Beam>(ground, problem, options, strategy, chat);
}

}  // namespace tw::tune
