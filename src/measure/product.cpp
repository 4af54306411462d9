#include "measure/product.h"

#include <fmt/core.h>

#include "analysis/contraction.h"
#include "ir/tree.h"
#include "support/algorithm.h"

namespace tw {
namespace {

using Axes = std::vector<Axis>;

/// 0 unless the axes span a box that BLAS's 32-bit sizes can describe.
int64_t points_of(const Axes& axes) {
  int64_t points = 1;
  for (const Axis& axis : axes) {
    const int64_t extent = as_integer(simplify(axis.extent)).value_or(0);
    if (extent <= 0 || extent > kLargestSize / points) return 0;
    points *= extent;
  }
  return points;
}

LinearForm position_of(const Program& program, const Expr& access) {
  LinearForm position;
  for (size_t axis = 0; axis < access->operands.size(); ++axis) {
    LinearForm next = linear_form(access[axis]);
    next.add(position, evaluate(program.shape_of(access->name)[axis], {}));
    position = next;
  }
  return position;
}

/// The stride of the axes taken as one, if they nest densely in memory; 0 if they span a single point.
std::optional<int64_t> stride_of(const LinearForm& position, const Axes& axes) {
  int64_t stride = 0;
  int64_t points = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const int64_t extent = points_of({*axis});
    if (extent == 1) continue;
    if (points == 1) stride = position.coefficient(axis->loop);
    if (position.hides(axis->loop) || position.coefficient(axis->loop) != stride * points)
      return std::nullopt;
    points *= extent;
  }
  return stride;
}

/// Empty if BLAS cannot address the matrix.
std::optional<MatrixLayout> layout_of(const Program& program, const Expr& access, const Axes& batch,
                                      const Axes& rows, const Axes& columns) {
  const LinearForm position = position_of(program, access);
  const auto between = stride_of(position, batch);
  const auto down = stride_of(position, rows);
  const auto across = stride_of(position, columns);
  if (!between || !down || !across || *between < 0 || position.offset != 0) return std::nullopt;
  const auto stored = [&](bool is_transposed, int64_t lines, int64_t line_stride, int64_t length,
                          int64_t element_stride) -> std::optional<MatrixLayout> {
    if (lines == 1) line_stride = length;
    if ((length > 1 && element_stride != 1) || line_stride < length || line_stride > kLargestSize)
      return std::nullopt;
    return MatrixLayout{is_transposed, line_stride, *between};
  };
  const auto plain = stored(false, points_of(rows), *down, points_of(columns), *across);
  return plain ? plain : stored(true, points_of(columns), *across, points_of(rows), *down);
}

/// The first load among the operands that is a matrix for BLAS.
std::optional<MatrixLayout> layout_among(const Program& program, const std::vector<Expr>& operands,
                                         const Axes& batch, const Axes& rows, const Axes& columns) {
  for (const Expr& operand : operands) {
    for (const Expr& access : loads_in(operand)) {
      if (const auto layout = layout_of(program, access, batch, rows, columns)) return layout;
    }
  }
  return std::nullopt;
}

MatrixLayout dense(const std::optional<MatrixLayout>& like, int64_t rows, int64_t columns) {
  const bool is_transposed = like && like->is_transposed;
  return {is_transposed, is_transposed ? rows : columns, rows * columns};
}

void make_dense(Product& product, const std::optional<MatrixLayout>& a,
                const std::optional<MatrixLayout>& b) {
  product.a = dense(a, product.m, product.k);
  product.b = dense(b, product.k, product.n);
  product.c = dense(std::nullopt, product.m, product.n);
  product.arrays.clear();
}

/// The 16-bit type that one of the operands is stored in, or else that of the sum.
Type operand_type(const Statement& sum, const Contraction& contraction) {
  for (const Expr& operand : concat(contraction.row_operands, contraction.column_operands)) {
    for (const Expr& access : loads_in(operand)) {
      if (sum.value->type == Type::F32 && is_half(access->type)) return access->type;
    }
  }
  return sum.value->type;
}

/// Looks through the widening of a 16-bit operand.
Expr as_stored(const Expr& operand) {
  return operand->op == Op::Cast && is_half(operand[0]->type) ? operand[0] : operand;
}

/// The cell that gets the sum, if all that the program does is to add it up and perhaps round it to 16 bits.
std::optional<Expr> sole_result(const std::vector<Site>& sites) {
  for (const auto& [loops, statement] : sites) {
    const auto starts_at_zero = [](const Loop* loop) { return is_integer(loop->begin, 0); };
    if (!statement->conditions.empty() || !statement->term_conditions.empty() ||
        !std::ranges::all_of(loops, starts_at_zero)) {
      return std::nullopt;
    }
  }
  const Statement& last = *sites.back().statement;
  const bool only_rounds = sites.size() == 2 && last.reducer == Reducer::None && last.value->op == Op::Cast &&
                           is_half(last.value->type) &&
                           last.value[0] == target_of(*sites.front().statement) &&
                           shared_depth(sites.front().loops, sites.back().loops) == sites.back().loops.size();
  return sites.size() == 1 || only_rounds ? std::optional(target_of(last)) : std::nullopt;
}

/// The positions of A, B and C if the term of `sum` is a[...] * b[...], with the types of `product`.
std::vector<size_t> arrays_of_bare_product(const Program& program, const Statement& sum,
                                           const Contraction& contraction, const Expr& result,
                                           const Product& product) {
  if (contraction.row_operands.size() != 1 || contraction.column_operands.size() != 1) return {};
  const Expr& a = contraction.row_operands.front();
  const Expr& b = contraction.column_operands.front();
  if (sum.value != a * b && sum.value != b * a) return {};
  std::vector<size_t> arrays;
  for (const auto& [access, type] :
       {std::pair(as_stored(a), product.type), std::pair(as_stored(b), product.type),
        std::pair(result, product.result_type())}) {
    const bool is_direct = access->op == Op::Load && loads_in(access).size() == 1;
    if (!is_direct || access->type != type || program.argument(access->name) == nullptr) return {};
    arrays.push_back(program.argument(access->name) - program.signature.arrays.data());
  }
  const bool writes_more = result->name != sum.array && program.argument(sum.array) != nullptr;
  return writes_more ? std::vector<size_t>{} : arrays;
}

bool writes_type(const Program& program, Type type) {
  return std::ranges::any_of(program.signature.arrays,
                             [&](const ArrayArgument& array) { return array.written && array.type == type; });
}

std::string routine_of(const Product& product) {
  if (product.type == Type::F64) return "dgemm";
  if (product.type == Type::F32) return product.uses_tf32 ? "tf32 gemm" : "sgemm";
  return fmt::format("{}{} gemm", name_of(product.type), product.has_16_bit_result ? "" : " to f32");
}

}  // namespace

