// Random kernels whose results are exact, in any order, on the small whole numbers of common/trial.h.
//
// A kernel is a few nests, each of which may read what earlier ones wrote. Every iname stays within one of
// the sizes, and so does every integer input, so either can be a subscript. The text is built by braced lists
// and separate statements, whose order of evaluation is the same with every compiler.
#pragma once

#include <cmath>
#include <utility>

#include "fuzz/dice.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/text.h"

namespace tw {

class KernelWriter {
 public:
  /// No size of a sample may be larger.
  static constexpr double kLargestSample = 17;

  explicit KernelWriter(Dice& dice) : dice_(dice) {}

  /// Empty if its values could grow too large for f32 to hold them exactly.
  std::string write() && {
    for (size_t nests = 1 + dice_.below(3); nests > 0; --nests) add_nest(nests == 1);
    return largest_ < 1 << 23 ? declarations_ + statements_ : "";
  }

 private:
  struct Iname {
    std::string name;
    std::string size;
  };
  using Inames = std::vector<Iname>;

  struct Term {
    std::string text;
    double bound = 0;  // of its magnitude
  };

  /// An array, or a rule.
  struct Source {
    std::string name;
    std::vector<std::string> sizes;
    double bound = 0;
    bool is_rule = false;
  };

  static std::string text(const std::vector<std::string>& parts) { return join(parts, ""); }

  static std::string list(const Inames& inames, std::string Iname::*part = &Iname::name) {
    std::vector<std::string> names;
    for (const Iname& iname : inames) names.push_back(iname.*part);
    return join(names, ",");
  }

  std::string fresh(const std::string& stem) { return stem + std::to_string(++names_) + "_"; }

  Source declare(const std::string& stem, const std::string& type, const Inames& axes, double bound) {
    Source array{fresh(stem), {}, bound};
    for (const Iname& axis : axes) array.sizes.push_back(axis.size);
    declarations_ += text({"arg ", array.name, ": ", type, "[", list(axes, &Iname::size), "]",
                           axes.size() > 1 && dice_.one_in(8) ? " column_major" : "", "\n"});
    return array;
  }

  void add_statement(const std::string& statement, double bound) {
    largest_ = std::max(largest_, bound);
    const std::string earlier = last_id_;
    last_id_ = fresh("s");
    statements_ += text({statement, " {id=", last_id_, ", dep=*", earlier, "}\n"});
  }

  Inames some_of(const Inames& inames, size_t least) {
    Inames chosen = dice_.one_in(3) ? dice_.shuffled(inames) : inames;
    while (chosen.size() > least && dice_.one_in(3))
      chosen.erase(chosen.begin() + static_cast<ptrdiff_t>(dice_.below(chosen.size())));
    return chosen;
  }

  // Domains.

  Iname add_whole_iname() {
    Iname iname{fresh("i"), dice_.pick({"m", "n", "l"})};
    declarations_ += fmt::format("domain {{[{0}]: 0<={0}<{1}}}\n", iname.name, iname.size);
    return iname;
  }

  // Its range may depend on `outer`, in which the statements at hand have to be.
  Iname add_iname(const Inames& outer) {
    const size_t kind = dice_.below(outer.empty() ? 2 : 7);
    if (kind == 0) return add_whole_iname();
    Iname iname{fresh("k"), dice_.pick({"m", "n", "l"})};
    std::string range = dice_.pick({"1<=#<@", "0<=#<@-1", "0<=#<3 and #<@"});
    if (kind == 2) {
      const std::string starts =
          declare("start", "i32", {outer.front()}, 0).name + "[" + outer.front().name + "]";
      const std::string first = fresh("first");
      const std::string last = fresh("last");
      add_statement(text({"<> ", first, " = ", starts, " // 2"}), 0);
      add_statement(text({"<> ", last, " = ", gathered_index(outer)}), 0);
      range = text({first, "<=#<", last});
    } else if (kind > 2) {
      const Iname other = dice_.pick(outer);
      iname.size = other.size;
      range = spelled(
          dice_.pick({"0<=#<=$", "0<=#<$", "$<#<@", "$-2<=#<=$+1 and 0<=#<@", "0<=#<@ and (#+$) mod 2 = 0"}),
          '$', other.name);
    }
    declarations_ += text(
        {"domain {[", iname.name, "]: ", spelled(spelled(range, '#', iname.name), '@', iname.size), "}\n"});
    return iname;
  }

  static std::string spelled(const std::string& pattern, char mark, const std::string& word) {
    std::string result;
    for (const char c : pattern) result += c == mark ? word : std::string(1, c);
    return result;
  }

  // Expressions.

