// hqds, mqds and rls are headings with rows of words below them. The headings say which file it is.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "queues/dumps/hex_rows.h"
#include "queues/dumps/readers.h"

namespace tw::queues::dumps {
namespace {

// Word indices. Each further XCC's registers lie a multiple of kXccStride higher.
constexpr uint32_t kGfx9Slot = 0xc914 / 4;
constexpr uint32_t kGfx10Slot = 0xc824 / 4;
constexpr uint32_t kXccStride = 0x40000 / 4;
constexpr uint32_t kGfx8Masks = 0xb858 / 4;  // which gfx7 and gfx8 print before a slot
constexpr uint32_t kImageWords = 512;
constexpr uint32_t kSdmaImageWords = 128;
constexpr uint32_t kSlotInImage = 128;
constexpr uint32_t kStrideInImage = 226;  // cp_mqd_stride_size, set only on parts with XCCs
constexpr size_t kMostRunlistWords = 1 << 18;

/// Where a slot's registers start, even if its first rows are lost.
std::optional<uint32_t> start_of_slot(const HexRows& rows) {
  if (rows.empty()) return std::nullopt;
  if (rows.are_exactly(rows.first(), kSlotWords)) return rows.first();
  for (const uint32_t known : {kGfx9Slot, kGfx10Slot}) {
    const uint32_t offset = rows.first() % kXccStride - known;
    if (offset < kSlotWords) return rows.first() - offset;
  }
  return std::nullopt;
}

/// The kernel takes its slots a queue at a time across the pipes, and every XCC lists the rest. A cut leaves
/// some other shape.
bool has_every_slot(const SlotDump& dump) {
  std::map<int, std::set<Slot>> by_xcc;
  for (const SlotBlock& block : dump.blocks) by_xcc[block.xcc].insert(*block.slot);
  if (by_xcc.empty()) return dump.is_stopped;
  const std::set<Slot>& listed = by_xcc.begin()->second;
  const Slot last = *listed.rbegin();
  if (last != Slot{3, 7} && last != Slot{3, 3} && last != Slot{1, 3}) return false;
  const int pipes = last.pipe + 1;
  std::set<Slot> whole;
  for (int index = pipes * (last.queue + 1) - 1; index >= 0 && whole.size() < listed.size(); --index)
    whole.insert({index % pipes, index / pipes});
  return whole.contains({0, last.queue}) &&
         std::ranges::all_of(by_xcc, [&](const auto& xcc) { return xcc.second == whole; });
}

bool lacks_last_images(const MqdDump& dump) {
  return std::ranges::any_of(dump.queues, [&](const SavedQueue& queue) {
    const SavedQueue& last = dump.queues.back();
    return last.type == QueueType::Compute && queue.gpu_id == last.gpu_id &&
           queue.images.size() > last.images.size();
  });
}

class DebugfsReader : public Reader {
 public:
  explicit DebugfsReader(Capture& capture) : capture_(capture) {}

  std::optional<std::string_view> read(const Line& line) override {
    format_.reset();
    const std::optional<HexRow> row = rows_.parse(line);
    if (row) {
      add_row(*row, line);
    } else if (!read_slot_heading(line) && !read_queue_heading(line)) {
      read_node_heading(line);
    }
    if (format_) last_ = line.place();
    if (line.is_unfinished && (row ? !row->stub.empty() : starts_a_row(line))) break_ = line.number;
    return format_;
  }

  std::optional<std::string_view> finish() override {
    format_.reset();
    end_node(false);
    end_mqds();
    return format_;
  }

 private:
  enum class Section { Loose, Node, Slot, DriversOwn, Queue };

  void read_node_heading(const Line& line) {
    if (const auto match = scan(line.text, "node %d , gpu_id %x :")) {
      end_node(true);
      end_mqds();
      has_stray_rows_ = false;
      heading_ = {match->integer(0), static_cast<uint32_t>((*match)[1])};
      begin(Section::Node, line);
    } else if (scan(line.text, "no active runlist")) {
      capture_.runlists.push_back({.place = line.place(), .heading = heading_, .is_loaded = false});
      ++capture_.records;
      section_ = Section::DriversOwn;
      format_ = "rls";
    }
  }

