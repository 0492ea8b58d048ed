// A Vulkan driver that wraps lavapipe and injects one fault.
//
// INFINITY_FAULT_STATE names a file that holds a `struct State`. The driver maps it, so that a test can select another
// fault, and read the call counts, while the process runs.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// In the order of `FaultKind` in driver.rs, which documents them.
enum FaultKind {
  LOSS_AT_SUBMISSION,
  LOSS_AFTER_SUBMISSION,
  DROPPED_SUBMISSION,
  DROPPED_COMMAND_BUFFER,
  DROPPED_DISPATCH,
  DROPPED_INDIRECT_DISPATCH,
  DROPPED_BUFFER_COPY,
  DROPPED_IMAGE_COPY,
  DROPPED_CLEAR,
  DROPPED_DRAW,
  FAILED_PIPELINE,
  FAULT_KIND_COUNT
};

struct State {
  _Atomic uint32_t kind;
  _Atomic uint32_t call_number;  // Counted from 1. Zero injects no fault.
  _Atomic uint32_t is_suspended; // Commands that are recorded meanwhile are neither counted nor dropped.
  _Atomic uint32_t has_fired;
  _Atomic uint32_t is_lost;
  _Atomic uint32_t call_counts[FAULT_KIND_COUNT];
};

// The few Vulkan declarations that are needed, so that no header has to be installed.
enum { VK_ERROR_OUT_OF_HOST_MEMORY = -1, VK_ERROR_DEVICE_LOST = -4 };
typedef void *Handle;
typedef void *(*GetProcAddr)(Handle, const char *);
struct SubmitInfo {
  uint32_t type;
  const void *next;
  uint32_t wait_semaphore_count;
  const Handle *wait_semaphores;
  const uint32_t *wait_stages;
  uint32_t command_buffer_count;
  const Handle *command_buffers;
  uint32_t signal_semaphore_count;
  const Handle *signal_semaphores;
};

// A command buffer that holds a counted command and is not yet submitted.
struct Recording {
  Handle command_buffer;
  bool is_dropped;
};

enum { MAX_RECORDINGS = 4096 };
static struct Recording recordings[MAX_RECORDINGS];
static int recording_count;
static pthread_mutex_t recordings_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct State *state;
static void *lavapipe;

__attribute__((constructor)) static void initialize_driver(void) {
  const char *path = getenv("INFINITY_FAULT_STATE");
  int file = path ? open(path, O_RDWR) : -1;
  if (file < 0) abort();
  state = mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  lavapipe = dlopen("libvulkan_lvp.so", RTLD_NOW | RTLD_LOCAL);
  if (state == MAP_FAILED || !lavapipe) abort();
}

// Counts a call, and returns whether it is the selected one.
static bool count_call(enum FaultKind kind) {
  bool is_selected = ++state->call_counts[kind] == state->call_number && state->kind == kind;
  if (is_selected) state->has_fired = true;
  return is_selected;
}

// The caller holds `recordings_mutex`.
static struct Recording *find_recording(const void *command_buffer) {
  for (int index = 0; index < recording_count; index++) {
    if (recordings[index].command_buffer == command_buffer) return &recordings[index];
  }
  return NULL;
}

// Returns whether `command_buffer` held a counted command.
static bool remove_recording(const void *command_buffer) {
  pthread_mutex_lock(&recordings_mutex);
  struct Recording *recording = find_recording(command_buffer);
  if (recording) *recording = recordings[--recording_count];
  pthread_mutex_unlock(&recordings_mutex);
  return recording != NULL;
}

// Counts a command, and returns whether to drop it.
static bool count_command(Handle command_buffer, enum FaultKind kind) {
  if (state->is_suspended) return false;
  pthread_mutex_lock(&recordings_mutex);
  struct Recording *recording = find_recording(command_buffer);
  if (!recording) {
    if (recording_count == MAX_RECORDINGS) abort();
    recording = &recordings[recording_count++];
    *recording = (struct Recording){command_buffer, count_call(DROPPED_COMMAND_BUFFER)};
  }
  bool is_dropped = recording->is_dropped;
  pthread_mutex_unlock(&recordings_mutex);
  return count_call(kind) || is_dropped;
}

