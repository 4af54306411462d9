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

/// The positions of A, B and C if the program is one unconditional sum of a[...] * b[...] and nothing else.
std::vector<size_t> arrays_of_bare_product(const Program& program, const Contraction& contraction) {
  const std::vector<Site> sites = sites_in(program.body);
  const Statement& statement = *sites.front().statement;
  const auto starts_at_zero = [](const Loop* loop) { return is_integer(loop->begin, 0); };
  if (sites.size() != 1 || !statement.conditions.empty() || !statement.term_conditions.empty() ||
      !std::ranges::all_of(sites.front().loops, starts_at_zero) || contraction.row_operands.size() != 1 ||
      contraction.column_operands.size() != 1) {
    return {};
  }
  const Expr& a = contraction.row_operands.front();
  const Expr& b = contraction.column_operands.front();
  if (statement.value != a * b && statement.value != b * a) return {};
  std::vector<size_t> arrays;
  for (const Expr& access : {a, b, target_of(statement)}) {
    const bool is_direct = access->op == Op::Load && loads_in(access).size() == 1;
    if (!is_direct || program.argument(access->name) == nullptr) return {};
    arrays.push_back(program.argument(access->name) - program.signature.arrays.data());
  }
  return arrays;
}

}  // namespace

double Product::operations() const {
  return 2 * static_cast<double>(m * n) * static_cast<double>(k * batch);
}

std::string to_string(const Product& product) {
  const auto letter = [](const MatrixLayout& layout) { return layout.is_transposed ? 'T' : 'N'; };
  return fmt::format("{}{} {}{} {}x{}x{}", product.batch > 1 ? fmt::format("{} x ", product.batch) : "",
                     product.type == Type::F64 ? "dgemm" : "sgemm", letter(product.a), letter(product.b),
                     product.m, product.n, product.k);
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
  const auto is_as_deep = [&](const Site& site) {
    return site.statement->is_reduction() && site.loops.size() >= home.loops.size();
  };
  if (std::ranges::count_if(sites, is_as_deep) > 1) return std::nullopt;

  Product product{.type = statement.value->type,
                  .m = points_of(found.rows),
                  .n = points_of(found.columns),
                  .k = points_of(found.depth),
                  .batch = points_of(found.batch)};
  if ((product.type != Type::F32 && product.type != Type::F64) || product.operations() == 0)
    return std::nullopt;
  const auto a = layout_among(program, found.row_operands, found.batch, found.rows, found.depth);
  const auto b = layout_among(program, found.column_operands, found.batch, found.depth, found.columns);
  const auto c = layout_of(program, target_of(statement), found.batch, found.rows, found.columns);
  if (a && b && c && !c->is_transposed) {
    product.arrays = arrays_of_bare_product(program, found);
    std::tie(product.a, product.b, product.c) = std::tie(*a, *b, *c);
  }
  if (product.arrays.empty()) {
    product.a = dense(a, product.m, product.k);
    product.b = dense(b, product.k, product.n);
    product.c = dense(std::nullopt, product.m, product.n);
  }
  return product;
}

}  // namespace tw
