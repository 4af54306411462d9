#include "recipes/tensor_operands.h"

#include "analysis/footprint.h"
#include "analysis/matrix_product.h"
#include "recipes/gpu_habits.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

// Instructions for each element that hide behind the product of a full tile.
constexpr int64_t kCheapPrologue = 6;
// With no more rows or columns than one tile has, the other operand is read once, and a pass of its own would
// triple its traffic.
constexpr int64_t kOneTile = 256;
// A column operand's prologue gets into registers only if the product is turned round. That is worth it while
// so few rows share a pass of its own.
constexpr int64_t kFewRows = 1536;
constexpr int64_t kPieceBytes = 16;

// Whether the operand's definition reads each of its arrays by one dense access, and is worth repeating.
bool suits_registers(const Scheduler& scheduler, const ContractionNest& nest, const Operand& operand) {
  if (!operand.is_extracted || is_gathered(scheduler, nest, operand)) return false;
  const Expr value = scheduler.site(operand.array).statement->value;
  const std::vector<Expr> inputs = loads_in(value);
  const Operand& other = nest.operands[operand.is_column ? 0 : 1];
  const auto is_plain = [&](const Expr& cell) {
    const bool is_vector =
        !mentions(cell, nest.depth.back().loop) || !mentions(cell, side_of(nest, operand).loop);
    return loads_in(cell).size() == 1 && (is_vector || is_dense(nest, operand, cell)) &&
           cell->name != other.array &&
           std::ranges::none_of(inputs, [&](const Expr& it) { return it->name == cell->name && it != cell; });
  };
  const int64_t readers = side_of(nest, other).extent;
  const bool is_cheap = cost_of(value) <= kCheapPrologue && (!operand.is_column || readers <= kFewRows);
  return std::ranges::all_of(inputs, is_plain) && (readers <= kOneTile || is_cheap);
}

// Why the tensor cores' loads cannot, or should not, read the operand where it is. Empty if they can.
std::string why_repack(const Scheduler& scheduler, const ContractionNest& nest, const Operand& operand) {
  const Type type = nest.tensor_type.value_or(Type::F32);
  if (type == Type::F32 && !is_contiguous(operand.cell, nest.depth.back().loop))
    return "tf32 has to be dense along the depth";
  if (!is_dense(nest, operand, operand.cell)) return "it is dense along neither of its tiled loops";
  const auto row = as_integer(scheduler.program().shape_of(operand.array).back());
  const bool is_reused = (operand.is_column ? nest.row : nest.column).extent > kOneTile;
  if (scheduler.program().argument(operand.array) != nullptr && is_reused && type != Type::F64 &&
      row.value_or(0) * bytes_of(type) % kPieceBytes != 0)
    return "its rows are no multiple of 16 bytes, and each is read many times";
  return "";
}

void repack(Scheduler& scheduler, const ContractionNest& nest, Operand& operand) {
  Nest loops = scheduler.site(nest.statement).loops;
  std::erase_if(loops, [&](const Loop* loop) { return !mentions(operand.cell, loop->name); });
  std::vector<std::string> names = names_of(in_memory_order(loops, operand.cell));
  if (nest.tensor_type == Type::F32 || !is_dense(nest, operand, operand.cell))
    std::ranges::stable_partition(names,
                                  [&](const std::string& name) { return name != nest.depth.back().loop; });
  const std::string name = scheduler.unused_name(operand.array + "_packed");
  scheduler.add("extract {} over {} as {}", nest.statement, join(names, " "), name);
  if (operand.is_extracted) scheduler.add("inline {}", operand.array);
  operand = {name, operand.is_column, true, target_of(*scheduler.site(name).statement)};
}

void pad_rows(Scheduler& scheduler, const std::string& array) {
  const auto temporary = scheduler.program().temporaries.find(array);
  if (temporary == scheduler.program().temporaries.end()) return;
  const int64_t row = as_integer(temporary->second.shape.back()).value_or(0);
  const int64_t multiple = (row > kOneTile ? kGpuLineBytes : kPieceBytes) / bytes_of(temporary->second.type);
  if (row % multiple != 0) scheduler.add("storage {} heap pad={}", array, round_up(row, multiple) - row);
}

}  // namespace

