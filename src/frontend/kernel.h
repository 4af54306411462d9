// A kernel as it was written: declarations, rules and a flat list of instructions. Blocks are gone; each has
// attached its inames, conditions or options to the instructions in it. The passes fill in the rest.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "frontend/syntax.h"
#include "ir/layout.h"

namespace tw::frontend {

/// Expressions of a declaration, in which every name is an Index variable.
struct Formulas {
  std::vector<Expr> exprs;
  std::vector<Word> parameters;  // the names that they use and do not bind, once each
};

struct Domain {
  std::vector<Word> inames;
  Formulas constraints;
  std::set<std::string> outer_inames;  // those that it nests inside; from `infer_inames`
};

struct WrittenLayout {
  ArrayLayout::Kind kind = ArrayLayout::Kind::RowMajor;
  Formulas values;
  Position at;
};

struct ArgumentDeclaration {
  Word name;
  std::optional<Type> type;
  std::optional<Formulas> shape;
  std::optional<WrittenLayout> layout;
};

struct Rule {
  Word name;
  std::vector<Word> parameters;
  Syntax body;
};

struct Duplicate {
  Word iname;
  std::optional<Word> new_name;
};

struct Options {
  std::optional<Word> id;
  std::string id_prefix;
  std::vector<Word> dependencies;  // globs
  bool only_listed_dependencies = false;
  std::vector<Word> may_race_with;  // globs
  std::vector<Word> blocks;         // the inames of `for` blocks, outermost first
  std::vector<Word> inames;
  bool only_listed_inames = false;
  std::vector<Duplicate> duplicates;
  std::vector<Syntax> conditions;
};

/// A statement of the kernel's text. It becomes one Statement of the IR, and one more for each reduction.
struct Instruction {
  Syntax target;
  Syntax value;
  Options options;
  bool declares_temporary = false;
  std::optional<Type> temporary_type;

  std::vector<std::string> loops;  // outermost first, without those of its reductions; from `infer_inames`
  std::set<std::string> bounds;    // the temporaries that bound its loops and theirs; from `infer_inames`

  [[nodiscard]] Position at() const { return target.at; }
};

/// Visits every node but the target itself, whose subscripts are read like the rest.
void visit_reads(const Instruction& instruction, const std::function<void(const Syntax&)>& visitor);

class NameSupply {
 public:
  /// False if the name was taken.
  bool reserve(const std::string& name) { return taken_.insert(name).second; }
  /// `wanted`, or else `wanted_2`, `wanted_3` and so on.
  std::string fresh(const std::string& wanted);

 private:
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> last_numbers_;
};

enum class Role : uint8_t { Iname, Size, Scalar, Array, Temporary };

struct Symbol {
  Role role = Role::Scalar;
  Position at;  // its first appearance
  size_t rank = 0;
  size_t domain = 0;  // of an iname
  std::optional<Type> type;
  std::optional<std::vector<Expr>> declared_shape;
  std::vector<size_t> writers, readers;  // instructions, in rising order
};

struct Kernel {
  std::vector<Domain> domains;
  Formulas assumptions;
  std::vector<ArgumentDeclaration> declarations;
  std::map<std::string, Rule> rules;
  std::vector<Instruction> instructions;

  std::map<std::string, Symbol> symbols;  // from `resolve_names`
  NameSupply names;                       // holds every word of the text

  /// In order of first appearance.
  [[nodiscard]] std::vector<std::string> names_with(Role role) const;
  [[nodiscard]] bool is(Role role, const std::string& name) const;
  /// Refuses a name that no domain defines.
  void require_iname(const Word& name) const;
  [[nodiscard]] const Domain& domain_of(const std::string& iname) const;
};

}  // namespace tw::frontend