  std::string gathered_index(const Inames& scope) {
    const Inames axes = some_of(scope, 1);
    return text({declare("at", dice_.pick({"i32", "i32", "i64", "u8"}), axes, 0).name, "[", list(axes), "]"});
  }

  Term read(const Source& source, const Inames& scope) {
    std::vector<std::string> subscripts;
    std::vector<std::string> conditions;
    for (const std::string& size : source.sizes) {
      Inames fitting = scope;
      std::erase_if(fitting, [&](const Iname& iname) { return iname.size != size; });
      if (fitting.empty() || dice_.one_in(12)) {
        subscripts.push_back(gathered_index(scope));
        continue;
      }
      const std::string name = dice_.pick(fitting).name;
      const std::string form =
          dice_.one_in(2) ? "#" : dice_.pick({"#", "@-1-#", "#//2", "(#+1)%@", "#-1", "#+1"});
      subscripts.push_back(spelled(spelled(form, '#', name), '@', size));
      if (form == "#-1") conditions.push_back(name + " > 0");
      if (form == "#+1") conditions.push_back(text({name, " + 1 < ", size}));
    }
    std::string access = source.name;
    if (!subscripts.empty())
      access += text({source.is_rule ? "(" : "[", join(subscripts, ","), source.is_rule ? ")" : "]"});
    if (!conditions.empty()) access = text({"(", access, " if ", join(conditions, " and "), " else 1)"});
    return {access, source.bound};
  }

  Term new_input(const Inames& scope) {
    const Inames axes = some_of(scope, 1);
    const std::string type = dice_.one_in(2) ? "f32" : dice_.pick({"f64", "f16", "i32", "i64", "i8", "u8"});
    const Source input = declare("x", type, axes,
                                 type == "u8"          ? 256
                                 : type.front() == 'f' ? 3
                                                       : kLargestSample);
    sources_.push_back(input);
    return dice_.one_in(4) ? read(input, scope) : Term{text({input.name, "[", list(axes), "]"}), input.bound};
  }

  Term new_rule(const Inames& scope) {
    Inames parameters = some_of(scope, 1);
    for (Iname& parameter : parameters) parameter.name = fresh("p");
    const Term body = value(parameters, 1, false);
    Source rule{fresh("rule"), {}, body.bound, true};
    for (const Iname& parameter : parameters) rule.sizes.push_back(parameter.size);
    declarations_ += text({rule.name, "(", list(parameters), ") := ", body.text, "\n"});
    sources_.push_back(rule);
    return {text({read(rule, scope).text, " - ", read(rule, scope).text}), 2 * rule.bound};
  }

  Term leaf(const Inames& scope) {
    if (dice_.one_in(8)) return {dice_.pick(scope).name, kLargestSample};
    if (dice_.one_in(10)) return {dice_.pick({"2", "3", "2.0"}), 3};
    // The newest are the likeliest, so that temporaries are read.
    if (!sources_.empty() && dice_.one_in(2)) {
      const Source source = dice_.one_in(2) ? sources_.back() : dice_.pick(sources_);
      return read(source, scope);
    }
    return new_input(scope);
  }

  std::string condition(const Inames& scope) {
    if (dice_.one_in(2)) return text({new_input(scope).text, " > 1"});
    return text({dice_.pick(scope).name, dice_.pick({" % 2 == 0", " > 1", " < 4", " % 3 != 1"})});
  }

  Term reduction(const Inames& scope, int depth) {
    const bool is_nested = scope.size() > open_loops_;
    const Iname iname = is_nested ? add_whole_iname() : add_iname(scope);
    const Term term = value(concat(scope, {iname}), depth - 1, true);
    if (dice_.one_in(4)) return {text({"maximum(max(", iname.name, ", ", term.text, "), 0)"}), term.bound};
    return {text({"sum(", iname.name, ", ", term.text, ")"}), term.bound * kLargestSample};
  }

  Term value(const Inames& scope, int depth, bool may_reduce) {
    const size_t kind = depth == 0 ? 0 : dice_.below(9);
    if (kind <= 1) return leaf(scope);
    if (kind <= 3 && may_reduce && scope.size() < 4) return reduction(scope, depth);
    if (kind == 4 && may_reduce) {
      const Term uses = new_rule(scope);
      return {"(" + uses.text + ")", uses.bound};
    }
    const Term a = value(scope, depth - 1, may_reduce);
    const Term b = value(scope, kind == 5 ? 0 : depth - 1, may_reduce);
    if (kind == 5) return {text({"(", a.text, " * ", b.text, ")"}), a.bound * b.bound};
    if (kind == 6)
      return {text({"(", a.text, " if ", condition(scope), " else ", b.text, ")"}),
              std::max(a.bound, b.bound)};
    if (dice_.one_in(4)) return {text({"minimum(", a.text, ", ", b.text, ")"}), std::max(a.bound, b.bound)};
    return {text({"(", a.text, dice_.pick({" + ", " - "}), b.text, ")"}), a.bound + b.bound};
  }

