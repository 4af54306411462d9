// Random steps whose arguments come from the tree as it stands, so that many of them are accepted.
#pragma once

#include <numeric>

#include "common/trial.h"
#include "fuzz/dice.h"
#include "ir/tree.h"
#include "support/algorithm.h"

namespace tw {

/// Writes steps about one statement, chosen at random.
class StepWriter {
 public:
  StepWriter(const Program& program, Dice& dice) : program_(program), dice_(dice) {
    const std::vector<Site> sites = sites_in(program.body);
    site_ = dice.pick(sites);
    std::vector<Site> partners = sites;
    std::erase_if(partners, [&](const Site& site) {
      return !reads(site, site_.statement->array) && !reads(site_, site.statement->array);
    });
    other_ = dice.pick(partners.empty() || dice.one_in(4) ? sites : partners);
    loops_ = names_of(site_.loops);
  }

  /// Empty if the statement offers nothing to a step of that kind.
  std::string write(std::string_view kind) {
    using Words = std::vector<std::string>;  // a braced list is evaluated in order, unlike a call's arguments
    if (loops_.empty() || (kind == "precompute" && site_.statement->rule_uses.empty())) return "";
    const std::string id = site_.statement->id;
    const std::map<std::string_view, std::function<Words()>> arguments{
        {"split",
         [&] {
           return Words{loop(), tile_sizes(), dice_.one_in(6) ? "lead=1" : ""};
         }},
        {"reorder", [&] { return some_loops(2, false); }},
        {"fuse",
         [&] {
           return Words{loop(), dice_.one_in(3) ? "" : other_loop()};
         }},
        {"fission",
         [&] {
           return Words{loop(), dice_.one_in(2) ? "" : "after " + id};
         }},
        {"skew",
         [&] {
           const size_t inner = dice_.below(loops_.size());
           return Words{refer(loops_[inner]), "by", loops_[dice_.below(std::max<size_t>(inner, 1))],
                        dice_.pick({"", "", "2", "-1"})};
         }},
        {"reverse", [&] { return Words{loop()}; }},
        {"rename",
         [&] {
           return Words{loop(), dice_.one_in(4) ? dice_.pick(loops_) : fresh_name("r", names_in(program_))};
         }},
        {"fix",
         [&] {
           return Words{size(), dice_.pick({"1", "4", "5", "8"})};
         }},
        {"layout", [&] { return layout_arguments(); }},
        {"precompute",
         [&] {
           return Words{rule(), "at", loop(), memory()};
         }},
        {"compute_at",
         [&] {
           return Words{other_.statement->id, loop()};
         }},
        {"sink",
         [&] {
           return Words{other_.statement->id, "into", loop()};
         }},
        {"inline", [&] { return Words{id}; }},
        {"extract",
         [&] {
           return Words{id, "over", join(some_names(1, false), " ")};
         }},
        {"stage", [&] { return stage_arguments(); }},
        {"collect",
         [&] {
           return Words{id, "over", loop()};
         }},
        {"rfactor",
         [&] {
           return Words{id, reduced_loop(), memory(), padding()};
         }},
        {"factor", [&] { return Words{id}; }},
        {"hoist", [&] { return Words{id}; }},
        {"online",
         [&] {
           return Words{id, dice_.pick({"1", "2", "3", "4", "8"}),
                        dice_.pick({"", "slack=1", "slack=8", "optimistic"}),
                        dice_.pick({"", "", "pieces=2", "pieces=3"})};
         }},
        {"trim",
         [&] {
           return Words{loop(), dice_.pick({"", "finite"})};
         }},
        {"fold_scale", [&] { return Words{id}; }},
        {"collapse",
         [&] {
           const auto first =
               loops_.begin() + static_cast<ptrdiff_t>(dice_.below(std::max<size_t>(loops_.size() - 1, 1)));
           return Words{refer(*first), first + 1 == loops_.end() ? "" : first[1]};
         }},
        {"privatize",
         [&] {
           return Words{id, "at", loop(), memory()};
         }},
        {"atomic", [&] { return Words{id}; }},
        {"stream", [&] { return Words{id}; }},
        {"reuse",
         [&] {
           return Words{id, "in", dice_.pick(sites_in(program_.body)).statement->id};
         }},
        {"transpose", [&] { return Words{array()}; }},
        {"storage",
         [&] {
           return Words{array(), dice_.pick({"register", "shared", "heap"}), padding()};
         }},
        {"unroll",
         [&] {
           return Words{loop(), dice_.pick({"", "", "", "2", "3"})};
         }},
        {"vectorize",
         [&] {
           return Words{loop(), dice_.pick({"", "2", "4", "4", "8", "16"})};
         }},
        {"parallel", [&] { return concat(some_loops(1, true), Words{dice_.one_in(5) ? "dynamic" : ""}); }},
        {"grid", [&] { return concat(some_loops(1, true), Words{dice_.one_in(4) ? "group=2" : ""}); }},
        {"bind", [&] { return bind_arguments(); }},
        {"prefetch",
         [&] {
           return Words{array(), "at", loop(), dice_.pick({"", "distance=1"})};
         }},
        {"ring",
         [&] {
           return Words{array(), dice_.pick({"2", "3", "4"})};
         }},
    };
    return std::string(kind) + " " + join(arguments.at(kind)(), " ");
  }

