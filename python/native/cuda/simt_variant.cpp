#include "cuda/simt_variant.h"

#include <algorithm>
#include <chrono>

#include "codegen/codegen.h"
#include "codegen/traffic.h"
#include "cuda/module_reader.h"
#include "runtime/cuda_driver.h"
#include "runtime/nvrtc.h"
#include "sim/simt.h"

namespace tw::python {
namespace {

/// Lets Ctrl-C end a simulation. It takes the GIL only now and then, since another thread may hold it.
std::function<void()> signal_poll() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kInterval(50);
  return [kInterval, due = Clock::now() + kInterval]() mutable {
    if (Clock::now() < due) return;
    const nb::gil_scoped_acquire acquired;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    due = Clock::now() + kInterval;
  };
}

void print_in_python(const std::string& line) {
  const nb::gil_scoped_acquire acquired;
  nb::print(nb::str(line.data(), line.size()), nb::str(""));
}

}  // namespace

SimtVariant::SimtVariant(nb::handle kernel, nb::tuple constants, bool is_simulated)
    : module_(read_simt_module(kernel)),
      is_simulated_(is_simulated),
      is_cooperative_(synchronises_grid(module_.kernels.front())),
      constants_(std::move(constants)),
      exceptions_(kernel.attr("exceptions")) {
  for (const nb::handle array : constants_)
    ensure(read_operand(array, nullptr, constant_operands_.emplace_back()), "a constant is on the device");
  for (const auto& [field, sources] :
       {std::pair("buffers", &arrays_), {"scalars", &scalars_}, {"sizes", &sizes_}}) {
    const nb::object items = kernel.attr(field);
    for (const nb::handle item : items) {
      const nb::object source = item.attr("source");
      if (source.is_none()) continue;
      const auto number = [&](const char* name) {
        return static_cast<int>(PyLong_AsLong(source.attr(name).ptr()));
      };
      sources->push_back(
          {static_cast<Source::Part>(number("part")), number("operand"), number("axis"), number("bytes")});
    }
  }
  for (size_t i = 0; i < scalars_.size(); ++i) scalars_[i].type = module_.signature.scalars[i].type;
  const codegen::PassedArguments passed = codegen::arguments_passed_to(module_, module_.kernels.front());
  for (const size_t i : passed.arrays) parameters_.push_back(arrays_[i]);
  for (const size_t i : passed.scalars) parameters_.push_back(scalars_[i]);
  for (const size_t i : passed.sizes) parameters_.push_back(sizes_[i]);
  if (parameters_.size() > kMostParameters) {
    fail("{} needs {} addresses, lengths and numbers, and a launch has room for {}", module_.signature.name,
         parameters_.size(), kMostParameters);
  }
}

void SimtVariant::launch(const LaunchOptions& options, std::span<const Operand> operands) {
  is_simulated_ ? simulate(options, operands) : enqueue(options, operands);
}

Value SimtVariant::value_of(const Source& source, const LaunchOptions& options,
                            std::span<const Operand> operands) const {
  if (source.part == Source::Part::SharedLength)
    return {options.geometry.dynamic_shared_bytes / source.bytes};
  const Operand& operand =
      source.operand >= 0 ? operands[source.operand] : constant_operands_[-1 - source.operand];
  switch (source.part) {
    case Source::Part::Address: return {operand.bits + source.bytes};
    case Source::Part::Length: return {operand.shape[source.axis]};
    case Source::Part::Stride: return {operand.strides[source.axis] / source.bytes};
    default: return convert({operand.bits}, operand.type, source.type);
  }
}

void SimtVariant::check_shared_bytes(const LaunchOptions& options, int64_t limit) const {
  const int64_t fixed = module_.kernels.front().shared_bytes;
  if (fixed + options.geometry.dynamic_shared_bytes <= limit) return;
  fail("{} needs {} bytes of shared memory for its arrays and {} for this launch, but a block has {}",
       module_.signature.name, fixed, options.geometry.dynamic_shared_bytes, limit);
}

SimtVariant::Loaded SimtVariant::loaded(int threads) {
  const void* const context = cuda::current_context();
  for (const Loaded& known : loaded_) {
    if (known.context == context && threads <= known.most_threads) return known;
  }
  // The compiler takes as many registers as it likes, unless that leaves too few for this block.
  if (std::ranges::count(loaded_, context, &Loaded::context) == 0) loaded_.push_back(load({}));
  if (loaded_.back().context != context || loaded_.back().most_threads < threads)
    loaded_.push_back(load(threads));
  return loaded_.back();
}

