// split_operands on the tile of a product inside a larger nest:
//
//   u[i,e] += p[i,j]*v[j,e]   becomes   p_high[i,j], p_low[i,j] and p_unit[i] from p, and likewise for v
//                                       t[i,e] = sum(j, p_low*v_high + p_high*v_low + p_high*v_high)
//                                       u[i,e] += t[i,e] * p_unit[i] * v_unit[e]
//
// Tensor cores truncate their sums, so each tile's starts from zero, with the small products. The three have
// no guards: one on the terms makes both operands 0, and any other goes to the last statement.
#include "analysis/footprint.h"
#include "analysis/known_values.h"
#include "analysis/masks.h"
#include "analysis/matrix_product.h"
#include "analysis/readable.h"
#include "analysis/unused_cells.h"
#include "steps/f16_parts.h"
#include "support/algorithm.h"

namespace tw::f16_parts {

Expr Writer::local(const std::string& wanted, Type type, const Nest& loops) {
  std::vector<Expr> shape;
  std::vector<Expr> subscripts;
  for (const Loop* loop : loops) {
    shape.push_back(loop->end);
    subscripts.push_back(var(loop->name));
  }
  Expr cell = global(wanted, type, std::move(shape), std::move(subscripts));
  written.locals.push_back(cell->name);
  return cell;
}

Expr Writer::global(const std::string& wanted, Type type, std::vector<Expr> shape,
                    std::vector<Expr> subscripts) {
  const std::string name = unused(wanted);
  add_temporary(program_, name, {.type = type, .shape = std::move(shape)}, nullptr);
  return load(name, type, std::move(subscripts));
}

Statement& Writer::assign(const Nest& loops, const Expr& cell, const Expr& value) {
  Node* node = &written.body.emplace_back(wrap(loops, {.id = cell->name,
                                                       .array = cell->name,
                                                       .subscripts = cell->operands,
                                                       .value = value,
                                                       .origin = origin_}));
  while (node->loop() != nullptr) node = &node->loop()->body.front();
  return *node->statement();
}

void Writer::split(const std::string& name, const Expr& value, const Nest& tile, const Nest& sharing,
                   const Parts& parts) {
  Nest units = tile;
  std::erase_if(units, [&](const Loop* loop) { return contains(sharing, loop); });
  // A unit that serves one row or column of the result spoils nothing that an infinity there would not.
  const Expr largest = local(name + "_largest", Type::F32, units);
  Statement& search = assign(concat(units, sharing), largest,
                             units.empty() ? finite_magnitude(value) : call(Function::Abs, {value}));
  search.reducer = Reducer::Max;
  search.reduced = names_of(sharing);

  const Expr exponent = local(name + "_exponent", Type::F32, units);
  assign(units, exponent,
         minimum(maximum(exponent_of(largest) - number(kTopExponent), number(-kNormalExponent)),
                 number(kNormalExponent)));
  assign(units, parts.unit, call(Function::Exp2Flushed, {exponent}));
  const Expr scale = local(name + "_scale", Type::F32, units);
  assign(units, scale, call(Function::Exp2Flushed, {unary(Op::Neg, exponent)}));
  const Expr high = cast(Type::F16, value * scale);
  assign(tile, parts.high, high);
  const bool is_local = contains(written.locals, parts.high->name);
  assign(tile, parts.low, cast(Type::F16, value * scale - cast(Type::F32, is_local ? parts.high : high)));
}

void Writer::insert_before(const Path& path) {
  if (!written.locals.empty()) append(place_of(program_, path).parent->locals, written.locals);
  for (Node& node : written.body) place_of(program_, path).insert_before(std::move(node));
  written = {};
}

namespace {

class TileSplitter {
 public:
  TileSplitter(Program& program, const Site& site, const MatrixProduct& product)
      : program_(program),
        statement_(*site.statement),
        path_{statement_.id, site.loops.size() - MatrixProduct::kLoops},
        row_(*product.row),
        column_(*product.column),
        depth_(*product.depth),
        a_(product.a),
        b_(product.b),
        guards_(concat(statement_.conditions, statement_.term_conditions)),
        names_(names_in(program)),
        writer_(program, names_, statement_.origin) {
    names_.merge(statement_ids(program));
  }

  void split() {
    require_separable_guards();
    Statement finish = without_terms();
    const std::vector<Expr> masks_of_b = masks_of(b_, column_, row_);
    const Parts a = halve(a_, row_, column_, masks_of(a_, row_, column_));
    const Parts b = halve(b_, column_, row_, masks_of_b);

    const Nest tile{&row_, &column_, &depth_};
    const Expr sums = writer_.local(statement_.id + "_scaled", Type::F32, {&row_, &column_});
    const auto add = [&](const std::string& id, const Expr& left, const Expr& right) -> Statement& {
      Statement& product = writer_.assign(tile, sums, cast(Type::F32, left) * cast(Type::F32, right));
      product.id = id;
      product.reducer = Reducer::Sum;
      return product;
    };
    add(writer_.unused(statement_.id + "_low_high"), a.low, b.high).reduced = {depth_.name};
    add(writer_.unused(statement_.id + "_high_low"), a.high, b.low);
    add(statement_.id, a.high, b.high);

    finish.id = writer_.unused(statement_.id + "_unscale");
    finish.value = simplify(select(conjunction(finish.term_conditions), sums * a.unit * b.unit, number(0)));
    finish.term_conditions.clear();
    const Path end{finish.id, path_.depth};
    place_of(program_, path_).node() = wrap({&row_, &column_}, std::move(finish));
    writer_.insert_before(end);
  }

 private:
  [[nodiscard]] Site site() const { return site_of(program_, statement_.id); }
  [[nodiscard]] bool is_on_terms(const Expr& guard) const { return mentions(guard, depth_.name); }

