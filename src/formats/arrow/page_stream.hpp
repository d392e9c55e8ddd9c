#pragma once

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/result.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

namespace lodestream::formats::pages {

/// A file from some offset on, for a Parquet page reader. Arrow's own streams either hold a whole
/// column chunk, or read every page that they pass by.
class PageStream final : public arrow::io::InputStream {
 public:
  PageStream(std::shared_ptr<arrow::io::RandomAccessFile> file, std::int64_t offset,
             std::int64_t file_size)
      : file_(std::move(file)),
        offset_(std::clamp<std::int64_t>(offset, 0, file_size)),
        end_(file_size) {}

  /// The bytes of the next `Read` will not be looked at.
  void pass_next() { passing_ = true; }

  arrow::Result<std::string_view> Peek(std::int64_t size) override {
    ARROW_RETURN_NOT_OK(fill(size));
    return std::string_view(*buffer_);
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t size) override {
    ARROW_RETURN_NOT_OK(fill(std::exchange(passing_, false) ? 0 : size));
    offset_ += std::min(size, end_ - offset_);
    return buffer_;
  }

  arrow::Result<std::int64_t> Read(std::int64_t size, void* into) override {
    ARROW_ASSIGN_OR_RAISE(size, file_->ReadAt(offset_, size, into));
    offset_ += size;
    return size;
  }

  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return offset_; }

 private:
  arrow::Status fill(std::int64_t size) {
    size = std::min(size, end_ - offset_);
    if (buffer_ == nullptr || buffer_.use_count() > 1) {
      ARROW_ASSIGN_OR_RAISE(buffer_,
                            arrow::AllocateResizableBuffer(0, arrow::system_memory_pool()));
    }
    ARROW_RETURN_NOT_OK(buffer_->Resize(size, false));
    ARROW_ASSIGN_OR_RAISE(size, file_->ReadAt(offset_, size, buffer_->mutable_data()));
    return buffer_->Resize(size, false);
  }

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::shared_ptr<arrow::ResizableBuffer> buffer_;  ///< reused unless a page still refers to it
  std::int64_t offset_;
  std::int64_t end_;
  bool passing_ = false;
};

}  // namespace lodestream::formats::pages
