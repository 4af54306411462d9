// From text to something that runs: Kernel, then Variant, then CompiledKernel.
#pragma once

#include <filesystem>
#include <map>

#include "tilewright/launch.h"

namespace tilewright {

using Sizes = std::map<std::string, int64_t>;
using Types = std::map<std::string, Type>;

/// Something that a kernel takes.
struct Parameter {
  enum class Kind : uint8_t { Array, Scalar, Size };

  std::string name;
  Kind kind = Kind::Array;
  Type type = Type::F32;
  std::vector<std::string> shape;  // formulas of the sizes: {"n + 2", "m"}
  bool is_read = true;
  bool is_written = false;
};

/// Which steps a kernel gets.
class Schedule {
 public:
  /// The winner of `tilewright tune`, if one is remembered, or else the recipes' steps.
  static Schedule automatic();
  /// The recipes' steps, with any of their knobs set.
  static Schedule recipe(std::map<std::string, int64_t> knobs = {});
  /// The loops as they are written.
  static Schedule none();
  /// The text of a .sched file: "split i 4; parallel i0".
  static Schedule parse(std::string_view steps);
  static Schedule load(const std::filesystem::path& file);

 private:
  friend detail::Access;
  struct State;
  explicit Schedule(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// How f32 products may use tensor cores, as the command line's --precision.
enum class Precision : uint8_t { Default, Split, Tf32 };

/// A kernel with a schedule, for one device.
class Variant {
 public:
  /// This one with more steps. Throws the refusal, with its counterexample, if one is not legal.
  [[nodiscard]] Variant then(std::string_view steps) const;
  /// This one, but each call first tests the subscripts that come from data, and waits for the device.
  [[nodiscard]] Variant checked() const;

  /// As a .sched file.
  [[nodiscard]] std::string steps() const;
  /// The loops after those steps.
  [[nodiscard]] std::string tree() const;
  /// Standalone C, CUDA, HIP or OpenCL.
  [[nodiscard]] std::string source() const;

  /// Builds it, or finds it in the cache.
  [[nodiscard]] CompiledKernel compile() const;

 private:
  friend detail::Access;
  struct State;
  explicit Variant(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// What to compute.
class Kernel {
 public:
  [[nodiscard]] std::string name() const;
  /// The arrays, then the scalars, then the sizes that are not fixed.
  [[nodiscard]] std::vector<Parameter> parameters() const;
  /// Where the text is valid, but may not mean what its author thinks.
  [[nodiscard]] std::vector<std::string> warnings() const;

  /// This one for those sizes alone. The others stay symbolic.
  [[nodiscard]] Kernel with_sizes(const Sizes& sizes) const;
  [[nodiscard]] Kernel with_precision(Precision precision) const;

  /// `likely_sizes` steer the recipes' choice of tiles for symbolic sizes; the variant serves any.
  [[nodiscard]] Variant schedule(const Device& device, const Schedule& schedule = Schedule::automatic(),
                                 const Sizes& likely_sizes = {}) const;

 private:
  friend detail::Access;
  struct State;
  explicit Kernel(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// Read a .tw file, or its text. `types` are for arguments that it leaves untyped; such an input is otherwise
/// f32. `name` stands for the file in messages and in the source.
Kernel load(const std::filesystem::path& file, const Types& types = {});
Kernel parse(std::string_view text, const Types& types = {}, const std::string& name = "kernel");

}  // namespace tilewright
