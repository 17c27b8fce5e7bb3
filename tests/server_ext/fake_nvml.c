/* A stand-in for libnvidia-ml that gives NVML's documented return codes.
 *
 * FAKE_GPUS has one letter for each card:
 *   c  a whole card              m  a partitioned card, with slices in places 1 and 4
 *   v  a card without rates      l  a card that has fallen off the bus
 *   p  another container's card  h  a card whose memory query never returns
 * FAKE_NVML_INIT is the code that initialisation returns.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OK = 0, INVALID = 2, NOT_SUPPORTED = 3, NO_PERMISSION = 4, NOT_FOUND = 6, LOST = 15 };

/* A handle is 100 * (card + 1), plus place + 1 for a slice. */
typedef uintptr_t handle;
static unsigned card(handle h) { return h / 100 - 1; }
static unsigned slice(handle h) { return h % 100; }
static char kind(handle h) { return getenv("FAKE_GPUS")[card(h)]; }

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
  *current = kind(h) == 'm';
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

int nvmlDeviceGetMemoryInfo(handle h, struct { uint64_t total, free, used; } *memory) {
  while (kind(h) == 'h') pause();
  if (kind(h) == 'm' && !slice(h)) return NO_PERMISSION;
  memory->total = (uint64_t)(slice(h) ? 10 : 80) << 30;
  memory->used = (uint64_t)(slice(h) ? slice(h) : 20 + card(h)) << 30;
  memory->free = memory->total - memory->used;
  return OK;
}

int nvmlDeviceGetUtilizationRates(handle h, struct { unsigned gpu, memory; } *rates) {
  if (slice(h)) return INVALID;
  if (kind(h) != 'c') return NOT_SUPPORTED;
  rates->gpu = 30 * card(h);
  rates->memory = 99;
  return OK;
}
