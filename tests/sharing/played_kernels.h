// Lets a mock driver act out the kernels of `queues bench`. Each takes its time asleep, and leaves its beats.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// It ticks at 100 MHz, as AMD's does, and not from the host's origin.
static int64_t device_ticks(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (time.tv_sec * 1000000000 + time.tv_nsec) / 10 + 123456789012345;
}

// The parameters are data, [beats], factor, addend, [origin, shift], steps.
static void play_kernel(const char* name, void** parameters) {
  if (strcmp(name, "clock_kernel") == 0) **(int64_t**)parameters[0] = device_ticks();
  if (strncmp(name, "busywork", 8) != 0) return;
  const bool beats = strstr(name, "beating");
  const int64_t start = device_ticks();
  usleep(50 * *(int*)parameters[beats ? 6 : 3]);
  if (!beats) return;
  const int64_t origin = *(int64_t*)parameters[4], shift = *(int64_t*)parameters[5];
  const int64_t first = (start - origin) >> shift, last = (device_ticks() - origin) >> shift;
  for (int64_t cell = first < 0 ? 0 : first; cell <= last && cell < 1 << 16; ++cell)
    (*(uint8_t**)parameters[1])[cell] = 1;
}

// Adds a line to the file that MOCK_RECORD names, which all processes share.
#define RECORD(...)                                   \
  if (getenv("MOCK_RECORD")) {                        \
    FILE* record = fopen(getenv("MOCK_RECORD"), "a"); \
    fprintf(record, __VA_ARGS__);                     \
    fclose(record);                                   \
  }
