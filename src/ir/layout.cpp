#include "ir/layout.h"

#include <numeric>

#include "ir/tree.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw {
namespace {

struct Product {
  int64_t number = 1;
  std::vector<Expr> factors;

  void multiply(const Expr& expr) {
    if (expr->op == Op::Mul) {
      for (const Expr& operand : expr->operands) multiply(operand);
    } else if (expr->op != Op::Integer) {
      factors.push_back(expr);
    } else if (__builtin_mul_overflow(number, expr->integer, &number) || number < 1) {
      fail("a stride has to be positive, and fit in 64 bits");
    }
  }
};

Product product_of(const Expr& stride) {
  Product product;
  product.multiply(stride);
  return product;
}

Expr quotient_of(const Expr& larger, const Expr& smaller) {
  Product quotient = product_of(larger);
  const Product divisor = product_of(smaller);
  bool divides = quotient.number % divisor.number == 0;
  for (const Expr& factor : divisor.factors) {
    const auto found = std::ranges::find(quotient.factors, factor);
    divides = divides && found != quotient.factors.end();
    if (divides) quotient.factors.erase(found);
  }
  if (!divides) {
    fail("the stride {} is not written as a multiple of the stride {}, as `rows*step` is of `step`",
         to_string(larger), to_string(smaller));
  }
  return simplify(std::accumulate(quotient.factors.begin(), quotient.factors.end(),
                                  integer(quotient.number / divisor.number), std::multiplies()));
}

std::vector<size_t> order_of(const ArrayLayout& layout, const std::vector<Expr>& shape) {
  std::vector<size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (layout.kind == ArrayLayout::Kind::ColumnMajor) std::ranges::reverse(order);
  if (layout.kind == ArrayLayout::Kind::Order) {
    std::vector<size_t> given;
    for (const Expr& axis : layout.values) given.push_back(as_integer(axis).value_or(-1));
    if (!std::ranges::is_permutation(given, order))
      fail("an order names each axis once, counting from 0, and there are {}", shape.size());
    return given;
  }
  if (layout.kind == ArrayLayout::Kind::Strides) {
    if (layout.values.size() != shape.size())
      fail("there are {} strides for the shape {}", layout.values.size(), to_string("", shape));
    std::ranges::stable_sort(order, std::greater(), [&](size_t axis) {
      const Product stride = product_of(layout.values[axis]);
      return std::tuple(stride.factors.size(), stride.number, !is_integer(shape[axis], 1));
    });
  }
  return order;
}

struct Storage {
  View view;
  std::vector<Expr> shape;
};

Storage storage_for(const ArrayLayout& layout, const std::vector<Expr>& shape) {
  Storage storage{{shape, layout.values, order_of(layout, shape)}};
  View& view = storage.view;
  for (const size_t axis : view.order) storage.shape.push_back(shape[axis]);
  if (layout.kind != ArrayLayout::Kind::Strides) {
    view.strides.resize(shape.size());
    Expr stride = integer(1);
    for (auto axis = view.order.rbegin(); axis != view.order.rend(); ++axis) {
      view.strides[*axis] = stride;
      stride = simplify(stride * shape[*axis]);
    }
    return storage;
  }
  for (size_t place = 1; place < shape.size(); ++place)
    storage.shape[place] = quotient_of(view.strides[view.order[place - 1]], view.strides[view.order[place]]);
  if (!shape.empty() && !is_integer(view.strides[view.order.back()], 1))
    storage.shape.push_back(view.strides[view.order.back()]);
  return storage;
}

// Gives the layout with the sizes that are fixed already.
ArrayLayout add_sizes(Program& program, ArrayLayout layout) {
  std::vector<Size>& sizes = program.signature.sizes;
  for (Expr& value : layout.values) {
    for (const std::string& name : variables_in(value)) {
      const auto size = std::ranges::find(sizes, name, &Size::name);
      if (size == sizes.end()) {
        if (names_in(program).contains(name)) fail("a stride may only use sizes, and `{}` is none", name);
        sizes.push_back({name});
      } else if (size->fixed) {
        value = simplify(substitute(value, {{name, integer(*size->fixed)}}));
      }
    }
  }
  return layout;
}

void assume_room(Program& program, const ArrayArgument& array) {
  const std::vector<Expr> used = used_shape(program, array.name);
  for (size_t place = 0; place < used.size(); ++place) {
    const Expr fits = simplify(less_equal(used[place], array.shape[place]));
    if (is_integer(fits, 0)) {
      fail("these strides leave room for {} elements of an axis that has {}", to_string(array.shape[place]),
           to_string(used[place]));
    }
    if (!is_integer(fits, 1)) append_unique(program.signature.assumptions, fits);
  }
}

}  // namespace

void set_layout(Program& program, const std::string& array, const ArrayLayout& layout) {
  const ArrayLayout wanted = add_sizes(program, layout);
  ArrayArgument& argument = *std::ranges::find(program.signature.arrays, array, &ArrayArgument::name);
  if (argument.view) {
    const bool has_strides = wanted.kind == ArrayLayout::Kind::Strides;
    if (argument.view->strides ==
        (has_strides ? wanted.values : storage_for(wanted, argument.view->shape).view.strides))
      return;
    fail("`{}` has the strides {} already", array, to_string("", argument.view->strides));
  }
  Storage storage = storage_for(wanted, argument.shape);
  if (storage.shape == argument.shape && std::ranges::is_sorted(storage.view.order)) return;

  change_accesses(program.body, array, [&](const Expr& cell) {
    std::vector<Expr> subscripts(storage.shape.size(), integer(0));
    std::ranges::transform(storage.view.order, subscripts.begin(), [&](size_t axis) { return cell[axis]; });
    return load(array, cell->type, std::move(subscripts));
  });
  argument.shape = std::move(storage.shape);
  argument.view = std::move(storage.view);
  assume_room(program, argument);
}

const std::vector<Expr>& seen_shape(const ArrayArgument& array) {
  return array.view ? array.view->shape : array.shape;
}

std::vector<Expr> used_shape(const Program& program, const std::string& array) {
  const ArrayArgument* argument = program.argument(array);
  if (argument == nullptr || !argument->view) return program.shape_of(array);
  const View& view = *argument->view;
  std::vector<Expr> used(argument->shape.size(), integer(1));
  std::ranges::transform(view.order, used.begin(), [&](size_t axis) { return view.shape[axis]; });
  return used;
}

}  // namespace tw
