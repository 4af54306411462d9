// The stages of `make_report`, in its order.
#pragma once

#include "queues/inspect/report.h"

namespace tw::queues::inspect {

/// Where several dumps of one kind cover a GPU, it takes the one with most queues, and warns.
std::vector<Sources> sort_by_gpu(Report& report);
/// The model, scheduler, XCCs, slots and process limit: from topology if it is there, else from the dumps.
void find_limits(Gpu& gpu, const dumps::Capture& capture);
void join_queues(Gpu& gpu, const dumps::Capture& capture);
void count_queues(Gpu& gpu, Report& report);
void reach_verdict(Gpu& gpu, const Report& report);
void find_collisions(Gpu& gpu);

std::vector<Finding> gpu_findings(const Gpu& gpu, const dumps::Capture& capture);
std::vector<Finding> log_findings(const Report& report);
std::vector<Finding> machine_findings(const dumps::Capture& capture);
std::vector<std::string> list_gaps(const Report& report);

// These serve several stages.

std::vector<std::string> remedies_for(const std::vector<Reason>& reasons, const Gpu* gpu);
std::string describe(const std::vector<Reason>& reasons);
std::string describe(const dumps::Overflow& overflow, const dumps::Tally& tally);
bool isolates_processes(const dumps::Capture& capture);
/// "3 queues", or "at least 3 queues".
std::string at_least(const Count& count, std::string_view noun);
/// Keeps the first few, and says how many more there were.
std::vector<std::string> abridged(std::vector<std::string> items);

}  // namespace tw::queues::inspect