  bool read_slot_heading(const Line& line) {
    const auto slot = scan(line.text, "cp pipe %d , queue %d");
    const bool is_stopped = section_ == Section::Node && line.has("device is stopped");
    if (!slot && !is_stopped && !scan(line.text, "hiq on mec %d") && !scan(line.text, "sdma engine %d , rlc"))
      return false;
    if (section_ == Section::Node && rows_.empty()) section_ = Section::DriversOwn;
    begin(slot ? Section::Slot : Section::DriversOwn, line);
    const auto instance = scan(line.text, "inst %d ,");
    block_ = {.place = line.place(), .xcc = instance ? instance->integer(0) : 0};
    if (slot) {
      block_.slot = {slot->integer(0), slot->integer(1)};
      if (slots_seen_.contains({block_.xcc, *block_.slot})) end_slots();
      slots_seen_.insert({block_.xcc, *block_.slot});
    }
    if (!slots_) {
      slots_ = {.place = line.place(), .heading = std::exchange(heading_, {})};
      slots_->is_whole = slots_->heading.gpu_id || line.has("hiq");
    }
    slots_->is_stopped |= is_stopped;
    format_ = "hqds";
    return true;
  }

  bool read_queue_heading(const Line& line) {
    const auto process = scan(line.text, "process %d pasid %n :");
    const auto compute = scan(line.text, "compute queue on device %x");
    const auto device = compute ? compute : scan(line.text, "sdma queue on device %x");
    if (!process && !device && !scan(line.text, "diq on device %x")) return false;
    end_node(true);
    if (process && pids_seen_.contains(process->integer(0))) end_mqds();
    if (!mqds_) mqds_ = {.place = line.place(), .is_whole = !std::exchange(has_stray_rows_, false)};
    format_ = "mqds";
    begin(Section::DriversOwn, line);
    if (process) {
      // Newer drivers have a PASID for each GPU, and print the pid again in its place.
      const bool is_pasid = (*process)[1] != (*process)[0] || line.has("pasid 0x");
      owner_ = {process->integer(0), is_pasid ? std::optional(process->integer(1)) : std::nullopt};
      pids_seen_.insert(process->integer(0));
    } else if (device && line.is_unfinished) {
      mark_cut(*mqds_, line.number, "the file ends within this heading");
    } else if (device) {
      if (!owner_.pid) mark_cut(*mqds_, line.number, "this queue has no `Process` line above it");
      mqds_->queues.push_back({.place = line.place(),
                               .owner = owner_,
                               .gpu_id = static_cast<uint32_t>((*device)[0]),
                               .type = compute ? QueueType::Compute : QueueType::Sdma});
      ++capture_.records;
      section_ = Section::Queue;
      is_first_image_ = true;
    }
    return true;
  }

  void add_row(const HexRow& row, const Line& line) {
    if (section_ == Section::DriversOwn) return;
    if (section_ == Section::Queue) {
      if (!rows_.goes_on_with(row)) end_image();
      if (row.index >= kImageWords * 2) begin(Section::Loose, line);
    } else if (!rows_.goes_on_with(row) || rows_.words().size() > kMostRunlistWords) {
      begin(Section::Loose, line);
    } else if (section_ == Section::Loose && rows_.empty()) {
      start_ = line.place();
    }
    rows_.add(row, line);
    if (section_ == Section::Node) format_ = "rls";
  }

  void begin(Section section, const Line& line) {
    end_section(true);
    section_ = section;
    start_ = line.place();
  }

  void end_section(bool is_followed) {
    if (section_ == Section::Slot) end_slot();
    if (section_ == Section::Queue) end_image();
    if (section_ == Section::Node || (section_ == Section::Loose && !rows_.empty())) end_runlist(is_followed);
    rows_ = {};
    section_ = Section::Loose;
  }

  void end_slot() {
    const std::optional<uint32_t> start = start_of_slot(rows_);
    if (start) block_.registers = decode_registers(rows_.words(), *start);
    slots_->is_gfx9 |= start && *start % kXccStride == kGfx9Slot;
    if (!rows_.empty() && rows_.first() == kGfx8Masks) {
      block_.registers = {};
      if (slots_->is_whole) mark_cut(*slots_, start_.line, "registers of gfx7 and gfx8 are not decoded");
    } else if (!start || !rows_.are_exactly(*start, kSlotWords)) {
      mark_cut(*slots_, start ? rows_.line_of_damage(*start) : start_.line,
               fmt::format("pipe {}, queue {} has {} of its {} registers", block_.slot->pipe,
                           block_.slot->queue, rows_.words().size(), kSlotWords));
    }
    slots_->blocks.push_back(block_);
    ++capture_.records;
  }

