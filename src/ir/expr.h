// Expressions, shared by the loop tree and the thread-level IR.
//
// An Expr is an immutable, cheaply copied tree. It is fully typed: the operands of an operator have one
// type, and every conversion is a Cast. f16 and bf16 values are only loaded, stored, selected and cast.
// The builders here change nothing; simplify.h gives Index expressions their normal form.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/type.h"

namespace tw {

enum class Op : uint8_t {
  Integer,  // `integer`; also Bool constants, and u64 as its bit pattern
  Real,     // `real`, already rounded to the type
  Var,      // `name`: a loop variable, size, scalar argument or Let
  Load,     // `name`[operands]; with several lanes, consecutive elements along the last axis
  Cast,     // float to integer truncates toward zero; anything to Bool is `!= 0`
  Neg,
  Not,
  BitNot,
  Add,
  Sub,
  Mul,
  Div,       // floats only
  FloorDiv,  // integers only; rounds down; gives 0 for a divisor of 0, as NumPy does
  Mod,       // integers only; takes the divisor's sign; gives 0 for a divisor of 0
  Min,       // on floats, ignores a NaN operand as C's fmin does
  Max,
  ShiftLeft,
  ShiftRight,
  BitAnd,
  BitOr,
  BitXor,
  And,  // the second operand is evaluated only if it matters
  Or,
  Less,
  LessEqual,
  Equal,
  NotEqual,
  Select,  // condition, if true, if false; only the chosen one is evaluated, unless the condition has lanes
  Call,    // `function`(operands)

  // The rest occur only in the thread-level IR.
  Quotient,     // FloorDiv of a non-negative by a positive number, so C's `/` is right
  Remainder,    // likewise Mod and `%`
  ThreadIndex,  // of the thread in its block
  BlockIndex,   // of the block in its grid
  LoadPart,     // a vector Load with one more operand, n: lanes from n on are not read and give 0 (any n)
  Broadcast,    // a scalar in every lane
  Pack,         // one scalar operand a lane
  Lane,         // lane number `integer` of the operand
  BlockCount,   // of the grid
  WarpIndex,    // ThreadIndex / 32, in a form that the compiler knows to be the same throughout a warp
  Address,      // of a shared cell, given as a Load that is not made: a U32, in the block's shared window
  Clock,        // the machine's steady clock, an I64; each evaluation reads it anew

  // All threads of a warp evaluate these together.
  Elected,    // true in one of them, always the same
  AnyThread,  // whether the operand is true in any of them
  Shuffle,    // the first operand, of 4 or 8 bytes, in the thread whose number is this one's XOR the second

  // These occur only in the kernels of simt.h.
  Coordinate,   // number `integer` % 3 of the simt::Quantity `integer` / 3
  Reinterpret,  // the operand's bits as another type of the same size, 4 or 8 bytes
};

/// Operands and result have one type. Abs and Pow also take integers (a negative power of an integer
/// truncates toward zero); the others take f32 or f64.
enum class Function : uint8_t {
  Abs,
  Sqrt,
  Rsqrt,
  Exp,
  Exp2,
  Log,
  Log2,
  Log10,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Atan2,
  Sinh,
  Cosh,
  Tanh,
  Erf,
  Erfc,
  Floor,
  Ceil,
  Pow,
  Fma,

  // Only steps and lowering write these, on f32.
  Exp2Flushed,  // Exp2, but a result below the normal numbers may be 0
  QuickDivide,  // within 2 ulp, and exact for a divisor of 1

  // These occur only in the kernels of simt.h, and mean what they do in C.
  Asinh,
  Acosh,
  Atanh,
  Cbrt,
  Expm1,
  Log1p,
  Logb,
  Tgamma,
  Lgamma,
  Trunc,
  Rint,
  Hypot,
  Copysign,
  Fmod,
  Remainder,
  Nextafter,
  Ldexp,     // the exponent is a float too: a whole number that fits an int
  PopCount,  // these three take u32 or u64
  LeadingZeros,
  ReverseBits,
};

std::string_view name_of(Function function);
/// Among those that a kernel may call.
std::optional<Function> function_named(std::string_view name);
int arity_of(Function function);

struct ExprNode;

class Expr {
 public:
  /// No expression; false in a condition.
  Expr() = default;
  explicit Expr(ExprNode node);

