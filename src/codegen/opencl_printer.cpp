#include "codegen/opencl_printer.h"

#include <cmath>

#include "support/algorithm.h"
#include "support/error.h"
#include "support/text.h"

namespace tw::codegen {
namespace {

constexpr GpuSyntax kOpenClSyntax{.is_cpp = false,
                                  .global_space = "__global ",
                                  .shared_space = "__local ",
                                  .restrict = "restrict",
                                  .unused_by_kernel = "__attribute__((unused)) "};

// These two need no extension.
constexpr Helper kOpenClHelpers[] = {
    {"to_f32", kHalf, "float $NAME($T a)", "return vload_half(0, (const half*)&a);"},
    {"from_f32", kHalf, "$T $NAME(float a)", R"($T narrow;
vstore_half_rte(a, 0, (half*)&narrow);
return narrow;)"},
};

/// A word of the code, and the extension that it needs.
constexpr std::pair<std::string_view, std::string_view> kExtensions[] = {
    {"double", "cl_khr_fp64"},
    {"double2", "cl_khr_fp64"},
    {"atom_add", "cl_khr_int64_base_atomics"},
    {"atom_cmpxchg", "cl_khr_int64_base_atomics"},
    {"atom_min", "cl_khr_int64_extended_atomics"},
    {"atom_max", "cl_khr_int64_extended_atomics"}};

constexpr const char* kHostHeaders = R"(#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>
#include <stdbool.h>)";

constexpr const char* kLaunch = R"(typedef struct { size_t bytes; const void* value; } tw_argument;

// The last argument has no bytes.
static cl_int tw_launch(cl_program program, cl_command_queue queue, const char* name, cl_long blocks,
                        size_t threads, const tw_argument* arguments) {
  if (blocks <= 0) return CL_SUCCESS;
  if (blocks > CL_INT_MAX) return CL_INVALID_GLOBAL_WORK_SIZE;
  cl_int error = CL_SUCCESS;
  const cl_kernel kernel = clCreateKernel(program, name, &error);
  if (error != CL_SUCCESS) return error;
  for (cl_uint i = 0; error == CL_SUCCESS && arguments[i].bytes > 0; ++i)
    error = clSetKernelArg(kernel, i, arguments[i].bytes, arguments[i].value);
  const size_t all = (size_t)blocks * threads;
  if (error == CL_SUCCESS) error = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &all, &threads, 0, NULL, NULL);
  clReleaseKernel(kernel);
  return error;
})";

Lines pragmas_for(const Lines& code) {
  std::vector<std::string> pragmas{"#pragma OPENCL FP_CONTRACT OFF"};
  for (const auto& [word, extension] : kExtensions) {
    if (mentions_word(code, word))
      append_unique(pragmas, fmt::format("#pragma OPENCL EXTENSION {} : enable", extension));
  }
  return lines_of(join(pragmas, "\n"));
}

std::string_view atomic_prefix(Type type) {
  return bytes_of(type) == 8 ? "atom" : "atomic";
}

}  // namespace

OpenClPrinter::OpenClPrinter(const Module& module, const Target& target)
    : GpuPrinter(module, target, kOpenClSyntax) {}

std::string OpenClPrinter::spell_type(Type type, int lanes) {
  static const std::map<Type, std::string> names{
      {Type::I8, "char"},   {Type::I16, "short"},  {Type::I32, "int"},  {Type::I64, "long"},
      {Type::U8, "uchar"},  {Type::U16, "ushort"}, {Type::U32, "uint"}, {Type::U64, "ulong"},
      {Type::F32, "float"}, {Type::F64, "double"}};
  if (lanes > 1 || type == Type::Bool) return GpuPrinter::spell_type(type, lanes);
  return is_host_ ? "cl_" + names.at(type) : names.at(type);
}

std::string OpenClPrinter::vector_type(Type type, int lanes) {
  return spell_type(type == Type::Bool ? Type::U8
                    : is_half(type)    ? Type::U16
                                       : type,
                    1) +
         std::to_string(lanes);
}

Code OpenClPrinter::gather(const Expr& vector) {
  std::vector<Code> lanes;
  // One value stands for all the lanes.
  for (int lane = 0; lane < (vector->op == Op::Broadcast ? 1 : vector->lanes); ++lane)
    lanes.push_back(print(scalar_in(vector, lane)));
  return converted(type_name(vector->type, vector->lanes), invocation("", lanes));
}

std::string_view OpenClPrinter::helper_qualifier(bool /*is_integer_arithmetic*/) const {
  return "static inline";
}

// Both macros are floats, and the math functions want operands of one type.
Code OpenClPrinter::non_finite(double value, Type type) {
  Code magnitude{std::isnan(value) ? "NAN" : "INFINITY"};
  if (type == Type::F64) magnitude = converted(type_name(type), magnitude);
  return value < 0 ? prefix("-", magnitude) : magnitude;
}

