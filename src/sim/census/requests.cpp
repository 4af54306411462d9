#include "sim/census/requests.h"

#include "sim/census/translator.h"
#include "support/algorithm.h"

namespace tw::census {
namespace {

constexpr int kIterationsShown = 16;
constexpr int64_t kRowsShown = 32;

Box with_counter(Box point, const Scope& scope, int64_t value) {
  point[scope.counter] = {value, value};
  return point;
}

class Requester {
 public:
  Requester(const Module& module, const Census& census, const Access& access)
      : module_(module),
        census_(census),
        formulas_(census.formulas),
        access_(access),
        buffer_(module.buffers.at(access.cell->name)),
        shape_(shape_of(buffer_)) {}

  Request at(const Box& point) && {
    request_.point = point;
    request_.loop = enclosing([&](const Scope& scope) {
      return scope.kind == Scope::Kind::Loop && formulas_.value(scope.times, point) > 1;
    });
    const Scope* threads = enclosing([](const Scope& scope) { return scope.kind == Scope::Kind::Threads; });
    if (access_.means == Means::Tma && buffer_.space != Space::Shared) {
      add_rows();
    } else if (access_.means == Means::Tma || access_.means == Means::Wgmma) {
      return std::move(request_);
    } else if (threads != nullptr && threads->kernel->threads > 1) {
      add_runs(Request::Across::Warp, *threads, module_.warp_size);
    } else if (access_.cell->lanes > 1 || access_.broadcast_lanes > 0 || !access_.gather.empty()) {
      add_vector();
    } else if (request_.loop != nullptr) {
      add_runs(Request::Across::Iterations, *request_.loop, kIterationsShown);
    } else {
      start(Request::Across::Iterations, 1);
      add(0, lane_at(access_, point));
    }
    find_step();
    return std::move(request_);
  }

 private:
  [[nodiscard]] const Scope* enclosing(const std::function<bool(const Scope&)>& wanted) const {
    for (int scope = access_.scope; scope > 0; scope = census_.scopes[scope].parent) {
      if (wanted(census_.scopes[scope])) return &census_.scopes[scope];
    }
    return nullptr;
  }

  [[nodiscard]] bool runs_at(const Access& access, const Box& point) const {
    for (int number = access.scope; number > 0; number = census_.scopes[number].parent) {
      const Scope& scope = census_.scopes[number];
      if (formulas_.trust_of(scope.times) == Trust::Unknown) continue;
      const int64_t earlier = scope.kind == Scope::Kind::Condition ? 0 : point[scope.counter].low;
      if (formulas_.value(scope.times, point) <= earlier) return false;
    }
    return true;
  }

  [[nodiscard]] int64_t address_of(const std::vector<int64_t>& subscripts) const {
    int64_t index = 0;
    for (size_t axis = 0; axis < shape_.size(); ++axis) index = index * shape_[axis] + subscripts[axis];
    return (buffer_.offset ? evaluate(buffer_.offset, {}) : 0) + index * bytes_of(buffer_.type);
  }

  [[nodiscard]] std::optional<Lane> lane_at(const Access& access, const Box& point) const {
    if (!runs_at(access, point)) return std::nullopt;
    const int64_t elements =
        access.lane_count ? formulas_.value(*access.lane_count, point) : access.cell->lanes;
    if (elements <= 0) return std::nullopt;
    Lane lane{.bytes = std::min<int64_t>(elements, access.cell->lanes) * bytes_of(buffer_.type)};
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      const int64_t subscript = formulas_.value(access.subscripts[axis], point);
      const bool is_guess = formulas_.trust_of(access.subscripts[axis]) >= Trust::Data;
      lane.subscripts.push_back(is_guess ? floor_mod(subscript, std::max<int64_t>(shape_[axis], 1))
                                         : subscript);
    }
    lane.address = address_of(lane.subscripts);
    return lane;
  }

  void start(Request::Across across, int64_t lanes) {
    request_.across = across;
    request_.lane_count = static_cast<int>(lanes);
  }

  void add(int number, std::optional<Lane> lane) {
    if (!lane) return;
    lane->number = number;
    request_.lanes.push_back(std::move(*lane));
  }

  /// The aligned group of runs of `scope` that holds the point.
  void add_runs(Request::Across across, const Scope& scope, int group) {
    const int64_t first = request_.point[scope.counter].low / group * group;
    const bool is_known = formulas_.trust_of(scope.times) != Trust::Unknown;
    const int64_t left = is_known ? formulas_.value(scope.times, request_.point) - first : group;
    start(across, across == Request::Across::Warp ? group : std::min<int64_t>(left, group));
    for (int lane = 0; lane < request_.lane_count; ++lane)
      add(lane, lane_at(access_, with_counter(request_.point, scope, first + lane)));
  }

  void add_vector() {
    const int64_t element_bytes = bytes_of(buffer_.type);
    start(Request::Across::Vector,
          std::max<int64_t>({std::ssize(access_.gather), access_.broadcast_lanes, access_.cell->lanes}));
    const std::optional<Lane> whole = lane_at(access_, request_.point);
    for (int number = 0; number < request_.lane_count; ++number) {
      if (number < std::ssize(access_.gather)) {
        add(number, lane_at(census_.accesses[access_.gather[number]], request_.point));
      } else if (access_.cell->lanes == 1) {
        add(number, whole);
      } else if (whole && number * element_bytes < whole->bytes) {
        Lane lane{0, whole->subscripts, whole->address + number * element_bytes, element_bytes};
        lane.subscripts.back() += number;
        add(number, std::move(lane));
      }
    }
  }

  void add_rows() {
    const std::vector<TensorMap::Dimension>& dimensions = access_.map->dimensions;
    const auto rows = std::find_if(dimensions.begin() + 1, dimensions.end(),
                                   [](const TensorMap::Dimension& dimension) { return dimension.box > 1; });
    start(Request::Across::Box, rows == dimensions.end() ? 1 : std::min(rows->box, kRowsShown));
    std::optional<Lane> row = lane_at(access_, request_.point);
    for (int number = 0; row && number < request_.lane_count; ++number) {
      row->address = address_of(row->subscripts);
      row->bytes = dimensions.front().box * bytes_of(buffer_.type);
      add(number, row);
      if (rows != dimensions.end()) ++row->subscripts[rows->axis];
    }
  }

  void find_step() {
    if (request_.loop == nullptr) return;
    const Box& point = request_.point;
    const std::optional<Lane> now = lane_at(access_, point);
    const std::optional<Lane> next =
        lane_at(access_, with_counter(point, *request_.loop, point[request_.loop->counter].low + 1));
    if (now && next) request_.step = next->address - now->address;
  }

  const Module& module_;
  const Census& census_;
  const Formulas& formulas_;
  const Access& access_;
  const Buffer& buffer_;
  std::vector<int64_t> shape_;
  Request request_;
};

}  // namespace

Request request_at(const Module& module, const Census& census, const Access& access, const Box& point) {
  return Requester(module, census, access).at(point);
}

}  // namespace tw::census