#define UNPACK(...) __VA_ARGS__

// Defines a wrapper for a command that a fault of `kind` drops.
#define DEFINE_COMMAND(name, kind, parameters, arguments)                                    \
  static void (*real_##name)(Handle, UNPACK parameters);                                     \
  static void wrap_##name(Handle command_buffer, UNPACK parameters) {                        \
    if (!count_command(command_buffer, kind)) real_##name(command_buffer, UNPACK arguments); \
  }

DEFINE_COMMAND(vkCmdDispatch, DROPPED_DISPATCH, (uint32_t x, uint32_t y, uint32_t z), (x, y, z))
DEFINE_COMMAND(vkCmdDispatchIndirect, DROPPED_INDIRECT_DISPATCH, (Handle buffer, uint64_t offset), (buffer, offset))
DEFINE_COMMAND(vkCmdCopyBuffer, DROPPED_BUFFER_COPY, (Handle source, Handle target, uint32_t count, void *regions),
               (source, target, count, regions))
DEFINE_COMMAND(vkCmdCopyBufferToImage, DROPPED_IMAGE_COPY,
               (Handle source, Handle target, uint32_t layout, uint32_t count, void *regions),
               (source, target, layout, count, regions))
DEFINE_COMMAND(vkCmdCopyImageToBuffer, DROPPED_IMAGE_COPY,
               (Handle source, uint32_t layout, Handle target, uint32_t count, void *regions),
               (source, layout, target, count, regions))
DEFINE_COMMAND(vkCmdCopyImage, DROPPED_IMAGE_COPY,
               (Handle source, uint32_t source_layout, Handle target, uint32_t layout, uint32_t count, void *regions),
               (source, source_layout, target, layout, count, regions))
DEFINE_COMMAND(vkCmdFillBuffer, DROPPED_CLEAR, (Handle buffer, uint64_t offset, uint64_t size, uint32_t value),
               (buffer, offset, size, value))
DEFINE_COMMAND(vkCmdDraw, DROPPED_DRAW,
               (uint32_t count, uint32_t instance_count, uint32_t first, uint32_t first_instance),
               (count, instance_count, first, first_instance))
DEFINE_COMMAND(vkCmdDrawIndexed, DROPPED_DRAW,
               (uint32_t count, uint32_t instance_count, uint32_t first, int32_t offset, uint32_t first_instance),
               (count, instance_count, first, offset, first_instance))

