// Kernels of attention, data for them, and the comparison of a plan with the interpreter.
#pragma once

#include <gtest/gtest.h>

#include "codegen/tools.h"
#include "common/source_tree.h"
#include "recipes/planning.h"

namespace tw {

inline std::string attention_example(const std::string& name) {
  return read_file(source_tree() / "examples" / "attention" / (name + ".tw"));
}

inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  if (text.find(from) == std::string::npos) bug("there is no " + from + " in " + text);
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

/// The plain example in f32, with another score. `DOT` stands for the scaled product.
inline std::string with_score(const std::string& score) {
  const std::string product = "sum(d, q[b,h,i,d]*k[b,h,j,d]) / sqrt(D)";
  return replaced(replaced(replaced(attention_example("plain"), "bf16", "f32"), product, score), "DOT",
                  product);
}

inline Sizes bhnmd(int64_t b, int64_t h, int64_t n, int64_t m, int64_t d) {
  return {{"B", b}, {"H", h}, {"N", n}, {"M", m}, {"D", d}};
}

/// Gives an element of the array with this name and flat index, or nothing for a random one.
using Filling = std::function<std::optional<double>(const std::string&, int64_t)>;

/// Floats lie between -2 and 2, and integers between 1 and the number of keys.
inline Sample attention_sample(const Program& kernel, const Sizes& sizes, const Filling& filling = {}) {
  Data data = make_data(kernel.signature, sizes_of(kernel, sizes));
  std::minstd_rand random(7);
  bool has_halves = false;
  for (size_t number = 0; number < data.arrays.size(); ++number) {
    const ArrayArgument& array = kernel.signature.arrays[number];
    has_halves = has_halves || is_half(array.type);
    for (int64_t at = 0; at < elements_of(array, data.sizes); ++at) {
      const auto drawn = static_cast<int64_t>(random() % 4096);
      const int64_t whole =
          array.type == Type::Bool ? drawn % 2 : 1 + drawn % std::max<int64_t>(sizes.at("M"), 1);
      const double value =
          is_float(array.type) ? static_cast<double>(drawn) / 1024 - 2 : static_cast<double>(whole);
      const auto given = filling ? filling(array.name, at) : std::nullopt;
      store_element(array.type, data.arrays[number].data(), at,
                    from_double(given.value_or(value), array.type));
    }
  }
  Sample sample(kernel, std::move(data));
  allow_rounding(sample);
  // One step of a bf16 result below 2, whose weights may have been rounded to bf16 as well.
  if (has_halves) sample.softmax_tolerance = 0x1p-6;
  return sample;
}

inline testing::AssertionResult gives(const Planned& planned, const std::vector<Sample>& samples) {
  std::string place = "in lowering";
  try {
    const auto built = build_module(planned.lowered(), planned.target);
    for (const Sample& sample : samples) {
      place = "with " + to_string(sample.input.sizes);
      sample.check(planned.kernel.signature,
                   [&](const Arguments& arguments) { built->run(arguments, nullptr); });
    }
  } catch (const std::exception& error) {
    return testing::AssertionFailure()
           << "on " << to_string(planned.target) << " " << place << ": " << error.what() << "\n"
           << planned.text();
  }
  return testing::AssertionSuccess();
}

/// The plan is the recipe for attention, no temporary holds a row of scores, and the results are right.
inline testing::AssertionResult is_fused_and_right(const std::string& text, const Setting& setting,
                                                   const std::vector<Sizes>& all_sizes,
                                                   const Filling& filling = {}) {
  const Planned planned(text, setting);
  if (!has_text(planned.text(), ": attention with rows"))
    return testing::AssertionFailure() << planned.text();
  for (const auto& [name, temporary] : planned.plan.program.temporaries) {
    const auto grows_with = [&shape = temporary.shape](const char* size) {
      return std::ranges::any_of(shape, [&](const Expr& length) { return mentions(length, size); });
    };
    if (grows_with("M") && (grows_with("N") || temporary.shape.size() < 3))
      return testing::AssertionFailure() << name << " grows with the keys\n" << planned.text();
  }
  std::vector<Sample> samples;
  samples.reserve(all_sizes.size());
  for (const Sizes& sizes : all_sizes) samples.push_back(attention_sample(planned.kernel, sizes, filling));
  return gives(planned, samples);
}

}  // namespace tw
