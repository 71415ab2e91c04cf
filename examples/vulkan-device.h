/* The Vulkan chores of vulkan-frames.c: a device on the same GPU as OpenMP's, and objects that can be exported. */
#pragma once

#include <doorbell/interop.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#define VULKAN(call) require((call) == VK_SUCCESS, #call, "Vulkan refused")
#define DOORBELL(call) require((call) == DOORBELL_SUCCESS, #call, NULL)

static inline void require(int succeeded, const char* what, const char* why) {
  if (succeeded) return;
  fprintf(stderr, "%s: %s\n", what, why != NULL ? why : doorbell_last_error());
  exit(1);
}

struct vulkan {
  VkPhysicalDevice gpu;
  VkDevice device;
  uint32_t family;
  VkQueue queue;
  VkCommandPool commands;
  uint8_t uuid[VK_UUID_SIZE];
};

/* A queue that only copies has an engine of its own, so the GPU need not switch between Vulkan's context and OpenMP's
   twice a frame. Failing that, the first family is the general one on every desktop driver. */
static inline uint32_t copying_family(VkPhysicalDevice gpu) {
  VkQueueFamilyProperties families[16];
  uint32_t count = 16;
  vkGetPhysicalDeviceQueueFamilyProperties(gpu, &count, families);
  for (uint32_t i = 0; i < count; i++)
    if ((families[i].queueFlags & ~VK_QUEUE_SPARSE_BINDING_BIT) == VK_QUEUE_TRANSFER_BIT) return i;
  return 0;
}

static inline struct vulkan open_vulkan(int openmp_device) {
  doorbell_adapter adapter;
  DOORBELL(doorbell_get_adapter(openmp_device, &adapter));

  const VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
  VkInstance instance;
  VULKAN(vkCreateInstance(
      &(VkInstanceCreateInfo){VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application}, NULL,
      &instance));
  VkPhysicalDevice gpus[64];
  uint32_t count = 64;
  VULKAN(vkEnumeratePhysicalDevices(instance, &count, gpus));

  struct vulkan vk = {0};
  for (uint32_t i = 0; i < count && vk.gpu == NULL; i++) {
    VkPhysicalDeviceIDProperties identity = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
    vkGetPhysicalDeviceProperties2(
        gpus[i], &(VkPhysicalDeviceProperties2){VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &identity});
    memcpy(vk.uuid, identity.deviceUUID, VK_UUID_SIZE);
    if (memcmp(vk.uuid, adapter.uuid, VK_UUID_SIZE) == 0) vk.gpu = gpus[i];
  }
  require(vk.gpu != NULL, adapter.pci_address, "Vulkan has no driver for this GPU");
  vk.family = copying_family(vk.gpu);

  const char* extensions[] = {VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME, VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME};
  const VkPhysicalDeviceVulkan12Features features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                                     .timelineSemaphore = VK_TRUE};
  const VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = vk.family,
                                         .queueCount = 1, .pQueuePriorities = &(float){1}};
  const VkDeviceCreateInfo device = {
      VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .pNext = &features,         .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queue,          .enabledExtensionCount = 2, .ppEnabledExtensionNames = extensions};
  VULKAN(vkCreateDevice(vk.gpu, &device, NULL, &vk.device));
  vkGetDeviceQueue(vk.device, vk.family, 0, &vk.queue);
  const VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = vk.family};
  VULKAN(vkCreateCommandPool(vk.device, &pool, NULL, &vk.commands));
  return vk;
}

static inline VkDeviceMemory allocate(const struct vulkan* vk, VkMemoryRequirements needs, VkMemoryPropertyFlags wanted,
                                      const void* extensions) {
  VkPhysicalDeviceMemoryProperties kinds;
  vkGetPhysicalDeviceMemoryProperties(vk->gpu, &kinds);
  VkMemoryAllocateInfo request = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, extensions, needs.size, 0};
  uint32_t* kind = &request.memoryTypeIndex;
  while (*kind < kinds.memoryTypeCount &&
         (!(needs.memoryTypeBits >> *kind & 1) || (kinds.memoryTypes[*kind].propertyFlags & wanted) != wanted))
    ++*kind;
  require(*kind < kinds.memoryTypeCount, "vkAllocateMemory", "no kind of memory suits");
  VkDeviceMemory memory;
  VULKAN(vkAllocateMemory(vk->device, &request, NULL, &memory));
  return memory;
}

enum place { ON_HOST, SHARED, SHARED_DEDICATED };