  [[nodiscard]] bool is_readable(const Expr& expr, const std::vector<Expr>& guards) const {
    const Site at = site();
    return conditions_to_read(program_, expr, {at, path_.depth, concat(bounds_of(at.loops), guards)}) ==
           std::vector<Expr>{};
  }

  [[nodiscard]] bool is_zero_unless(const Expr& cell, const Expr& guard) const {
    return known_value(program_, site(), cell, {negation(guard)}) == number(0);
  }

  void require_separable_guards() const {
    std::vector<Expr> on_cells;
    for (const Expr& guard : guards_) {
      const bool is_mixed = mentions(guard, row_.name) || mentions(guard, column_.name);
      if (is_on_terms(guard) ? is_mixed || !is_readable(guard, {}) : !is_readable(guard, on_cells)) {
        refuse(fmt::format("the condition {} of {} picks neither whole operands nor whole sums",
                           to_string(guard), statement_.id),
               "Try `trim LOOP finite` first");
      }
      if (!is_on_terms(guard)) on_cells.push_back(guard);
    }
    if (!statement_.is_reduction() && !is_readable(target_of(statement_), on_cells)) {
      refuse(fmt::format("{} may have no value where {} has no terms", to_string(target_of(statement_)),
                         statement_.id),
             "Assign all of its tile first");
    }
    if (reads(site(), statement_.array) || statement_.tensorized)
      refuse(statement_.id + " reads its own result, or is tensorized", "Split its operands earlier");
  }

  // The statement that takes the tile's sums, but for its value.
  [[nodiscard]] Statement without_terms() const {
    Statement finish = statement_;
    const auto on_terms = [&](const Expr& guard) { return is_on_terms(guard); };
    std::erase_if(finish.conditions, on_terms);
    std::erase_if(finish.term_conditions, on_terms);
    while (!finish.term_conditions.empty() &&
           is_unused_unless(program_, site(), finish.term_conditions.back()))
      finish.term_conditions.pop_back();
    if (std::erase(finish.reduced, depth_.name) > 0 && finish.reduced.empty()) finish.reducer = Reducer::None;
    return finish;
  }

  Parts halve(const Expr& cell, const Loop& own, const Loop& other, const std::vector<Expr>& masks) {
    std::vector<Expr> on_terms = guards_;
    std::erase_if(on_terms, [&](const Expr& guard) { return !is_on_terms(guard); });
    if (auto parts = split_beforehand(program_, names_, statement_.id, cell, on_terms, masks)) return *parts;

    const Nest tile = in_memory_order({&own, &depth_}, cell);
    const Expr value = zero_outside(cell, other);
    Parts parts{writer_.local(cell->name + "_high", Type::F16, tile),
                writer_.local(cell->name + "_low", Type::F16, tile),
                writer_.local(cell->name + "_unit", Type::F32, {&own})};
    writer_.split(cell->name, value, tile, {&depth_}, parts);
    return parts;
  }

  // The conditions of masks, such as a sequence's length. Where one fails, no result depends on `cell`.
  [[nodiscard]] std::vector<Expr> masks_of(const Expr& cell, const Loop& own, const Loop& other) const {
    const Site at = site();
    const auto is_around = [&](const Loop* loop) { return at.depth_of(loop->name).has_value(); };
    const auto is_input = [&](const Expr& load) {
      return program_.argument(load->name) != nullptr && !program_.argument(load->name)->written;
    };
    std::vector<Expr> masks;
    for (const Site& beside : sites_in(at.loops[path_.depth - 1]->body)) {
      if (!std::ranges::all_of(beside.loops, is_around)) continue;
      const Expr kept = conjunction(without_infinities(beside.statement->value).conditions);
      for (const Expr& mask : conjuncts(as_inequalities(kept))) {
        if (mentions(mask, other.name) || !std::ranges::all_of(loads_in(mask), is_input)) continue;
        if (mentions(mask, own.name) ? !is_on_terms(mask) && is_unused_unless(program_, at, mask)
                                     : is_on_terms(mask) && is_zero_unless(cell == a_ ? b_ : a_, mask))
          masks.push_back(mask);
      }
    }
    return masks;
  }

  // The operand, and 0 where its guards fail.
  [[nodiscard]] Expr zero_outside(const Expr& cell, const Loop& other) const {
    std::vector<Expr> guards = guards_;
    std::erase_if(guards, [&](const Expr& guard) { return mentions(guard, other.name); });
    const auto is_masked = [&](const Expr& guard) { return is_zero_unless(cell, guard); };
    if (is_readable(cell, {}) && std::ranges::all_of(guards, is_masked)) return cell;
    Expr value = simplify(select(conjunction(guards), cell, number(0)));
    if (!is_readable(conjunction(guards), {}) || !is_readable(cell, guards)) {
      refuse(fmt::format("{} may have no value where {} does not need it", to_string(cell), statement_.id),
             fmt::format("Try `stage {} at LOOP in {}` first", cell->name, statement_.id));
    }
    return value;
  }

  Program& program_;
  const Statement statement_;
  const Path path_;
  const Loop row_, column_, depth_;
  const Expr a_, b_;
  const std::vector<Expr> guards_;
  std::set<std::string> names_;
  Writer writer_;
};

}  // namespace

void split_tile_product(Program& program, const std::string& id) {
  const Site site = site_of(program, id);
  const auto found = as_matrix_product(site);
  if (const auto* reason = std::get_if<std::string>(&found))
    refuse(*reason, "Put the three loops of its tile innermost, or split its operands before staging them");
  TileSplitter(program, site, std::get<MatrixProduct>(found)).split();
}

}  // namespace tw::f16_parts
