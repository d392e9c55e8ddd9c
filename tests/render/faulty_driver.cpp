// A Vulkan driver that hands everything on to the one named by REAL_DRIVER, calls that a discrete
// GPU, and fails as a real one may:
//
//   VIDEO_BYTES  no more than this can be in storage buffers at once
//   LOSE_FILE    when this file appears, the next submission removes it and loses the device
//   LOSE_AFTER   the device is lost after this many submissions
//   MOST_GROUPS  a dispatch runs no more workgroups across than this, and says nothing
#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string_view>

namespace {

using Function = void (*)();
using Lookup = Function (*)(void*, const char*);

// As the Vulkan specification has them.
constexpr int kOutOfDeviceMemory = -2;
constexpr int kDeviceLost = -4;
constexpr std::uint32_t kDiscrete = 2;
constexpr std::uint32_t kStorageUsage = 0x20;

struct BufferInfo {
  std::uint32_t type;
  const void* next;
  std::uint32_t flags;
  std::uint64_t size;
  std::uint32_t usage;
};

std::uint64_t number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::strtoull(text, nullptr, 10) : ~std::uint64_t{0};
}

template <class T>
T real(const char* symbol) {
  return reinterpret_cast<T>(::dlsym(::dlopen(std::getenv("REAL_DRIVER"), RTLD_NOW), symbol));
}

std::map<void*, std::uint64_t> sizes;
std::uint64_t held = 0;
std::uint64_t submissions = 0;

Lookup real_device_lookup;
void (*real_properties)(void*, std::uint32_t*);
int (*real_create_buffer)(void*, const BufferInfo*, const void*, void**);
void (*real_destroy_buffer)(void*, void*, const void*);
int (*real_submit)(void*, std::uint32_t, const void*, void*);
void (*real_dispatch)(void*, std::uint32_t, std::uint32_t, std::uint32_t);

void properties(void* device, std::uint32_t* words) {
  real_properties(device, words);
  words[4] = kDiscrete;
}

int create_buffer(void* device, const BufferInfo* info, const void* allocator, void** buffer) {
  const std::uint64_t size = (info->usage & kStorageUsage) != 0 ? info->size : 0;
  if (held + size > number_in("VIDEO_BYTES")) return kOutOfDeviceMemory;
  const int result = real_create_buffer(device, info, allocator, buffer);
  held += sizes[*buffer] = size;
  return result;
}

void destroy_buffer(void* device, void* buffer, const void* allocator) {
  held -= sizes[buffer];
  sizes.erase(buffer);
  real_destroy_buffer(device, buffer, allocator);
}

int submit(void* queue, std::uint32_t count, const void* batches, void* fence) {
  const char* file = std::getenv("LOSE_FILE");
  if (++submissions > number_in("LOSE_AFTER") || (file != nullptr && std::remove(file) == 0))
    return kDeviceLost;
  return real_submit(queue, count, batches, fence);
}

void dispatch(void* commands, std::uint32_t x, std::uint32_t y, std::uint32_t z) {
  real_dispatch(commands, std::min<std::uint64_t>(x, number_in("MOST_GROUPS")), y, z);
}

Function device_lookup(void* device, const char* name);

Function wrapped(std::string_view name, Function function) {
  const auto wrap = [&]<class T>(std::string_view own, T& kept, T replacement) {
    if (name != own || function == nullptr) return;
    kept = reinterpret_cast<T>(function);
    function = reinterpret_cast<Function>(replacement);
  };
  wrap("vkGetDeviceProcAddr", real_device_lookup, &device_lookup);
  wrap("vkGetPhysicalDeviceProperties", real_properties, &properties);
  wrap("vkCreateBuffer", real_create_buffer, &create_buffer);
  wrap("vkDestroyBuffer", real_destroy_buffer, &destroy_buffer);
  wrap("vkCmdDispatch", real_dispatch, &dispatch);
  wrap("vkQueueSubmit", real_submit, &submit);
  return function;
}

Function device_lookup(void* device, const char* name) {
  return wrapped(name, real_device_lookup(device, name));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int vk_icdNegotiateLoaderICDInterfaceVersion(std::uint32_t* version) {
  return real<int (*)(std::uint32_t*)>("vk_icdNegotiateLoaderICDInterfaceVersion")(version);
}

extern "C" Function vk_icdGetInstanceProcAddr(void* instance, const char* name) {
  return wrapped(name, real<Lookup>("vk_icdGetInstanceProcAddr")(instance, name));
}
// NOLINTEND(readability-identifier-naming)