SimtVariant::Loaded SimtVariant::load(std::optional<int> threads) const {
  const nb::gil_scoped_release released;
  const cuda::Device device = cuda::current_device();
  const cuda::DriverFunctions& driver = cuda::driver();
  Module module = module_;
  module.kernels.front().threads = threads.value_or(1);
  const Target target{.backend = Backend::Cuda, .is_gpu = true, .gpu = device.machine};
  const std::string image = compile_for_device(module, target, device.capability);
  const std::string symbol = kernel_symbol(module, module.kernels.front());
  Loaded fresh{.context = cuda::current_context(),
               .shared_limit = device.machine.shared_bytes_per_block,
               .multiprocessors = device.machine.multiprocessors};
  cuda::Handle code = nullptr;
  cuda::check(driver.load_module(&code, image.c_str()), "load the kernel on the GPU");
  cuda::check(driver.get_function(&fresh.function, code, symbol.c_str()), "load the kernel on the GPU");
  cuda::check(driver.set_function_attribute(fresh.function, cuda::kDynamicSharedBytes,
                                            static_cast<int>(fresh.shared_limit)),
              "let the kernel use shared memory");
  cuda::require_function(driver.function_attribute != nullptr, "a function that tilewright.cuda needs");
  cuda::check(driver.function_attribute(&fresh.most_threads, cuda::kFunctionThreads, fresh.function),
              "read the kernel's limits");
  return fresh;
}

void SimtVariant::enqueue(const LaunchOptions& options, std::span<const Operand> operands) {
  const Loaded kernel = loaded(static_cast<int>(volume_of(options.geometry.threads)));
  check_shared_bytes(options, kernel.shared_limit);
  std::array<int64_t, kMostParameters> values;
  std::array<void*, kMostParameters> places;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    const Value value = value_of(parameters_[i], options, operands);
    values[i] = value.integer;
    if (parameters_[i].type != Type::I64) store_element(parameters_[i].type, &values[i], 0, value);
    places[i] = &values[i];
  }
  const auto& [blocks, threads, dynamic_bytes] = options.geometry;
  const int64_t shared_bytes = module_.kernels.front().shared_bytes + dynamic_bytes;
  const cuda::DriverFunctions& driver = cuda::driver();
  if (is_cooperative_) cuda::require_function(driver.launch_together != nullptr, "cooperative launches");
  // A launch waits while the GPU's queue is full.
  const nb::gil_scoped_release released;
  const int result =
      is_cooperative_
          ? driver.launch_together(kernel.function, blocks[0], blocks[1], blocks[2], threads[0], threads[1],
                                   threads[2], shared_bytes, options.stream, places.data())
          : driver.launch(kernel.function, blocks[0], blocks[1], blocks[2], threads[0], threads[1],
                          threads[2], shared_bytes, options.stream, places.data(), nullptr);
  if (result == 0) return;
  cuda::check(result, fmt::format("launch {} on {} x {} x {} blocks of {} threads", module_.signature.name,
                                  blocks[0], blocks[1], blocks[2], volume_of(threads)));
}

void SimtVariant::simulate(const LaunchOptions& options, std::span<const Operand> operands) const {
  check_shared_bytes(options, parse_target("cuda").gpu.shared_bytes_per_block);
  Arguments arguments;
  for (const Source& size : sizes_) arguments.sizes.push_back(value_of(size, options, operands).integer);
  for (const Source& array : arrays_)
    arguments.arrays.push_back(reinterpret_cast<void*>(value_of(array, options, operands).integer));
  for (const Source& scalar : scalars_) {
    const Value value = value_of(scalar, options, operands);
    arguments.scalars.push_back(is_float(scalar.type) ? ScalarValue(value.real())
                                                      : ScalarValue(value.integer));
  }
  try {
    const nb::gil_scoped_release released;
    tw::simulate(module_, arguments, SimtLaunch{options.geometry, print_in_python, signal_poll()});
  } catch (const KernelException& raised) {
    const nb::object python_class = exceptions_[raised.number];
    PyErr_SetString(python_class.ptr(), raised.what());
    throw nb::python_error();
  }
}

int64_t SimtVariant::most_cooperative_blocks(const LaunchOptions& options) {
  const int threads = static_cast<int>(volume_of(options.geometry.threads));
  if (is_simulated_) return kMostCooperativeThreads / threads;
  const Loaded kernel = loaded(threads);
  const int64_t shared_bytes = module_.kernels.front().shared_bytes + options.geometry.dynamic_shared_bytes;
  int blocks = 0;
  cuda::require_function(cuda::driver().resident_blocks != nullptr, "cooperative launches");
  cuda::check(cuda::driver().resident_blocks(&blocks, kernel.function, threads, shared_bytes),
              "count the blocks that fit on the GPU");
  return int64_t{blocks} * kernel.multiprocessors;
}

std::pair<int, int64_t> SimtVariant::resources_on(const std::string& machine) const {
  const nb::gil_scoped_release released;
  const KernelReport report = compile_cuda(module_, parse_target("cuda:" + machine)).report.kernels.front();
  return {report.registers, report.stack_bytes};
}

std::string SimtVariant::source() const {
  return loadable_source(module_, parse_target("cuda"));
}

}  // namespace tw::python
