#include "codegen/names.h"

#include <array>
#include <cctype>
#include <sstream>

#include "support/algorithm.h"
#include "support/error.h"

namespace tw::codegen {
namespace {

// All dialects share these lists.
constexpr const char* kKeywords = R"(
  alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class
  co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype default
  defined delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int
  long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register
  reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch
  template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using virtual
  void volatile wchar_t while xor xor_eq)";

// What generated code mentions, and macros that are not in capitals.
constexpr const char* kVocabulary = R"(
  size_t int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t f16 bf16 float2 float4 double2
  threadIdx blockIdx blockDim gridDim warpSize INFINITY NAN NULL fabs fabsf fmin fminf fmax fmaxf
  atomicAdd atomicMin atomicMax uint2 uint4 linux unix i386 errno stdin stdout stderr math_errhandling
  sched_priority)";

// What only simt kernels mention, each also with an `f` after it.
constexpr const char* kSimtVocabulary = R"(
  asinh acosh atanh cbrt expm1 log1p logb tgamma lgamma trunc rint hypot copysign fmod remainder nextafter ldexp
  printf)";

// Declared by the headers or built into the compilers, each also with an `f` or `l` after it.
constexpr const char* kMathLibrary = R"(
  abs acosh asinh atanh cabs carg cbrt cexp cimag clog conj copysign cospi cpow creal csqrt cyl_bessel_i0
  cyl_bessel_i1 drem erfcinv erfcx erfinv exp10 expm1 fadd fdim fdiv fdivide finite fmod fmul fpclassify frexp fsub
  gamma hypot ilogb isfinite isinf isnan isnormal j0 j1 jn ldexp lgamma llrint llround log1p logb lrint lround max min
  modf nan nearbyint nextafter nexttoward norm norm3d norm4d normcdf normcdfinv pow10 rcbrt remainder remquo rhypot rint
  rnorm round roundeven saturate scalb scalbln scalbn signbit signgam significand sincos sincospi sinpi tgamma trunc
  y0 y1 yn)";

constexpr const char* kSystemLibrary = R"(
  abort access aligned_alloc all alloca any atexit atof atoi atol ballot bcmp bcopy bind bsearch bzero calloc char1
  char2 char3 char4 clock close connect ctime difftime dim3 div double1 double3 double4 drand48 dup ecvt execl execv
  exit fcvt ffs float1 float3 fork fprintf fputs free fread fwrite gcvt getc getchar getenv getline gettext getw index
  initstate int1 int2 int3 int4 isalnum isalpha isascii isdigit islower isspace isupper labs ldiv link llabs lldiv
  long1 long2 long3 long4 lrand48 main malloc memchr memcmp memcpy memmove mempcpy memset mktemp mktime nanosleep open
  pause perror pipe poll printf putc putchar putenv puts putw qsort raise rand random read realloc realpath recv remove
  rename rewind rindex scanf select send setenv setstate short1 short2 short3 short4 signal sleep snprintf sprintf srand
  srandom stat std stpcpy strcat strchr strcmp strcpy strdup strlen strncmp strncpy strsep strstr strtod strtok strtol
  sync system time timeval timespec timezone tm tmpfile toascii tolower toupper uint uint1 uint2 uint3 uint4 ulong ushort
  valloc wait write FILE)";

// OpenCL C's keywords, types and macros, and the built-in functions, which some compilers make macros.
constexpr const char* kOpenCl = R"(
  kernel local global constant generic read_only write_only read_write uniform pipe vec_step kernel_exec complex
  imaginary sampler_t event_t queue_t ndrange_t clk_event_t reserve_id_t ptrdiff_t intptr_t uintptr_t barrier
  mem_fence get_local_id get_group_id get_num_groups vload_half vstore_half_rte all any bitselect clamp clz cross ctz
  degrees distance dot fract hadd length mad mad24 max min mix mul24 normalize popcount prefetch printf radians rotate
  select shuffle sign smoothstep step upsample)";
// Each also with a number after it.
constexpr const char* kOpenClTypes =
    "bool char uchar short ushort int uint long ulong half float double quad";

std::set<std::string> words_of(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), std::istream_iterator<std::string>()};
}

bool is_capital(char letter) {
  return letter >= 'A' && letter <= 'Z';
}

std::string_view without_precision_suffix(std::string_view name) {
  return name.ends_with('f') || name.ends_with('l') ? name.substr(0, name.size() - 1) : name;
}

/// "f32x8".
bool is_vector_type(std::string_view name) {
  const size_t times = name.find_last_not_of("0123456789");
  return times < name.size() - 1 && name[times] == 'x' && type_named(name.substr(0, times));
}

/// Whole families belong to the implementation or to our helpers, so a suffix would not help.
bool has_reserved_prefix(std::string_view name) {
  for (const std::string_view prefix : {"tw_", "omp_", "_mm", "__", "CU_"}) {
    if (name.starts_with(prefix)) return true;
  }
  return (name.size() > 1 && name[0] == '_' && is_capital(name[1])) ||
         (name.size() > 4 && name.starts_with("cuda") && is_capital(name[4]));
}

