#include "tune/ranks.h"

#include <algorithm>
#include <numeric>
#include <sstream>
#include <thread>
#include <utility>

#include "support/dynamic_library.h"

namespace tw::tune {
namespace {

namespace fs = std::filesystem;

constexpr double kPollSeconds = 0.02;

/// As Open MPI, MPICH and srun tell it. SLURM_NTASKS would also be set in a batch script's own commands.
int launched_processes() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const auto count = environment(variable))
      return static_cast<int>(std::strtol(count->c_str(), nullptr, 10));
  }
  return 1;
}

/// A launcher that gives each rank one device has done this already.
void keep_own_device(int local_rank) {
  constexpr const char* kVariable = "CUDA_VISIBLE_DEVICES";
  std::vector<std::string> visible;
  std::istringstream list(environment(kVariable).value_or(""));
  for (std::string device; std::getline(list, device, ',');) visible.push_back(device);
  if (std::getenv(kVariable) == nullptr) {
    ::setenv(kVariable, std::to_string(local_rank).c_str(), 1);
  } else if (visible.size() > 1) {
    ::setenv(kVariable, std::cmp_less(local_rank, visible.size()) ? visible[local_rank].c_str() : "", 1);
  }
}

void rest() {
  std::this_thread::sleep_for(std::chrono::duration<double>(kPollSeconds));
}

}  // namespace

std::unique_ptr<Ranks> Ranks::join(const fs::path& program) {
  const int launched = launched_processes();
  if (launched <= 1) return nullptr;
  const fs::path file = fs::canonical(program).parent_path() / kMpiPluginFile;
  if (!fs::exists(file)) {
    fail(
        "this is one of {} ranks, but Tilewright was built without MPI: there is no {}. "
        "Install MPI's headers (`apt install libopenmpi-dev`) and run `./dev build`",
        launched, file.string());
  }
  auto ranks =
      std::make_unique<Ranks>(*DynamicLibrary(file.string()).get<const MpiPlugin*()>(kMpiPluginSymbol)());
  if (ranks->size() != launched) {
    fail(
        "{} ranks were launched, but MPI joins {}: "
        "use the launcher of the MPI that Tilewright was built with",
        launched, ranks->size());
  }
  return ranks;
}

Ranks::Ranks(const MpiPlugin& plugin) : plugin_(plugin) {
  int local_rank = 0;
  plugin_.start(&rank_, &size_, &local_rank);
  loads_.resize(size_);
  keep_own_device(local_rank);
}

// NOLINTNEXTLINE(bugprone-exception-escape): only lack of memory throws, and an abort ends every rank
Ranks::~Ranks() {
  if (rank_ == 0) dismiss();
  plugin_.finish();
}

void Ranks::send(int to, const Message& message) const {
  const std::string bytes = encode(message);
  plugin_.send(to, bytes.data(), bytes.size());
}

std::optional<std::pair<int, Message>> Ranks::receive() const {
  int from = 0;
  size_t length = 0;
  const char* bytes = plugin_.receive(&from, &length);
  if (bytes == nullptr) return std::nullopt;
  return std::pair(from, decode({bytes, length}).value_or(Failure{"it runs another version of Tilewright"}));
}

void Ranks::serve(const LabOptions& options) {
  std::optional<Lab> lab;
  for (bool is_needed = true; is_needed;) {
    try {
      is_needed = take_turn(lab, options);
    } catch (const std::exception& error) {
      lab.reset();
      send(0, Failure{error.what()});
    }
  }
  lab.reset();
  send(0, Dismissal{.is_answer = true});
}

bool Ranks::take_turn(std::optional<Lab>& lab, const LabOptions& options) const {
  while (const auto received = receive()) {
    const Message& message = received->second;
    if (std::holds_alternative<Dismissal>(message)) return false;
    if (const auto* greeting = std::get_if<Greeting>(&message))
      send(0, Readiness{lab.emplace(greeting->problem, options).capacity()});
    if (const auto* order = std::get_if<Order>(&message); order != nullptr && lab) lab->submit(*order);
  }
  if (!lab) rest();
  for (Result& result : lab ? lab->advance(kPollSeconds) : std::vector<Result>{}) {
    result.rank = rank_;
    send(0, result);
  }
  return true;
}

void Ranks::greet(const Problem& problem) {
  for (int rank = 1; rank < size_; ++rank) send(rank, Greeting{problem});
}

bool Ranks::has_room() const {
  return std::ranges::max(loads_, {}, &Load::room).room() > 0;
}

int64_t Ranks::orders_in_hand() const {
  return std::accumulate(loads_.begin(), loads_.end(), int64_t{0},
                         [](int64_t sum, const Load& load) { return sum + load.orders; });
}

void Ranks::submit(const Order& order) {
  const auto chosen = std::ranges::max_element(loads_, {}, &Load::room);
  ++chosen->orders;
  send(static_cast<int>(chosen - loads_.begin()), order);
}

std::vector<Result> Ranks::collect(std::vector<std::string>& warnings) {
  std::vector<Result> results;
  while (auto received = receive()) {
    auto& [rank, message] = *received;
    if (const auto* readiness = std::get_if<Readiness>(&message)) loads_[rank].capacity = readiness->capacity;
    if (auto* result = std::get_if<Result>(&message)) {
      --loads_[rank].orders;
      results.push_back(std::move(*result));
    }
    if (const auto* failure = std::get_if<Failure>(&message)) {
      loads_[rank] = {};
      warnings.push_back(fmt::format("rank {} is left out: {}", rank, failure->reason));
    }
  }
  return results;
}

void Ranks::dismiss() {
  if (std::exchange(has_dismissed_, true)) return;
  for (int rank = 1; rank < size_; ++rank) send(rank, Dismissal{});
  for (int working = size_ - 1; working > 0;) {
    const auto received = receive();
    if (!received) rest();
    if (received && std::holds_alternative<Dismissal>(received->second)) --working;
  }
  loads_.assign(size_, {});
}

}  // namespace tw::tune
