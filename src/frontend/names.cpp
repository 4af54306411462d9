#include "frontend/names.h"

#include <array>

#include "frontend/expression_parser.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw::frontend {
namespace {

std::string_view describe(Role role) {
  constexpr std::array<std::string_view, 5> kRoles{"an iname", "a size", "a scalar", "an array",
                                                   "a temporary"};
  return kRoles.at(static_cast<size_t>(role));
}

std::string count_subscripts(size_t count) {
  return count == 1 ? "1 subscript" : fmt::format("{} subscripts", count);
}

class Resolver {
 public:
  explicit Resolver(Kernel& kernel) : kernel_(kernel) {}

  void resolve() {
    define_inames();
    define_temporaries();
    define_parameters();
    for (size_t i = 0; i < kernel_.instructions.size(); ++i) record_uses(i);
    for (const ArgumentDeclaration& declaration : kernel_.declarations) apply(declaration);
    for (const Instruction& instruction : kernel_.instructions) find_sizes_in_subscripts(instruction);
    for (const Domain& domain : kernel_.domains) check_bounds_from_data(domain);
    check_assumed_sizes();
    for (const auto& [name, rule] : kernel_.rules) {
      const auto clash = kernel_.symbols.find(name);
      if (clash == kernel_.symbols.end()) continue;
      refuse(rule.name.at, "`{}` names both this rule and {} on line {}", name, describe(clash->second.role),
             clash->second.at.line);
    }
  }

 private:
  /// A new symbol gets `role`.
  Symbol& note(const Word& name, Role role) {
    Symbol& symbol =
        kernel_.symbols.try_emplace(name.text, Symbol{.role = role, .at = name.at}).first->second;
    if (std::pair(name.at.line, name.at.column) < std::pair(symbol.at.line, symbol.at.column))
      symbol.at = name.at;
    return symbol;
  }

  Symbol& define(const Word& name, Role role) {
    if (const auto earlier = kernel_.symbols.find(name.text); earlier != kernel_.symbols.end()) {
      refuse(name.at, "`{}` is already {}, declared on line {}", name.text, describe(earlier->second.role),
             earlier->second.at.line);
    }
    return note(name, role);
  }

  void define_inames() {
    for (size_t i = 0; i < kernel_.domains.size(); ++i) {
      for (const Word& iname : kernel_.domains[i].inames) define(iname, Role::Iname).domain = i;
    }
  }

  void define_temporaries() {
    for (const Instruction& instruction : kernel_.instructions) {
      if (!instruction.declares_temporary) continue;
      define({instruction.target.text, instruction.at()}, Role::Temporary).type = instruction.temporary_type;
    }
  }

  void define_sizes(const Formulas& formulas, std::string_view where) {
    for (const Word& name : formulas.parameters) {
      const Role role = note(name, Role::Size).role;
      if (role != Role::Size)
        refuse(name.at, "{} may only use sizes, but `{}` is {}", where, name.text, describe(role));
    }
  }

  void define_parameters() {
    for (size_t i = 0; i < kernel_.domains.size(); ++i) {
      for (const Word& name : kernel_.domains[i].constraints.parameters) {
        const Symbol& symbol = note(name, Role::Size);
        if (symbol.role == Role::Iname && symbol.domain >= i) {
          refuse(name.at, "the iname `{}` can only be a parameter of domains that come after its own",
                 name.text);
        }
      }
    }
    define_sizes(kernel_.assumptions, "an assumption");
    for (const ArgumentDeclaration& declaration : kernel_.declarations) {
      if (declaration.shape) define_sizes(*declaration.shape, "a shape");
      if (declaration.layout) define_sizes(declaration.layout->values, "a layout");
    }
  }