std::optional<Type> tensor_type_of(const Scheduler& scheduler, const Contraction& contraction) {
  const Expr term = scheduler.site(contraction.statement).statement->value;
  const GpuMachine& machine = scheduler.target().gpu;
  if (!scheduler.target().is_gpu || !machine.has_mma || !contraction.is_product) return std::nullopt;
  if (term->type == Type::F64 && machine.has_fast_f64_mma()) return Type::F64;
  if (term->type != Type::F32) return std::nullopt;
  const auto [rows, columns] = sides_of(term, contraction);
  for (const Type type : {Type::BF16, Type::F16}) {
    const auto has_type = [&](const Expr& cell) { return cell && cell->type == type; };
    const auto is_plain = [&](const std::vector<Expr>& side) {
      return side.size() == 1 && has_type(operand_load(side.front()));
    };
    const auto is_exact = [&](const std::vector<Expr>& side) {
      return side.size() == 1 && is_exact_in(side.front(), type);
    };
    if (is_plain(rows) || is_plain(columns) ||
        (is_exact(rows) && is_exact(columns) && std::ranges::any_of(loads_in(term), has_type)))
      return type;
  }
  return scheduler.program().precision == Precision::Tf32 ? std::optional(Type::F32) : std::nullopt;
}

bool is_gathered(const Scheduler& scheduler, const ContractionNest& nest, const Operand& operand) {
  if (!outgrows_inputs(scheduler, operand)) return false;
  const Expr value = scheduler.site(operand.array).statement->value;
  if (value->op != Op::Select || value[2] != constant(0, value->type)) return false;
  const Expr cell = value[1]->op == Op::Cast ? value[1][0] : value[1];
  const std::string& depth = nest.depth.back().loop;
  return cell->op == Op::Load && cell->type == nest.tensor_type && loads_in(value).size() == 1 &&
         is_contiguous(cell, depth) && is_contiguous(operand.cell, depth) && !mentions(value[0], depth);
}

bool route_operands(Scheduler& scheduler, ContractionNest& nest) {
  if (nest.operands.size() != 2) Scheduler::abandon("its operands cannot be staged apart");
  if (!nest.operands.front().is_extracted && suits_registers(scheduler, nest, nest.operands.back())) {
    std::swap(nest.row, nest.column);
    std::swap(nest.operands.front(), nest.operands.back());
    for (Operand& operand : nest.operands) operand.is_column = !operand.is_column;
  }
  const bool in_registers =
      nest.operands.front().is_extracted &&
      scheduler.knob("prologue_in_registers", suits_registers(scheduler, nest, nest.operands.front()) ? 1 : 0,
                     0) != 0;
  for (Operand& operand : nest.operands) {
    const bool is_applied = in_registers && !operand.is_column;
    const bool gathers = !is_applied && is_gathered(scheduler, nest, operand);
    const std::string reason = is_applied || gathers ? "" : why_repack(scheduler, nest, operand);
    if (operand.is_extracted && !gathers) {
      scheduler.note(fmt::format(
          "{}: the prologue {} is applied {}.", nest.statement,
          to_string(scheduler.site(operand.array).statement->value),
          is_applied ? "in registers, on its way to the tensor cores" : "first, by a kernel of its own"));
    } else if (!reason.empty()) {
      scheduler.note(fmt::format("{}: {} is copied first, since {}.", nest.statement, operand.array, reason));
    }
    if (!reason.empty()) repack(scheduler, nest, operand);
    if (operand.is_extracted && is_half(nest.tensor_type.value_or(Type::F32)))
      scheduler.add("narrow {} {}", operand.array, name_of(nest.tensor_type.value_or(Type::F32)));
    if (!is_applied && !gathers) pad_rows(scheduler, operand.array);
  }
  return in_registers;
}

}  // namespace tw
