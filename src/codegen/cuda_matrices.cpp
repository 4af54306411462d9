// CudaPrinter: the instructions of tensor cores. PTX ISA, "ldmatrix", "mma" and "wgmma.mma_async".
#include "codegen/cuda_printer.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "targets/atoms.h"

namespace tw::codegen {
namespace {

using enum SourceMark::Kind;

std::string_view ptx_type(Type type) {
  return type == Type::F32 ? "tf32" : name_of(type);
}

/// The letter by which `asm` asks for a register.
char constraint_of(Type type, int lanes) {
  if (type == Type::F32) return 'f';
  if (type == Type::F64) return 'd';
  const int bytes = bytes_of(type) * lanes;
  ensure(bytes > 1, "a register holds at least two bytes");
  return bytes == 2 ? 'h' : bytes == 4 ? 'r' : 'l';
}

/// In the instruction's order: of each 8 columns, the upper row's two sums and then the lower row's.
std::vector<PtxOperand> sum_operands(int columns, Type type) {
  std::vector<PtxOperand> operands;
  for (int pair = 0; pair < columns / 8; ++pair) {
    for (const char* row : {"upper", "lower"}) {
      for (const int element : {2 * pair, 2 * pair + 1})
        operands.push_back(
            {.binding = fmt::format(R"("+{}"({}[{}]))", constraint_of(type, 1), row, element)});
    }
  }
  return operands;
}

bool is_descriptor(const std::vector<Expr>& operand) {
  return operand.front()->type == Type::U64;
}

std::string shape_of(const MatrixMultiply& product) {
  return fmt::format("m{}n{}k{}", product.by_warp_group ? 64 : 16, product.columns,
                     Atom::kDepthBytes / bytes_of(product.operand_type));
}

// Before Hopper, the two halves of the rows take an instruction each.
std::string f64_mma_text(bool has_whole_atom) {
  const auto instruction = [](std::string_view shape, size_t sums, size_t a, size_t rows) {
    return fmt::format("mma.sync.aligned.{0}.row.col.f64.f64.f64.f64 {1}, {2}, {3}, {1};", shape,
                       ptx_vector(sums, 2 * rows), ptx_vector(a, rows), ptx_vector(6, 1));
  };
  return has_whole_atom ? instruction("m16n8k4", 0, 4, 2)
                        : instruction("m8n8k4", 0, 4, 1) + "\n" + instruction("m8n8k4", 2, 5, 1);
}

std::string mma_text(const MatrixMultiply& product, const GpuMachine& machine) {
  if (product.operand_type == Type::F64) return f64_mma_text(machine.has_wgmma);
  return fmt::format("mma.sync.aligned.{0}.row.col.f32.{1}.{1}.f32\n{2}, {3}, {4}, {2};", shape_of(product),
                     ptx_type(product.operand_type), ptx_vector(0, 4), ptx_vector(4, 4), ptx_vector(8, 2));
}

// ptxas folds the predicate if it is constant, and then knows that the old sums are dead.
std::string wgmma_text(const MatrixMultiply& product) {
  const size_t sums = product.columns / 2;
  const size_t b = sums + product.a.size();
  std::string transposes;
  if (is_half(product.operand_type)) {
    if (is_descriptor(product.a)) transposes += product.a_transposed ? ", 1" : ", 0";
    transposes += product.b_transposed ? ", 1" : ", 0";
  }
  return fmt::format(
      "{{.reg .pred accumulates; setp.ne.s32 accumulates, %{0}, 0;\n"
      "wgmma.mma_async.sync.aligned.{1}.f32.{2}.{2}\n{3},\n{4}, %{5}, accumulates, 1, 1{6};}}",
      b + 1, shape_of(product), ptx_type(product.operand_type), ptx_vector(0, sums),
      is_descriptor(product.a) ? fmt::format("%{}", sums) : ptx_vector(sums, product.a.size()), b,
      transposes);
}

std::string function_name(const MatrixMultiply& product) {
  std::string name = fmt::format("tw_{}_{}_{}", product.by_warp_group ? "wgmma" : "mma", shape_of(product),
                                 ptx_type(product.operand_type));
  if (product.by_warp_group && !is_descriptor(product.a)) name += "_registers";
  if (product.a_transposed) name += "_at";
  if (product.b_transposed) name += "_bt";
  return name;
}

}  // namespace

PtxCall CudaPrinter::matrix_call(const MatrixLoad& read) {
  const size_t count = read.targets.size();
  const Type type = read.targets.front()->type;
  const int lanes = read.targets.front()->lanes;
  PtxCall call{
      fmt::format("tw_ldmatrix_x{}_{}{}", count, name_of(type), read.transposed ? "_transposed" : ""),
      fmt::format("ldmatrix.sync.aligned.m8n8.x{}{}.shared.b16 {}, [%{}];", count,
                  read.transposed ? ".trans" : "", ptx_vector(0, count), count)};
  for (size_t i = 0; i < count; ++i) {
    const Expr& word = read.targets[i];
    ensure(!is_half(type) || is_paired(word->name), "a MatrixLoad fills whole registers");
    call.operands.push_back(ptx_operand(type_name(type, lanes) + "&", fmt::format("word{}", i),
                                        fmt::format("={}", constraint_of(type, lanes)),
                                        access(Write, word->name, word->operands)));
  }
  call.operands.push_back(shared_operand("row", Read, read.row));
  return call;
}

std::vector<PtxOperand> CudaPrinter::factor_operands(const std::string& name,
                                                     const std::vector<Expr>& factor) {
  if (is_descriptor(factor)) return {ptx_operand(type_name(Type::U64), name, "l", print(factor.front()))};
  std::vector<PtxOperand> operands;
  for (const Expr& word : factor) {
    const std::string numbered = name + std::to_string(operands.size());
    operands.push_back(ptx_operand(type_name(word->type, word->lanes), numbered,
                                   word->type == Type::F64 ? "d" : "r", print(word)));
    if (word->type == Type::F32)
      operands.back().binding = fmt::format(R"("r"(__float_as_uint({})))", numbered);
  }
  return operands;
}

PtxCall CudaPrinter::matrix_call(const MatrixMultiply& product) {
  const bool can_transpose = product.by_warp_group && is_half(product.operand_type);
  ensure((!product.b_transposed || can_transpose) &&
             (!product.a_transposed || (can_transpose && is_descriptor(product.a))),
         "only a descriptor of 16-bit elements can be transposed");
  const Type sums = product.upper->type;
  // The fences and waits around it, which it cannot pass, order its reads of shared memory.
  PtxCall call{.name = function_name(product),
               .text = product.by_warp_group ? wgmma_text(product) : mma_text(product, target_.gpu),
               .operands = {{type_name(sums) + "* upper", pointer_to(Write, product.upper)},
                            {type_name(sums) + "* lower", pointer_to(Write, product.lower)}},
               .orders_memory = false};
  append(call.operands, sum_operands(product.columns, sums));
  append(call.operands, factor_operands("a", product.a));
  append(call.operands, factor_operands("b", product.b));
  if (product.by_warp_group)
    call.operands.push_back(
        int_operand("accumulates", product.accumulates ? product.accumulates : boolean(true)));
  return call;
}

// The CUDA compiler takes a wgmma to be finished when its `asm` is. An empty `asm` that claims to change a
// register keeps that register's other uses on their side of a fence or a wait.
Lines CudaPrinter::pins(const std::vector<std::string>& buffers) {
  Lines lines;
  for (const std::string& name : buffers) {
    const Buffer& buffer = module_.buffers.at(name);
    ensure(buffer.space == Space::Private, "only private buffers are in registers");
    const int lanes = is_paired(name) ? 2 : 1;
    const std::string type = type_name(buffer.type, lanes);
    int64_t count = 1;
    for (const int64_t length : array_lengths(buffer, lanes)) count *= length;
    const std::string function = fmt::format("tw_pin_{}_{}", count, short_name(buffer.type, lanes));
    define_function(function, fmt::format("void {}({}* registers)", function, type),
                    fmt::format(R"(#pragma unroll
for (int i = 0; i < {}; ++i) asm volatile("" : "+{}"(registers[i]));)",
                                count, constraint_of(concrete(buffer.type), lanes)));
    uses_.read.insert(name);
    lines.push_back({fmt::format("{}(({}*)&{});", function, type, names_[name])});
  }
  return lines;
}

}  // namespace tw::codegen