  void end_image() {
    SavedQueue& queue = mqds_->queues.back();
    const bool is_compute = queue.type == QueueType::Compute;
    const Words& words = rows_.words();
    const Registers image = is_compute ? decode_registers(words, kSlotInImage) : decode_sdma_image(words);
    const uint32_t size = is_compute ? kImageWords : kSdmaImageWords;
    if (words.size() < size || !rows_.are_exactly(0, words.size())) {
      mark_cut(*mqds_, words.empty() ? start_.line : rows_.line_of_damage(0),
               fmt::format("this queue's image has {} of its {} words", words.size(), size));
    }
    if (std::exchange(is_first_image_, false)) {
      queue.registers = image;
      queue.is_mi300 = is_compute && words.contains(kStrideInImage) && words.at(kStrideInImage) != 0;
    }
    if (is_compute && image.ring && image.ring != queue.registers.ring) {
      mark_cut(*mqds_, rows_.lines().begin()->second,
               "this image is of another queue, whose heading is lost");
    } else if (image.mqd) {
      queue.images.push_back(*image.mqd);
    }
    rows_ = {};
  }

  void end_runlist(bool is_followed) {
    const bool has_heading = section_ == Section::Node;
    Runlist runlist{.place = start_, .heading = has_heading ? heading_ : NodeHeading{}};
    std::optional<int64_t> damage = decode_runlist(rows_.words(), rows_.lines(), runlist);
    if (!damage && !runlist.chain && rows_.may_go_on()) damage = break_;
    if (runlist.processes.empty() && !runlist.chain && !has_heading) {
      capture_.warn(start_, "these rows of words have no heading above them, and are left out");
      if (mqds_) mqds_->is_whole = false;
      has_stray_rows_ = !mqds_;
      return;
    }
    runlist.may_go_on = !is_followed && !runlist.chain && rows_.may_go_on();
    if (rows_.empty()) {
      capture_.warn(start_, "nothing follows this heading: the dump is cut off");
    } else if (damage) {
      capture_.warn({start_.file, *damage}, "the runlist is cut or damaged here; its whole packets are used");
    } else if (!has_heading) {
      capture_.warn(start_, "this runlist has no `Node` line above it to name its GPU");
    }
    runlist.is_whole = !rows_.empty() && !damage;
    runlist.last_line = rows_.empty() ? start_.line : rows_.lines().rbegin()->second;
    capture_.records += static_cast<int64_t>(rows_.lines().size()) + 1;
    capture_.runlists.push_back(std::move(runlist));
    format_ = format_.value_or("rls");
  }

  void end_slots() {
    slots_seen_.clear();
    if (!slots_) return;
    if (!slots_->heading.gpu_id) capture_.warn(slots_->place, "no `Node` line above names these slots' GPU");
    if (slots_->is_whole && !has_every_slot(*slots_))
      mark_cut(*slots_, last_.line, "the list of slots that ends here is incomplete");
    capture_.slot_dumps.push_back(*std::exchange(slots_, std::nullopt));
    ++capture_.records;
  }

  void end_node(bool is_followed) {
    end_section(is_followed);
    end_slots();
    heading_ = {};
  }

  void end_mqds() {
    if (!mqds_) return;
    if (mqds_->is_whole && lacks_last_images(*mqds_))
      mark_cut(*mqds_, mqds_->queues.back().place.line, "this queue has fewer XCCs' images than the others");
    capture_.mqd_dumps.push_back(*std::exchange(mqds_, std::nullopt));
    ++capture_.records;
    pids_seen_.clear();
    owner_ = {};
  }

  template <typename Dump>
  void mark_cut(Dump& dump, int64_t line, std::string why) {
    dump.is_whole = false;
    capture_.warn({dump.place.file, line}, std::move(why));
  }

  Capture& capture_;
  std::optional<std::string_view> format_;
  Section section_ = Section::Loose;
  Place start_;                   // of the section
  Place last_;                    // the last line of a known format
  std::optional<int64_t> break_;  // the last line, if it breaks off
  HexRows rows_;
  NodeHeading heading_;

  std::optional<SlotDump> slots_;
  std::set<std::pair<int, Slot>> slots_seen_;  // one that comes again starts another dump
  SlotBlock block_;

  std::optional<MqdDump> mqds_;
  std::set<int> pids_seen_;  // likewise
  Owner owner_;
  bool is_first_image_ = false;
  bool has_stray_rows_ = false;  // which may be the end of a queue whose start is lost
};

}  // namespace

std::unique_ptr<Reader> debugfs_reader(Capture& capture) {
  return std::make_unique<DebugfsReader>(capture);
}

}  // namespace tw::queues::dumps