const Helper* OpenClPrinter::find_helper(std::string_view name, Type type, int lanes) const {
  const Helper* own = is_host_ ? nullptr : first_helper(kOpenClHelpers, name, type);
  return own != nullptr ? own : GpuPrinter::find_helper(name, type, lanes);
}

std::string OpenClPrinter::math_function(std::string_view name, Type /*type*/) const {
  return std::string(name);
}

std::string OpenClPrinter::place_definition(Place place, const Kernel& kernel) const {
  const std::string& name = name_of_place(place);
  switch (place) {
    case Place::SharedMemory:
      return fmt::format("__local char {}[{}] __attribute__((aligned({})));", name,
                         std::max<int64_t>(kernel.shared_bytes, 1), target_.gpu.vector_bytes);
    case Place::Thread: return fmt::format("const int {} = (int)get_local_id(0);", name);
    case Place::Warp:
      return fmt::format("const int {} = (int)get_local_id(0) / {};", name, module_.warp_size);
    case Place::Block: return fmt::format("const int {} = (int)get_group_id(0);", name);
    case Place::Blocks: return fmt::format("const int {} = (int)get_num_groups(0);", name);
  }
  bug("a kernel has no such place");
}

std::string OpenClPrinter::kernel_head(const Kernel& kernel) const {
  return fmt::format("__kernel __attribute__((reqd_work_group_size({}, 1, 1))) void", kernel.threads);
}

std::optional<Code> OpenClPrinter::native_atomic(const Store& store, const Code& cell, const Code& value) {
  const Type type = store.value->type;
  if (is_float(type)) return std::nullopt;
  return invocation(fmt::format("{}_{}", atomic_prefix(type), atomic_name(store)), {cell, value});
}

std::string OpenClPrinter::compare_and_swap(Type bits) {
  return fmt::format("{}_cmpxchg", atomic_prefix(bits));
}

Lines OpenClPrinter::print_barrier(const Barrier& barrier) {
  ensure(barrier.scope == Barrier::Scope::Block, "OpenCL has barriers only for whole work-groups");
  return {{"barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"}};
}

Lines OpenClPrinter::launch_statements(const Kernel& kernel) {
  std::vector<std::string> arguments;
  const auto as_it_is = [&](const std::string& name) {
    arguments.push_back(fmt::format("{{sizeof {0}, &{0}}}", name));
  };
  const auto as_int = [&](const std::string& name) {
    arguments.push_back(fmt::format("{{sizeof(cl_int), &(cl_int){{(cl_int){}}}}}", print(var(name)).text));
  };
  const Signature& signature = module_.signature;
  const PassedArguments passed = arguments_passed_to(module_, kernel);
  for (const size_t i : passed.arrays) as_it_is(names_[signature.arrays[i].name]);
  for (const size_t i : passed.scalars) as_it_is(names_[signature.scalars[i].name]);
  for (const size_t i : passed.sizes) as_int(signature.sizes[i].name);
  if (needs_workspace(module_)) as_it_is(workspace_);
  std::ranges::for_each(kernel.captures, as_int);
  arguments.emplace_back("{0, NULL}}");
  arguments.front().insert(0, "(tw_argument[]){");
  return checked_call("tw_launch", concat({program_, queue_, '"' + names_.kernel(kernel.name) + '"',
                                           "tw_blocks", std::to_string(kernel.threads)},
                                          arguments));
}

Lines OpenClPrinter::device_half() {
  const Lines kernels = print_kernels();
  const Lines code = paragraphs({definitions(), kernels});
  return paragraphs({concat(pragmas_for(code), includes()), code});
}

Lines OpenClPrinter::host_half() {
  is_host_ = true;
  enter_host();
  const Lines sizing = workspace_function();
  const Lines running = launcher(
      "cl_int " + names_.function(), [](const ArrayArgument& /*array*/) { return "cl_mem"; }, "cl_mem",
      {{"cl_program", program_}, {"cl_command_queue", queue_}}, {{"cl_int tw_error = CL_SUCCESS;"}});
  return paragraphs({concat(lines_of(kHostHeaders), includes()), definitions(),
                     module_.kernels.empty() ? Lines{} : lines_of(kLaunch), sizing, running});
}

std::string OpenClPrinter::usage() const {
  return launcher_usage(queue_) + fmt::format(
                                      "\nThe queue runs in order. Build `{}` from this file with: {}\n"
                                      "Compile the launcher with: cc -x c -c {}.cl",
                                      program_, join(compiler_options(target_), " "), module_.signature.name);
}

SourceCode OpenClPrinter::print_file(bool with_launcher) {
  if (!with_launcher) return assemble(paragraphs({opening_comment(""), device_half()}));
  return assemble(paragraphs({opening_comment(usage()),
                              {{"#ifdef __OPENCL_C_VERSION__"}},
                              device_half(),
                              {{"#else"}},
                              OpenClPrinter(module_, target_).host_half(),
                              {{"#endif"}}}));
}

}  // namespace tw::codegen
