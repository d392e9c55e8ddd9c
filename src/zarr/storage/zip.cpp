#include <zlib.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "base/bytes.hpp"
#include "base/fail.hpp"
#include "zarr/storage/keys.hpp"
#include "zarr/storage/spool.hpp"
#include "zarr/storage/stop_scope.hpp"
#include "zarr/storage/zip_directory.hpp"

namespace lodestream::zarr {
namespace {

// A deflated member up to this size is inflated for each read of a part. Others get a copy on disk.
constexpr std::uint64_t kSmallMember = 256 << 10;
// The extra fields of a member's header seldom take more. If they do, it costs a round trip.
constexpr std::uint64_t kUsualExtras = 128;

class LocalArchive final : public Archive {
 public:
  explicit LocalArchive(const std::filesystem::path& path)
      : file_(File::open(path)), size_(file_.size()) {}

  [[nodiscard]] std::string name() const override { return file_.path(); }
  [[nodiscard]] std::uint64_t size() const override { return size_; }
  void read(std::uint64_t offset, std::span<std::byte> into) const override {
    file_.read(offset, into);
  }

 private:
  File file_;
  std::uint64_t size_;
};

Extent range(std::uint64_t offset, std::uint64_t size) {
  return {{}, static_cast<std::int64_t>(offset), size};
}

std::uint64_t add_to_checksum(std::uint64_t checksum, std::span<const std::byte> bytes) {
  return crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

// Gives the bytes of a deflated member in turn. It can go on after a read has thrown.
class Inflater {
 public:
  Inflater(const Archive& archive, const ZipMember& member, std::uint64_t start, std::string name)
      : archive_(archive), member_(member), start_(start), name_(std::move(name)) {
    if (inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  /// True once all has been given, and has the member's size and checksum.
  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] std::uint64_t given() const { return stream_.total_out; }

  /// The next bytes, if any, which are valid until the next call.
  [[nodiscard]] std::span<const std::byte> next() {
    if (stream_.avail_in == 0) refill();
    output_.resize(std::min(kSmallMember, member_.size) + 1);
    stream_.next_out = reinterpret_cast<Bytef*>(output_.data());
    stream_.avail_out = static_cast<uInt>(output_.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    const auto bytes = std::span(output_).first(output_.size() - stream_.avail_out);
    checksum_ = add_to_checksum(checksum_, bytes);
    if (given() > member_.size) fail_damaged(name_, "it inflates to more than its stated size");
    if (status == Z_OK) return bytes;
    if (status != Z_STREAM_END || given() != member_.size || checksum_ != member_.checksum) {
      fail_damaged(name_, "it fails its checksum");
    }
    ended_ = true;
    return bytes;
  }

 private:
  void refill() {
    constexpr std::uint64_t kStep = 1 << 20;
    constexpr std::uint64_t kAhead = 8 * kStep;
    const std::uint64_t taken = stream_.total_in;
    const auto step_at = [&](std::uint64_t at) {
      return range(start_ + at, std::min(kStep, member_.packed_size - at));
    };
    if (taken == member_.packed_size) return;
    for (auto at = taken; at < std::min(taken + kAhead, member_.packed_size); at += kStep) {
      const Extent step = step_at(at);
      archive_.prefetch({&step, 1});
    }
    input_.resize(step_at(taken).size);
    archive_.read(start_ + taken, input_);
    stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
    stream_.avail_in = static_cast<uInt>(input_.size());
  }

  const Archive& archive_;
  const ZipMember& member_;
  std::uint64_t start_;
  std::string name_;
  z_stream stream_{};
  std::vector<std::byte> input_;
  std::vector<std::byte> output_;
  std::uint64_t checksum_ = 0;
  bool ended_ = false;
};

// A large deflated member, inflated once so that any part of it can be read.
struct Copy {
  const ZipMember* member = nullptr;
  Spool spool = Spool::create();
  std::mutex filling{};
  std::optional<Inflater> inflater{};
  std::atomic<bool> full = false;
};

class Zip final : public Storage {
 public:
  explicit Zip(std::unique_ptr<Archive> archive)
      : archive_(std::move(archive)),
        members_(read_zip_directory(*archive_)),
        starts_(members_.size()) {}

  [[nodiscard]] std::string name_of(const std::string& key) const override {
    return key.empty() ? archive_->name() : archive_->name() + "/" + key;
  }

  [[nodiscard]] std::optional<std::string> read_whole(const std::string& key,
                                                      std::uint64_t limit) const override {
    const ZipMember* member = find_readable(key);
    if (member == nullptr) return std::nullopt;
    if (member->size > limit) fail_too_large(name_of(key), limit);
    return unpack(*member);
  }

  [[nodiscard]] bool read_if_present(const std::string& key, std::int64_t offset,
                                     std::span<std::byte> into) const override {
    const ZipMember* member = find_readable(key);
    if (member == nullptr) return false;
    const std::uint64_t at = start_of(offset, into.size(), member->size, name_of(key));
    if (member->method == ZipMember::kStored) {
      prefetch_part(*member, at, into.size());
      archive_->read(data_of(*member) + at, into);
    } else if (member->size <= kSmallMember) {
      unpack(*member).copy(reinterpret_cast<char*>(into.data()), into.size(), at);
    } else {
      copy_of(*member)->spool.file.read(at, into);
    }
    return true;
  }

  [[nodiscard]] std::optional<std::vector<std::string>> list(
      const std::string& folder) const override {
    if (!folder.empty()) check_key(*this, folder);
    const std::string prefix = folder.empty() ? "" : folder + "/";
    std::vector<std::string> names;
    for (auto at = first_from(prefix); at != members_.end() && at->key.starts_with(prefix);) {
      const std::size_t slash = at->key.find('/', prefix.size());
      names.push_back(at->key.substr(prefix.size(), slash - prefix.size()));
      // '0' follows '/', so this passes all that is in the folder.
      at = slash == std::string::npos ? at + 1 : first_from(prefix + names.back() + '0');
    }
    std::ranges::sort(names);
    names.erase(std::ranges::unique(names).begin(), names.end());
    return names;
  }

  [[nodiscard]] bool is_remote() const override { return archive_->is_remote(); }

  [[nodiscard]] bool reads_in_parts(const std::string& key) const override {
    const ZipMember* member = find(key);
    return member == nullptr || member->method == ZipMember::kStored ||
           member->size <= kSmallMember;
  }

  void prefetch(std::span<const Extent> extents) const override {
    if (!is_remote()) return;
    std::vector<Extent> ranges;
    for (const Extent& extent : extents) {
      const ZipMember* member = find(extent.key);
      if (member == nullptr) continue;
      const std::uint64_t size = member->size;
      if (!extent.whole && member->method == ZipMember::kStored) {
        const auto offset = static_cast<std::uint64_t>(extent.offset);
        const auto at = extent.offset < 0 ? size - std::min(size, -offset) : std::min(size, offset);
        add_ranges(*member, at, std::min(extent.size, size - at), ranges);
      } else if (size <= (extent.whole ? extent.size : kSmallMember)) {
        add_ranges(*member, 0, member->packed_size, ranges);
      }
    }
    archive_->prefetch(ranges);
  }

 private:
  [[nodiscard]] std::vector<ZipMember>::const_iterator first_from(const std::string& key) const {
    return std::ranges::lower_bound(members_, key, {}, &ZipMember::key);
  }

  [[nodiscard]] const ZipMember* find(const std::string& key) const {
    check_key(*this, key);
    const auto found = first_from(key);
    return found != members_.end() && found->key == key ? &*found : nullptr;
  }

  [[nodiscard]] const ZipMember* find_readable(const std::string& key) const {
    const ZipMember* member = find(key);
    if (member == nullptr) return nullptr;
    const bool stored = member->method == ZipMember::kStored;
    if (member->encrypted || member->link || (!stored && member->method != ZipMember::kDeflated)) {
      fail("{}: is {}; unzip the store, or zip it again with `zip -0 -r`", name_of(key),
           member->encrypted ? "encrypted"
           : member->link    ? "a link"
                             : "neither stored nor deflated");
    }
    if (stored && member->size != member->packed_size) {
      fail_damaged(name_of(key), "it has two different sizes");
    }
    return member;
  }

  [[nodiscard]] std::atomic<std::uint64_t>& known_start(const ZipMember& member) const {
    return starts_[static_cast<std::size_t>(&member - members_.data())];
  }

  [[nodiscard]] std::uint64_t data_of(const ZipMember& member) const {
    std::atomic<std::uint64_t>& start = known_start(member);
    if (start == 0) start = find_zip_data(*archive_, member);
    return start;
  }

  // Until its header has been read, where a member starts is known only roughly.
  void add_ranges(const ZipMember& member, std::uint64_t at, std::uint64_t size,
                  std::vector<Extent>& ranges) const {
    std::uint64_t start = known_start(member);
    if (start == 0) {
      ranges.push_back(range(member.header_offset, ZipMember::kHeaderSize));
      start = member.header_offset + ZipMember::kHeaderSize + member.name_size;
      size += kUsualExtras;
    }
    if (start + at >= archive_->size()) return;
    ranges.push_back(range(start + at, std::min(size, archive_->size() - start - at)));
  }

  // Has the bytes come together with the header.
  void prefetch_part(const ZipMember& member, std::uint64_t at, std::uint64_t size) const {
    if (!is_remote() || known_start(member) != 0) return;
    std::vector<Extent> ranges;
    add_ranges(member, at, size, ranges);
    archive_->prefetch(ranges);
  }

  [[nodiscard]] std::string unpack(const ZipMember& member) const {
    prefetch_part(member, 0, member.packed_size);
    std::string bytes;
    if (member.method == ZipMember::kStored) {
      bytes.resize(member.size);
      archive_->read(data_of(member), std::as_writable_bytes(std::span(bytes)));
      if (add_to_checksum(0, std::as_bytes(std::span(bytes))) != member.checksum) {
        fail_damaged(name_of(member.key), "it fails its checksum");
      }
      return bytes;
    }
    Inflater inflater(*archive_, member, data_of(member), name_of(member.key));
    while (!inflater.ended()) {
      const std::span<const std::byte> more = inflater.next();
      bytes.append(reinterpret_cast<const char*>(more.data()), more.size());
    }
    return bytes;
  }

  [[nodiscard]] std::shared_ptr<Copy> place_for(const ZipMember& member) const {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(copies_, &member, &Copy::member);
    if (found != copies_.end()) {
      copies_.splice(copies_.end(), copies_, found);
      return *found;
    }
    auto copy = std::make_shared<Copy>();
    copy->member = &member;
    if (member.size > copy->spool.room) {
      fail(
          "{}: is deflated, and a copy would take {}; unzip the store, or set TMPDIR to a larger "
          "disk",
          name_of(member.key), format_bytes(member.size));
    }
    if (copies_.size() == Spool::kMostKept) copies_.pop_front();
    return copies_.emplace_back(std::move(copy));
  }

  // A reader that is cancelled leaves the rest of the work to the next.
  [[nodiscard]] std::shared_ptr<const Copy> copy_of(const ZipMember& member) const {
    const std::shared_ptr<Copy> copy = place_for(member);
    while (!copy->full) {
      if (StopScope::stopped()) throw Cancelled();
      const std::unique_lock lock(copy->filling, std::try_to_lock);
      if (!lock) std::this_thread::sleep_for(StopScope::kInterval);
      if (!lock || copy->full) continue;
      std::optional<Inflater>& inflater = copy->inflater;
      if (!inflater) inflater.emplace(*archive_, member, data_of(member), name_of(member.key));
      const std::span<const std::byte> more = inflater->next();
      try {
        copy->spool.file.write(inflater->given() - more.size(), more);
      } catch (const Error&) {
        inflater.reset();
        throw;
      }
      copy->full = inflater->ended();
      if (copy->full) inflater.reset();
    }
    return copy;
  }

  std::unique_ptr<Archive> archive_;
  std::vector<ZipMember> members_;
  mutable std::vector<std::atomic<std::uint64_t>> starts_;  // of each member's bytes, or 0
  mutable std::mutex mutex_;
  mutable std::list<std::shared_ptr<Copy>> copies_;  // the one last used comes last
};

}  // namespace

std::unique_ptr<Archive> open_local_archive(const std::filesystem::path& path) {
  return std::make_unique<LocalArchive>(path);
}

std::shared_ptr<Storage> open_zip(std::unique_ptr<Archive> archive) {
  return std::make_shared<Zip>(std::move(archive));
}

}  // namespace lodestream::zarr
