#include "zarr/storage/zip_directory.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "base/fail.hpp"

// Offsets within records are those of PKWARE's APPNOTE.TXT, section 4.3.

namespace lodestream::zarr {
namespace {

using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;

// Enough for two million members.
constexpr U64 kLargestDirectory = 256 << 20;

// Bytes of an archive, of which no part can be taken that they do not have.
struct Record {
  const Archive& archive;
  std::string_view bytes;

  void require(bool holds) const {
    if (!holds) {
      fail("{}: the file is truncated or damaged, or is no zip file; get a whole copy",
           archive.name());
    }
  }
  [[nodiscard]] Record part(std::size_t offset, std::size_t size) const {
    require(offset <= bytes.size() && size <= bytes.size() - offset);
    return {archive, bytes.substr(offset, size)};
  }
  template <class T>
  [[nodiscard]] T at(std::size_t offset) const {
    T value{};
    std::ranges::copy(part(offset, sizeof value).bytes, reinterpret_cast<char*>(&value));
    return value;
  }
};

void require_within(const Archive& archive, U64 offset, U64 size) {
  Record{archive, {}}.require(offset <= archive.size() && size <= archive.size() - offset);
}

std::string read_bytes(const Archive& archive, U64 offset, U64 size) {
  require_within(archive, offset, size);
  std::string bytes(size, '\0');
  archive.read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

std::string read_entries(const Archive& archive) {
  constexpr std::size_t kEndSize = 22;
  constexpr std::size_t kLocatorSize = 20;
  constexpr std::string_view kEndMark = "PK\5\6";
  const U64 tail_size = std::min<U64>(archive.size(), Archive::kTail);
  const std::string last_bytes = read_bytes(archive, archive.size() - tail_size, tail_size);
  const Record tail{archive, last_bytes};
  tail.require(tail_size >= kEndSize);
  // The comment that follows the record may hold its mark too.
  std::size_t end = tail.bytes.rfind(kEndMark, tail_size - kEndSize);
  while (end != 0 && end < tail_size && end + kEndSize + tail.at<U16>(end + 20) > tail_size) {
    end = tail.bytes.rfind(kEndMark, end - 1);
  }
  const Record record = tail.part(end, kEndSize);
  U32 disk = record.at<U16>(4);
  U64 size = record.at<U32>(12);
  U64 offset = record.at<U32>(16);
  if (end >= kLocatorSize && tail.bytes.substr(end - kLocatorSize).starts_with("PK\6\7")) {
    const std::string bytes = read_bytes(archive, tail.at<U64>(end - kLocatorSize + 8), 56);
    const Record wide{archive, bytes};
    wide.require(bytes.starts_with("PK\6\6"));
    disk = wide.at<U32>(16);
    size = wide.at<U64>(40);
    offset = wide.at<U64>(48);
  }
  if (disk != 0) fail("{}: is one part of a split zip file; join the parts", archive.name());
  if (size > kLargestDirectory) {
    fail("{}: its list of members is larger than the limit of {} bytes; unzip it", archive.name(),
         kLargestDirectory);
  }
  return read_bytes(archive, offset, size);
}

// Numbers too large for the entry are in its Zip64 field, in this order.
void widen(ZipMember& member, const Record& extras) {
  for (std::size_t at = 0; at + 4 <= extras.bytes.size(); at += 4 + extras.at<U16>(at + 2)) {
    if (extras.at<U16>(at) != 1) continue;
    const Record field = extras.part(at + 4, extras.at<U16>(at + 2));
    std::size_t taken = 0;
    for (U64* number : {&member.size, &member.packed_size, &member.header_offset}) {
      if (*number == ~U32{0}) *number = field.at<U64>(sizeof(U64) * taken++);
    }
  }
}

// What macOS adds beside the folder that it zips.
bool is_litter(const std::string& name) {
  return name.starts_with("__MACOSX/") || name == ".DS_Store";
}

void strip_enclosing_folder(std::vector<ZipMember>& members) {
  if (members.empty()) return;
  const std::string folder = members.front().key.substr(0, members.front().key.find('/') + 1);
  if (!members.back().key.starts_with(folder)) return;
  for (ZipMember& member : members) member.key.erase(0, folder.size());
}

}  // namespace

std::vector<ZipMember> read_zip_directory(const Archive& archive) {
  constexpr std::size_t kEntrySize = 46;
  const std::string bytes = read_entries(archive);
  const Record entries{archive, bytes};
  std::vector<ZipMember> members;
  for (std::size_t at = 0; at < bytes.size();) {
    const Record entry = entries.part(at, kEntrySize);
    entry.require(entry.bytes.starts_with("PK\1\2"));
    const auto name_size = entry.at<U16>(28);
    const Record extras = entries.part(at + kEntrySize + name_size, entry.at<U16>(30));
    ZipMember member{.key = std::string(entries.part(at + kEntrySize, name_size).bytes),
                     .header_offset = entry.at<U32>(42),
                     .packed_size = entry.at<U32>(20),
                     .size = entry.at<U32>(24),
                     .checksum = entry.at<U32>(16),
                     .method = entry.at<U16>(10),
                     .name_size = name_size,
                     .encrypted = (entry.at<U16>(8) & 1) != 0,
                     .link = S_ISLNK(entry.at<U16>(40))};
    widen(member, extras);
    require_within(archive, member.header_offset, member.packed_size);
    at += kEntrySize + name_size + extras.bytes.size() + entry.at<U16>(32);
    std::ranges::replace(member.key, '\\', '/');  // as Windows PowerShell writes them
    if (member.key.starts_with("./")) member.key.erase(0, 2);
    if (member.key.empty() || member.key.ends_with('/') || is_litter(member.key)) continue;
    members.push_back(std::move(member));
  }
  std::ranges::reverse(members);
  std::ranges::stable_sort(members, {}, &ZipMember::key);
  members.erase(std::ranges::unique(members, {}, &ZipMember::key).begin(), members.end());
  strip_enclosing_folder(members);
  return members;
}

std::uint64_t find_zip_data(const Archive& archive, const ZipMember& member) {
  const std::string bytes = read_bytes(archive, member.header_offset, ZipMember::kHeaderSize);
  const Record header{archive, bytes};
  header.require(bytes.starts_with("PK\3\4"));
  const U64 start = member.header_offset + bytes.size() + header.at<U16>(26) + header.at<U16>(28);
  require_within(archive, start, member.packed_size);
  return start;
}

}  // namespace lodestream::zarr