 private:
  std::string refer(const std::string& loop) {
    return dice_.one_in(2) ? loop : site_.statement->id + "." + loop;
  }
  std::string loop() { return refer(dice_.pick(loops_)); }
  std::string other_loop() {
    return other_.loops.empty() ? "" : other_.statement->id + "." + dice_.pick(other_.loops)->name;
  }
  std::string reduced_loop() {
    return site_.statement->is_reduction() ? dice_.pick(site_.statement->reduced) : loop();
  }
  std::string array() { return dice_.pick(concat(loads_of(site_), {target_of(*site_.statement)}))->name; }
  std::string size() {
    return program_.signature.sizes.empty() ? "" : dice_.pick(program_.signature.sizes).name;
  }
  std::string rule() { return dice_.pick(site_.statement->rule_uses).rule; }
  std::string memory() { return dice_.pick({"", "", "register", "shared", "shared", "heap"}); }
  std::string padding() { return dice_.pick({"", "", "", "", "pad=1", "pad=4"}); }
  std::string tile_sizes() {
    return dice_.pick({"1", "2", "2", "3", "4", "4", "4", "5", "8", "8", "4 2", "8 4", "7 2"});
  }

  std::vector<std::string> some_names(size_t least, bool in_order) {
    const size_t count = std::min(loops_.size(), least + dice_.below(in_order ? 2 : loops_.size()));
    std::vector<std::string> names = in_order ? loops_ : dice_.shuffled(loops_);
    if (in_order && dice_.one_in(2))
      names.erase(names.begin(), names.begin() + dice_.below(names.size() - count + 1));
    names.resize(count);
    return names;
  }

  std::vector<std::string> some_loops(size_t least, bool in_order) {
    std::vector<std::string> names = some_names(least, in_order);
    names.front() = refer(names.front());
    return names;
  }

  std::vector<std::string> bind_arguments() {
    std::vector<std::string> names;
    for (const Loop* loop : dice_.shuffled(site_.loops)) {
      if (constant_extent(*loop) && !dice_.one_in(contains(site_.statement->reduced, loop->name) ? 2 : 3))
        names.push_back(loop->name);
    }
    if (!names.empty()) names.front() = refer(names.front());
    return names;
  }

  std::vector<std::string> layout_arguments() {
    const ArrayArgument array = dice_.pick(program_.signature.arrays);
    std::vector<size_t> axes(array.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    std::vector<std::string> strides(axes.size());
    std::string stride = dice_.pick({"1", "1", "2"});
    for (const size_t axis : dice_.shuffled(axes)) {
      strides[axis] = stride;
      stride += fmt::format("*({}+{})", to_string(array.shape[axis]), dice_.pick({1, 2, 4}));
    }
    return {array.name, dice_.one_in(2) ? "column_major" : "strides[" + join(strides, ",") + "]"};
  }

  std::vector<std::string> stage_arguments() {
    const Expr cell = dice_.pick(concat(loads_of(site_), {target_of(*site_.statement)}));
    const size_t depth = dice_.below(loops_.size());
    std::vector<std::string> layout(loops_.begin() + depth + 1, loops_.end());
    std::erase_if(layout, [&](const std::string& loop) { return !mentions(cell, loop); });
    const std::string name = fresh_name("buffer", names_in(program_));
    return {cell->name,
            "at",
            refer(loops_[depth]),
            dice_.one_in(3) ? "in " + site_.statement->id : "",
            dice_.one_in(3) ? fmt::format("as {}[{}]", name, join(dice_.shuffled(layout), ",")) : "",
            memory(),
            padding()};
  }

  const Program& program_;
  Dice& dice_;
  Site site_;
  Site other_;
  std::vector<std::string> loops_;
};

}  // namespace tw