  // Statements.

  std::string output_type() { return dice_.one_in(2) ? "f32" : dice_.pick({"f64", "i32", "i64", "i16"}); }

  void add_output(const Inames& scope, const Term& term) {
    const Inames axes = dice_.one_in(4) ? dice_.shuffled(scope) : scope;
    const Source output = declare("y", output_type(), axes, std::max(term.bound, kLargestSample));
    add_statement(text({output.name, "[", list(axes), "] = ", term.text}), term.bound);
    finished_.push_back(output);
  }

  void add_temporary(const Inames& scope, const Term& term) {
    const Inames axes = dice_.one_in(4) ? dice_.shuffled(scope) : scope;
    Source temporary{fresh("t"), {}, term.bound};
    for (const Iname& axis : axes) temporary.sizes.push_back(axis.size);
    add_statement(text({"<> ", temporary.name, "[", list(axes), "] = ", term.text}), term.bound);
    finished_.push_back(temporary);
  }

  void add_accumulation(const Inames& scope, const Term& term) {
    const Inames axes = some_of(scope, 0);
    const double terms = std::pow(kLargestSample, scope.size());
    const Source total = declare("h", output_type(), axes, (term.bound + 2) * terms);
    std::vector<std::string> subscripts;
    for (const Iname& axis : axes) subscripts.push_back(dice_.one_in(2) ? gathered_index(scope) : axis.name);
    const std::string cell = axes.empty() ? total.name : text({total.name, "[", join(subscripts, ","), "]"});
    const std::string form =
        dice_.pick({"# += @", "# = # + @", "# = @ + #", "# = # - @", "# = # + @ + 1", "# = maximum(#, @)"});
    add_statement(spelled(spelled(form, '#', cell), '@', term.text), total.bound);
    finished_.push_back(total);
  }

  void add_recurrence(const Inames& scope, const Term& term) {
    const Source array = declare("u", output_type(), scope, 0);
    const std::string cell = text({array.name, "[", list(scope), "]"});
    const double bound = (term.bound + 1) * std::pow(kLargestSample, scope.size());
    add_statement(text({cell, " = maximum(", read(array, scope).text, ", ", read(array, scope).text, ") + ",
                        term.text}),
                  bound);
    finished_.push_back({array.name, array.sizes, bound});
  }

  void add_work(const Inames& scope, bool may_be_temporary) {
    Term term = value(scope, 2, true);
    if (dice_.one_in(5)) {
      const std::string scalar = fresh("v");
      add_statement(text({"<> ", scalar, " = ", term.text}), term.bound);
      const Term other = leaf(scope);
      term = {text({"(", scalar, " + ", other.text, ")"}), term.bound + other.bound};
    }
    if (may_be_temporary && !dice_.one_in(3)) {
      add_temporary(scope, term);
      return;
    }
    const bool is_conditional = dice_.one_in(5);
    if (is_conditional) statements_ += text({"if ", condition(scope), "\n"});
    const size_t kind = dice_.below(5);
    (this->*(kind < 2   ? &KernelWriter::add_output
             : kind < 4 ? &KernelWriter::add_accumulation
                        : &KernelWriter::add_recurrence))(scope, term);
    if (is_conditional) statements_ += "end\n";
  }

  void add_nest(bool is_last) {
    const bool is_box = dice_.one_in(2);
    Inames scope;
    for (const size_t depth = dice_.pick<size_t>({1, 1, 2, 2, 2, 3}); scope.size() < depth;) {
      scope.push_back(is_box || scope.empty() ? add_whole_iname() : add_iname(scope));
      statements_ += "for " + scope.back().name + "\n";
    }
    open_loops_ = scope.size();
    for (size_t count = dice_.one_in(3) ? 2 : 1; count > 0; --count) add_work(scope, is_box && !is_last);
    for (size_t depth = 0; depth < scope.size(); ++depth) statements_ += "end\n";
    append(sources_, std::exchange(finished_, {}));
  }

  Dice& dice_;
  std::string declarations_;
  std::string statements_;
  std::string last_id_;
  int names_ = 0;
  double largest_ = 0;
  size_t open_loops_ = 0;
  std::vector<Source> sources_;
  std::vector<Source> finished_;  // by the nest in hand
};

}  // namespace tw
