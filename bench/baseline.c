// The methods sample, stream and queue of `vkcuda bench`, in plain C on the two APIs alone, by the
// protocol in docs/performance.md. `./run bench` builds it and compares the two.
//
//   baseline WIDTH HEIGHT ROUNDS FRAMES [UUID]
#include <time.h>

#include "setup.h"

enum { DEPTH = 3, IN_FLIGHT = 2 * DEPTH, MAX_ROUNDS = 1000 };

typedef struct Method Method;
struct Method {
  const char *name;
  void (*step)(Method *);
  int depth;
  uint32_t frame;  // the number of the last, from 1
  Image images[DEPTH], result;
  VkDescriptorSet sets[DEPTH];
  Commands commands[IN_FLIGHT];
  CUstream stream;
  Semaphore painted, read;  // binary for sample, and for stream timelines that count frames
  Semaphore done;           // counts the frames that Vulkan has finished
  double times[MAX_ROUNDS];
};

static PFN_vkCmdCuLaunchKernelNVX launch_in_queue;

static void wait_for(Method *m, uint64_t frame) {
  OK(vkWaitSemaphores(device, INFO(SemaphoreWaitInfo, SEMAPHORE_WAIT_INFO, .semaphoreCount = 1, .pSemaphores = &m->done.vulkan, .pValues = &frame), UINT64_MAX));
}

static Image *image_of(Method *m) { return &m->images[m->frame % m->depth]; }

static void paint_in_stream(Method *m) {
  void *args[] = {&image_of(m)->surface, &width, &height, &m->frame};
  if (m->frame > (uint32_t)m->depth) {
    OK(cuWaitExternalSemaphoresAsync(&m->read.cuda, &(CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS){.params.fence.value = m->frame - m->depth}, 1, m->stream));
  }
  OK(cuLaunchKernel(kernel, (width / 4 + 15) / 16, (height + 7) / 8, 1, 16, 8, 1, 0, m->stream, args, NULL));
  OK(cuSignalExternalSemaphoresAsync(&m->painted.cuda, &(CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS){.params.fence.value = m->frame}, 1, m->stream));
}

static VkCommandBuffer begin_frame(Method *m) {
  if (m->frame > IN_FLIGHT) wait_for(m, m->frame - IN_FLIGHT);
  return begin(m->commands[m->frame % IN_FLIGHT]);
}

static void consume(Method *m, VkCommandBuffer cmd) {
  vkCmdBindPipeline(cmd, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  vkCmdBindDescriptorSets(cmd, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &m->sets[m->frame % m->depth], 0, NULL);
  vkCmdDispatch(cmd, (width + 31) / 32, (height + 7) / 8, 1);
}

// Waits for painted if there is one, and signals done and, if it is another, read.
static void submit_frame(Method *m, VkCommandBuffer cmd) {
  uint64_t values[] = {m->frame, m->frame};
  VkSemaphore signals[] = {m->done.vulkan, m->read.vulkan};
  uint32_t waits = m->painted.vulkan != VK_NULL_HANDLE, count = m->read.vulkan && m->read.vulkan != m->done.vulkan ? 2 : 1;
  OK(vkEndCommandBuffer(cmd));
  OK(vkQueueSubmit(queue, 1, INFO(SubmitInfo, SUBMIT_INFO,
      .pNext = INFO(TimelineSemaphoreSubmitInfo, TIMELINE_SEMAPHORE_SUBMIT_INFO,
          .waitSemaphoreValueCount = waits, .pWaitSemaphoreValues = values, .signalSemaphoreValueCount = count, .pSignalSemaphoreValues = values),
      .waitSemaphoreCount = waits, .pWaitSemaphores = &m->painted.vulkan, .pWaitDstStageMask = &(VkPipelineStageFlags){VK_PIPELINE_STAGE_ALL_COMMANDS_BIT},
      .commandBufferCount = 1, .pCommandBuffers = &cmd, .signalSemaphoreCount = count, .pSignalSemaphores = signals), VK_NULL_HANDLE));
}

static void shared_step(Method *m) {
  paint_in_stream(m);
  VkCommandBuffer cmd = begin_frame(m);
  transfer(cmd, image_of(m)->image, VK_IMAGE_LAYOUT_GENERAL, VK_QUEUE_FAMILY_EXTERNAL, family);
  consume(m, cmd);
  transfer(cmd, image_of(m)->image, VK_IMAGE_LAYOUT_GENERAL, family, VK_QUEUE_FAMILY_EXTERNAL);
  submit_frame(m, cmd);
}

// The shader's reads follow the kernel's writes. No barrier is needed before the kernel: its slot's
// last reader came before the previous frame's.
static void barrier(VkCommandBuffer cmd) {
  vkCmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1, INFO(MemoryBarrier, MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT, .dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT), 0, NULL, 0, NULL);
}

