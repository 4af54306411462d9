#include "runtime/runner_program.h"

#include <fmt/core.h>

#include "codegen/codegen.h"

namespace tw {
namespace {

constexpr std::string_view kProgram = R"c(
#include <fcntl.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void ENTRY(void* const* arrays, const char* scalars, const int64_t* sizes, void* workspace, int threads);

// Around each array lie bytes that read as NaN, and show a stray write.
enum { GUARD = 4096, POISON = 0xff };

static void receive(void* data, int64_t bytes) {
  if (fread(data, 1, bytes, stdin) != (size_t)bytes) exit(0);
}

static char* allocate(int64_t bytes) {
  void* memory = NULL;
  if (posix_memalign(&memory, GUARD, bytes + 2 * GUARD) != 0) {
    fprintf(stderr, "There is not enough memory there for %lld more bytes.\n", (long long)bytes);
    exit(1);
  }
  memset(memory, POISON, bytes + 2 * GUARD);
  return (char*)memory + GUARD;
}

static void release(void* data) {
  if (data != NULL) free((char*)data - GUARD);
}

static int is_overrun(const unsigned char* data, int64_t bytes) {
  for (int at = 0; at < GUARD; ++at) {
    if (data[at - GUARD] != POISON || data[bytes + at] != POISON) return 1;
  }
  return 0;
}

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

// Not inlined, so that no vector instruction comes before the greeting.
__attribute__((noinline)) static void serve(void) {
  void** arrays = NULL;
  void* scratch = NULL;
  for (int64_t scratch_bytes = 0;;) {
    struct { int64_t repetitions, threads, scratch_bytes, sizes, scalars, arrays; } call;
    receive(&call, sizeof call);
    int64_t numbers[call.sizes + call.scalars + 1];
    receive(numbers, 8 * (call.sizes + call.scalars));
    struct { int64_t bytes, is_sent, is_returned; } about[call.arrays + 1];
    if (arrays == NULL) arrays = calloc(call.arrays + 1, sizeof *arrays);
    for (int64_t i = 0; i < call.arrays; ++i) {
      receive(&about[i], sizeof about[i]);
      if (!about[i].is_sent) continue;
      release(arrays[i]);
      arrays[i] = allocate(about[i].bytes);
      receive(arrays[i], about[i].bytes);
    }
    if (call.scratch_bytes > scratch_bytes) {
      release(scratch);
      scratch = allocate(scratch_bytes = call.scratch_bytes);
    }

    const int64_t start = now();
    for (int64_t i = 0; i < call.repetitions; ++i)
      ENTRY(arrays, (const char*)(numbers + call.sizes), numbers, scratch, (int)call.threads);
    struct { int64_t mark, nanoseconds, overrun_array; } answer = {MARK, now() - start, -1};

    for (int64_t i = 0; i < call.arrays; ++i) {
      if (is_overrun(arrays[i], about[i].bytes)) answer.overrun_array = i;
    }
    fwrite(&answer, sizeof answer, 1, stdout);
    for (int64_t i = 0; i < call.arrays; ++i) {
      if (about[i].is_returned) fwrite(arrays[i], 1, about[i].bytes, stdout);
    }
    fflush(stdout);
  }
}

#ifdef __riscv_vector
static sigjmp_buf without_vectors;

static void give_up_vectors(int number) { siglongjmp(without_vectors, number); }

// The draft of the extension that the C910 has knows no `ta` or `ma`, and answers 0.
static long vector_bytes(void) {
  if (sigsetjmp(without_vectors, 1) != 0) return 0;
  signal(SIGILL, give_up_vectors);
  long bytes;
  __asm__ volatile("vsetvli %0, zero, e8, m1, ta, ma" : "=r"(bytes) : : "memory");
  return bytes;
}
#else
static long vector_bytes(void) { return 0; }
#endif

// Under a user-mode emulator, the file that the thread really runs is for another machine.
static int is_emulated(void) {
  extern const char __ehdr_start[];
  enum { MACHINE = 18 };  // its place in an ELF header
  char machine = 0;
  const int file = open("/proc/thread-self/exe", O_RDONLY);
  return pread(file, &machine, 1, MACHINE) == 1 && machine != __ehdr_start[MACHINE];
}

static int cores(void) {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 0;
}

static void stop(int number) { _exit(number == SIGILL ? BAD_INSTRUCTION : FAULT); }

int main(void) {
  // In two parts, so that a runner that only prints this file does not seem to have run it.
  printf("\n%c%s%d %ld %d\n", GREETING_START, GREETING_REST, cores(), vector_bytes(), is_emulated());
  fflush(stdout);
  signal(SIGILL, stop);
  signal(SIGSEGV, stop);
  signal(SIGBUS, stop);
  serve();
}
)c";

// The interface is that of LLVM's OpenMP runtime. Each of our parallel regions holds one loop, and none
// nests.
constexpr std::string_view kAdapter = R"c(
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

void GOMP_parallel(void (*run)(void*), void* data, unsigned threads, unsigned flags);
int omp_get_thread_num(void);
int omp_get_num_threads(void);

#define FOUR(a) (a)[0], (a)[1], (a)[2], (a)[3]
#define SIXTEEN(a) FOUR(a), FOUR(a + 4), FOUR(a + 8), FOUR(a + 12)
#define SIXTY_FOUR(a) SIXTEEN(a), SIXTEEN(a + 16), SIXTEEN(a + 32), SIXTEEN(a + 48)

static int team;
static void (*region)(int*, int*, ...);
static void* captures[256];
static int64_t next_iteration;
static _Thread_local int64_t last_iteration;

// A function ignores the arguments beyond its own.
static void run_region(void* unused) {
  int thread = omp_get_thread_num();
  (void)unused;
  region(&thread, &thread, SIXTY_FOUR(captures), SIXTY_FOUR(captures + 64), SIXTY_FOUR(captures + 128),
         SIXTY_FOUR(captures + 192));
}

#pragma clang diagnostic ignored "-Wunused-parameter"
int __kmpc_global_thread_num(void* place) { return 0; }
void __kmpc_push_num_threads(void* place, int thread, int count) { team = count; }
void __kmpc_for_static_fini(void* place, int thread) {}
void __kmpc_dispatch_deinit(void* place, int thread) {}

void __kmpc_fork_call(void* place, int count, void (*function)(int*, int*, ...), ...) {
  if (count > 256) {
    fputs("A parallel loop uses more than 256 arrays and numbers. Run it with --threads 1.\n", stderr);
    exit(1);
  }
  va_list arguments;
  va_start(arguments, function);
  for (int i = 0; i < count; ++i) captures[i] = va_arg(arguments, void*);
  va_end(arguments);
  region = function;
  next_iteration = 0;
  GOMP_parallel(run_region, NULL, team, 0);
}

// Clang counts the iterations from 0 to `last` by steps of 1, in any of four types.
#define SCHEDULES(suffix, Count)                                                                             \
  void __kmpc_for_static_init_##suffix(void* place, int thread, int kind, int* has_last, Count* first,       \
                                       Count* last, Count* stride, Count step, Count chunk) {                \
    const int64_t all = (int64_t)*last + 1, mine = omp_get_thread_num(), threads = omp_get_num_threads();    \
    const int64_t begin = all * mine / threads, end = all * (mine + 1) / threads;                            \
    *first = begin < end ? begin : 1;                                                                        \
    *last = begin < end ? end - 1 : 0;                                                                       \
  }                                                                                                          \
  void __kmpc_dispatch_init_##suffix(void* place, int thread, int kind, Count first, Count last, Count step, \
                                     Count chunk) {                                                          \
    last_iteration = last;                                                                                   \
  }                                                                                                          \
  int __kmpc_dispatch_next_##suffix(void* place, int thread, int* has_last, Count* first, Count* last,       \
                                    Count* stride) {                                                         \
    const int64_t mine = __atomic_fetch_add(&next_iteration, 1, __ATOMIC_RELAXED);                           \
    *first = *last = mine;                                                                                   \
    return mine <= last_iteration;                                                                           \
  }
SCHEDULES(4, int32_t)
SCHEDULES(4u, uint32_t)
SCHEDULES(8, int64_t)
SCHEDULES(8u, uint64_t)
)c";

}  // namespace

std::string runner_program() {
  return fmt::format(R"(#define _GNU_SOURCE
#define ENTRY {}
#define GREETING_START '{}'
#define GREETING_REST "{}"
#define MARK {}
#define FAULT {}
#define BAD_INSTRUCTION {}
{})",
                     kEntryPoint, kRunnerGreeting.front(), kRunnerGreeting.substr(1), kRunnerAnswerMark,
                     kRunnerFault, kRunnerBadInstruction, kProgram);
}

std::string_view clang_openmp_adapter() {
  return kAdapter;
}

}  // namespace tw
