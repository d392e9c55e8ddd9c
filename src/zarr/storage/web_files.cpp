#include "zarr/storage/web_files.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>
#include <vector>

#include "base/bytes.hpp"
#include "base/fail.hpp"
#include "zarr/storage/keys.hpp"
#include "zarr/storage/spool.hpp"

namespace lodestream::zarr {
namespace {

using Outcome = Response::Outcome;

// For all that is fetched ahead or kept. Only reads that are being waited for can go beyond it.
constexpr std::uint64_t kRoom = 48 << 20;
// What a piece counts for at least, which bounds their number.
constexpr std::uint64_t kLeastCost = 16 << 10;
// Ranges this close become one request, up to a size at which two connections are faster.
constexpr std::uint64_t kWidestGap = 16 << 10;
constexpr std::uint64_t kLongestMerged = 4 << 20;
// A whole file with a limit beyond `kLongestMerged` is fetched ahead only if it is this small.
constexpr std::uint64_t kUsualFile = 256 << 10;

bool holds(std::uint64_t start, std::uint64_t size, std::uint64_t part, std::uint64_t part_size) {
  return part - start <= size && part_size <= size - (part - start);
}

std::string range_of(const Extent& extent) {
  if (extent.whole) return {};
  if (extent.offset < 0) return std::to_string(extent.offset);
  return fmt::format("{}-{}", extent.offset, extent.offset + extent.size - 1);
}

// The protocol counts from the end only for ranges that reach it.
Extent as_requested(Extent extent) {
  if (extent.offset < 0) extent.size = -static_cast<std::uint64_t>(extent.offset);
  return extent;
}

bool join(Extent& first, const Extent& next) {
  if (first.key != next.key || first.whole || next.whole || first.offset < 0) return false;
  const auto distance = static_cast<std::uint64_t>(next.offset - first.offset);
  if (distance > first.size + kWidestGap || distance + next.size > kLongestMerged) return false;
  first.size = std::max(first.size, distance + next.size);
  return true;
}

}  // namespace

bool WebFiles::Piece::answers(const Extent& wanted) const {
  if (wanted.key != extent.key) return false;
  const auto offset = static_cast<std::uint64_t>(wanted.offset);
  if (!transfer->done) {
    if (wanted.whole || extent.whole) return wanted.whole == extent.whole;
    return (wanted.offset < 0) == (extent.offset < 0) &&
           holds(static_cast<std::uint64_t>(extent.offset), extent.size, offset, wanted.size);
  }
  const Response& response = transfer->response;
  if (response.outcome != Outcome::received) return response.outcome == Outcome::absent;
  if (response.body.size() == response.file_size) return true;
  return !wanted.whole && holds(response.start, response.body.size(),
                                offset + (wanted.offset < 0 ? response.file_size : 0), wanted.size);
}

std::uint64_t WebFiles::Piece::cost() const {
  return std::max(kLeastCost, transfer->done ? transfer->response.body.capacity() : extent.size);
}

std::shared_ptr<WebFiles::Piece> WebFiles::find(const Extent& extent) {
  const auto found = std::ranges::find_if(pieces_, [&](auto& it) { return it->answers(extent); });
  if (found == pieces_.end()) return nullptr;
  pieces_.splice(pieces_.end(), pieces_, found);
  return *found;
}

std::shared_ptr<WebFiles::Piece> WebFiles::start(const Extent& extent, std::uint64_t wanted) {
  auto transfer = client_.start({url_.of(extent.key), range_of(extent), extent.size});
  return pieces_.emplace_back(std::make_shared<Piece>(Piece{extent, std::move(transfer), wanted}));
}

// What has been read goes first.
bool WebFiles::make_room(std::uint64_t bytes) {
  for (const auto& piece : pieces_) bytes += piece->cost();
  for (const bool even_unread : {false, true}) {
    for (auto at = pieces_.begin(); at != pieces_.end() && bytes > kRoom;) {
      const Piece& piece = **at;
      const bool goes = piece.transfer->done && (even_unread || piece.unread == 0);
      if (goes) bytes -= std::min(bytes, piece.cost());
      at = goes ? pieces_.erase(at) : std::next(at);
    }
  }
  return bytes <= kRoom;
}

void WebFiles::abandon_own_requests() {
  pieces_.remove_if([&](const std::shared_ptr<Piece>& piece) {
    const bool goes =
        piece->asker == std::this_thread::get_id() && piece->waiters == 0 && !piece->transfer->done;
    if (goes) client_.abandon(*piece->transfer);
    return goes;
  });
}

void WebFiles::prefetch(std::span<const Extent> extents) {
  std::vector<Extent> missing;
  for (const Extent& extent : extents) {
    if (extent.size == 0 || (!extent.whole && !reads_in_parts(extent.key))) continue;
    Extent& asked = missing.emplace_back(as_requested(extent));
    if (asked.whole && asked.size > kLongestMerged) asked.size = kUsualFile;
  }
  std::ranges::sort(missing, {}, [](const Extent& it) { return std::tie(it.key, it.offset); });

  const std::scoped_lock lock(mutex_);
  std::erase_if(missing, [&](const Extent& it) { return it.size > kRoom || find(it); });
  for (auto at = missing.begin(); at != missing.end();) {
    Extent merged = *at;
    std::uint64_t wanted = merged.size;
    for (++at; at != missing.end() && join(merged, *at); ++at) wanted += at->size;
    if (!make_room(std::max(kLeastCost, merged.size))) return;
    start(merged, wanted);
  }
}

// Gives the first answer that has the bytes, or else what the server says to this very request.
WebFiles::Answer WebFiles::fetch(const Extent& extent) {
  std::unique_lock lock(mutex_);
  for (bool own = false;;) {
    std::shared_ptr<Piece> piece = own ? nullptr : find(extent);
    own = !piece;
    if (own) {
      make_room(std::min(extent.size, extent.whole ? kUsualFile : kRoom));
      piece = start(as_requested(extent), extent.size);
    }
    ++piece->waiters;
    lock.unlock();
    const bool done = client_.wait(*piece->transfer);
    lock.lock();
    --piece->waiters;
    if (!done) {
      piece->asker = std::this_thread::get_id();
      abandon_own_requests();
      throw Cancelled();
    }
    const Response& response = piece->transfer->response;
    if (response.outcome == Outcome::failed)
      fail("{}: {}", url_.shown(extent.key), response.failure);
    piece->unread -= extent.whole ? piece->unread : std::min(piece->unread, extent.size);
    sent_a_range_ |= response.partial;
    ignored_a_range_ |=
        !piece->extent.whole && !response.partial && response.outcome == Outcome::too_large;
    if (piece->cost() > kLongestMerged) make_room(0);
    if (own || piece->answers(extent)) return piece->transfer;
    own = true;
  }
}

bool WebFiles::reads_in_parts(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  return (sent_a_range_ || !ignored_a_range_) &&
         std::ranges::none_of(copies_, [&](const auto& copy) { return copy.first == key; });
}

// A copy goes on arriving if its reader is cancelled, or it might be started over and over.
WebFiles::Answer WebFiles::fetch_copy(const std::string& key) {
  std::unique_lock lock(mutex_);
  copies_.remove_if([](const auto& copy) {
    return copy.second->done && copy.second->response.outcome != Outcome::received;
  });
  const auto found = std::ranges::find(copies_, key, [](const auto& copy) { return copy.first; });
  if (found != copies_.end()) {
    copies_.splice(copies_.end(), copies_, found);
  } else {
    if (copies_.size() == Spool::kMostKept) copies_.pop_front();
    Spool spool = Spool::create();
    copies_.emplace_back(key, client_.start({url_.of(key), {}, spool.room, std::move(spool.file)}));
  }
  Answer copy = copies_.back().second;
  lock.unlock();

  if (!client_.wait(*copy)) throw Cancelled();
  if (copy->response.outcome == Outcome::too_large) {
    fail(
        "{}: the server sends no ranges, and a copy would take more than {}; use a server that "
        "does, or set TMPDIR to a larger disk",
        url_.shown(key), format_bytes(copy->request.limit));
  }
  if (copy->response.outcome == Outcome::failed) {
    fail("{}: {}", url_.shown(key), copy->response.failure);
  }
  return copy;
}

// Servers that share a name may disagree on a file's tag or on its date, but seldom on both.
void WebFiles::check_version(const std::string& key, const Response& response) {
  const std::scoped_lock lock(mutex_);
  const Version now{response.file_size, response.tag, response.modified};
  const Version& first = versions_.try_emplace(key, now).first->second;
  const bool agree = (!now.tag.empty() && now.tag == first.tag) ||
                     (!now.modified.empty() && now.modified == first.modified) ||
                     (now.tag == first.tag && now.modified == first.modified);
  if (now.size != first.size || !agree) {
    fail("{}: has changed on the server since it was first read; start again", url_.shown(key));
  }
}

// The answer is either received or absent.
WebFiles::Answer WebFiles::fetch_part(const Extent& extent) {
  Answer answer = reads_in_parts(extent.key) ? fetch(extent) : nullptr;
  if (!answer || answer->response.outcome == Outcome::too_large) answer = fetch_copy(extent.key);
  if (answer->response.outcome == Outcome::past_the_end) {
    fail_damaged(url_.shown(extent.key), "the file is truncated");
  }
  if (answer->response.outcome == Outcome::received) check_version(extent.key, answer->response);
  return answer;
}

std::optional<std::string> WebFiles::read_whole(const std::string& key, std::uint64_t limit) {
  const Answer answer = fetch({.key = key, .size = limit, .whole = true});
  const Response& response = answer->response;
  if (response.outcome == Outcome::absent) return std::nullopt;
  if (response.outcome != Outcome::received || response.body.size() > limit) {
    fail_too_large(url_.shown(key), limit);
  }
  return response.body;
}

std::optional<std::uint64_t> WebFiles::size_of(const std::string& key, std::uint32_t tail) {
  const Answer answer = fetch_part({key, -std::int64_t{tail}, tail});
  if (answer->response.outcome == Outcome::absent) return std::nullopt;
  return answer->response.file_size;
}

bool WebFiles::read_if_present(const std::string& key, std::int64_t offset,
                               std::span<std::byte> into) {
  if (into.empty()) return size_of(key, 1).has_value();
  while (!into.empty()) {  // a server may send less than it is asked for
    const Answer answer = fetch_part({key, offset, into.size()});
    const Response& response = answer->response;
    if (response.outcome == Outcome::absent) return false;
    const std::uint64_t start = start_of(offset, into.size(), response.file_size, url_.shown(key));
    if (answer->request.file) {
      answer->request.file->read(start, into);
      break;
    }
    if (!holds(response.start, response.body.size(), start, 1)) {
      fail("{}: the server sends other bytes than it is asked for; check the server",
           url_.shown(key));
    }
    const std::string_view part =
        std::string_view(response.body).substr(start - response.start, into.size());
    std::memcpy(into.data(), part.data(), part.size());
    into = into.subspan(part.size());
    offset = static_cast<std::int64_t>(start + part.size());
  }
  return true;
}

}  // namespace lodestream::zarr
