// What the C-family printers share: scalar expressions, control flow, and the helpers that those need.
//
// A dialect derives from Printer and adds its types, vectors, memory and the file around the code. Blocks are
// printed from their last instruction to their first, so that on reaching a definition it is known whether
// anything uses it; unused ones are left out, since compilers warn of them.
#pragma once

#include "codegen/code.h"
#include "codegen/helpers.h"
#include "codegen/names.h"

namespace tw::codegen {

class Printer {
 public:
  Printer(const Printer&) = delete;
  Printer& operator=(const Printer&) = delete;
  virtual ~Printer() = default;

 protected:
  Printer(const Module& module, const Target& target, Type index_type);

  // What a dialect provides.

  /// Of a type that C has, or of a vector.
  virtual std::string spell_type(Type type, int lanes) = 0;
  [[nodiscard]] virtual std::string_view helper_qualifier(bool is_integer_arithmetic) const = 0;
  virtual Code non_finite(double value, Type type) = 0;
  /// Null if the dialect has none for this type.
  [[nodiscard]] virtual const Helper* find_helper(std::string_view name, Type type, int lanes) const = 0;
  /// What `$word` stands for in a helper. By default, those that helpers.h lists.
  virtual std::string placeholder(std::string_view word, Type type, int lanes);
  /// The C library's function, for f32 or f64.
  [[nodiscard]] virtual std::string math_function(std::string_view name, Type type) const;
  /// If not, `long` is the type of 64 bits.
  [[nodiscard]] virtual bool has_long_long() const { return true; }
  /// A chance to print `expr` the dialect's own way. It must take every vector and every Lane.
  virtual std::optional<Code> print_special(const Expr& expr) = 0;
  /// The first element of an access, as an lvalue.
  virtual Code element(const std::string& buffer, const std::vector<Expr>& subscripts) = 0;
  /// Without its `lane_count`. By default, an assignment to the `element`.
  virtual Code scalar_store(const Store& store);
  virtual Lines vector_store(const Store& store) = 0;
  virtual Lines declaration(const std::string& buffer) = 0;
  virtual Lines print_loop(const For& loop) = 0;
  /// Barriers, copies, prefetches and launches.
  virtual Lines machine_instruction(const Instruction& instruction) = 0;

  // Expressions.

  Code print(const Expr& expr);
  std::vector<Code> print_operands(const Expr& expr);
  /// An Index expression, computed in 64 bits throughout.
  Code print_wide(const Expr& index);
  /// An operator whose form is the same for scalars and for the vectors of GCC; nothing for any other.
  std::optional<Code> print_operator(const Expr& expr);
  /// The helper that computes `expr` from its operands, in the order that it takes them.
  static std::pair<std::string_view, std::vector<Expr>> helper_form(const Expr& expr);
  /// For Bool operands, several operators mean the same. Gives And, Or, Not or NotEqual for those.
  static Op logical_form(const Expr& expr);
  /// `element`, noted for the line's marks.
  Code access(SourceMark::Kind kind, const std::string& buffer, const std::vector<Expr>& subscripts);
  /// For an access that does not go by the buffer's name.
  void mark(SourceMark::Kind kind, const std::string& buffer);
  /// The place of an element in its row-major buffer.
  [[nodiscard]] Expr flat_index(const std::string& buffer, const std::vector<Expr>& subscripts) const;

  // Instructions.

  Lines print(const Block& block);
  /// A line with the marks of the accesses printed since the last one.
  Line line(std::string text, const std::string& statement = "", Position origin = {});
  /// The `for` itself, under `pragma` unless that is empty.
  Lines plain_loop(const For& loop, const std::string& pragma);
  /// Of the C array for a buffer of constant shape, whose last axis is in vectors of `lanes`.
  static std::vector<int64_t> array_lengths(const Buffer& buffer, int lanes);
  /// The same as "[6][2]".
  static std::string array_bounds(const Buffer& buffer, int lanes = 1);

  // Types, helpers and the top of the file.

  /// Index gives the type that it is computed in; any other type gives itself.
  [[nodiscard]] Type concrete(Type type) const;
  static Type integer_type(int bytes, bool is_signed);
  std::string type_name(Type type, int lanes = 1);
  /// Of an element in memory, where Bool is a byte.
  std::string storage_name(Type type);
  /// "f32x8", or "f32" for one lane.
  static std::string short_name(Type type, int lanes);
  /// The name of a helper from the tables, which is now defined.
  std::string helper(std::string_view name, Type type, int lanes = 1);
  void define_function(const std::string& name, const std::string& signature, const std::string& body,
                       bool is_integer_arithmetic = false);
  void define_type(const std::string& name, const std::string& definition);
  void include(const std::string& header) { headers_.insert(header); }
  /// The shapes and assumptions, then `usage`, as a comment.
  [[nodiscard]] Lines opening_comment(const std::string& usage) const;
  /// These two come after all the code is printed.
  [[nodiscard]] Lines includes() const;
  [[nodiscard]] Lines definitions() const;

  struct Uses {
    std::map<std::string, Expr> variables;
    std::set<std::string> read;
    std::set<std::string> written;

    [[nodiscard]] bool has(const std::string& name) const;
    void add(Uses later);
  };

  const Module& module_;
  const Target& target_;
  const Names names_;
  /// What the code printed so far uses without defining it.
  Uses uses_;
  /// What Index variables are declared as, and what Index arithmetic is being done in.
  Type index_variable_type_;
  Type index_type_;

 private:
  Code print_variable(const Expr& expr);
  Code print_integer(int64_t value, Type type);
  Code print_real(double value, Type type);
  Code print_cast(const Expr& expr);
  Code print_call(const Expr& expr);
  Code print_clock();
  Code print_division(const Expr& expr);
  Code print_helper_call(const Expr& expr);
  Code print_unsigned(const Expr& expr);
  [[nodiscard]] Type wrapping_type(Type type, int lanes) const;
  Lines print_instruction(const Instruction& instruction);
  Lines print_store(const Store& store);
  Lines print_if(const If& branch);
  std::string expand(std::string_view text, const std::string& name, Type type, int lanes);
  std::string callee(std::string_view word, Type type, int lanes);

  std::vector<SourceMark> pending_marks_;
  std::set<std::string> headers_;
  std::set<std::string> defined_;
  Lines types_;
  std::vector<Lines> functions_;
};

}  // namespace tw::codegen
