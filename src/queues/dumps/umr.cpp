// umr prints registers by name. They are put back into a slot's block, so that one decoder serves every
// source.
#include <algorithm>
#include <utility>

#include "queues/dumps/readers.h"
#include "queues/dumps/registers.h"

namespace tw::queues::dumps {
namespace {

/// "ME 1 Pipe 0: INSTR_PTR ...".
struct EngineLine {
  int engine = 0;
  int pipe = 0;
};

class UmrReader : public Reader {
 public:
  explicit UmrReader(Capture& capture) : capture_(capture) {}

  std::optional<std::string_view> read(const Line& line) override {
    if (read_cpc(line)) return "umr -cpc";
    if (read_register(line)) return "umr registers";
    return std::nullopt;
  }

  std::optional<std::string_view> finish() override {
    end_pipe(std::nullopt);
    end_dump();
    end_bank();
    return std::nullopt;
  }

 private:
  bool read_cpc(const Line& line) {
    if (const auto heading = scan(line.text, "pipe %d queue %d vmid %d")) {
      end_block();
      const Slot slot{heading->integer(0), heading->integer(1)};
      if (!pipe_.empty() && pipe_.back().slot->pipe != slot.pipe) end_pipe(std::nullopt);
      block_ = {.place = line.place(), .slot = slot};
      set(words_, "cp_hqd_active", 1);
      set(words_, "cp_hqd_vmid", (*heading)[2]);
    } else if (const auto engine = scan(line.text, "me %d pipe %d : instr_ptr")) {
      end_pipe(EngineLine{engine->integer(0), engine->integer(1)});
      if (!dump_) dump_ = {.place = line.place(), .format = SlotFormat::UmrCpc};
    } else {
      return block_ && read_detail(line);
    }
    return true;
  }

  bool read_detail(const Line& line) {
    if (const auto ring = scan(line.text, "pq base %x rptr %x wptr %x")) {
      set(words_, "cp_hqd_pq_base", (*ring)[0] >> 8);
      set(words_, "cp_hqd_pq_base_hi", (*ring)[0] >> 40);
      set(words_, "cp_hqd_pq_rptr", (*ring)[1]);
      set(words_, "cp_hqd_pq_wptr_lo", (*ring)[2]);
      const auto control = scan(ring->rest, "cntl %x");
      if (control && !line.is_unfinished) set(words_, "cp_hqd_pq_control", (*control)[0]);
    } else if (const auto image = scan(line.text, "mqd %x deq_req")) {
      set(words_, "cp_mqd_base_addr", (*image)[0]);
      set(words_, "cp_mqd_base_addr_hi", (*image)[0] >> 32);
      if (const auto aql = scan(image->rest, "aql_control %x")) set(words_, "cp_hqd_aql_control", (*aql)[0]);
    } else if (line.has("hqd base")) {
      capture_.warn(block_->place, "this is a graphics queue, from `umr -cpg`, and is left out");
      block_.reset();
      words_.clear();
    } else {
      return false;
    }
    return true;
  }

  /// "amd744c.gfx1100.regCP_HQD_ACTIVE == 0x00000001". Only the command line, if it was pasted, has the slot.
  bool read_register(const Line& line) {
    if (line.has("umr")) {
      end_bank();
      auto bank = scan(line.text, "--sbank %d %d %d");
      if (!bank) bank = scan(line.text, "-sb %d %d %d");
      if (bank) bank_ = {.slot = Slot{bank->integer(1), bank->integer(2)}, .engine = bank->integer(0)};
    }
    const size_t start = std::min(line.text.find("cp_hqd_"), line.text.find("cp_mqd_"));
    if (start == std::string_view::npos) return false;
    const std::string_view text = line.text.substr(start);
    const std::optional<uint32_t> index = register_index(text.substr(0, text.find_first_of(" =")));
    auto value = scan(text, "== %x");
    if (!value) value = scan(text, "=> %x");
    if (!index || !value) return false;
    if (bank_words_.contains(*index)) end_bank();
    if (bank_words_.empty()) bank_.place = line.place();
    bank_words_[*index] = static_cast<uint32_t>((*value)[0]);
    return true;
  }

  static void set(Words& words, std::string_view name, uint64_t value) {
    words[*register_index(name)] = static_cast<uint32_t>(value);
  }

  void end_block() {
    if (!block_) return;
    block_->registers = decode_registers(std::exchange(words_, {}), 0);
    if (!block_->registers.ring_bytes || !block_->registers.mqd)
      capture_.warn(block_->place, "this block lacks a whole `PQ BASE` or `MQD` line");
    pipe_.push_back(*std::exchange(block_, std::nullopt));
    ++capture_.records;
  }

  /// An engine's line follows its pipe's blocks, but precedes them in older versions. The pipe says which.
  void end_pipe(std::optional<EngineLine> below) {
    end_block();
    for (SlotBlock& block : std::exchange(pipe_, {})) {
      for (const std::optional<EngineLine>& candidate : {above_, below}) {
        if (candidate && candidate->pipe == block.slot->pipe) block.engine = candidate->engine;
      }
      if (!block.engine) capture_.warn(block.place, "no `ME` line goes with this block: the dump is cut off");
      if (block.engine && !seen_.emplace(*block.engine, *block.slot).second) {
        end_dump();
        seen_.emplace(*block.engine, *block.slot);
      }
      if (!dump_) dump_ = {.place = block.place, .format = SlotFormat::UmrCpc};
      dump_->is_whole &= block.engine.has_value();
      dump_->blocks.push_back(std::move(block));
    }
    above_ = below;
  }

  void end_dump() {
    if (dump_) capture_.slot_dumps.push_back(*std::exchange(dump_, std::nullopt));
    seen_.clear();
  }

  void end_bank() {
    SlotBlock bank = std::exchange(bank_, {});
    if (bank_words_.empty()) return;
    bank.registers = decode_registers(std::exchange(bank_words_, {}), 0);
    if (!bank.registers.is_active) capture_.warn(bank.place, "these registers lack CP_HQD_ACTIVE");
    capture_.slot_dumps.push_back(
        {.place = bank.place, .format = SlotFormat::UmrRegisters, .blocks = {bank}, .is_whole = false});
    ++capture_.records;
  }

  Capture& capture_;
  std::optional<SlotDump> dump_;
  std::set<std::pair<int, Slot>> seen_;  // one that comes again starts another dump
  std::optional<EngineLine> above_;
  std::vector<SlotBlock> pipe_;  // whose engine is not yet known
  std::optional<SlotBlock> block_;
  Words words_;

  SlotBlock bank_;
  Words bank_words_;
};

}  // namespace

std::unique_ptr<Reader> umr_reader(Capture& capture) {
  return std::make_unique<UmrReader>(capture);
}

}  // namespace tw::queues::dumps
