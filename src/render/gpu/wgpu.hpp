#pragma once

#include <wgpu.h>

// NOLINTBEGIN(readability-identifier-naming)
// clang-format off
#define LODESTREAM_WGPU_FUNCTIONS(X) \
  X(AdapterGetInfo) X(AdapterGetLimits) X(AdapterInfoFreeMembers) X(AdapterRelease) \
  X(AdapterRequestDevice) X(BindGroupRelease) X(BufferDestroy) X(BufferGetConstMappedRange) \
  X(BufferMapAsync) X(BufferRelease) X(BufferUnmap) X(CommandBufferRelease) \
  X(CommandEncoderBeginComputePass) X(CommandEncoderClearBuffer) \
  X(CommandEncoderCopyBufferToBuffer) X(CommandEncoderFinish) X(CommandEncoderRelease) \
  X(ComputePassEncoderDispatchWorkgroups) X(ComputePassEncoderEnd) X(ComputePassEncoderRelease) \
  X(ComputePassEncoderSetBindGroup) X(ComputePassEncoderSetPipeline) X(CreateInstance) \
  X(DeviceCreateBindGroup) X(DeviceCreateBindGroupLayout) X(DeviceCreateBuffer) \
  X(DeviceCreateCommandEncoder) X(DeviceCreateComputePipeline) X(DeviceCreatePipelineLayout) \
  X(DeviceCreateShaderModule) X(DeviceGetQueue) X(DevicePoll) X(InstanceEnumerateAdapters) \
  X(InstanceRelease) X(QueueSubmitForIndex) X(QueueWriteBuffer) X(ShaderModuleRelease)
// clang-format on

namespace lodestream::render::gpu {

/// The functions of wgpu-native, without their prefix.
struct Wgpu {
  /// @throws Error if the library is not installed.
  Wgpu();

#define LODESTREAM_DECLARE(name) decltype(&wgpu##name) name;
  LODESTREAM_WGPU_FUNCTIONS(LODESTREAM_DECLARE)
#undef LODESTREAM_DECLARE
};
// NOLINTEND(readability-identifier-naming)

}  // namespace lodestream::render::gpu
