#include "render/gpu/device.hpp"

#include <glob.h>
#include <unistd.h>
#include <utility>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <optional>
#include <vector>

#include "base/bytes.hpp"
#include "base/fail.hpp"
#include "render/gpu/bulkhead.hpp"
#include "render/gpu/wgpu.hpp"
#include "scene/device_memory.hpp"

namespace lodestream::render::gpu {
namespace {

// What is written waits in host memory until the device has taken it, so no more than this may.
constexpr std::uint64_t kMostStaged = 16 << 20;
// Shaders count words in 32 bits, with room to spare.
constexpr std::uint64_t kLargestUseful = 1 << 30;

WGPUStringView text_view(std::string_view text) {
  return {text.data(), text.size()};
}

std::string text_of(WGPUStringView view) {
  if (view.data == nullptr) return {};
  return view.length == WGPU_STRLEN ? std::string(view.data) : std::string(view.data, view.length);
}

// Lower is better.
int rank_of(WGPUAdapterType type) {
  constexpr std::array kOrder = {WGPUAdapterType_DiscreteGPU, WGPUAdapterType_IntegratedGPU,
                                 WGPUAdapterType_Unknown, WGPUAdapterType_CPU};
  return static_cast<int>(std::ranges::find(kOrder, type) - kOrder.begin());
}

}  // namespace

// WebGPU's structs start as zeros, for which some of its enums have no name.
// NOLINTBEGIN(bugprone-invalid-enum-default-initialization)

// Only the bulkhead's thread calls wgpu, and with it the callbacks.
struct Device::State {
  const Wgpu wgpu;
  Bulkhead bulkhead;
  const pid_t process = ::getpid();
  std::string name;
  bool is_software = false;
  std::uint64_t largest = 0;
  WGPUDevice device = nullptr;
  WGPUQueue queue = nullptr;
  WGPUBindGroupLayout bind_layout = nullptr;
  WGPUPipelineLayout layout = nullptr;
  std::map<Kernel, Pipeline> pipelines;

  std::mutex trial_mutex;
  std::optional<bool> passed;

  std::atomic<bool> lost = false;
  std::string complaint;  // the first since `check`
  bool out_of_memory = false;
  std::uint64_t staged = 0;
  bool has_garbage = false;

  [[noreturn]] void lose(std::string_view why) {
    lost = true;
    throw DeviceFault(DeviceFault::Cause::lost,
                      fmt::format("the GPU ({}) {}; run again, or pass --device cpu", name, why));
  }

  // wgpu would abort if it were handed anything that it has complained of.
  void check() {
    if (lost) lose("was lost");
    if (complaint.empty()) return;
    if (!std::exchange(out_of_memory, false)) lose("failed: " + complaint);
    complaint.clear();
    throw DeviceFault(DeviceFault::Cause::full,
                      fmt::format("the GPU ({}) has too little free memory; free some, or pass a "
                                  "smaller --size or --device cpu",
                                  name));
  }

  void run(const std::function<void()>& call) {
    const bool ended = bulkhead.run([&] {
      check();
      call();
      check();
    });
    if (!ended) lose("was lost");
  }

  // Waits for all that has been asked for, which frees staged bytes and destroyed buffers.
  void drain() {
    check();
    wgpu.QueueSubmitForIndex(queue, 0, nullptr);
    wgpu.DevicePoll(device, 1, nullptr);
    staged = 0;
    has_garbage = false;
  }

  [[nodiscard]] WGPUAdapter choose_adapter(bool may_be_software) {
    WGPUInstanceExtras extras{};
    extras.chain.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras);
    extras.backends = WGPUInstanceBackend_Vulkan;
    extras.flags = WGPUInstanceFlag_DiscardHalLabels;  // and no validation by Vulkan's layers
    const WGPUInstanceDescriptor descriptor{&extras.chain, {}};
    WGPUInstance instance = wgpu.CreateInstance(&descriptor);
    std::vector<WGPUAdapter> adapters(wgpu.InstanceEnumerateAdapters(instance, nullptr, nullptr));
    if (!adapters.empty()) wgpu.InstanceEnumerateAdapters(instance, nullptr, adapters.data());
    WGPUAdapter best = nullptr;
    int best_rank = rank_of(WGPUAdapterType_CPU) + (may_be_software ? 1 : 0);
    for (WGPUAdapter adapter : adapters) {
      WGPUAdapterInfo info{};
      wgpu.AdapterGetInfo(adapter, &info);
      if (rank_of(info.adapterType) < best_rank) {
        best_rank = rank_of(info.adapterType);
        name = text_of(info.device);
        is_software = info.adapterType == WGPUAdapterType_CPU;
        std::swap(best, adapter);
      }
      wgpu.AdapterInfoFreeMembers(info);
      if (adapter != nullptr) wgpu.AdapterRelease(adapter);
    }
    wgpu.InstanceRelease(instance);
    if (best == nullptr)
      fail("there is no GPU with a Vulkan driver; install its driver, or pass --device cpu");
    return best;
  }

