#include "queues/bench/diagnosis.h"

#include <array>

namespace tw::queues::bench {
namespace {

constexpr double kGoodEfficiency = 0.8;
/// A difference that is worth a cause of its own, and one that is more than noise.
constexpr double kClearGain = 1.2;
constexpr double kNoise = 1.05;
constexpr double kBusyDevice = 0.8;
/// A rate that is bought by starving some clients is no remedy.
constexpr double kFairEnough = 0.8;

std::string in_milliseconds(double seconds) {
  return fmt::format("{:.3g} ms", seconds * 1e3);
}

/// A variation has to earn its trouble, so it counts for a little less than it measured.
double merit_of(const Measurement& measurement, double figure) {
  return measurement.arrangement.variation == Variation::Plain ? figure : figure / kNoise;
}

/// As an instruction.
std::string advice_for(const Measurement& measurement, const Machine& machine) {
  const auto& [layout, variation, variable, value] = measurement.arrangement;
  const char* const stream = machine.target.is_gpu ? "stream" : "thread";
  const std::string text =
      layout.processes == 1 ? fmt::format("Serve the clients from one process, each with its own {}", stream)
                            : fmt::format("Use {} processes with {} {}{} each", layout.processes,
                                          layout.streams, stream, layout.streams == 1 ? "" : "s");
  const char* const partition = !machine.target.is_gpu                    ? "its own cores"
                                : machine.target.backend == Backend::Cuda ? "a green context"
                                                                          : "a CU mask";
  switch (variation) {
    case Variation::Plain: return text;
    case Variation::Priority: return text + ", and give the first client the higher priority";
    case Variation::Partitions: return fmt::format("{}, and give each client {}", text, partition);
    case Variation::Setting: return fmt::format("{}, and set {}={}", text, variable, value);
  }
  bug("an unknown variation");
}

std::string cost_in_queues(const Measurement& measurement, const Machine& machine) {
  const Variation variation = measurement.arrangement.variation;
  const bool adds_queues = machine.target.backend == Backend::Hip &&
                           (variation == Variation::Priority || variation == Variation::Partitions);
  return adds_queues ? " That adds no capacity, and it makes more queues, which can oversubscribe the GPU."
                     : "";
}

/// The focus, beside the other arrangements of as many clients.
class Evidence {
 public:
  Evidence(const Scaling& scaling, const Machine& machine, const Measurement& focus)
      : scaling_(scaling),
        machine_(machine),
        focus_(focus),
        layout_(focus.arrangement.layout),
        best_(&focus) {
    for (const Measurement& other : scaling.measurements) {
      if (other.failure || other.arrangement.layout.clients() != layout_.clients()) continue;
      const bool is_fair = other.service.fairness >= kFairEnough * focus.service.fairness;
      if (is_fair && merit_of(other, gain_of(other)) > merit_of(*best_, gain_of(*best_))) best_ = &other;
      if (other.arrangement.layout == layout_ && other.arrangement.variation == Variation::Setting)
        setting_ = &other;
    }
  }

  [[nodiscard]] Diagnosis diagnosis() const {
    Diagnosis diagnosis{.cause = cause(), .best = gain_of(*best_) > kNoise ? best_ : nullptr};
    diagnosis.explanation = fmt::format("{} give {:.2f}x one client's rate. {}", to_string(layout_),
                                        scaling_.scaling_of(focus_), explanation_of(diagnosis.cause));
    if (diagnosis.best == nullptr) {
      diagnosis.remedy =
          fmt::format("No other arrangement of {} clients was clearly faster.", layout_.clients());
    } else {
      diagnosis.remedy =
          fmt::format("{}: {:.2f}x one client's rate, and {:.2f}x that of {}.", advice_for(*best_, machine_),
                      scaling_.scaling_of(*best_), gain_of(*best_), to_string(layout_)) +
          cost_in_queues(*best_, machine_);
    }
    diagnosis.remedy += further_advice(diagnosis.cause);
    return diagnosis;
  }

