#include "measure/replay.h"

#include <utility>

#include "support/algorithm.h"

namespace tw {
namespace {

constexpr int kLongestChain = 200;  // of requests, each of which takes some of the stack
constexpr size_t kMostRemembered = 1 << 21;
constexpr double kLookupWork = 4;
constexpr Interval kEmpty{Interval::kUnbounded, -Interval::kUnbounded};

/// The values of the loop at `depth` for which a subscript of `writer` can equal `wanted`.
Interval solve(const ResolvedNode& writer, const ResolvedExpr& subscript, int64_t wanted, size_t depth,
               const std::vector<int64_t>& loops) {
  if (subscript.kind != ResolvedExpr::Kind::Affine) return {};
  int64_t factor = 0;
  Interval rest{wanted - subscript.affine.offset, wanted - subscript.affine.offset};
  for (const Affine::Term& term : subscript.affine.terms) {
    if (term.depth == depth) {
      factor = term.factor;
      continue;
    }
    const Interval range =
        term.depth < depth ? Interval{loops[term.depth], loops[term.depth]} : writer.path[term.depth]->range;
    if (std::max(std::abs(range.low), std::abs(range.high)) > kLargestSize) return {};
    rest.low -= term.factor * (term.factor > 0 ? range.high : range.low);
    rest.high -= term.factor * (term.factor > 0 ? range.low : range.high);
  }
  if (factor == 0) return rest.low <= 0 && 0 <= rest.high ? Interval{} : kEmpty;
  if (factor < 0) std::swap(rest.low, rest.high);
  return {ceil_div(rest.low, factor), floor_div(rest.high, factor)};
}

Interval intersection(const Interval& a, const Interval& b) {
  return {std::max(a.low, b.low), std::min(a.high, b.high)};
}

}  // namespace

size_t Replay::KeyHash::operator()(const Key& key) const {
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(key.data()), key.size() * sizeof(int64_t)});
}

std::optional<Estimate> Replay::result(size_t array, int64_t index) {
  now.node = nullptr;
  return replay({.array = array, .index = index}, program.body, 0);
}

std::optional<Estimate> Replay::current(size_t array, int64_t index) {
  if (const Cell* cell = cell_for(array, index)) return cell->get();
  const std::vector<const ResolvedNode*>& path = now.node->path;
  size_t shared_depth = 0;
  while (shared_depth + 1 < path.size() && !path[shared_depth]->writers[array].empty()) ++shared_depth;

  // Every moment with the same values of those loops, inside the same node, sees the same element.
  Key key(now.loops.begin(), now.loops.begin() + static_cast<ptrdiff_t>(shared_depth));
  key.insert(key.end(), {static_cast<int64_t>(array), index, reinterpret_cast<intptr_t>(path[shared_depth])});
  charge(kLookupWork);
  if (const auto found = known_.find(key); found != known_.end()) return found->second;

  const size_t scope_depth = program.arrays[array].scope_depth;
  const std::optional<Estimate> estimate =
      replay({.array = array, .index = index, .shared_depth = shared_depth},
             scope_depth == 0 ? program.body : path[scope_depth - 1]->body, scope_depth);
  if (known_.size() >= kMostRemembered) known_.clear();
  known_.emplace(std::move(key), estimate);
  return estimate;
}

Cell* Replay::cell_for(size_t array, int64_t index) {
  return array == request_->array && index == request_->index ? &request_->cell : nullptr;
}

std::optional<Estimate> Replay::replay(Request request, const std::vector<ResolvedNode>& body, size_t depth) {
  if (++chain_length_ > kLongestChain) throw ReplayTooCostly();
  request.subscripts = program.arrays[request.array].subscripts_of(request.index);
  request.reader = now;
  Request* const outer = std::exchange(request_, &request);
  walk(body, depth, request.reader.node != nullptr);
  request_ = outer;
  now = std::move(request.reader);
  --chain_length_;
  return request.cell.get();
}

void Replay::walk(const std::vector<ResolvedNode>& body, size_t depth, bool holds_reader) {
  const Moment& reader = request_->reader;
  for (const ResolvedNode& node : body) {
    const bool is_last = holds_reader && &node == reader.node->path[depth];
    if (is_last && depth == request_->shared_depth) return;
    if (node.writers[request_->array].empty()) continue;
    if (!node.is_loop) {
      charge(1);
      execute(node);
      continue;
    }
    Interval iterations = iterations_that_write(node, depth);
    if (is_last) iterations.high = std::min(iterations.high, reader.loops[depth]);
    if (iterations.low <= iterations.high) iterations = intersection(iterations, bounds_of(node));
    for (int64_t value = iterations.low; value <= iterations.high; ++value) {
      now.loops[depth] = value;
      walk(node.body, depth + 1, is_last && value == reader.loops[depth]);
    }
    if (is_last) return;
  }
}

Interval Replay::iterations_that_write(const ResolvedNode& loop, size_t depth) const {
  Interval hull = kEmpty;
  for (const ResolvedNode* writer : loop.writers[request_->array]) {
    Interval values;
    for (size_t axis = 0; axis < request_->subscripts.size(); ++axis) {
      values = intersection(values, solve(*writer, writer->target.operands[axis], request_->subscripts[axis],
                                          depth, now.loops));
    }
    if (values.low <= values.high) hull = {std::min(hull.low, values.low), std::max(hull.high, values.high)};
  }
  return hull;
}

void Replay::charge(double work) {
  work_ += work;
  if (work_ > most_work_) throw ReplayTooCostly();
}

}  // namespace tw