  void open(WGPUAdapter adapter) {
    WGPULimits limits{};
    wgpu.AdapterGetLimits(adapter, &limits);
    largest = std::min({limits.maxStorageBufferBindingSize, limits.maxBufferSize, kLargestUseful});
    WGPUDeviceDescriptor descriptor{};
    descriptor.requiredLimits = &limits;
    descriptor.deviceLostCallbackInfo = {
        nullptr, WGPUCallbackMode_AllowSpontaneous,
        [](const WGPUDevice*, WGPUDeviceLostReason, WGPUStringView, void* self, void*) {
          static_cast<State*>(self)->lost = true;
        },
        this, nullptr};
    descriptor.uncapturedErrorCallbackInfo = {
        nullptr,
        [](const WGPUDevice*, WGPUErrorType type, WGPUStringView message, void* self, void*) {
          State& state = *static_cast<State*>(self);
          if (!state.complaint.empty()) return;
          state.complaint = text_of(message);
          state.out_of_memory = type == WGPUErrorType_OutOfMemory;
        },
        this, nullptr};
    // wgpu-native answers before it returns.
    wgpu.AdapterRequestDevice(
        adapter, &descriptor,
        {nullptr, WGPUCallbackMode_AllowSpontaneous,
         [](WGPURequestDeviceStatus, WGPUDevice opened, WGPUStringView, void* self, void*) {
           static_cast<State*>(self)->device = opened;
         },
         this, nullptr});
    wgpu.AdapterRelease(adapter);
    if (device == nullptr) fail("the GPU ({}) cannot be opened; pass --device cpu", name);
    queue = wgpu.DeviceGetQueue(device);
  }

  void lay_out_bindings() {
    std::array<WGPUBindGroupLayoutEntry, kBindings> entries{};
    for (std::uint32_t i = 0; i < kBindings; ++i) {
      const auto binding = static_cast<Binding>(i);
      entries[i].binding = i;
      entries[i].visibility = WGPUShaderStage_Compute;
      entries[i].buffer.type = binding <= Binding::job ? WGPUBufferBindingType_Uniform
                               : binding <= Binding::textures
                                   ? WGPUBufferBindingType_ReadOnlyStorage
                                   : WGPUBufferBindingType_Storage;
      entries[i].buffer.hasDynamicOffset = binding == Binding::job ? 1 : 0;
    }
    const WGPUBindGroupLayoutDescriptor group{nullptr, {}, entries.size(), entries.data()};
    bind_layout = wgpu.DeviceCreateBindGroupLayout(device, &group);
    const WGPUPipelineLayoutDescriptor whole{nullptr, {}, 1, &bind_layout};
    layout = wgpu.DeviceCreatePipelineLayout(device, &whole);
  }

  [[nodiscard]] Pipeline compile(const Kernel& kernel) {
    const std::string source = source_of(kernel);
    const WGPUShaderSourceWGSL code{{nullptr, WGPUSType_ShaderSourceWGSL}, text_view(source)};
    const WGPUShaderModuleDescriptor of_module{&code.chain, text_view(kernel.file)};
    WGPUShaderModule module = wgpu.DeviceCreateShaderModule(device, &of_module);
    const WGPUComputePipelineDescriptor descriptor{
        nullptr,
        text_view(kernel.file),
        layout,
        {nullptr, module, text_view(kernel.entry), 0, nullptr}};
    Pipeline pipeline = wgpu.DeviceCreateComputePipeline(device, &descriptor);
    wgpu.ShaderModuleRelease(module);
    check();
    return pipeline;
  }