Type Product::result_type() const {
  return is_half(type) && !has_16_bit_result ? Type::F32 : type;
}

double Product::operations() const {
  return 2 * static_cast<double>(m * n) * static_cast<double>(k * batch);
}

std::string to_string(const Product& product) {
  const auto letter = [](const MatrixLayout& layout) { return layout.is_transposed ? 'T' : 'N'; };
  return fmt::format("{}{} {}{} {}x{}x{}", product.batch > 1 ? fmt::format("{} x ", product.batch) : "",
                     routine_of(product), letter(product.a), letter(product.b), product.m, product.n,
                     product.k);
}

std::string precision_of(const Product& product) {
  if (product.uses_tf32) return "tf32";
  return fmt::format("{}{}", name_of(product.type), is_half(product.type) ? "+f32" : "");
}

Product without_16_bit_types(Product product) {
  if (!is_half(product.type)) return product;
  product.type = Type::F32;
  product.has_16_bit_result = false;
  make_dense(product, product.a, product.b);
  return product;
}

std::optional<Product> find_library_product(const Program& program) {
  std::vector<Contraction> contractions = find_contractions(program);
  std::erase_if(contractions, [](const Contraction& contraction) { return !contraction.is_product; });
  if (contractions.size() != 1) return std::nullopt;
  const Contraction& found = contractions.front();
  const std::vector<Site> sites = sites_in(program.body);
  const Site& home =
      *std::ranges::find(sites, found.statement, [](const Site& site) { return site.statement->id; });
  const Statement& statement = *home.statement;
  // Beside another reduction of as many loops, as in attention, one product is no fair measure.
  const size_t loops = home.loops.size() - (found.depth.size() - 1);  // its depth counts as one
  const auto is_as_deep = [&](const Site& site) {
    return site.statement->is_reduction() && site.loops.size() >= loops;
  };
  if (std::ranges::count_if(sites, is_as_deep) > 1) return std::nullopt;

  Product product{.type = operand_type(statement, found),
                  .m = points_of(found.rows),
                  .n = points_of(found.columns),
                  .k = points_of(found.depth),
                  .batch = points_of(found.batch)};
  if (!is_float(product.type) || product.operations() == 0) return std::nullopt;
  product.has_16_bit_result = is_half(product.type) && writes_type(program, product.type);
  const auto a = layout_among(program, found.row_operands, found.batch, found.rows, found.depth);
  const auto b = layout_among(program, found.column_operands, found.batch, found.depth, found.columns);
  if (const std::optional<Expr> result = sole_result(sites); result && a && b) {
    const auto c = layout_of(program, *result, found.batch, found.rows, found.columns);
    if (c && !c->is_transposed) {
      product.arrays = arrays_of_bare_product(program, statement, found, *result, product);
      std::tie(product.a, product.b, product.c) = std::tie(*a, *b, *c);
    }
  }
  if (product.arrays.empty()) make_dense(product, a, b);
  return product;
}

}  // namespace tw