struct buffer {
  VkBuffer handle;
  VkDeviceMemory memory;
  VkDeviceSize allocated;
  enum place place;
};

static inline struct buffer create_buffer(const struct vulkan* vk, VkDeviceSize size, enum place place) {
  const VkExternalMemoryHandleTypeFlags type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
  const VkExternalMemoryBufferCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL, type};
  const VkBufferCreateInfo request = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                      .pNext = place == ON_HOST ? NULL : &external, .size = size,
                                      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  struct buffer buffer = {.place = place};
  VULKAN(vkCreateBuffer(vk->device, &request, NULL, &buffer.handle));
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(vk->device, buffer.handle, &needs);
  buffer.allocated = needs.size;

  const VkMemoryDedicatedAllocateInfo dedicated = {VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
                                                   .buffer = buffer.handle};
  const VkExportMemoryAllocateInfo exported = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
                                               place == SHARED_DEDICATED ? &dedicated : NULL, type};
  const VkMemoryPropertyFlags on_host =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  buffer.memory = place == ON_HOST ? allocate(vk, needs, on_host, NULL)
                                   : allocate(vk, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, &exported);
  VULKAN(vkBindBufferMemory(vk->device, buffer.handle, buffer.memory, 0));
  return buffer;
}

static inline VkSemaphore create_semaphore(const struct vulkan* vk, VkSemaphoreType type) {
  const VkExportSemaphoreCreateInfo exported = {VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO, NULL,
                                                VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT};
  const VkSemaphoreTypeCreateInfo typed = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, &exported, type, 0};
  VkSemaphore semaphore;
  VULKAN(vkCreateSemaphore(vk->device, &(VkSemaphoreCreateInfo){VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &typed, 0},
                           NULL, &semaphore));
  return semaphore;
}

/* Any of the three may be null. A binary semaphore ignores its value. */
static inline void submit(const struct vulkan* vk, VkSemaphore awaited, uint64_t awaited_value,
                          VkCommandBuffer commands, VkSemaphore signalled, uint64_t signalled_value) {
  const uint32_t waits = awaited != VK_NULL_HANDLE, signals = signalled != VK_NULL_HANDLE;
  const VkTimelineSemaphoreSubmitInfo values = {
      VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL, waits, &awaited_value, signals, &signalled_value};
  const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  const VkSubmitInfo work = {VK_STRUCTURE_TYPE_SUBMIT_INFO,
                             &values,
                             waits,
                             &awaited,
                             &stage,
                             commands != NULL,
                             &commands,
                             signals,
                             &signalled};
  VULKAN(vkQueueSubmit(vk->queue, 1, &work, VK_NULL_HANDLE));
}

/* These two are where Vulkan's objects become Doorbell's. */

static inline doorbell_memory share_buffer(const struct vulkan* vk, const struct buffer* buffer, int openmp_device) {
  doorbell_memory_handle handle = {
      .type = DOORBELL_MEMORY_OPAQUE_FD, .size = buffer->allocated, .dedicated = buffer->place == SHARED_DEDICATED};
  memcpy(handle.adapter_uuid, vk->uuid, VK_UUID_SIZE);
  const VkMemoryGetFdInfoKHR request = {VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, NULL, buffer->memory,
                                        VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
  VULKAN(((PFN_vkGetMemoryFdKHR)vkGetDeviceProcAddr(vk->device, "vkGetMemoryFdKHR"))(vk->device, &request, &handle.fd));
  doorbell_memory memory;
  DOORBELL(doorbell_import_memory(openmp_device, &handle, &memory));
  return memory;
}

static inline doorbell_semaphore share_semaphore(const struct vulkan* vk, VkSemaphore semaphore, VkSemaphoreType type,
                                                 int openmp_device) {
  doorbell_semaphore_handle handle = {.type = type == VK_SEMAPHORE_TYPE_TIMELINE ? DOORBELL_SEMAPHORE_TIMELINE_FD
                                                                                 : DOORBELL_SEMAPHORE_OPAQUE_FD};
  memcpy(handle.adapter_uuid, vk->uuid, VK_UUID_SIZE);
  const VkSemaphoreGetFdInfoKHR request = {VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR, NULL, semaphore,
                                           VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT};
  VULKAN(((PFN_vkGetSemaphoreFdKHR)vkGetDeviceProcAddr(vk->device, "vkGetSemaphoreFdKHR"))(vk->device, &request,
                                                                                           &handle.fd));
  doorbell_semaphore shared;
  DOORBELL(doorbell_import_semaphore(openmp_device, &handle, &shared));
  return shared;
}
