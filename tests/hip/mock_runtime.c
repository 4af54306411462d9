// Stands in for libamdhip64. Its memory is the host's, and it logs launches instead of running them. With
// MOCK_HIPRTC it also has a compiler, whose code object is the options and the source.
#define _GNU_SOURCE
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LOG(...) snprintf(mock_log + strlen(mock_log), sizeof mock_log - strlen(mock_log), __VA_ARGS__)

enum { kInvalidValue = 1, kOutOfMemory = 2, kInvalidDevice = 101, kInvalidImage = 200, kNotFound = 500 };

char mock_log[1 << 16];
char mock_architecture[64] = "gfx942:sramecc+:xnack-";
int mock_wave = 64;
static int device;
static void* capturing;

int hipRuntimeGetVersion(int* version) {
  *version = 60443482;
  return 0;
}
const char* hipGetErrorName(int error) {
  return error == kInvalidDevice ? "hipErrorInvalidDevice" : error == 0 ? "hipSuccess" : "hipErrorUnknown";
}
int hipGetDeviceCount(int* count) {
  *count = getenv("MOCK_NO_DEVICE") ? 0 : 2;
  return 0;
}
int hipGetDevice(int* number) {
  *number = device;
  return 0;
}
int hipSetDevice(int number) {
  if (number > 1) return kInvalidDevice;
  device = number;
  return 0;
}
int hipDeviceGetName(char* name, int room, int number) {
  snprintf(name, room, "Mock gfx000 %d", number);
  return 0;
}
int hipDeviceTotalMem(size_t* bytes, int number) {
  *bytes = (size_t)192 << 30;
  return 0;
}
int hipDeviceGetAttribute(int* value, int attribute, int number) {
  switch (attribute) {
    case 56: *value = 1024; return 0;
    case 57: *value = 2048; return 0;
    case 63: *value = 80; return 0;
    case 74: *value = 64 << 10; return 0;
    case 87: *value = mock_wave; return 0;
    default: return kInvalidValue;
  }
}
int hipGetDevicePropertiesR0600(char* properties, int number) {
  hipDeviceGetName(properties, 256, number);
  strcpy(properties + 1160, mock_architecture);
  return 0;
}

int hipMalloc(void** memory, size_t bytes) {
  if (bytes > 1 << 30) return kOutOfMemory;
  LOG("allocate %zu\n", bytes);
  return posix_memalign(memory, 256, bytes);
}
int hipFree(void* memory) {
  free(memory);
  return 0;
}
int hipHostMalloc(void** memory, size_t bytes, unsigned flags) {
  return posix_memalign(memory, 256, bytes);
}
int hipHostFree(void* memory) {
  return hipFree(memory);
}
int hipMemcpyHtoDAsync(void* to, const void* from, size_t bytes, void* stream) {
  memcpy(to, from, bytes);
  return 0;
}
int hipMemcpyDtoHAsync(void* to, void* from, size_t bytes, void* stream) {
  memcpy(to, from, bytes);
  return 0;
}
int hipMemsetD8Async(void* to, unsigned char byte, size_t bytes, void* stream) {
  memset(to, byte, bytes);
  return 0;
}

typedef struct {
  size_t bytes;
  char content[];
} Image;

int hipModuleLoadData(Image** module, const Elf64_Ehdr* code) {
  if (memcmp(code->e_ident, ELFMAG, SELFMAG) != 0 || code->e_machine != EM_AMDGPU) return kInvalidImage;
  const size_t bytes = code->e_shoff + (size_t)code->e_shnum * code->e_shentsize;
  *module = malloc(sizeof(Image) + bytes);
  (*module)->bytes = bytes;
  memcpy((*module)->content, code, bytes);
  LOG("load on %d\n", device);
  return 0;
}
int hipModuleGetFunction(char** function, Image* module, const char* name) {
  *function = memmem(module->content, module->bytes, name, strlen(name) + 1);
  return *function ? 0 : kNotFound;
}
// The arguments that it logs are those of portable_pipeline().
int hipModuleLaunchKernel(const char* function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                          unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                          void* stream, void** arguments, void** extra) {
  if (grid_y * grid_z * block_y * block_z != 1 || shared_bytes != 0 || extra) return kInvalidValue;
  LOG("%s %s %ux%u", stream && stream == capturing ? "record" : "launch", function, blocks, threads);
  if (strcmp(function, "stage_kernel") == 0) {
    LOG(" x[1]=%g scale=%g n=%d t=%d", (*(float**)arguments[0])[1], *(float*)arguments[2],
        *(int*)arguments[3], *(int*)arguments[6]);
  }
  LOG("\n");
  return 0;
}

int hipStreamCreateWithFlags(void** stream, unsigned flags) {
  *stream = malloc(1);
  return flags == 1 ? 0 : kInvalidValue;
}
int hipStreamDestroy(void* stream) {
  return hipFree(stream);
}
int hipStreamSynchronize(void* stream) {
  return stream && stream == capturing ? kInvalidValue : 0;
}
int hipEventCreateWithFlags(float** event, unsigned flags) {
  *event = malloc(sizeof(float));
  return 0;
}
int hipEventDestroy(void* event) {
  return hipFree(event);
}
int hipEventRecord(float* event, void* stream) {
  static float clock;
  *event = clock += 250;
  return 0;
}
int hipEventSynchronize(void* event) {
  return 0;
}
int hipEventElapsedTime(float* milliseconds, const float* start, const float* end) {
  *milliseconds = *end - *start;
  return 0;
}
int hipStreamBeginCapture(void* stream, int mode) {
  capturing = stream;
  return 0;
}
int hipStreamEndCapture(void* stream, void** graph) {
  capturing = NULL;
  *graph = malloc(1);
  return 0;
}
int hipStreamIsCapturing(void* stream, int* status) {
  *status = stream && stream == capturing;
  return 0;
}
int hipThreadExchangeStreamCaptureMode(int* mode) {
  return 0;
}
int hipGraphInstantiateWithFlags(void** instance, void* graph, unsigned long long flags) {
  *instance = malloc(1);
  return 0;
}
int hipGraphDestroy(void* graph) {
  return hipFree(graph);
}
int hipGraphExecDestroy(void* instance) {
  return hipFree(instance);
}
int hipGraphLaunch(void* instance, void* stream) {
  LOG("replay\n");
  return 0;
}

#ifdef MOCK_HIPRTC
static char code[1 << 16];

const char* hiprtcGetErrorString(int error) {
  return "HIPRTC_ERROR_COMPILATION";
}
int hiprtcCreateProgram(const char** program, const char* source, const char* name, int headers,
                        const char** texts, const char** names) {
  *program = source;
  return 0;
}
int hiprtcDestroyProgram(void** program) {
  return 0;
}
int hiprtcCompileProgram(const char* program, int count, const char** options) {
  snprintf(code, sizeof code, "%s\n%s", options[0], program);
  return strstr(program, "nowhere") ? 6 : 0;
}
int hiprtcGetCodeSize(void* program, size_t* bytes) {
  *bytes = strlen(code);
  return 0;
}
int hiprtcGetCode(void* program, char* to) {
  memcpy(to, code, strlen(code));
  return 0;
}
int hiprtcGetProgramLogSize(void* program, size_t* bytes) {
  *bytes = sizeof "undeclared";
  return 0;
}
int hiprtcGetProgramLog(void* program, char* to) {
  strcpy(to, "undeclared");
  return 0;
}
#endif
