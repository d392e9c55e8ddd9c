#include <algorithm>
#include <cmath>
#include <numbers>

#include "lod/geometry.hpp"
#include "lod/watch.hpp"

namespace lodestream::lod {
namespace {

constexpr double kPartLimit = 1.1;  // In half viewports from the centre.
// Wider than a shake of under a pixel each way, so that a box on the edge does not come and go.
constexpr double kExitSlackPx = 2;

bool in_range(double value) {
  return std::abs(value) <= kMaxCoordinate;
}
bool in_range(const Vec3& v) {
  return in_range(v[0]) && in_range(v[1]) && in_range(v[2]);
}

double length(const Vec3& v) {
  return std::sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
}

Vec3 scaled(const Vec3& v, double factor) {
  return {v[0] * factor, v[1] * factor, v[2] * factor};
}

Vec3 blend(const Vec3& a, double of_a, const Vec3& b, double of_b) {
  return {a[0] * of_a + b[0] * of_b, a[1] * of_a + b[1] * of_b, a[2] * of_a + b[2] * of_b};
}

Vec3 cross(const Vec3& a, const Vec3& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

Vec3 direction(const Vec3& v) {
  require(in_range(v) && length(v) > 1e-100,
          "a camera's forward and up must be finite, not zero and not parallel");
  return scaled(v, 1 / length(v));
}

std::array<Linear, 4> side_planes(const Lens& lens, double limit_x, double limit_y) {
  const auto side = [&](const Linear& axis, double sign, double limit) {
    return Linear{blend(axis.slope, sign, lens.w.slope, -limit), -limit * lens.w.offset};
  };
  return {side(lens.x, 1, limit_x), side(lens.x, -1, limit_x), side(lens.y, 1, limit_y),
          side(lens.y, -1, limit_y)};
}

}  // namespace

bool is_valid(const Box& box) {
  return in_range(box.min) && in_range(box.max) && box.min[0] <= box.max[0] &&
         box.min[1] <= box.max[1] && box.min[2] <= box.max[2];
}

bool is_valid(const Transform& transform) {
  return std::ranges::all_of(transform, [](const auto& row) {
    return std::ranges::all_of(row, [](double value) { return in_range(value); });
  });
}

Box unite(const Box& a, const Box& b) {
  Box both;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    both.min[axis] = std::min(a.min[axis], b.min[axis]);
    both.max[axis] = std::max(a.max[axis], b.max[axis]);
  }
  return both;
}

Box transformed(const Transform& transform, const Box& box) {
  Box image;
  for (std::size_t row = 0; row < 3; ++row) {
    image.min[row] = image.max[row] = transform[row][3];
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const double a = transform[row][axis] * box.min[axis];
      const double b = transform[row][axis] * box.max[axis];
      image.min[row] += std::min(a, b);
      image.max[row] += std::max(a, b);
    }
  }
  return image;
}

Transform compose(const Transform& outer, const Transform& inner) {
  Transform both{};
  for (std::size_t row = 0; row < 3; ++row) {
    both[row][3] = outer[row][3];
    for (std::size_t column = 0; column < 4; ++column) {
      for (std::size_t k = 0; k < 3; ++k) both[row][column] += outer[row][k] * inner[k][column];
    }
  }
  return both;
}

double largest_scale(const Transform& transform) {
  double largest = 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    largest =
        std::max(largest, length({transform[0][axis], transform[1][axis], transform[2][axis]}));
  }
  return largest;
}

double distance_to_center(const Vec3& point, const Box& box) {
  return length(blend(blend(box.min, 0.5, box.max, 0.5), 1, point, -1));
}

Lens::Lens(const Camera& camera, const Settings& settings)
    : eye(camera.eye),
      perspective(camera.projection == Projection::perspective),
      near_plane(camera.near_plane),
      width(camera.width),
      height(camera.height) {
  require(in_range(eye), "a camera's eye must be finite");
  require(near_plane < camera.far_plane, "a camera's far plane must lie beyond its near plane");
  if (perspective) {
    require(camera.fov_y > 1e-12 && camera.fov_y < std::numbers::pi && near_plane > 0,
            "a perspective camera needs a field of view in (0, pi) and a positive near plane");
  } else {
    require(camera.half_height > 1 / kMaxCoordinate && in_range(camera.half_height),
            "an orthographic camera needs a positive, finite half height");
  }
  const Vec3 forward = direction(camera.forward);
  const Vec3 right = direction(cross(forward, direction(camera.up)));
  const double zoom = 1 / (perspective ? std::tan(camera.fov_y / 2) : camera.half_height);
  x = {scaled(right, zoom * height / width), 0};
  y = {scaled(cross(right, forward), zoom), 0};
  w = perspective ? Linear{forward, 0} : Linear{{}, 1};

  const double depth_scale = perspective ? 1 : zoom;
  depth_planes = {Linear{scaled(forward, -depth_scale), near_plane * depth_scale},
                  Linear{scaled(forward, depth_scale), -camera.far_plane * depth_scale}};
  const double limit_x = 1 + 2 * settings.margin_px / width;
  const double limit_y = 1 + 2 * settings.margin_px / height;
  screen_planes = side_planes(*this, limit_x, limit_y);
  part_planes = side_planes(*this, std::max(limit_x, kPartLimit), std::max(limit_y, kPartLimit));
  exit_slack = 2 * kExitSlackPx / std::min(width, height);

  coverage_gain = settings.detail / (0.5 * std::min(width, height));
  area_gain = settings.detail * settings.detail;
  footprint_gain = zoom * height / 2 * settings.detail / settings.tolerance_px;
}

double measure(Selector selector, const Box& box, const Camera& camera) {
  require(is_valid(box), "a box must be finite, with min <= max");
  require(has_area(camera), "a viewport with a zero side has no metric");
  WatchList list({.selector = selector});
  list.add(0, {box, box, box}, Zone::unmeasured);
  std::vector<NodeIndex> changed;
  list.sweep(Lens(camera, {.tolerance_px = 1}), changed);
  return list.metric(0);
}

std::optional<Box> displayed_box(const Bounds& bounds, std::span<const std::uint32_t> displayed) {
  if (bounds.min.empty() || bounds.min.size() != bounds.max.size()) return std::nullopt;
  Box box;
  for (std::size_t axis = 0; axis < std::min<std::size_t>(3, displayed.size()); ++axis) {
    if (displayed[axis] >= bounds.min.size()) continue;
    box.min[axis] = bounds.min[displayed[axis]];
    box.max[axis] = bounds.max[displayed[axis]];
  }
  return box;
}

Camera extrapolate(const Camera& before, const Camera& now, double steps) {
  const auto onward = [&](const Vec3& from, const Vec3& to) {
    return blend(from, -steps, to, 1 + steps);
  };
  Camera later = now;
  later.eye = onward(before.eye, now.eye);
  later.forward = onward(direction(before.forward), direction(now.forward));
  if (length(cross(later.forward, direction(now.up))) < 1e-6) later.forward = now.forward;
  later.half_height *= std::pow(now.half_height / before.half_height, steps);
  return later;
}

}  // namespace lodestream::lod