  [[nodiscard]] WGPUBindGroup bind(Bindings bindings, const Memory* geometry) const {
    if (geometry != nullptr) bindings[static_cast<std::size_t>(Binding::geometry)] = geometry;
    std::array<WGPUBindGroupEntry, kBindings> entries{};
    for (std::uint32_t i = 0; i < kBindings; ++i) {
      entries[i].binding = i;
      entries[i].buffer = bindings[i]->buffer_;
      entries[i].size = static_cast<Binding>(i) == Binding::job ? kJobBytes : bindings[i]->size();
    }
    const WGPUBindGroupDescriptor descriptor{
        nullptr, {}, bind_layout, entries.size(), entries.data()};
    return wgpu.DeviceCreateBindGroup(device, &descriptor);
  }

  [[nodiscard]] WGPUCommandBuffer encode(std::span<const Command> commands,
                                         const Bindings& bindings) const {
    WGPUCommandEncoder encoder = wgpu.DeviceCreateCommandEncoder(device, nullptr);
    WGPUComputePassEncoder pass = nullptr;
    const auto end_pass = [&] {
      if (pass == nullptr) return;
      wgpu.ComputePassEncoderEnd(pass);
      wgpu.ComputePassEncoderRelease(std::exchange(pass, nullptr));
    };
    std::map<const Memory*, WGPUBindGroup> groups;
    for (const Command& command : commands) {
      if (const auto* copy = std::get_if<Copy>(&command)) {
        const auto& [from, from_at, to, to_at, size] = *copy;
        end_pass();
        if (from == nullptr) {
          wgpu.CommandEncoderClearBuffer(encoder, to->buffer_, to_at, size);
        } else {
          wgpu.CommandEncoderCopyBufferToBuffer(encoder, from->buffer_, from_at, to->buffer_, to_at,
                                                size);
        }
        continue;
      }
      const auto& [pipeline, job, geometry, size] = std::get<Dispatch>(command);
      if (pass == nullptr) pass = wgpu.CommandEncoderBeginComputePass(encoder, nullptr);
      WGPUBindGroup& group = groups[geometry];
      if (group == nullptr) group = bind(bindings, geometry);
      const std::uint32_t offset = job * kJobBytes;
      wgpu.ComputePassEncoderSetPipeline(pass, pipeline);
      wgpu.ComputePassEncoderSetBindGroup(pass, 0, group, 1, &offset);
      wgpu.ComputePassEncoderDispatchWorkgroups(pass, size[0], size[1], 1);
    }
    end_pass();
    WGPUCommandBuffer encoded = wgpu.CommandEncoderFinish(encoder, nullptr);
    wgpu.CommandEncoderRelease(encoder);
    for (const auto& [geometry, group] : groups) wgpu.BindGroupRelease(group);
    return encoded;
  }
};
// NOLINTEND(bugprone-invalid-enum-default-initialization)

Memory::Memory(Device& device, std::uint64_t size, Usage usage) : device_(device), size_(size) {
  Device::State& state = *device.state_;
  if (size > state.largest) {
    fail("the GPU ({}) cannot hold {} in one piece; pass --device cpu", state.name,
         format_bytes(size));
  }
  const WGPUBufferUsage use = usage == Usage::uniform ? WGPUBufferUsage_Uniform
                              : usage == Usage::readback
                                  ? WGPUBufferUsage_MapRead
                                  : WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc;
  state.run([&] {
    if (state.has_garbage) state.drain();
    const WGPUBufferDescriptor descriptor{nullptr, {}, use | WGPUBufferUsage_CopyDst, size, 0};
    buffer_ = state.wgpu.DeviceCreateBuffer(state.device, &descriptor);
    // wgpu-native calls a lack of memory a fault of validation, but nothing else can be wrong here.
    state.out_of_memory = !state.complaint.empty();
    if (state.out_of_memory) state.wgpu.BufferRelease(buffer_);
  });
}

// That of a lost device is freed too, for the next one to use.
Memory::~Memory() {
  Device::State& state = *device_.state_;
  if (state.process != ::getpid()) return;
  const bool ended = state.bulkhead.run([&] {
    state.wgpu.BufferDestroy(buffer_);
    state.wgpu.BufferRelease(buffer_);
    state.has_garbage = true;
  });
  if (!ended) state.lost = true;
}

