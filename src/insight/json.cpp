#include "insight/json.h"

#include <nlohmann/json.hpp>

namespace tw::insight {
namespace {

using Json = nlohmann::ordered_json;

// Each in the order of its enumeration.
constexpr std::array kLevels{"global", "l2", "l1", "shared", "registers"};
constexpr std::array kMeans{"plain", "atomic", "cp.async", "tma", "ldmatrix", "mma", "wgmma", "prefetch"};
constexpr std::array kAcross{"warp", "vector", "iterations", "box", "none"};
constexpr std::array kGrades{"good", "fair", "poor", "neutral"};
constexpr std::array kUnits{"share", "seconds", "bytes/s", "ratio", "count"};

template <typename Names, typename Enumeration>
Json word_for(const Names& names, Enumeration value) {
  return names.at(static_cast<size_t>(value));
}

/// Lists and optional values are described by what they hold.
struct Describe {
  template <typename Number>
  requires std::is_arithmetic_v<Number> Json operator()(Number number) const { return number; }

  template <typename Item>
  Json operator()(const std::optional<Item>& item) const {
    return item ? (*this)(*item) : Json();
  }

  template <typename Item>
  Json operator()(const std::vector<Item>& items) const {
    Json list = Json::array();
    for (const Item& item : items) list.push_back((*this)(item));
    return list;
  }