  // A size that only an assumption names can have no effect, and is most likely a slip of the keys.
  void check_assumed_sizes() const {
    std::set<std::string> used;
    for (const Domain& domain : kernel_.domains) {
      for (const Word& name : domain.constraints.parameters) used.insert(name.text);
    }
    for (const ArgumentDeclaration& declaration : kernel_.declarations) {
      for (const Word& name : concat(declaration.shape.value_or(Formulas{}).parameters,
                                     declaration.layout.value_or(WrittenLayout{}).values.parameters))
        used.insert(name.text);
    }
    for (const Word& name : kernel_.assumptions.parameters) {
      if (used.contains(name.text) || first_uses_.contains(name.text)) continue;
      refuse(name.at, "the size `{}` is used by no domain, shape or statement.{}", name.text,
             did_you_mean(name.text, {used.begin(), used.end()}));
    }
  }

  Symbol& record_access(const Syntax& use) {
    Symbol& symbol = note({use.text, use.at}, Role::Scalar);
    const size_t rank = use.operands.size();
    if (rank > 0 && (symbol.role == Role::Iname || symbol.role == Role::Size)) {
      refuse(use.at, "`{}` is {}, so it takes no subscripts", use.text, describe(symbol.role));
    }
    if (const auto [first, is_first] = first_uses_.emplace(use.text, use.at);
        !is_first && rank != symbol.rank) {
      refuse(use.at, "`{}` has {} here, but {} at {}:{}", use.text, count_subscripts(rank), symbol.rank,
             first->second.line, first->second.column);
    }
    symbol.rank = rank;
    if (rank > 0 && symbol.role == Role::Scalar) symbol.role = Role::Array;
    return symbol;
  }

  void record_uses(size_t number) {
    const Instruction& instruction = kernel_.instructions[number];
    const std::string& name = instruction.target.text;
    Symbol& target = record_access(instruction.target);
    if (target.role == Role::Iname || target.role == Role::Size) {
      refuse(instruction.at(), "`{}` is {} and cannot be assigned.{}", name, describe(target.role),
             target.role == Role::Size ? " A bound that the kernel computes is declared with `<>`." : "");
    }
    if (target.role == Role::Scalar) target.role = Role::Array;
    target.writers.push_back(number);

    for (const Word& iname : concat(instruction.options.blocks, instruction.options.inames))
      kernel_.require_iname(iname);
    visit_reads(instruction, [&](const Syntax& node) {
      if (node.kind == Syntax::Kind::Reduction) check_reduction(node);
      if (node.kind != Syntax::Kind::Variable) return;
      std::vector<size_t>& readers = record_access(node).readers;
      if (readers.empty() || readers.back() != number) readers.push_back(number);
    });
    for (const Syntax& condition : instruction.options.conditions) {
      visit(condition, [&](const Syntax& node) {
        if (node.kind != Syntax::Kind::Variable || node.text != name) return;
        refuse(instruction.at(),
               "this statement writes `{}`, which its own condition reads on line {}. Write "
               "`new if condition else old`, or keep the condition in a temporary.",
               name, node.at.line);
      });
    }
  }

  void check_reduction(const Syntax& reduction) const {
    for (size_t i = 0; i + 1 < reduction.operands.size(); ++i) {
      const Syntax& iname = reduction.operands[i];
      if (iname.is_bare_name() && kernel_.is(Role::Iname, iname.text)) continue;
      if (reduction.reducer == Reducer::Max || reduction.reducer == Reducer::Min) {
        refuse(iname.at, "`{0}` is a reduction, so this must be an iname. For two values, use `{0}imum`.{1}",
               reduction.text,
               iname.is_bare_name() ? did_you_mean(iname.text, kernel_.names_with(Role::Iname)) : "");
      }
      if (!iname.is_bare_name()) refuse(iname.at, "`{}` takes an iname first", reduction.text);
      kernel_.require_iname({iname.text, iname.at});
    }
  }