bool is_reserved(const std::string& name) {
  static const std::set<std::string> words = words_of(fmt::format("{}{}", kKeywords, kVocabulary));
  const bool is_math =
      function_named(name) || (name.ends_with('f') && function_named(without_precision_suffix(name)));
  return words.contains(name) || is_math || is_vector_type(name);
}

bool is_library_name(const std::string& name) {
  static const std::set<std::string> math = words_of(kMathLibrary);
  static const std::set<std::string> system = words_of(kSystemLibrary);
  const std::string stem(without_precision_suffix(name));
  return system.contains(name) || math.contains(name) || math.contains(stem) || function_named(stem) ||
         name.ends_with("_t");
}

bool is_opencl_word(const std::string& name) {
  static const std::set<std::string> words = words_of(kOpenCl);
  static const std::set<std::string> types = words_of(kOpenClTypes);
  return words.contains(name) || types.contains(name.substr(0, name.find_last_not_of("0123456789") + 1)) ||
         (name.starts_with("image") && name.ends_with("_t"));
}

bool has_prefix_of(Dialect dialect, std::string_view name) {
  const auto names_function = [&](std::string_view prefix) {
    return name.size() > prefix.size() && name.starts_with(prefix) && is_capital(name[prefix.size()]);
  };
  if (dialect != Dialect::OpenCl) return dialect == Dialect::Hip && names_function("hip");
  return names_function("cl") ||
         std::ranges::any_of(
             std::array{"cl_", "cles_", "CL_", "CLK_", "_cl_", "atom_", "atomic_", "as_", "convert_"},
             [&](const char* prefix) { return name.starts_with(prefix); });
}

std::string legal(std::string name, Dialect dialect) {
  for (char& letter : name) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0) letter = '_';
  }
  if (has_reserved_prefix(name) || has_prefix_of(dialect, name)) return "v" + name;
  return is_reserved(name) || (dialect == Dialect::OpenCl && is_opencl_word(name)) ? name + "_" : name;
}

bool is_simt_word(const std::string& name) {
  static const std::set<std::string> words = words_of(kSimtVocabulary);
  return words.contains(name) || words.contains(std::string(without_precision_suffix(name)));
}

std::set<std::string> names_in(const Module& module) {
  std::set<std::string> names;
  for (const Size& size : module.signature.sizes) names.insert(size.name);
  for (const ScalarArgument& scalar : module.signature.scalars) names.insert(scalar.name);
  for (const auto& [name, buffer] : module.buffers) names.insert(name);
  const auto collect = [&](const Instruction& instruction) {
    if (const Expr defined = variable_defined_by(instruction)) names.insert(defined->name);
    if (const auto* scope = instruction.as<simt::Scope>()) names.insert(scope->label);
    if (const auto* loop = instruction.as<For>()) names.insert(loop->name);
  };
  visit(module.host, collect);
  for (const Kernel& kernel : module.kernels) {
    names.insert(kernel.captures.begin(), kernel.captures.end());
    for (const TensorMap& map : kernel.maps) names.insert(map.name);
    visit(kernel.body, collect);
  }
  return names;
}

}  // namespace

Names::Names(const Module& module, Dialect dialect) {
  const std::set<std::string> names = names_in(module);
  const auto local = [&](const std::string& name) {
    return module.is_simt && is_simt_word(name) ? name + "_" : legal(name, dialect);
  };
  // Those that can stay go first, so that no renamed one displaces them.
  for (const std::string& name : names) {
    if (local(name) == name) printed_[name] = take(name);
  }
  for (const std::string& name : names) {
    if (!has(name)) printed_[name] = take(local(name));
  }
  // A parameter may share the function's name, since the function never calls itself.
  function_ = legal(module.signature.name, dialect);
  if (is_library_name(function_)) function_ += '_';
  if (has_reserved_prefix(function_ + "_")) function_ = "v" + function_;
  taken_.insert(function_);
  for (const Kernel& kernel : module.kernels) {
    const bool says_so = kernel.name.find("kernel") != std::string::npos;
    kernels_[kernel.name] = take(legal(says_so ? kernel.name : kernel.name + "_kernel", dialect));
  }
}

const std::string& Names::operator[](const std::string& name) const {
  if (!has(name)) bug(fmt::format("the module does not define `{}`", name));
  return printed_.at(name);
}

std::string Names::unused(std::string wanted) const {
  while (taken_.contains(wanted)) wanted += '_';
  return wanted;
}

std::vector<std::string> Names::possible_macros() const {
  std::vector<std::string> names;
  for (const std::string& name : taken_) {
    if (name.size() > 2 && is_capital(name[0]) && (is_capital(name[1]) || name[1] == '_' || name == "E2BIG"))
      names.push_back(name);
  }
  return names;
}

std::string Names::take(std::string wanted) {
  return *taken_.insert(unused(std::move(wanted))).first;
}

}  // namespace tw::codegen
