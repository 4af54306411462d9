#include "sim/tma.h"

#include <cstring>

#include "sim/copies.h"
#include "support/algorithm.h"

namespace tw::sim {
namespace {

using Fault = SimulationFault::Kind;

// From the driver's manual for cuTensorMapEncodeTiled, and the PTX ISA's for cp.async.bulk.tensor.
constexpr size_t kLargestRank = 5;
constexpr int64_t kLargestBox = 256;
constexpr int64_t kBoxAlignment = 128;
constexpr int64_t kSwizzleRows = 8;

}  // namespace

Tma::Tma(Monitor& monitor, Signals& signals, const Kernel* kernel) : monitor_(monitor), signals_(signals) {
  if (kernel == nullptr) return;
  blocks_ = kernel->cluster;
  for (const TensorMap& map : kernel->maps) check(maps_.emplace_back(encode(map)));
}

Tma::Map Tma::encode(const TensorMap& map) const {
  const std::vector<Region>& regions = monitor_.memories().regions();
  const auto region = std::ranges::find(regions, map.buffer, &Region::name);
  ensure(region != regions.end(), "no buffer is called " + map.buffer);
  const std::vector<int64_t>& shape = region->shape;
  ensure(
      !shape.empty() && map.dimensions.size() == shape.size() && map.dimensions[0].axis + 1 == shape.size(),
      map.name + " must have each axis of its buffer, the last one first");
  Map result{map.name, &*region, {}, map.swizzle, region->element_bytes};
  for (const TensorMap::Dimension& dimension : map.dimensions) {
    const int64_t extent = monitor_.memories().evaluate(dimension.extent);
    if (extent > std::max<int64_t>(shape.at(dimension.axis), 0)) {
      monitor_.raise(Fault::Illegal, fmt::format("tensor map {} has an extent of {} on axis {} of {}.",
                                                 map.name, extent, dimension.axis, region->element(shape)));
    }
    int64_t stride = region->element_bytes;
    for (size_t axis = dimension.axis + 1; axis < shape.size(); ++axis) stride *= shape[axis];
    result.dimensions.push_back({extent, dimension.box, stride});
    result.box_bytes *= dimension.box;
  }
  return result;
}

void Tma::check(const Map& map) const {
  const auto require = [&](bool holds, Fault kind, const std::string& problem) {
    if (!holds)
      monitor_.raise(kind, fmt::format("tensor map {} of {} {}.", map.name, map.region->name, problem));
  };
  require(map.dimensions.size() <= kLargestRank, Fault::Illegal,
          fmt::format("has {} dimensions, but TMA takes at most {}", map.dimensions.size(), kLargestRank));
  require(contains(std::array{0, 32, 64, 128}, map.swizzle), Fault::Illegal,
          fmt::format("has a swizzle of {} bytes, but TMA has only 32, 64 and 128", map.swizzle));
  require(map.region->memory->alignment >= kPieceBytes && map.region->offset % kPieceBytes == 0,
          Fault::Misaligned, "is not known to start at a multiple of 16 bytes");
  for (const Dimension& dimension : map.dimensions) {
    require(dimension.box >= 1 && dimension.box <= kLargestBox, Fault::Illegal,
            fmt::format("has a box of {}, but TMA takes from 1 to {}", dimension.box, kLargestBox));
    require(&dimension == map.dimensions.data() || dimension.stride % kPieceBytes == 0, Fault::Misaligned,
            fmt::format("has a stride of {} bytes, which is no multiple of 16", dimension.stride));
  }
  const int64_t row = map.dimensions[0].box * map.region->element_bytes;
  require(row % kPieceBytes == 0, Fault::Illegal,
          fmt::format("has a box with rows of {} bytes, which is no multiple of 16", row));
  require(map.swizzle == 0 || row <= map.swizzle, Fault::Illegal,
          fmt::format("has a box with rows of {} bytes, wider than its swizzle of {}", row, map.swizzle));
  require(map.region->offset + map.region->bytes <= map.region->memory->size, Fault::OutOfBounds,
          "reaches beyond " + map.region->memory->name);
}

std::vector<Tma::Piece> Tma::pieces_of(const Thread& thread, const TensorCopy& copy) const {
  const Map& map = maps_[copy.map];
  const int64_t element_bytes = map.region->element_bytes;
  if (std::ranges::any_of(map.dimensions, [](const Dimension& dimension) { return dimension.extent < 1; })) {
    monitor_.raise(Fault::Illegal, monitor_.describe(thread, copy.global, "copies", "a box of " + map.name) +
                                       ", but an empty array has no tensor map.");
  }
  const int64_t first = thread.integer(copy.coordinates[0]) * element_bytes;
  if (first % kPieceBytes != 0) {
    monitor_.raise(
        Fault::Misaligned,
        fmt::format("{}, but its rows start at byte {}, which is no multiple of 16.",
                    monitor_.describe(thread, copy.global, "copies", "a box of " + map.name), first));
  }
  const int64_t alignment = std::max(kBoxAlignment, kSwizzleRows * map.swizzle);
  const int64_t footprint = round_up(map.box_bytes, std::max(map.swizzle, 1));
  int64_t shared = monitor_.locate_cell(thread, copy.shared, footprint, alignment).begin;

  const int64_t row_bytes = map.dimensions[0].box * element_bytes;
  const int64_t limit = map.dimensions[0].extent * element_bytes;
  std::vector<Piece> pieces;
  pieces.reserve(map.box_bytes / kPieceBytes);
  for (int64_t row = 0; row < map.box_bytes / row_bytes; ++row) {
    bool is_inside = true;
    int64_t start = map.region->offset;
    int64_t rest = row;
    for (size_t i = 1; i < map.dimensions.size(); ++i) {
      const Dimension& dimension = map.dimensions[i];
      const int64_t coordinate = thread.integer(copy.coordinates[i]) + rest % dimension.box;
      rest /= dimension.box;
      is_inside = is_inside && coordinate >= 0 && coordinate < dimension.extent;
      start += coordinate * dimension.stride;
    }
    for (int64_t at = first; at < first + row_bytes; at += kPieceBytes, shared += kPieceBytes) {
      const bool has_data = is_inside && at >= 0 && at < limit;
      pieces.push_back({swizzled(shared, map.swizzle),
                        has_data ? Span{start + at, start + std::min(at + kPieceBytes, limit)} : Span{}});
    }
  }
  return pieces;
}

void Tma::load(const Thread& thread, const TensorCopy& copy) {
  const int64_t ranks = copy.ranks ? thread.integer(*copy.ranks) : 1 << thread.rank;
  if (ranks <= 0 || ranks >= 1 << blocks_) {
    monitor_.raise(Fault::Illegal,
                   fmt::format("{}, but the mask {:#b} does not fit a cluster of {}.",
                               monitor_.describe(thread, copy.global, "multicasts", maps_[copy.map].name),
                               ranks, blocks_));
  }
  const std::vector<Piece> pieces = pieces_of(thread, copy);
  for (int rank = 0; rank < blocks_; ++rank) {
    if ((ranks >> rank & 1) == 0) continue;
    const Agent agent = signals_.agent(thread, copy.signal, rank);
    const Event read = monitor_.event(thread, copy.global, agent);
    const Event write = monitor_.event(thread, copy.shared, agent);
    const int64_t shift = (rank - thread.rank) * monitor_.region_of(copy.shared).memory->block_stride;
    for (const Piece& piece : pieces) {
      std::byte* to =
          monitor_.write(thread, write, {piece.shared + shift, piece.shared + shift + kPieceBytes});
      std::memset(to, 0, kPieceBytes);
      const int64_t bytes = piece.global.end - piece.global.begin;
      if (bytes > 0) std::memcpy(to, monitor_.read(thread, read, piece.global), bytes);
    }
    monitor_.require_before_exit(rank, write);
    signals_.deliver(thread, copy.signal, rank, maps_[copy.map].box_bytes);
  }
}

void Tma::store(Thread& thread, const TensorCopy& copy) {
  if (std::ranges::any_of(copy.coordinates, [&](Register source) { return thread.integer(source) < 0; })) {
    monitor_.raise(Fault::Illegal,
                   monitor_.describe(thread, copy.global, "stores", "a box of " + maps_[copy.map].name) +
                       ", but only a load may start at a negative coordinate.");
  }
  const Event read =
      monitor_.event(thread, copy.shared, agent_of(monitor_.clock(), thread.unfinished.tensor_stores));
  // A wait tells only that shared memory has been read.
  const Event write = monitor_.event(thread, copy.global, kNobody);
  for (const Piece& piece : pieces_of(thread, copy)) {
    if (piece.global.end == piece.global.begin) continue;
    // An H100 stores the whole of a piece that the extent cuts.
    const std::byte* from = monitor_.read(thread, read, {piece.shared, piece.shared + kPieceBytes});
    std::memcpy(monitor_.write(thread, write, {piece.global.begin, piece.global.begin + kPieceBytes}), from,
                kPieceBytes);
  }
  monitor_.require_before_exit(thread.rank, read);
}

}  // namespace tw::sim
