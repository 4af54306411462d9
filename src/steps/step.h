// What a step is made of. Each step is one function in its own file, listed in table.cpp. It reads its
// arguments, edits the program in place and calls `refuse` if it cannot prove the edit right; a refused
// program is thrown away, so a step need not undo anything.
#pragma once

#include "analysis/conflicts.h"
#include "steps/schedule.h"
#include "support/error.h"

namespace tw {

/// The most unused elements at the end of a row.
constexpr int64_t kMostPadding = 4096;

/// Travels from a step to `try_schedule`, which turns it into a Refusal.
struct Refused {
  std::string reason;
  std::string remedy;
};

/// Both are sentences without the final full stop, unless they end in a suggestion.
[[noreturn]] void refuse(std::string reason, std::string remedy = "");

/// A node of the tree, named so that it can be found again after edits: the one at `depth` on the way to a
/// statement.
struct Path {
  std::string statement;
  size_t depth = 0;
};

/// "NAME" or "NAME[loop,loop]".
struct BufferName {
  std::string name;
  std::optional<std::vector<std::string>> layout;
};

/// The words of a step after its name. Options (`pad=4`) may stand anywhere; the rest are read in order.
class StepArguments {
 public:
  StepArguments(const Program& program, const Step& step, std::string_view usage);

  [[nodiscard]] bool empty() const { return next_ == words_.size(); }
  [[nodiscard]] bool at(std::string_view keyword) const { return !empty() && words_[next_] == keyword; }
  [[nodiscard]] bool at_last() const { return next_ + 1 >= words_.size(); }
  [[nodiscard]] bool at_number() const;
  /// Whether all that is left is `as NAME`. Elsewhere in a list of loops, `as` is the name of one.
  [[nodiscard]] bool at_new_name() const;
  /// Skips the next word if it is `keyword`.
  bool accept(std::string_view keyword);
  void expect(std::string_view keyword);
  std::string word(std::string_view what);
  int64_t number(std::string_view what, int64_t least, int64_t most);
  int64_t option(const std::string& name, int64_t fallback, int64_t least, int64_t most);
  /// Skips the last word if it is `flag`, follows another word and names no loop that is not named yet.
  bool trailing_flag(const std::string& flag);

  /// `i` is every loop of that name; `mm.i` is the one around statement mm.
  std::vector<Path> loops();
  /// As `loops`, but there has to be only one; of several, the one around a statement that `fits` is taken.
  Path loop(const std::function<bool(const Site&)>& fits);
  /// The remaining words as loops of one nest. Gives their names, and every statement that is inside them
  /// all.
  std::pair<std::vector<std::string>, std::vector<std::string>> nested_loops();
  std::string statement();
  std::string array();
  std::string temporary();
  /// A name that nothing else has, if the next word is `as`; else one made from `fallback`.
  BufferName new_buffer(const std::string& fallback);
  std::optional<Memory> memory();
  /// The option `swizzle=BYTES`, for a temporary that is otherwise as given.
  int swizzle(const Temporary& temporary);

  /// Refuses if a word or an option was not used.
  void finish() const;
  [[noreturn]] void refuse_usage(const std::string& reason) const;

 private:
  [[nodiscard]] std::vector<Path> find_loops(const std::string& reference) const;
  [[nodiscard]] int64_t parse_number(const std::string& text, std::string_view what, int64_t least,
                                     int64_t most) const;

  const Program& program_;
  std::string_view usage_;
  std::vector<std::string> words_;
  std::map<std::string, std::string> options_;
  size_t next_ = 0;
};

namespace steps {

void split(Program& program, StepArguments& arguments);
void reorder(Program& program, StepArguments& arguments);
void fuse(Program& program, StepArguments& arguments);
void fission(Program& program, StepArguments& arguments);
void compute_at(Program& program, StepArguments& arguments);
void sink(Program& program, StepArguments& arguments);
void inline_statement(Program& program, StepArguments& arguments);
void extract(Program& program, StepArguments& arguments);
void stage(Program& program, StepArguments& arguments);
void collect(Program& program, StepArguments& arguments);
void rfactor(Program& program, StepArguments& arguments);
void factor(Program& program, StepArguments& arguments);
void hoist(Program& program, StepArguments& arguments);
void online(Program& program, StepArguments& arguments);
void trim(Program& program, StepArguments& arguments);
void fold_scale(Program& program, StepArguments& arguments);
void transpose(Program& program, StepArguments& arguments);
void storage(Program& program, StepArguments& arguments);
void unroll(Program& program, StepArguments& arguments);
void vectorize(Program& program, StepArguments& arguments);
void parallel(Program& program, StepArguments& arguments);
void grid(Program& program, StepArguments& arguments);
void bind(Program& program, StepArguments& arguments);
void prefetch(Program& program, StepArguments& arguments);
void ring(Program& program, StepArguments& arguments);
void speculate(Program& program, StepArguments& arguments);
void narrow(Program& program, StepArguments& arguments);
void split_operands(Program& program, StepArguments& arguments);
void tensorize(Program& program, StepArguments& arguments);
void tma(Program& program, StepArguments& arguments);
void role(Program& program, StepArguments& arguments);
void cluster(Program& program, StepArguments& arguments);
void lag(Program& program, StepArguments& arguments);
void turns(Program& program, StepArguments& arguments);
void atomic(Program& program, StepArguments& arguments);
void privatize(Program& program, StepArguments& arguments);
void stream(Program& program, StepArguments& arguments);
void reuse(Program& program, StepArguments& arguments);
void collapse(Program& program, StepArguments& arguments);
void skew(Program& program, StepArguments& arguments);
void reverse(Program& program, StepArguments& arguments);
void rename(Program& program, StepArguments& arguments);
void fix(Program& program, StepArguments& arguments);
void layout(Program& program, StepArguments& arguments);
void precompute(Program& program, StepArguments& arguments);

}  // namespace steps
}  // namespace tw