Device::Device(bool may_be_software) : state_(std::make_unique<State>()) {
  state_->run([&] {
    state_->open(state_->choose_adapter(may_be_software));
    state_->lay_out_bindings();
  });
}

Device::~Device() = default;

Device& Device::shared(bool may_be_software) {
  // They are never closed: wgpu cannot close a lost one, and at exit the driver may have gone.
  static std::mutex mutex;
  static auto& opened = *new std::vector<std::unique_ptr<Device>>;
  const std::scoped_lock lock(mutex);
  for (const auto& device : opened) {
    const State& state = *device->state_;
    if (!state.lost && state.process == ::getpid() && (may_be_software || !state.is_software))
      return *device;
  }
  return *opened.emplace_back(new Device(may_be_software));
}

bool Device::may_exist() {
  // Whoever names a Vulkan driver may have one that needs none of the usual device files.
  if (std::getenv("VK_DRIVER_FILES") != nullptr || std::getenv("VK_ICD_FILENAMES") != nullptr)
    return true;
  glob_t found{};
  const bool any = ::glob("/dev/{dri/renderD*,nvidiactl,dxg}", GLOB_BRACE, nullptr, &found) == 0;
  ::globfree(&found);
  return any;
}

const std::string& Device::name() const {
  return state_->name;
}

std::uint64_t Device::largest() const {
  return state_->largest;
}

bool Device::passes(const std::function<bool()>& trial) {
  const std::scoped_lock lock(state_->trial_mutex);
  std::optional<bool>& passed = state_->passed;
  if (!passed) passed = trial();
  return *passed;
}

void Device::give_up(std::string_view why) {
  state_->lose(why);
}

Pipeline Device::pipeline(const Kernel& kernel) {
  Pipeline found = nullptr;
  state_->run([&] {
    Pipeline& kept = state_->pipelines[kernel];
    if (kept == nullptr) kept = state_->compile(kernel);
    found = kept;
  });
  return found;
}

void Device::write(const Memory& to, std::uint64_t at, std::span<const std::byte> bytes) {
  State& state = *state_;
  state.run([&] {
    for (std::size_t done = 0, size = 0; done < bytes.size(); done += size) {
      size = std::min(bytes.size() - done, kMostStaged);
      if (state.staged + size > kMostStaged) state.drain();
      state.wgpu.QueueWriteBuffer(state.queue, to.buffer_, at + done, &bytes[done], size);
      state.staged += size;
    }
  });
}

void Device::submit(std::span<const Command> commands, const Bindings& bindings) {
  State& state = *state_;
  state.run([&] {
    WGPUCommandBuffer encoded = state.encode(commands, bindings);
    state.check();
    const WGPUSubmissionIndex index = state.wgpu.QueueSubmitForIndex(state.queue, 1, &encoded);
    state.wgpu.CommandBufferRelease(encoded);
    for (const Command& command : commands) {
      if (const auto* copy = std::get_if<Copy>(&command)) copy->to->last_written_ = index;
    }
  });
}

void Device::read(const Memory& readback, std::span<std::byte> bytes) {
  State& state = *state_;
  state.run([&] {
    std::optional<WGPUMapAsyncStatus> status;
    const std::size_t size = (bytes.size() + 3) / 4 * 4;
    state.wgpu.BufferMapAsync(readback.buffer_, WGPUMapMode_Read, 0, size,
                              {nullptr, WGPUCallbackMode_AllowSpontaneous,
                               [](WGPUMapAsyncStatus answer, WGPUStringView, void* to, void*) {
                                 *static_cast<decltype(status)*>(to) = answer;
                               },
                               &status, nullptr});
    while (!status) state.wgpu.DevicePoll(state.device, 1, &readback.last_written_);
    if (status != WGPUMapAsyncStatus_Success) state.lose("was lost");
    std::memcpy(bytes.data(), state.wgpu.BufferGetConstMappedRange(readback.buffer_, 0, size),
                bytes.size());
    state.wgpu.BufferUnmap(readback.buffer_);
    state.staged = 0;  // but for what has come since, which is as little
  });
}

}  // namespace lodestream::render::gpu