static void queue_step(Method *m) {
  struct { uint64_t surface; uint32_t width, height, frame; } args = {image_of(m)->surface, width, height, m->frame};
  size_t size = offsetof(typeof(args), frame) + sizeof args.frame;
  const void *extras[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &args, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  VkCommandBuffer cmd = begin_frame(m);
  launch_in_queue(cmd, INFO(CuLaunchInfoNVX, CU_LAUNCH_INFO_NVX, .function = queue_kernel, .extraCount = 1, .pExtras = extras,
      .gridDimX = (width / 4 + 15) / 16, .gridDimY = (height + 7) / 8, .gridDimZ = 1, .blockDimX = 16, .blockDimY = 8, .blockDimZ = 1));
  barrier(cmd);
  consume(m, cmd);
  submit_frame(m, cmd);
}

static void open_method(Method *m) {
  bool shared = m->step == shared_step;
  m->result = make_image(false);
  for (int i = 0; i < m->depth; i++) {
    m->images[i] = make_image(shared);
    m->sets[i] = make_set(m->images[i].view, m->result.view);
  }
  for (int i = 0; i < IN_FLIGHT; i++) m->commands[i] = make_commands();
  m->done = make_semaphore(VK_SEMAPHORE_TYPE_TIMELINE, shared && m->depth > 1);
  if (!shared) return;
  OK(cuStreamCreate(&m->stream, CU_STREAM_NON_BLOCKING));
  m->painted = make_semaphore(m->depth > 1 ? VK_SEMAPHORE_TYPE_TIMELINE : VK_SEMAPHORE_TYPE_BINARY, true);
  m->read = m->depth > 1 ? m->done : make_semaphore(VK_SEMAPHORE_TYPE_BINARY, true);
}

// Returns the microseconds a frame, until the GPU has finished the last.
static double run(Method *m, int frames) {
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (int i = 0; i < frames; i++) m->frame++, m->step(m);
  wait_for(m, m->frame);
  clock_gettime(CLOCK_MONOTONIC, &end);
  return ((end.tv_sec - start.tv_sec) * 1e6 + (end.tv_nsec - start.tv_nsec) / 1e3) / frames;
}

static int ascending(const void *a, const void *b) { return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b); }

static int number(const char *text, int limit) {
  char *rest;
  long value = strtol(text, &rest, 10);
  if (*rest || value < 1 || value > limit) FAIL("%s is not a whole number from 1 to %d", text, limit);
  return value;
}

int main(int argc, char **argv) {
  if (argc != 5 && argc != 6) FAIL("usage: baseline WIDTH HEIGHT ROUNDS FRAMES [UUID]");
  width = number(argv[1], 4096), height = number(argv[2], 4096);
  int rounds = number(argv[3], MAX_ROUNDS), frames = number(argv[4], 100000);
  if (width % 4) FAIL("the width must be a multiple of 4");
  CUuuid uuid;
  open_cuda(argv[5], &uuid);
  open_vulkan(&uuid);
  make_pipeline();
  launch_in_queue = EXTENSION(vkCmdCuLaunchKernelNVX);

  static Method methods[] = {
      {.name = "sample", .step = shared_step, .depth = 1},
      {.name = "stream", .step = shared_step, .depth = DEPTH},
      {.name = "queue", .step = queue_step, .depth = DEPTH},
  };
  int count = queue_kernel ? 3 : 2;
  for (int i = 0; i < count; i++) open_method(&methods[i]);
  for (int round = 0; round < rounds; round++) {
    for (Method *m = methods; m < methods + count; m++) {
      run(m, frames < 10 ? 1 : frames / 10);
      m->times[round] = run(m, frames);
    }
  }
  for (Method *m = methods; m < methods + count; m++) {
    check_frame(m->name, m->result.image, m->frame);
    qsort(m->times, rounds, sizeof *m->times, ascending);
    printf("%s{\"name\": \"%s\", \"width\": %u, \"height\": %u, \"us_per_frame\": %.2f}", m == methods ? "[" : ",\n ", m->name, width, height, m->times[rounds / 2]);
  }
  puts("]");
}
