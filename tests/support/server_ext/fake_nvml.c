/* A stand-in for libnvidia-ml that gives NVML's documented return codes.
 *
 * FAKE_GPUS has one letter for each card:
 *   c  a whole card              m  a partitioned card, with slices in places 1 and 4
 *   v  a vGPU without rates      g  as m, with GPM, whose metric fails for the second slice
 *   o  a card with an old driver n  as m, with GPM that this container may not use
 *   p  another container's card  l  a card that has fallen off the bus
 *   h  a card whose memory query never returns
 * FAKE_NVML_INIT is the code that initialisation returns.
 * FAKE_GPU_PIDS names a file of process ids. Each holds 1 GiB on every device.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { OK = 0, INVALID = 2, NOT_SUPPORTED = 3, NO_PERMISSION = 4, NOT_FOUND = 6, TOO_SMALL = 7,
       NO_FUNCTION = 13, LOST = 15, VERSION_MISMATCH = 25 };

/* A handle is 100 * (card + 1), plus place + 1 for a slice. */
typedef uintptr_t handle;
static unsigned card(handle h) { return h / 100 - 1; }
static unsigned slice(handle h) { return h % 100; }
static char kind(handle h) { return getenv("FAKE_GPUS")[card(h)]; }
static int partitioned(handle h) { return strchr("mgn", kind(h)) != NULL; }

int nvmlInitWithFlags(unsigned flags) {
  return getenv("FAKE_NVML_INIT") ? atoi(getenv("FAKE_NVML_INIT")) : OK;
}

const char *nvmlErrorString(int code) { return "Driver error"; }

int nvmlDeviceGetCount_v2(unsigned *count) {
  *count = strlen(getenv("FAKE_GPUS"));
  return OK;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, handle *h) {
  *h = 100 * (index + 1);
  return kind(*h) == 'l' ? LOST : kind(*h) == 'p' ? NO_PERMISSION : OK;
}

int nvmlDeviceGetName(handle h, char *name, unsigned size) {
  snprintf(name, size, "A100-80GB%s (simulated)", slice(h) ? " MIG 1g.10gb" : "");
  return OK;
}

int nvmlDeviceGetUUID(handle h, char *uuid, unsigned size) {
  snprintf(uuid, size, "%s-%u", slice(h) ? "MIG" : "GPU", (unsigned)h);
  return OK;
}

int nvmlDeviceGetMigMode(handle h, unsigned *current, unsigned *pending) {
  *current = partitioned(h);
  *pending = !*current;
  return kind(h) == 'v' ? NOT_SUPPORTED : OK;
}

int nvmlDeviceGetMaxMigDeviceCount(handle h, unsigned *count) {
  *count = 7;
  return OK;
}

int nvmlDeviceGetMigDeviceHandleByIndex(handle h, unsigned place, handle *found) {
  *found = h + place + 1;
  return place == 1 || place == 4 ? OK : NOT_FOUND;
}

int nvmlDeviceGetGpuInstanceId(handle h, unsigned *id) {
  *id = 7 + slice(h);
  return slice(h) ? OK : NOT_SUPPORTED;
}

int nvmlDeviceGetVirtualizationMode(handle h, unsigned *mode) {
  *mode = kind(h) == 'v' ? 2 : 0;
  return OK;
}

typedef struct { unsigned version; uint64_t total, reserved, free, used; } memory_v2;

static int read_memory(handle h, memory_v2 *memory) {
  while (kind(h) == 'h') pause();
  if (partitioned(h) && !slice(h)) return NO_PERMISSION;
  memory->total = (uint64_t)(slice(h) ? 10 : 80) << 30;
  memory->reserved = (uint64_t)!slice(h) << 30;
  memory->used = (uint64_t)(slice(h) ? slice(h) : 6 + card(h)) << 30;
  memory->free = memory->total - memory->reserved - memory->used;
  return OK;
}

int nvmlDeviceGetMemoryInfo_v2(handle h, memory_v2 *memory) {
  if (kind(h) == 'o') return NO_FUNCTION;
  return memory->version == (2 << 24 | sizeof *memory) ? read_memory(h, memory) : VERSION_MISMATCH;
}

int nvmlDeviceGetMemoryInfo(handle h, struct { uint64_t total, free, used; } *memory) {
  memory_v2 v2 = {0};
  int code = read_memory(h, &v2);
  memory->total = v2.total, memory->free = v2.free, memory->used = v2.used + v2.reserved;
  return code;
}

int nvmlDeviceGetComputeRunningProcesses_v3(
    handle h, unsigned *count, struct { unsigned pid; uint64_t used; unsigned gi, ci; } *found) {
  if (partitioned(h) && !slice(h)) return NO_PERMISSION;
  FILE *file = getenv("FAKE_GPU_PIDS") ? fopen(getenv("FAKE_GPU_PIDS"), "r") : NULL;
  unsigned room = *count, pid;
  for (*count = 0; file && fscanf(file, "%u", &pid) == 1; ++*count)
    if (*count < room) found[*count].pid = pid, found[*count].used = 1 << 30;
  if (file) fclose(file);
  return *count > room ? TOO_SMALL : OK;
}

int nvmlDeviceGetUtilizationRates(handle h, struct { unsigned gpu, memory; } *rates) {
  if (slice(h)) return INVALID;
  if (kind(h) != 'c') return NOT_SUPPORTED;
  rates->gpu = 30 * card(h);
  rates->memory = 99;
  return OK;
}

typedef struct { double seconds; unsigned instance; } sample;
typedef struct { unsigned id; int code; double value; char *names[3]; } metric;

int nvmlGpmQueryDeviceSupport(handle h, struct { unsigned version, supported; } *support) {
  support->supported = kind(h) == 'g' || kind(h) == 'n';
  return OK;
}

int nvmlGpmSampleAlloc(sample **it) {
  *it = calloc(1, sizeof(sample));
  return OK;
}

int nvmlGpmMigSampleGet(handle h, unsigned instance, sample *it) {
  struct timespec now;
  if (slice(h)) return INVALID;
  if (kind(h) != 'g') return kind(h) == 'n' ? NO_PERMISSION : NOT_SUPPORTED;
  clock_gettime(CLOCK_MONOTONIC, &now);
  *it = (sample){now.tv_sec + now.tv_nsec / 1e9, instance};
  return OK;
}

int nvmlGpmMetricsGet(struct { unsigned version, count; sample *first, *second; metric m[]; } *it) {
  if (it->version != 1) return VERSION_MISMATCH;
  if (it->count != 1 || !it->first->seconds || it->second->seconds - it->first->seconds <= 0.1)
    return INVALID;
  int works = it->m[0].id == 1 && it->first->instance == 9 && it->second->instance == 9;
  it->m[0].code = works ? OK : NOT_SUPPORTED;
  if (works) it->m[0].value = 62.5;
  return OK;
}
