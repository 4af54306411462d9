#include "insight/patterns.h"

#include "insight/judgement.h"
#include "insight/source_lines.h"
#include "sim/census/translator.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw::insight {
namespace {

using census::Access;
using census::Census;
using census::Lane;
using census::Request;
using census::Scope;
using Across = Request::Across;

/// The first, unless a later one has more lanes: a triangle's first row has a single element.
Request typical_request(const Subject& subject, const Access& access) {
  Request best;
  for (const census::Box& point : subject.census().scopes[access.scope].points) {
    Request request = census::request_at(subject.module(), subject.census(), access, point);
    if (best.point.empty() || request.lanes.size() > best.lanes.size()) best = std::move(request);
    if (std::ssize(best.lanes) == best.lane_count && best.across != Across::Iterations) break;
  }
  return best;
}

std::optional<int64_t> stride_of(const std::vector<Lane>& lanes, int element_bytes) {
  if (lanes.size() < 2) return std::nullopt;
  const int64_t bytes = (lanes[1].address - lanes[0].address) / (lanes[1].number - lanes[0].number);
  const auto is_in_step = [&](const Lane& lane) {
    return lane.address == lanes[0].address + bytes * (lane.number - lanes[0].number);
  };
  if (bytes % element_bytes != 0 || !std::ranges::all_of(lanes, is_in_step)) return std::nullopt;
  return bytes / element_bytes;
}

/// Names only the loops that the subscripts use.
std::string describe_instance(const Subject& subject, const Access& access, const Request& request) {
  const Census& census = subject.census();
  std::vector<std::string> parts;
  for (int number = access.scope; number > 0; number = census.scopes[number].parent) {
    const Scope& scope = census.scopes[number];
    const auto is_used = [&](census::Formula subscript) {
      return census.formulas.uses(subscript, scope.counter);
    };
    const bool is_shown_across = request.across == Across::Iterations && request.loop == &scope;
    if (scope.kind == Scope::Kind::Blocks && census.formulas.value(scope.times, request.point) > 1) {
      parts.push_back(fmt::format("block {}", request.point[scope.counter].low));
    } else if (scope.kind == Scope::Kind::Threads && request.across == Across::Warp) {
      parts.push_back(fmt::format("warp {}", request.point[scope.counter].low / request.lane_count));
    } else if (scope.kind == Scope::Kind::Loop && !is_shown_across &&
               std::ranges::any_of(access.subscripts, is_used)) {
      parts.push_back(
          fmt::format("{} = {}", scope.name, census.formulas.value(scope.variable, request.point)));
    }
  }
  std::ranges::reverse(parts);
  return join(parts, ", ");
}

void add_request(AccessPattern& pattern, const Subject& subject, const Access& access) {
  pattern.request = typical_request(subject, access);
  const std::vector<Lane>& lanes = pattern.request.lanes;
  if (lanes.empty()) return;
  pattern.instance = describe_instance(subject, access, pattern.request);
  pattern.stride = stride_of(lanes, pattern.element_bytes);
  if (pattern.level != Level::Shared) {
    pattern.sectors = sectors_of(lanes, subject.target().is_gpu ? kSectorBytes : kCacheLineBytes);
  } else if (pattern.request.across == Across::Warp) {
    pattern.banks = banks_of(lanes, access);
  }
}

AccessPattern pattern_of(const Subject& subject, const Access& access) {
  const Census& census = subject.census();
  const std::string& name = access.cell->name;
  const auto is_from_data = [&](census::Formula subscript) {
    return census.formulas.trust_of(subscript) >= census::Trust::Data;
  };
  const Buffer& buffer = subject.module().buffers.at(name);
  const bool has_subscripts = access.means != census::Means::Wgmma || buffer.space == Space::Private;
  AccessPattern pattern{.is_write = access.is_write,
                        .name = name,
                        .statement = access.statement,
                        .text = has_subscripts ? to_string(name, access.cell->operands) : name,
                        .level = subject.level_of(name),
                        .means = access.means,
                        .element_bytes = bytes_of(buffer.type),
                        .shape = census::shape_of(buffer),
                        .count = subject.runs_of(access),
                        .depends_on_data = std::ranges::any_of(access.subscripts, is_from_data)};
  if (buffer.space != Space::Private) add_request(pattern, subject, access);
  pattern.judgement = judge(pattern, access, subject);
  return pattern;
}

}  // namespace

std::vector<AccessPattern> access_patterns_of(const Subject& subject) {
  const std::vector<Access>& accesses = subject.census().accesses;
  const std::vector<std::vector<int>> lines = source_lines_of(subject);
  std::vector<AccessPattern> patterns;
  std::map<std::tuple<bool, std::string, std::string>, size_t> private_patterns;
  for (size_t i = 0; i < accesses.size(); ++i) {
    const Access& access = accesses[i];
    if (access.is_later_lane) continue;
    size_t place = patterns.size();
    if (subject.module().buffers.at(access.cell->name).space == Space::Private)
      place = private_patterns.try_emplace({access.is_write, access.cell->name, access.statement}, place)
                  .first->second;
    if (place == patterns.size()) {
      patterns.push_back(pattern_of(subject, access));
    } else {
      patterns[place].count += subject.runs_of(access);
    }
    for (const int line : lines[i]) append_unique(patterns[place].lines, line);
  }
  return patterns;
}

}  // namespace tw::insight
