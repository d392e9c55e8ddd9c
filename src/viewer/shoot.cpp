#include "viewer/shoot.hpp"

#include "zarr/storage/stop_scope.hpp"

namespace lodestream::viewer {

Shoot::Shoot(Order order, ErrandThread& thread, Downloads& downloads, std::function<void()> on_end)
    : order_(std::move(order)) {
  errand_ = thread.start([this, &downloads, on_end = std::move(on_end)] {
    answer_ = run(downloads);
    ended_ = true;
    on_end();
  });
}

Shoot::~Shoot() {
  cancel();
  errand_.wait();
}

std::string Shoot::run(Downloads& downloads) {
  const zarr::StopScope scope(*this);
  try {
    progress({}, 0, 0);
    const Downloads::Entry entry = downloads.reserve(order_.name);
    Capture(entry.download.file.string(), false, order_.view, order_.movie, *this)
        .run(order_.scene);
    downloads.offer(entry);
    return done_message(order_.tag, entry.id, order_.name,
                        std::filesystem::file_size(entry.download.file));
  } catch (const std::bad_alloc&) {
    return error_message(order_.tag, "out of memory; choose a smaller size or budget");
  } catch (const std::exception& error) {
    return cancelled_ ? cancelled_message(order_.tag) : error_message(order_.tag, error.what());
  }
}

void Shoot::progress(std::string_view /*stage*/, std::uint64_t done, std::uint64_t total) {
  order_.tab->say(progress_message(order_.tag, done, total), "progress");
}

void Shoot::warn(std::string_view message) {
  order_.tab->say(warning_message(message));
}

}  // namespace lodestream::viewer
