// tensorize mm wgmma.m64n256k16 row_warps=8: the statement's three innermost loops run on tensor cores. That
// only changes the order and the rounding of a sum, unless the operands are f32, which the hardware cuts to
// tf32. Where the operands and the result live is for lowering to check, since later steps may move them.
#include "analysis/matrix_product.h"
#include "steps/gpu_marks.h"
#include "support/text.h"
#include "targets/atoms.h"

namespace tw {

void require_atoms_fit(const Site& site) {
  const auto found = as_matrix_product(site);
  if (const auto* reason = std::get_if<std::string>(&found)) {
    refuse(*reason, "Tile the product, put its three tile loops innermost, and `extract` any prologue");
  }
  const auto& product = std::get<MatrixProduct>(found);
  const Tensorized mark = site.statement->tensorized.value_or(Tensorized{});
  const Atom& atom = *atom_named(mark.atom);
  if (product.a->type != product.b->type) {
    refuse(fmt::format("{} is {} and {} is {}, but tensor cores take one type", product.a->name,
                       name_of(product.a->type), product.b->name, name_of(product.b->type)),
           "Try `narrow` on a staged copy of the wider one");
  }
  if (!atom.takes(product.a->type)) {
    const Atom* alike = widest_atom(atom.by_warp_group, product.a->type, atom.columns);
    const Atom* other = alike != nullptr ? alike : widest_atom(false, product.a->type, atom.columns);
    refuse(fmt::format("{} does not take {} operands", atom.name, name_of(product.a->type)),
           fmt::format("Try {}", other->name));
  }
  if (mark.row_warps % atom.warps() != 0) {
    refuse(fmt::format("{} takes {} warps along the rows", atom.name, atom.warps()),
           fmt::format("Make row_warps a multiple of {}", atom.warps()));
  }
  const auto require_multiple = [&](const Loop* loop, int64_t unit) {
    const int64_t extent = loop->end->integer;
    if (extent > 0 && extent % unit == 0) return;
    refuse(fmt::format("loop {} has {} iterations, and these warps cover {} at a time with {}", loop->name,
                       extent, unit, atom.name),
           fmt::format("Split it by a multiple of {}", unit));
  };
  require_multiple(product.row, Atom::kWarpRows * mark.row_warps);
  require_multiple(product.column, atom.warp_columns() * mark.column_warps);
  require_multiple(product.depth, atom.depth);
}

void steps::tensorize(Program& program, StepArguments& arguments) {
  constexpr int64_t kMostWarps = 32;
  const std::string id = arguments.statement();
  const std::string name = arguments.word("an atom");
  const Atom* atom = atom_named(name);
  if (atom == nullptr) {
    refuse(fmt::format("there is no atom `{}`", name),
           "The atoms are mma.m16n8k16 and wgmma.m64nNk16, with N a multiple of 8 up to 256; for tf32 they "
           "end in k8; for f64 there is mma.m16n8k4");
  }
  const int64_t row_warps = arguments.option("row_warps", atom->warps(), 1, kMostWarps);
  const int64_t column_warps = arguments.option("column_warps", 1, 1, kMostWarps / row_warps);
  statement_of(program, id).tensorized = Tensorized{name, row_warps, column_warps};
  require_atoms_fit(site_of(program, id));
  if (atom->takes(Type::F32) && program.precision != Precision::Tf32) {
    refuse(fmt::format("{} would cut the f32 operands of {} to 11 significant bits", name, id),
           "Ask for that with --precision tf32, or use `split_operands` with --precision split");
  }
}

}  // namespace tw