  explicit operator bool() const { return node_ != nullptr; }
  const ExprNode* operator->() const { return node_.get(); }
  const ExprNode& operator*() const { return *node_; }
  const Expr& operator[](size_t operand) const;

  /// Structural equality, and an arbitrary but repeatable order.
  friend bool operator==(const Expr& a, const Expr& b);
  friend bool operator<(const Expr& a, const Expr& b);

 private:
  std::shared_ptr<const ExprNode> node_;
};

struct ExprNode {
  Op op = Op::Integer;
  Type type = Type::Index;
  int lanes = 1;
  Function function = Function::Abs;
  int64_t integer = 0;
  double real = 0;
  std::string name;
  std::vector<Expr> operands;
};

Expr integer(int64_t value, Type type = Type::Index);
Expr real(double value, Type type);
Expr boolean(bool value);
/// `value` as a constant of any type.
Expr constant(double value, Type type);
Expr var(std::string name, Type type = Type::Index, int lanes = 1);
Expr load(std::string array, Type type, std::vector<Expr> subscripts, int lanes = 1);
/// `value` itself if it has the type already.
Expr cast(Type type, const Expr& value);
Expr unary(Op op, const Expr& operand);
Expr binary(Op op, const Expr& a, const Expr& b);
Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false);
Expr call(Function function, std::vector<Expr> operands);
Expr broadcast(const Expr& scalar, int lanes);
Expr pack(std::vector<Expr> lanes);
Expr lane(const Expr& vector, int number);
Expr thread_index();
Expr block_index();
Expr block_count();
Expr warp_index();
Expr address_of(const Expr& cell);
Expr elected();
Expr any_thread(const Expr& condition);
Expr shuffle(const Expr& value, const Expr& mask);

Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr operator+(const Expr& a, int64_t b);
Expr operator-(const Expr& a, int64_t b);
Expr operator*(const Expr& a, int64_t b);
Expr floor_div(const Expr& a, int64_t b);
Expr floor_mod(const Expr& a, int64_t b);
Expr ceil_div(const Expr& a, int64_t b);
Expr minimum(const Expr& a, const Expr& b);
Expr maximum(const Expr& a, const Expr& b);
Expr less(const Expr& a, const Expr& b);
Expr less_equal(const Expr& a, const Expr& b);
Expr equal(const Expr& a, const Expr& b);
Expr negation(const Expr& condition);
/// True if there are none.
Expr conjunction(const std::vector<Expr>& conditions);
/// False if there are none.
Expr disjunction(const std::vector<Expr>& conditions);
/// The inverse of `conjunction`.
std::vector<Expr> conjuncts(const Expr& condition);

/// The value of an Integer node.
std::optional<int64_t> as_integer(const Expr& expr);
bool is_integer(const Expr& expr, int64_t value);
bool is_comparison(Op op);

/// Calls `visitor` on every node, parents first.
void visit(const Expr& expr, const std::function<void(const Expr&)>& visitor);
/// Rebuilds `expr` with each operand replaced by `change(operand)`.
Expr map_operands(const Expr& expr, const std::function<Expr(const Expr&)>& change);
/// Applies `change` to every node, operands first.
Expr rewrite(const Expr& expr, const std::function<Expr(const Expr&)>& change);

using Substitution = std::map<std::string, Expr>;
/// Replaces variables, all at once.
Expr substitute(const Expr& expr, const Substitution& values);
std::set<std::string> variables_in(const Expr& expr);
bool mentions(const Expr& expr, const std::string& variable);
/// Every Load and LoadPart, those inside subscripts too.
std::vector<Expr> loads_in(const Expr& expr);

/// In the syntax of kernel files, where that has a spelling.
std::string to_string(const Expr& expr);
/// "a[i,j]", or "a" with no subscripts.
std::string to_string(const std::string& array, const std::vector<Expr>& subscripts);

}  // namespace tw
