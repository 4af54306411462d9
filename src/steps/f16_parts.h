// What `split_operands` is made of. A value x is taken as (high + low) * unit, where high = f16(x / unit) and
// low = f16(x / unit - high). That keeps 22 bits and a sign if x / unit suits f16's range, so the unit is the
// power of two that brings the largest of the values that share it to 2^14.
#pragma once

#include <cmath>

#include "steps/edit.h"

namespace tw::f16_parts {

constexpr int kTopExponent = 14;
constexpr int kNormalExponent = 126;  // of f32, either way

inline Expr number(double value) {
  return real(value, Type::F32);
}

inline Expr exponent_of(const Expr& magnitude) {
  return call(Function::Floor, {call(Function::Log2, {maximum(magnitude, number(0x1p-149))})});
}

/// An infinity spoils the results that it is a term of, but must not set the scale of others.
inline Expr finite_magnitude(const Expr& value) {
  const Expr magnitude = call(Function::Abs, {value});
  return select(less(magnitude, number(INFINITY)), magnitude, number(0));
}

/// Cells that stand for an operand.
struct Parts {
  Expr high, low, unit;
};

/// Writes nests at the end of a loop that is not in the program yet.
class Writer {
 public:
  Writer(Program& program, std::set<std::string>& names, Position origin)
      : program_(program), names_(names), origin_(origin) {}

  std::string unused(const std::string& wanted) { return *names_.insert(fresh_name(wanted, names_)).first; }
  /// A new local with an axis for each of `loops`. Gives the cell that their variables select.
  Expr local(const std::string& wanted, Type type, const Nest& loops);
  /// A new temporary that lasts for the whole call.
  Expr global(const std::string& wanted, Type type, std::vector<Expr> shape, std::vector<Expr> subscripts);
  /// The statement gets the name of its array, and lasts until the next one is written.
  Statement& assign(const Nest& loops, const Expr& cell, const Expr& value);
  /// Defines `parts` from `value` throughout `tile`, with one unit for all iterations of `sharing`.
  void split(const std::string& name, const Expr& value, const Nest& tile, const Nest& sharing,
             const Parts& parts);
  /// Puts the nests before the node at `path`, and gives the locals to the loop around it.
  void insert_before(const Path& path);

  Loop written;

 private:
  Program& program_;
  std::set<std::string>& names_;
  Position origin_;
};

/// Splits the product in the three innermost loops around the statement.
void split_tile_product(Program& program, const std::string& id);

/// If `cell`, which the statement `reader` reads, is in a staged copy of an array's tile, splits the whole
/// array before the outermost loop and copies tiles of the parts instead. Those are 0 where one of `guards`
/// fails, and may be where one of `masks` does. Otherwise changes nothing.
std::optional<Parts> split_beforehand(Program& program, std::set<std::string>& names,
                                      const std::string& reader, const Expr& cell,
                                      const std::vector<Expr>& guards, const std::vector<Expr>& masks);

}  // namespace tw::f16_parts
