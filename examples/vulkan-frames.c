/* A target region filters a 4K Vulkan image, frame after frame: first through a shared buffer, ordered only by a
   timeline semaphore, and then through host memory. Every pixel is checked, and the two are timed.

   doorbell cc --arch=sm_80 -- gcc -O2 -fopenmp vulkan-frames.c $(pkg-config --cflags --libs doorbell-interop vulkan)
   doorbell run ./a.out */
#include <omp.h>

#include "vulkan-device.h"

enum { WIDTH = 3840, HEIGHT = 2160, PIXELS = WIDTH * HEIGHT, WARM_UP = 4, FRAMES = 60 };

/* Each frame builds on the last, so a step out of order shows in the end. */
#pragma omp declare target
static uint32_t filtered(uint32_t pixel, uint32_t frame) { return pixel * 3 + frame; }
#pragma omp end declare target

static VkImage create_image(const struct vulkan* vk) {
  const VkImageCreateInfo request = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                     .imageType = VK_IMAGE_TYPE_2D,
                                     .format = VK_FORMAT_R8G8B8A8_UNORM,
                                     .extent = {WIDTH, HEIGHT, 1},
                                     .mipLevels = 1,
                                     .arrayLayers = 1,
                                     .samples = VK_SAMPLE_COUNT_1_BIT,
                                     .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
  VkImage image;
  VULKAN(vkCreateImage(vk->device, &request, NULL, &image));
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(vk->device, image, &needs);
  VULKAN(vkBindImageMemory(vk->device, image, allocate(vk, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, NULL), 0));
  return image;
}

enum direction { TO_BUFFER, TO_IMAGE };

/* A copy of the whole image. Between copies a shared buffer belongs to the queue family outside Vulkan. */
static VkCommandBuffer record_copy(const struct vulkan* vk, VkImage image, const struct buffer* buffer,
                                   enum direction direction) {
  const VkCommandBufferAllocateInfo request = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                               .commandPool = vk->commands, .commandBufferCount = 1};
  VkCommandBuffer commands;
  VULKAN(vkAllocateCommandBuffers(vk->device, &request, &commands));
  VULKAN(vkBeginCommandBuffer(commands,
                              &(VkCommandBufferBeginInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                                          .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT}));

  const VkAccessFlags any = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
  const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT;
  const uint32_t outside = buffer->place == ON_HOST ? vk->family : VK_QUEUE_FAMILY_EXTERNAL;
  const VkImageMemoryBarrier ready = {
      VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
      .srcAccessMask = any,
      .dstAccessMask = any,
      .oldLayout = direction == TO_IMAGE ? VK_IMAGE_LAYOUT_UNDEFINED : VK_IMAGE_LAYOUT_GENERAL,
      .newLayout = VK_IMAGE_LAYOUT_GENERAL,
      .image = image,
      .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
  VkBufferMemoryBarrier hand_over = {
      VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER, NULL, any, any, outside, vk->family, buffer->handle, 0, VK_WHOLE_SIZE};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 1,
                       &hand_over, 1, &ready);

  const VkBufferImageCopy whole = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                   .imageExtent = {WIDTH, HEIGHT, 1}};
  if (direction == TO_IMAGE)
    vkCmdCopyBufferToImage(commands, buffer->handle, image, VK_IMAGE_LAYOUT_GENERAL, 1, &whole);
  else
    vkCmdCopyImageToBuffer(commands, image, VK_IMAGE_LAYOUT_GENERAL, buffer->handle, 1, &whole);

  hand_over.srcQueueFamilyIndex = vk->family;
  hand_over.dstQueueFamilyIndex = outside;
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                       buffer->place == ON_HOST ? all : VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 1, &hand_over,
                       0, NULL);
  VULKAN(vkEndCommandBuffer(commands));
  return commands;
}

/* One way for pixels to get from the image to OpenMP and back. */
struct path {
  VkCommandBuffer out, back;
  uint32_t* pixels;
};

static struct vulkan vk;
static struct path shared, host;
static VkSemaphore timeline;
static doorbell_semaphore shared_timeline;