  Json operator()(const Count& count) const;
  Json operator()(const OperationCount& operation) const;
  Json operator()(const Traffic& traffic) const;
  Json operator()(const ArrayTraffic& array) const;
  Json operator()(const Occupancy::Limit& limit) const;
  Json operator()(const KernelStatistics& kernel) const;
  Json operator()(const Ceiling& ceiling) const;
  Json operator()(const Ceilings& ceilings) const;
  Json operator()(const census::Lane& lane) const;
  Json operator()(const Sectors& sectors) const;
  Json operator()(const Banks& banks) const;
  Json operator()(const AccessPattern& pattern) const;
  Json operator()(const Counter& counter) const;
  Json operator()(const KernelProfile& kernel) const;
};

constexpr Describe describe;

Json Describe::operator()(const Count& count) const {
  return {{"value", count.value}, {"is_exact", count.is_exact}};
}

Json Describe::operator()(const OperationCount& operation) const {
  return {{"name", operation.name}, {"type", name_of(operation.type)}, {"count", describe(operation.count)}};
}

Json Describe::operator()(const Traffic& traffic) const {
  return {{"level", word_for(kLevels, traffic.level)},
          {"read", describe(traffic.read)},
          {"written", describe(traffic.written)}};
}

Json Describe::operator()(const ArrayTraffic& array) const {
  Json json{{"name", array.name}, {"bytes", array.bytes}};
  json.update(describe(array.traffic));
  return json;
}

Json Describe::operator()(const Occupancy::Limit& limit) const {
  return {{"resource", limit.resource}, {"blocks", limit.blocks}};
}

Json Describe::operator()(const KernelStatistics& kernel) const {
  const Occupancy& occupancy = kernel.occupancy;
  return {{"name", kernel.name},
          {"launches", describe(kernel.launches)},
          {"blocks", describe(kernel.blocks)},
          {"threads", kernel.threads},
          {"shared_bytes", kernel.shared_bytes},
          {"barriers", describe(kernel.barriers)},
          {"signal_waits", describe(kernel.signal_waits)},
          {"registers", describe(kernel.registers)},
          {"spilled_bytes", describe(kernel.spilled_bytes)},
          {"occupancy",
           {{"blocks", occupancy.blocks},
            {"warps", occupancy.warps},
            {"most_warps", occupancy.most_warps},
            {"limits", describe(occupancy.limits)},
            {"waves", kernel.waves}}},
          {"load_sectors", describe(kernel.load_sectors)},
          {"store_sectors", describe(kernel.store_sectors)},
          {"conflict_share", describe(kernel.conflict_share)}};
}

Json Describe::operator()(const Ceiling& ceiling) const {
  return {{"value", ceiling.value}, {"data_sheet", ceiling.data_sheet}};
}

Json Describe::operator()(const Ceilings& ceilings) const {
  return {{"flops", describe(ceilings.flops)},
          {"bytes_per_second", describe(ceilings.bytes_per_second)},
          {"tensor_flops", describe(ceilings.tensor_flops)}};
}

Json Describe::operator()(const census::Lane& lane) const {
  return {{"lane", lane.number},
          {"subscripts", lane.subscripts},
          {"address", lane.address},
          {"bytes", lane.bytes}};
}

Json Describe::operator()(const Sectors& sectors) const {
  return {{"bytes", sectors.bytes}, {"touched", sectors.touched}, {"fewest", sectors.fewest}};
}

Json Describe::operator()(const Banks& banks) const {
  return {{"passes", banks.passes}, {"fewest", banks.fewest}, {"ways", banks.ways}, {"group", banks.group}};
}

Json Describe::operator()(const AccessPattern& pattern) const {
  const census::Request& request = pattern.request;
  const bool names_loop = request.across == census::Request::Across::Iterations && request.loop != nullptr;
  return {{"kind", pattern.is_write ? "write" : "read"},
          {"name", pattern.name},
          {"statement", pattern.statement},
          {"lines", pattern.lines},
          {"text", pattern.text},
          {"level", word_for(kLevels, pattern.level)},
          {"instruction", word_for(kMeans, pattern.means)},
          {"across", word_for(kAcross, request.across)},
          {"loop", names_loop ? request.loop->name : ""},
          {"element_bytes", pattern.element_bytes},
          {"shape", pattern.shape},
          {"count", describe(pattern.count)},
          {"lanes", describe(request.lanes)},
          {"lane_count", request.lane_count},
          {"instance", pattern.instance},
          {"stride", describe(pattern.stride)},
          {"sectors", describe(pattern.sectors)},
          {"banks", describe(pattern.banks)},
          {"depends_on_data", pattern.depends_on_data},
          {"verdict", word_for(kGrades, pattern.judgement.grade)},
          {"summary", pattern.judgement.summary},
          {"explanation", pattern.judgement.explanation}};
}

Json Describe::operator()(const Counter& counter) const {
  return {{"key", counter.key},
          {"label", counter.label},
          {"unit", word_for(kUnits, counter.unit)},
          {"value", counter.value},
          {"predicted", describe(counter.predicted)}};
}

Json Describe::operator()(const KernelProfile& kernel) const {
  return {{"name", kernel.name}, {"launches", kernel.launches}, {"counters", describe(kernel.counters)}};
}

/// A compiler's messages need not be valid UTF-8.
std::string text_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string to_json(const Statistics& statistics) {
  const RooflinePoint& roofline = statistics.roofline;
  return text_of({{"target", to_string(statistics.target)},
                  {"is_gpu", statistics.target.is_gpu},
                  {"work",
                   {{"operations", describe(statistics.needed_operations)},
                    {"bytes", describe(statistics.needed_bytes)}}},
                  {"flops", describe(statistics.flops)},
                  {"operations", describe(statistics.operations)},
                  {"levels", describe(statistics.levels)},
                  {"arrays", describe(statistics.arrays)},
                  {"kernels", describe(statistics.kernels)},
                  {"roofline",
                   {{"operations", roofline.operations},
                    {"intensity", roofline.intensity},
                    {"best_intensity", roofline.best_intensity},
                    {"uses_tensor_cores", roofline.uses_tensor_cores},
                    {"ceilings", describe(roofline.ceilings)}}},
                  {"notes", statistics.notes}});
}

std::string to_json(const std::vector<AccessPattern>& patterns) {
  Json json = Json::object();
  json["accesses"] = describe(patterns);
  return text_of(json);
}

std::string to_json(const Profile& profile) {
  return text_of({{"device", profile.device}, {"kernels", describe(profile.kernels)}});
}

}  // namespace tw::insight