  void apply(const ArgumentDeclaration& declaration) {
    const Word& name = declaration.name;
    if (!kernel_.symbols.contains(name.text)) {
      refuse(
          name.at, "no statement uses the argument `{}`.{}", name.text,
          did_you_mean(name.text, concat(kernel_.names_with(Role::Array), kernel_.names_with(Role::Scalar))));
    }
    Symbol& symbol = note(name, Role::Scalar);
    if (symbol.role == Role::Iname || symbol.role == Role::Temporary) {
      refuse(name.at, "`{}` is {}, not an argument", name.text, describe(symbol.role));
    }
    if ((declaration.type && symbol.type) || (declaration.shape && symbol.declared_shape)) {
      refuse(name.at, "the {} of `{}` is declared twice", declaration.type && symbol.type ? "type" : "shape",
             name.text);
    }
    if (declaration.type) symbol.type = declaration.type;
    if (symbol.role == Role::Size && symbol.type && !is_integer(*symbol.type)) {
      refuse(name.at, "`{}` is a size, so it cannot be {}", name.text, name_of(*symbol.type));
    }
    if (!declaration.shape) return;
    symbol.declared_shape = declaration.shape->exprs;
    if (symbol.declared_shape->size() != symbol.rank) {
      const auto use = first_uses_.find(name.text);
      refuse(use != first_uses_.end() ? use->second : name.at,
             "`{}` has {} here, but its shape on line {} has {}", name.text, count_subscripts(symbol.rank),
             name.at.line, symbol.declared_shape->size());
    }
  }

  void find_sizes_in_subscripts(const Instruction& instruction) {
    const auto search = [&](const Syntax& access) {
      if (access.kind != Syntax::Kind::Variable) return;
      for (const Syntax& subscript : access.operands) {
        visit_integer_sources(subscript, [&](const Syntax& source) {
          Symbol& symbol = kernel_.symbols.at(source.text);
          if (symbol.role == Role::Scalar && is_integer(symbol.type.value_or(Type::I32)))
            symbol.role = Role::Size;
        });
      }
    };
    search(instruction.target);
    visit_reads(instruction, search);
  }

  void check_bounds_from_data(const Domain& domain) const {
    for (const Word& name : domain.constraints.parameters) {
      const Symbol& symbol = kernel_.symbols.at(name.text);
      if (symbol.role != Role::Temporary) continue;
      if (symbol.rank > 0) refuse(name.at, "`{}` bounds a domain, so it must be a scalar", name.text);
      if (symbol.writers.size() > 1) {
        refuse(kernel_.instructions[symbol.writers[1]].at(),
               "`{}` bounds a domain, so only one statement may write it", name.text);
      }
    }
  }

  Kernel& kernel_;
  std::map<std::string, Position> first_uses_;
};

/// A misspelled temporary is a valid new argument. What gives it away is that the real one is never read.
void warn_of_misspelling(const Kernel& kernel, Warnings& warnings) {
  std::vector<std::string> unread;
  for (const auto& [name, symbol] : kernel.symbols) {
    if (symbol.role == Role::Temporary && symbol.readers.empty()) unread.push_back(name);
  }
  for (const Domain& domain : kernel.domains) {
    for (const Word& bound : domain.constraints.parameters) std::erase(unread, bound.text);
  }
  constexpr size_t kMostSuspects = 8;  // each is compared with every argument
  unread.resize(std::min(unread.size(), kMostSuspects));
  for (const auto& [name, symbol] : kernel.symbols) {
    if (symbol.role == Role::Temporary || symbol.role == Role::Iname || !symbol.writers.empty()) continue;
    const std::string hint = did_you_mean(name, unread);
    if (hint.empty()) continue;
    warnings.push_back(
        {symbol.at, fmt::format("`{}` is taken as an argument, while a temporary like it is never read.{}",
                                name, hint)});
  }
}

}  // namespace

void resolve_names(Kernel& kernel, Warnings& warnings) {
  Resolver(kernel).resolve();
  for (const auto& [name, symbol] : kernel.symbols) {
    // A declaration could give it, but every use in a statement would mean the constant.
    if (is_constant_name(name))
      refuse(symbol.at, "`{}` is a constant, so it cannot name {}", name, describe(symbol.role));
  }
  if (const std::vector<std::string> sizes = kernel.names_with(Role::Size); sizes.size() > kMostSizes)
    refuse(kernel.symbols.at(sizes.back()).at, "the kernel has more than {} sizes", kMostSizes);
  warn_of_misspelling(kernel, warnings);
}

}  // namespace tw::frontend
