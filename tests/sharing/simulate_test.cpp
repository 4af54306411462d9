// The model, against cases whose answers can be worked out by hand.
#include "codegen/tools.h"
#include "queues/simulate/comparison.h"

namespace tw::queues::simulate {
namespace {

/// Alone, a client has 1000 requests a second.
Scenario scenario_on(const char* gpu, Layout layout, double device_share = 0.01) {
  return {
      .gpu = gpu_model(gpu), .layout = layout, .workload = {0.99e-3, 0.01e-3, device_share}, .seconds = 0.3};
}

Outcome outcome_of(const Scenario& scenario, const char* policy = nullptr) {
  const std::vector<Policy> policies = policies_named(
      scenario.gpu, policy != nullptr ? std::vector<std::string>{policy} : std::vector<std::string>{});
  return run(scenario, policies.back().rules);
}

double rate_of(const Scenario& scenario, const char* policy = nullptr) {
  return outcome_of(scenario, policy).service.requests_per_second;
}

#define EXPECT_ABOUT(value, expected) EXPECT_NEAR(value, expected, 0.03 * (expected))

TEST(Model, SharesTheDeviceOnlyAsFarAsItGoes) {
  EXPECT_ABOUT(rate_of(scenario_on("mi300x", {1, 1})), 1000);
  EXPECT_ABOUT(rate_of(scenario_on("mi300x", {4, 1})), 4000);
  EXPECT_ABOUT(rate_of(scenario_on("mi300x", {4, 1}, 0.5)), 2000);
  EXPECT_ABOUT(rate_of(scenario_on("mi300x", {4, 1}, 1)), 1000);
}

TEST(Model, PoolsStreamsIntoRings) {
  Scenario scenario = scenario_on("mi300x", {1, 8});
  EXPECT_ABOUT(rate_of(scenario), 4000);
  scenario.ring_limit = 8;
  EXPECT_ABOUT(rate_of(scenario), 8000);
}

TEST(Model, GivesNvidiasProcessesTurns) {
  Scenario scenario = scenario_on("h100", {4, 1});
  scenario.constants.idle_switch = 0.26e-3;
  EXPECT_ABOUT(rate_of(scenario), 800);
  EXPECT_EQ(outcome_of(scenario).clients_at_once, 1);
  EXPECT_ABOUT(outcome_of(scenario).service.latency.p50, 5e-3);
  EXPECT_ABOUT(rate_of(scenario, "mps"), 4000);
  EXPECT_ABOUT(rate_of(scenario_on("h100", {1, 16})), 16'000);
  // A turn is one kernel long if a process's streams are in step, and else they keep it for the whole slice.
  scenario.layout = {2, 2};
  EXPECT_GT(rate_of(scenario), 2 / (0.99e-3 + 0.26e-3));
  EXPECT_LT(rate_of(scenario), 2000 * 2 / (2 + 0.25));
}

TEST(Model, PreemptsALongKernelAtTheEndOfItsSlice) {
  Scenario scenario = scenario_on("h100", {2, 1});
  scenario.workload = {0.1, 0, 1};
  scenario.constants = {.time_slice = 2e-3, .idle_switch = 0, .preempting_switch = 0.5e-3};
  scenario.seconds = 10;
  EXPECT_ABOUT(rate_of(scenario), 8);
  EXPECT_ABOUT(outcome_of(scenario).busy, 0.8);
}

TEST(Model, FitsExactlyAsManyQueuesAsSlots) {
  Scenario scenario = scenario_on("mi300x", {12, 1});
  EXPECT_ABOUT(rate_of(scenario), 12'000);
  EXPECT_LT(outcome_of(scenario).service.latency.p99, 1.1e-3);
  scenario.layout.processes = 13;
  EXPECT_GT(outcome_of(scenario).service.latency.p99, 1.1e-3);
  EXPECT_LT(rate_of(scenario), 12'000);
}

TEST(Model, GivesIdleQueuesTurnsTooUnlessTheSchedulerIsMes) {
  Scenario scenario = scenario_on("mi300x", {8, 1});
  scenario.idle_streams = 3;
  scenario.constants.remap = 0;
  EXPECT_ABOUT(rate_of(scenario), 8000.0 * 24 / 40);
  EXPECT_GT(outcome_of(scenario).service.latency.p99, scenario.constants.quantum);
  EXPECT_ABOUT(rate_of(scenario, "mes"), 8000);
}

TEST(Model, HoldsOnlyAsManyProcessesAsVmids) {
  Scenario scenario = scenario_on("mi300a-cpx", {9, 1});
  scenario.constants.remap = 0;
  EXPECT_ABOUT(rate_of(scenario), 6000);
  EXPECT_ABOUT(rate_of(scenario, "mes"), 6000);
}

TEST(Model, MakesRanksInLockstepWaitForTheOneThatIsOff) {
  Scenario scenario = scenario_on("mi300a-cpx", {6, 1});
  scenario.is_in_lockstep = true;
  EXPECT_GT(rate_of(scenario), 5500);
  scenario.layout.processes = 7;
  EXPECT_LT(rate_of(scenario), 1500);
}

TEST(Model, PausesEverybodyForARebuild) {
  Scenario scenario = scenario_on("mi300x", {4, 1});
  scenario.queue_changes = 100;
  scenario.seconds = 10;
  EXPECT_ABOUT(rate_of(scenario), 4000 * 0.6);
  EXPECT_ABOUT(rate_of(scenario, "runlist-per-process"), 4000 * 0.9);
  EXPECT_GT(rate_of(scenario, "mes"), rate_of(scenario, "runlist-per-process"));
  EXPECT_GT(rate_of(scenario, "async-runlist"), rate_of(scenario));
  EXPECT_LT(rate_of(scenario, "async-runlist"), 4000 * 0.7);
}

TEST(Model, StarvesTheOldestProcessIfTheListKeepsRestarting) {
  Scenario scenario = scenario_on("mi300x", {8, 4});
  scenario.queue_changes = 25;
  const Service service = outcome_of(scenario).service;
  EXPECT_LT(3 * service.clients.front().requests_per_second, service.clients.back().requests_per_second);
  EXPECT_LT(service.fairness, 0.9);
}

TEST(Model, RepeatsItselfForASeed) {
  Scenario scenario = scenario_on("mi300x", {2, 2});
  const double first = rate_of(scenario);
  EXPECT_EQ(rate_of(scenario), first);
  scenario.seed = 2;
  EXPECT_NE(rate_of(scenario), first);
}

TEST(Policies, ThatChangeNothingHaveTheStockRules) {
  for (const char* gpu : {"mi308x", "gfx1100"}) {
    const std::vector<Policy> policies = policies_for(gpu_model(gpu));
    std::vector<std::string> idle;
    for (const Policy& policy : policies) {
      if (policy.standing != Standing::NoEffect) continue;
      idle.push_back(policy.name);
      EXPECT_EQ(policy.rules, policies.front().rules);
    }
    EXPECT_EQ(idle, (std::vector<std::string>{"queue-ids-by-pid", "queue-ids-by-pasid", "ring-per-process"}));
    EXPECT_EQ(policies[0].name, gpu == std::string("mi308x") ? "cpsch" : "mes");
    EXPECT_EQ(policies[1].standing, Standing::Hypothetical);
  }
}

TEST(Comparison, RefusesTooManyEventsAtOnce) {
  const Scenario scenario = scenario_on("mi300x", {});
  EXPECT_TRUE(fails_with("shorter --duration", [&] {
    compare(scenario, {{64, 4}}, policies_for(scenario.gpu), 3600);
  }));
}

}  // namespace
}  // namespace tw::queues::simulate