 private:
  [[nodiscard]] double gain_of(const Measurement& other) const {
    return other.service.requests_per_second / focus_.service.requests_per_second;
  }
  [[nodiscard]] bool takes_turns() const { return focus_.overlap && focus_.overlap->takes_turns(); }
  [[nodiscard]] bool is_amd() const { return machine_.target.backend == Backend::Hip; }
  [[nodiscard]] bool is_oversubscribed() const {
    return !oversubscription_of(focus_.arrangement, machine_).empty();
  }

  [[nodiscard]] bool lacks_rings() const {
    return setting_ != nullptr && setting_->arrangement.value > machine_.rings &&
           gain_of(*setting_) > kClearGain;
  }

  /// Where the device is the host's own cores, a lack of them is its capacity.
  [[nodiscard]] bool waits_for_host() const {
    if (!machine_.gpu || takes_turns()) return false;
    const bool is_idle = focus_.overlap && focus_.overlap->busy < kBusyDevice;
    return scaling_.host_seconds() > scaling_.workload.kernel_seconds ||
           (is_idle && layout_.clients() > machine_.host_cores);
  }

  /// Whether the best that any arrangement did is what a full device would give.
  [[nodiscard]] bool fills_device() const {
    const double ceiling = 1 / scaling_.workload.device_share;
    return ceiling < layout_.clients() && scaling_.scaling_of(*best_) * kClearGain > ceiling;
  }

  [[nodiscard]] Cause cause() const {
    if (scaling_.scaling_of(focus_) >= kGoodEfficiency * layout_.clients()) return Cause::None;
    const bool could_do_better = gain_of(*best_) > kClearGain;
    if (!could_do_better && fills_device() && !waits_for_host()) return Cause::Capacity;
    if (is_oversubscribed() && (could_do_better || takes_turns())) return Cause::Oversubscription;
    if (takes_turns()) return Cause::TimeSlicing;
    if (lacks_rings()) return Cause::SharedRings;
    return waits_for_host() ? Cause::Host : Cause::Unexplained;
  }

  [[nodiscard]] std::string turns() const {
    const Overlap& overlap = focus_.overlap.value();
    return fmt::format(
        "By the device's clock {:.2f} processes execute at once, in turns of {} with a pause of {} between "
        "them.",
        overlap.processes_at_once, in_milliseconds(*overlap.turn), in_milliseconds(*overlap.handover));
  }

  [[nodiscard]] std::string why_turns() const {
    if (machine_.target.backend == Backend::Cuda && machine_.has_mps != true)
      return "Without MPS, an NVIDIA GPU runs one process at a time, however little of it that process uses.";
    if (is_amd() && machine_.gpu)
      return "AMD's processes normally overlap, and these fit the GPU's limits. Other processes may take its "
             "slots, or enforce_isolation or hws_max_conc_proc may be set.";
    return machine_.target.is_gpu ? "The processes take turns."
                                  : "The operating system gives the processes turns.";
  }

  [[nodiscard]] std::string oversubscription() const {
    const GpuModel& gpu = machine_.gpu.value();
    const std::string excess =
        layout_.processes > gpu.process_limit
            ? fmt::format("The GPU holds {} processes at once", gpu.process_limit)
            : fmt::format("They make {} compute queues, with each process's utility queue, for {} slots",
                          queues_of(focus_.arrangement, machine_), gpu.slots);
    return excess +
           ", so the firmware gives them turns. That is counted and not read from the driver, which "
           "`tilewright queues inspect` does.";
  }

  [[nodiscard]] std::string unexplained() const {
    std::string text = focus_.overlap
                           ? fmt::format("{:.2f} clients execute at once, so they do not simply take turns.",
                                         focus_.overlap->clients_at_once)
                           : "Their overlap could not be measured.";
    if (!is_amd())
      return text +
             " These measurements do not settle the cause: the clients may contend for caches, for memory "
             "bandwidth or for the host.";
    if (machine_.gpu && !is_oversubscribed()) {
      text += fmt::format(" Their {} queues fit the {} slots, so no shortage of queues is shown.",
                          queues_of(focus_.arrangement, machine_), machine_.gpu->slots);
    }
    return text +
           " What remains is contention for compute units and caches, rebuilds of the runlist, evictions, "
           "other processes' queues, and the host.";
  }

