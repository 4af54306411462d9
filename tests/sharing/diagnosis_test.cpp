// What is tried, and what is concluded, on made-up measurements.
#include "queues/bench/diagnosis.h"

#include "codegen/tools.h"

namespace tw::queues::bench {
namespace {

Machine nvidia() {
  return {parse_target("cuda"), "H100", 16, gpu_model("h100"), 8, "CUDA_DEVICE_MAX_CONNECTIONS", false};
}

Machine amd() {
  return {parse_target("hip"), "MI308X", 64, gpu_model("mi308x"), 4, "GPU_MAX_HW_QUEUES", false};
}

const Overlap kTurns{0.8, 1, 1, 0.5e-3, 0.1e-3};
const Overlap kTogether{1, 4, 4};

Measurement measured(const Arrangement& arrangement, double scaling,
                     std::optional<Overlap> overlap = kTogether) {
  return {.arrangement = arrangement, .service = {.requests_per_second = 1000 * scaling}, .overlap = overlap};
}

/// The first of `measurements` is the focus. One client alone has 1000 requests a second.
Diagnosis diagnosis_of(const Machine& machine, std::vector<Measurement> measurements,
                       double device_share = 0.03, double kernel_seconds = 0.99e-3) {
  static BenchReport report;
  report = {.machine = machine, .focus = measurements.front().arrangement.layout};
  measurements.insert(measurements.begin(), measured({}, 1));
  report.scalings = {{"small", {{}, kernel_seconds, device_share}, measurements}};
  return diagnose(report.scalings.front(), report).value();
}

std::vector<std::string> labels_of(const std::vector<Arrangement>& arrangements) {
  std::vector<std::string> labels;
  for (const Arrangement& arrangement : arrangements) labels.push_back(to_string(arrangement));
  return labels;
}

TEST(Diagnosis, NamesTimeSlicingAndTheRemedyThatWasBest) {
  const Diagnosis diagnosis = diagnosis_of(
      nvidia(), {measured({{4, 1}}, 0.8, kTurns), measured({{2, 2}}, 1.9), measured({{1, 4}}, 3.9),
                 measured({{1, 4}, Variation::Partitions}, 3.95), measured({{1, 8}}, 7.9)});
  EXPECT_EQ(diagnosis.cause, Cause::TimeSlicing);
  EXPECT_EQ(diagnosis.best->arrangement, (Arrangement{{1, 4}}));
  EXPECT_TRUE(has_text(diagnosis.remedy, "one process, each with its own stream: 3.90x"));
  EXPECT_TRUE(has_text(diagnosis.remedy, "MPS"));
  EXPECT_TRUE(has_text(diagnosis.remedy, "not measured"));
}

TEST(Diagnosis, RecommendsAVariationOnlyIfItIsClearlyBetter) {
  const Diagnosis diagnosis = diagnosis_of(nvidia(), {measured({{4, 1}}, 0.8, kTurns), measured({{1, 4}}, 3),
                                                      measured({{1, 4}, Variation::Partitions}, 3.9)});
  EXPECT_TRUE(has_text(diagnosis.remedy, "green context"));
}

TEST(Diagnosis, DoesNotRecommendStarvingClients) {
  Measurement unfair = measured({{1, 4}, Variation::Priority}, 3.9);
  unfair.service.fairness = 0.4;
  const Diagnosis diagnosis =
      diagnosis_of(nvidia(), {measured({{4, 1}}, 0.8, kTurns), measured({{1, 4}}, 3), unfair});
  EXPECT_EQ(diagnosis.best->arrangement, (Arrangement{{1, 4}}));
}

TEST(Diagnosis, DoesNotPromiseMoreOfAFullDevice) {
  const Diagnosis diagnosis =
      diagnosis_of(nvidia(), {measured({{4, 1}}, 0.97, kTurns), measured({{1, 4}}, 1)}, 1);
  EXPECT_EQ(diagnosis.cause, Cause::Capacity);
  EXPECT_EQ(diagnosis.best, nullptr);
  EXPECT_FALSE(has_text(diagnosis.remedy, "MPS"));
}

TEST(Diagnosis, CallsADeviceFullOnlyNearWhatItsShareAllows) {
  const auto cause_at = [](double scaling) {
    return diagnosis_of(amd(), {measured({{4, 1}}, scaling), measured({{1, 4}}, scaling)}, 0.4).cause;
  };
  EXPECT_EQ(cause_at(2.4), Cause::Capacity);
  EXPECT_EQ(cause_at(1), Cause::Unexplained);
}

TEST(Diagnosis, FindsNothingWrongWithClientsThatScale) {
  EXPECT_EQ(diagnosis_of(amd(), {measured({{4, 1}}, 3.8), measured({{1, 4}}, 3.9)}).cause, Cause::None);
}

TEST(Diagnosis, BlamesNoQueueShortageWhereTheQueuesFit) {
  for (const double together : {0.5, 1.0, 3.9}) {
    const Diagnosis diagnosis =
        diagnosis_of(amd(), {measured({{4, 4}}, 0.5), measured({{1, 16}}, together)}, 1);
    EXPECT_EQ(diagnosis.cause, Cause::Unexplained);
    EXPECT_TRUE(has_text(diagnosis.explanation, "20 queues fit the 24 slots"));
  }
}

TEST(Diagnosis, CountsEachProcessesUtilityQueue) {
  const Diagnosis diagnosis =
      diagnosis_of(amd(), {measured({{5, 4}}, 6), measured({{1, 20}}, 4),
                           measured({{5, 4}, Variation::Setting, "GPU_MAX_HW_QUEUES", 3}, 14)});
  EXPECT_EQ(diagnosis.cause, Cause::Oversubscription);
  EXPECT_TRUE(has_text(diagnosis.explanation, "25 compute queues"));
  EXPECT_TRUE(has_text(diagnosis.remedy, "set GPU_MAX_HW_QUEUES=3"));
}

TEST(Diagnosis, DoesNotTakeAmdsTurnsForNvidias) {
  const Diagnosis diagnosis = diagnosis_of(amd(), {measured({{4, 1}}, 0.9, kTurns), measured({{1, 4}}, 3.9)});
  EXPECT_TRUE(has_text(diagnosis.explanation, "enforce_isolation"));
  EXPECT_FALSE(has_text(diagnosis.explanation + diagnosis.remedy, "MPS"));
}

TEST(Diagnosis, NamesSharedRingsOnlyIfMoreOfThemHelped) {
  const Arrangement more{{1, 8}, Variation::Setting, "GPU_MAX_HW_QUEUES", 8};
  EXPECT_EQ(diagnosis_of(amd(), {measured({{1, 8}}, 4), measured(more, 7.8)}).cause, Cause::SharedRings);
  EXPECT_EQ(diagnosis_of(amd(), {measured({{1, 8}}, 4), measured(more, 4)}).cause, Cause::Unexplained);
}

TEST(Diagnosis, NamesTheHostForTinyKernels) {
  EXPECT_EQ(diagnosis_of(nvidia(), {measured({{1, 4}}, 1.5)}, 0.03, 0.1e-3).cause, Cause::Host);
}

TEST(Diagnosis, ClaimsNoTurnsWithoutAClock) {
  const Diagnosis diagnosis =
      diagnosis_of(nvidia(), {measured({{4, 1}}, 0.8, std::nullopt), measured({{1, 4}}, 4)});
  EXPECT_EQ(diagnosis.cause, Cause::Unexplained);
  EXPECT_EQ(diagnosis.best->arrangement.layout, (Layout{1, 4}));
}

TEST(Protection, IsWhatGaveTheLowestP99) {
  const auto beside = [](const Arrangement& arrangement, double p99, double large_rate) {
    return Measurement{.arrangement = arrangement,
                       .service = {.clients = {{100, {0, 0, p99, 100}}, {large_rate}}}};
  };
  const BenchReport report{
      .machine = nvidia(),
      .scalings = {{.measurements = {measured({}, 1)}}},
      .neighbours = {beside({{2, 1}}, 3e-3, 150),
                     {.arrangement = {{2, 1}, Variation::Partitions}, .failure = Failure{}},
                     beside({{1, 2}, Variation::Priority}, 2e-3, 190),
                     beside({{1, 2}, Variation::Partitions}, 0.5e-3, 180)}};
  const Protection protection = best_protection(report).value();
  EXPECT_EQ(protection.best, &report.neighbours.back());
  EXPECT_TRUE(has_text(protection.remedy, "0.5 ms, against 3 ms with 2 processes"));
}

TEST(Arrangements, TryTheCapThatFitsAnAmdGpu) {
  Sweep sweep = sweep_of({8}, {4});
  sweep.tries_priorities = sweep.tries_partitions = false;
  EXPECT_EQ(labels_of(scaling_arrangements(sweep, amd())),
            (std::vector<std::string>{"1 client", "32 streams", "8 processes x 4 streams",
                                      "8 processes x 4 streams, GPU_MAX_HW_QUEUES=2",
                                      "32 streams, GPU_MAX_HW_QUEUES=23"}));
}

TEST(Arrangements, CountTheQueuesThatMasksAndPrioritiesAdd) {
  EXPECT_EQ(queues_of({{4, 8}}, amd()), 20);
  EXPECT_EQ(queues_of({{4, 8}, Variation::Priority}, amd()), 21);
  EXPECT_EQ(queues_of({{4, 8}, Variation::Partitions}, amd()), 36);
}

TEST(Service, CountsLongRequestsInPartAndRatesFairness) {
  Tally tally(10, 2);
  for (const double sent : {7.5, 9.0, 10.5, 12.0}) tally.add(sent, sent + 1.5);
  EXPECT_DOUBLE_EQ(tally.requests_per_second(), 1 / 1.5);
  EXPECT_EQ(tally.latencies().size(), 2);
  EXPECT_DOUBLE_EQ(service_of({5, 5}, {{1}, {3}}).fairness, 1);
  EXPECT_DOUBLE_EQ(service_of({5, 0, 0, 0}, {{1}, {}, {}, {}}).fairness, 0.25);
}

TEST(Service, KeepsAnEvenSampleOfVeryManyLatencies) {
  Tally tally(0, 1e9);
  for (int request = 1; request <= 300'000; ++request) tally.add(0, request);
  const Latency latency = service_of({1}, {tally.latencies()}).latency;
  EXPECT_LT(latency.samples, 70'000);
  EXPECT_NEAR(latency.p99, 297'000, 20);
}

}  // namespace
}  // namespace tw::queues::bench
