#include "targets/atoms.h"

#include <fmt/core.h>

#include <algorithm>

namespace tw {

// PTX ISA, "Matrix Shape", under mma and under wgmma.mma_async.
const std::vector<Atom>& atoms() {
  static const std::vector<Atom> table = [] {
    std::vector<Atom> all;
    for (const int64_t depth : {16, 8}) {
      all.push_back({fmt::format("mma.m16n8k{}", depth), false, 16, 8, depth});
      for (int64_t columns = 8; columns <= 256; columns += 8)
        all.push_back({fmt::format("wgmma.m64n{}k{}", columns, depth), true, 64, columns, depth});
    }
    all.push_back({"mma.m16n8k4", false, 16, 8, 4});
    return all;
  }();
  return table;
}

const Atom* atom_named(std::string_view name) {
  const auto found = std::ranges::find(atoms(), name, &Atom::name);
  return found == atoms().end() ? nullptr : &*found;
}

const Atom* widest_atom(bool by_warp_group, Type type, int64_t columns) {
  const auto found = std::find_if(atoms().rbegin(), atoms().rend(), [&](const Atom& atom) {
    return atom.by_warp_group == by_warp_group && atom.takes(type) && columns % atom.columns == 0;
  });
  return found == atoms().rend() ? nullptr : &*found;
}

}  // namespace tw