static void run_and_wait(VkCommandBuffer commands) {
  submit(&vk, VK_NULL_HANDLE, 0, commands, VK_NULL_HANDLE, 0);
  VULKAN(vkQueueWaitIdle(vk.queue));
}

static void frame_through_shared_buffer(uint32_t frame) {
  const uint64_t drawn = 2 * frame + 1, done = drawn + 1;
  uint32_t* pixels = shared.pixels;
  submit(&vk, VK_NULL_HANDLE, 0, shared.out, timeline, drawn);

  DOORBELL(doorbell_wait_semaphore(shared_timeline, drawn, NULL));
#pragma omp target teams distribute parallel for simd is_device_ptr(pixels) nowait
  for (int i = 0; i < PIXELS; i++) pixels[i] = filtered(pixels[i], frame);
  DOORBELL(doorbell_signal_semaphore(shared_timeline, done, NULL));

  submit(&vk, timeline, done, shared.back, VK_NULL_HANDLE, 0);
}

static void frame_through_host_memory(uint32_t frame) {
  uint32_t* pixels = host.pixels;
  run_and_wait(host.out);
#pragma omp target teams distribute parallel for simd map(tofrom : pixels[0 : PIXELS])
  for (int i = 0; i < PIXELS; i++) pixels[i] = filtered(pixels[i], frame);
  submit(&vk, VK_NULL_HANDLE, 0, host.back, VK_NULL_HANDLE, 0);
}

/* Returns the milliseconds for a frame. */
static double play(void (*run_frame)(uint32_t)) {
  for (int i = 0; i < PIXELS; i++) host.pixels[i] = i;
  run_and_wait(host.back);

  double start = 0;
  for (uint32_t frame = 0; frame < WARM_UP + FRAMES; frame++) {
    if (frame == WARM_UP) VULKAN(vkQueueWaitIdle(vk.queue)), start = omp_get_wtime();
    run_frame(frame);
  }
  VULKAN(vkQueueWaitIdle(vk.queue));
  const double milliseconds = (omp_get_wtime() - start) * 1e3 / FRAMES;
#pragma omp taskwait

  memset(host.pixels, 0, PIXELS * sizeof *host.pixels);
  run_and_wait(host.out);
  for (int i = 0; i < PIXELS; i++) {
    uint32_t expected = i;
    for (uint32_t frame = 0; frame < WARM_UP + FRAMES; frame++) expected = filtered(expected, frame);
    require(host.pixels[i] == expected, "the image", "a pixel is wrong");
  }
  return milliseconds;
}

int main(void) {
  const int device = omp_get_default_device();
  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  require(!on_host, "the region", "it ran on the host");

  vk = open_vulkan(device);
  const VkImage image = create_image(&vk);
  const VkDeviceSize bytes = PIXELS * sizeof(uint32_t);

  const struct buffer on_gpu = create_buffer(&vk, bytes, SHARED);
  const doorbell_memory memory = share_buffer(&vk, &on_gpu, device);
  shared = (struct path){record_copy(&vk, image, &on_gpu, TO_BUFFER), record_copy(&vk, image, &on_gpu, TO_IMAGE), NULL};
  DOORBELL(doorbell_map_memory(memory, 0, bytes, (void**)&shared.pixels));
  timeline = create_semaphore(&vk, VK_SEMAPHORE_TYPE_TIMELINE);
  shared_timeline = share_semaphore(&vk, timeline, VK_SEMAPHORE_TYPE_TIMELINE, device);

  const struct buffer staging = create_buffer(&vk, bytes, ON_HOST);
  host = (struct path){record_copy(&vk, image, &staging, TO_BUFFER), record_copy(&vk, image, &staging, TO_IMAGE), NULL};
  VULKAN(vkMapMemory(vk.device, staging.memory, 0, bytes, 0, (void**)&host.pixels));

  const double direct = play(frame_through_shared_buffer);
  const double staged = play(frame_through_host_memory);
  printf("Every pixel is right. A frame takes %.3f ms through the shared buffer and %.3f ms through the host: %.1fx.\n",
         direct, staged, staged / direct);

  DOORBELL(doorbell_destroy_semaphore(shared_timeline));
  DOORBELL(doorbell_destroy_memory(memory));
}