// Defines a wrapper for a wait or a query, which fails once the device is lost.
#define DEFINE_QUERY(name, parameters, arguments) \
  static int(*real_##name) parameters;            \
  static int wrap_##name parameters { return state->is_lost ? VK_ERROR_DEVICE_LOST : real_##name arguments; }

DEFINE_QUERY(vkWaitSemaphores, (Handle device, void *info, uint64_t timeout), (device, info, timeout))
DEFINE_QUERY(vkGetSemaphoreCounterValue, (Handle device, Handle semaphore, uint64_t *value), (device, semaphore, value))
DEFINE_QUERY(vkWaitForFences, (Handle device, uint32_t count, Handle *fences, uint32_t all, uint64_t timeout),
             (device, count, fences, all, timeout))
DEFINE_QUERY(vkGetFenceStatus, (Handle device, Handle fence), (device, fence))
DEFINE_QUERY(vkDeviceWaitIdle, (Handle device), (device))
DEFINE_QUERY(vkQueueWaitIdle, (Handle queue), (queue))

static int (*real_vkBeginCommandBuffer)(Handle, void *);
static int wrap_vkBeginCommandBuffer(Handle command_buffer, void *info) {
  remove_recording(command_buffer);
  return real_vkBeginCommandBuffer(command_buffer, info);
}

// The queue is drained first, because the application may free every resource of a lost device at once.
static void lose_device(Handle queue) {
  real_vkQueueWaitIdle(queue);
  state->is_lost = true;
}

// Counts only submissions that hold a counted command, since the number of empty ones depends on timing.
static int (*real_vkQueueSubmit)(Handle, uint32_t, const struct SubmitInfo *, Handle);
static int wrap_vkQueueSubmit(Handle queue, uint32_t count, const struct SubmitInfo *infos, Handle fence) {
  if (count != 1) abort(); // wgpu submits one batch at a time.
  struct SubmitInfo info = infos[0];
  bool has_commands = false;
  for (uint32_t index = 0; index < info.command_buffer_count; index++) {
    has_commands |= remove_recording(info.command_buffers[index]);
  }
  if (has_commands && count_call(LOSS_AT_SUBMISSION)) lose_device(queue);
  if (state->is_lost) return VK_ERROR_DEVICE_LOST;
  if (has_commands && count_call(DROPPED_SUBMISSION)) info.command_buffer_count = 0;
  int result = real_vkQueueSubmit(queue, 1, &info, fence);
  if (has_commands && count_call(LOSS_AFTER_SUBMISSION)) lose_device(queue);
  return result;
}

static int (*real_vkCreateComputePipelines)(Handle, Handle, uint32_t, void *, void *, Handle *);
static int wrap_vkCreateComputePipelines(Handle device, Handle cache, uint32_t count, void *infos, void *allocator,
                                         Handle *pipelines) {
  if (!count_call(FAILED_PIPELINE)) {
    return real_vkCreateComputePipelines(device, cache, count, infos, allocator, pipelines);
  }
  memset(pipelines, 0, count * sizeof *pipelines);
  return VK_ERROR_OUT_OF_HOST_MEMORY;
}

static void *wrap_function(const char *name, void *function);

static GetProcAddr real_vkGetDeviceProcAddr;
static void *wrap_vkGetDeviceProcAddr(Handle device, const char *name) {
  return wrap_function(name, real_vkGetDeviceProcAddr(device, name));
}

static void *wrap_function(const char *name, void *function) {
#define WRAP(vulkan_name)                                                                \
  if (function && (!strcmp(name, #vulkan_name) || !strcmp(name, #vulkan_name "KHR"))) { \
    real_##vulkan_name = function;                                                       \
    return wrap_##vulkan_name;                                                           \
  }
  WRAP(vkBeginCommandBuffer)
  WRAP(vkCmdCopyBuffer)
  WRAP(vkCmdCopyBufferToImage)
  WRAP(vkCmdCopyImage)
  WRAP(vkCmdCopyImageToBuffer)
  WRAP(vkCmdDispatch)
  WRAP(vkCmdDispatchIndirect)
  WRAP(vkCmdDraw)
  WRAP(vkCmdDrawIndexed)
  WRAP(vkCmdFillBuffer)
  WRAP(vkCreateComputePipelines)
  WRAP(vkDeviceWaitIdle)
  WRAP(vkGetDeviceProcAddr)
  WRAP(vkGetFenceStatus)
  WRAP(vkGetSemaphoreCounterValue)
  WRAP(vkQueueSubmit)
  WRAP(vkQueueWaitIdle)
  WRAP(vkWaitForFences)
  WRAP(vkWaitSemaphores)
  return function;
}

int vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
  return ((int (*)(uint32_t *))dlsym(lavapipe, __func__))(version);
}

void *vk_icdGetInstanceProcAddr(Handle instance, const char *name) {
  return wrap_function(name, ((GetProcAddr)dlsym(lavapipe, __func__))(instance, name));
}

void *vk_icdGetPhysicalDeviceProcAddr(Handle instance, const char *name) {
  return ((GetProcAddr)dlsym(lavapipe, __func__))(instance, name);
}