  [[nodiscard]] std::string explanation_of(Cause cause) const {
    switch (cause) {
      case Cause::None: return "They scale.";
      case Cause::Capacity:
        return fmt::format(
            "The device is full: one client alone spreads over {:.0f}% of it, and no arrangement of {} got "
            "past {:.2f}x.{}",
            100 * scaling_.workload.device_share, layout_.clients(), scaling_.scaling_of(*best_),
            takes_turns() ? " " + turns() : "");
      case Cause::TimeSlicing: return why_turns() + " " + turns();
      case Cause::Oversubscription: return oversubscription();
      case Cause::SharedRings:
        return fmt::format("The {} streams of a process share {} {}, and wait for one another there.",
                           layout_.streams, machine_.rings, is_amd() ? "rings" : "connections");
      case Cause::Host:
        return fmt::format(
            "The device waits for the host, which has {} cores, and spends {} on a request whose kernel "
            "takes {}.",
            machine_.host_cores, in_milliseconds(scaling_.host_seconds()),
            in_milliseconds(scaling_.workload.kernel_seconds));
      case Cause::Unexplained: return unexplained();
    }
    bug("an unknown cause");
  }

  /// What this command cannot try, and says so.
  [[nodiscard]] std::string further_advice(Cause cause) const {
    if (cause == Cause::TimeSlicing && machine_.target.backend == Backend::Cuda && machine_.has_mps != true)
      return " If they have to stay processes, start MPS (`nvidia-cuda-mps-control -d`) and run this again; "
             "it was not measured.";
    if (cause == Cause::Capacity) return " Much more needs a faster kernel or another device.";
    if (cause == Cause::Host) return " Batching requests would spare launches; it was not measured.";
    return "";
  }

  const Scaling& scaling_;
  const Machine& machine_;
  const Measurement& focus_;
  Layout layout_;
  const Measurement* best_;
  const Measurement* setting_ = nullptr;
};

}  // namespace

std::string_view name_of(Cause cause) {
  constexpr std::array<std::string_view, 7> kNames{
      "none", "capacity", "time_slicing", "oversubscription", "shared_rings", "host", "unexplained"};
  return kNames.at(static_cast<size_t>(cause));
}

std::optional<Diagnosis> diagnose(const Scaling& scaling, const BenchReport& report) {
  const auto focus =
      std::ranges::find(scaling.measurements, Arrangement{report.focus}, &Measurement::arrangement);
  if (report.focus.clients() == 1 || focus == scaling.measurements.end() || focus->failure ||
      focus->service.requests_per_second <= 0)
    return std::nullopt;
  return Evidence(scaling, report.machine, *focus).diagnosis();
}

std::optional<Protection> best_protection(const BenchReport& report) {
  const auto p99_of = [](const Measurement& measurement) {
    return measurement.service.clients[0].latency.p99;
  };
  const Measurement* first = nullptr;
  const Measurement* best = nullptr;
  for (const Measurement& other : report.neighbours) {
    if (other.failure || other.service.clients[0].latency.samples == 0) continue;
    if (first == nullptr) first = best = &other;
    if (merit_of(other, 1 / p99_of(other)) > merit_of(*best, 1 / p99_of(*best))) best = &other;
  }
  if (best == nullptr) return std::nullopt;
  const std::string alone = in_milliseconds(report.scalings.front().alone().latency.p99);
  if (p99_of(*best) * kNoise > p99_of(*first)) {
    return Protection{
        first, fmt::format("Nothing that was tried brings its p99 below the {} of {}; alone it has {}.",
                           in_milliseconds(p99_of(*first)), to_string(first->arrangement), alone)};
  }
  const auto large_rate = [](const Measurement* measurement) {
    return measurement->service.clients[1].requests_per_second;
  };
  return Protection{best, fmt::format("{}: its p99 is then {}, against {} with {} and {} alone. The large "
                                      "client goes from {:.0f} to {:.0f} requests a second.",
                                      advice_for(*best, report.machine), in_milliseconds(p99_of(*best)),
                                      in_milliseconds(p99_of(*first)), to_string(first->arrangement), alone,
                                      large_rate(first), large_rate(best)) +
                              cost_in_queues(*best, report.machine)};
}

}  // namespace tw::queues::bench
