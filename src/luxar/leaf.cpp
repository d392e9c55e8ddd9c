#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "luxar/names.hpp"
#include "luxar/parsing.hpp"

namespace lodestream::luxar {
namespace {

constexpr std::uint64_t kMaxRows = std::numeric_limits<std::uint32_t>::max();
constexpr std::uint64_t kMaxTextureSide = 16384;

void check_count(const Attributes& attributes, const char* key, std::uint64_t found) {
  if (const std::optional stated = attributes.count(key); stated && *stated != found) {
    attributes.damaged(fmt::format("{:?} is {}, but it has {}", key, *stated, found));
  }
}

class GeometryReader {
 public:
  GeometryReader(Members& members, const std::string& path, std::size_t dimensions)
      : members_(members), attributes_(members.attributes(path)), dimensions_(dimensions) {
    out_.path = path;
  }

  Geometry read(ElementKind kind) {
    out_.positions = table(kPositionNames[static_cast<int>(kind)], dimensions_);
    out_.count = out_.positions.rows();
    out_.bounds = read_bounds(attributes_);
    out_.energy = attributes_.object("lod_stats").number("energy_fraction_cum");
    out_.colors =
        per_vertex("colors", members_.channel(out_.path, "colors").columns() == 4 ? 4 : 3);
    out_.scalars = per_vertex("scalars", 1);
    switch (kind) {
      case ElementKind::points:
        points();
        break;
      case ElementKind::splats:
        splats();
        break;
      case ElementKind::lines:
        lines();
        break;
      case ElementKind::mesh:
        mesh();
        break;
    }
    check_count(attributes_, kCountNames[static_cast<int>(kind)], out_.count);
    return std::move(out_);
  }

 private:
  void require(const Channel& channel, const char* name) const {
    if (!channel) attributes_.damaged(fmt::format("it lacks the array {:?}", name));
  }

  /// An array that may be absent.
  Channel shaped(const char* name, std::uint64_t rows, std::size_t columns) {
    Channel channel = members_.channel(out_.path, name);
    if (channel && (channel.rows() != rows || channel.columns() != columns)) {
      attributes_.damaged(fmt::format("{:?} has {} by {} values, not {} by {}", name,
                                      channel.rows(), channel.columns(), rows, columns));
    }
    return channel;
  }

  /// A required array of any number of rows.
  Channel table(const char* name, std::size_t columns) {
    const Channel channel = members_.channel(out_.path, name);
    require(channel, name);
    if (channel.rows() > kMaxRows) {
      attributes_.damaged(
          fmt::format("{:?} has {} rows, past the limit of {}", name, channel.rows(), kMaxRows));
    }
    return shaped(name, channel.rows(), columns);
  }

  Channel per_vertex(const char* name, std::size_t columns, bool required = false) {
    Channel channel = shaped(name, out_.positions.rows(), columns);
    if (required) require(channel, name);
    return channel;
  }

  RowIndex index(const char* name, const Attributes& ordering, std::uint64_t rows) {
    const std::uint64_t run = std::min(ordering.count("chunk_size").value_or(0), rows);
    if (run == 0) return {};
    return {shaped(name, (rows - 1) / run + 1, 2 * dimensions_), run};
  }

  void take_indices(const char* name, std::size_t corners) {
    out_.indices = table(name, corners);
    if (out_.indices.origin().kind == 'f') {
      attributes_.damaged(fmt::format("{:?} does not hold whole numbers", name));
    }
    out_.count = out_.indices.rows();
    check_count(attributes_, "n_vertices", out_.positions.rows());
  }

  void points() {
    out_.radii = per_vertex("radii", 1);
    out_.sharpnesses = per_vertex("sharpnesses", 1);
    out_.max_size = attributes_.number("max_radius").value_or(out_.radii ? 1 : 0.5);
    out_.vertex_index = index("chunk_bounds", attributes_, out_.count);
  }

  void splats() {
    out_.amplitudes = per_vertex("amplitudes", 1, true);
    out_.label_ids = per_vertex("label_ids", 1);
    const std::size_t below = dimensions_ * (dimensions_ - 1) / 2;
    out_.cholesky_packed = per_vertex("cholesky_factors", below + dimensions_);
    if (!out_.cholesky_packed) {
      out_.cholesky_diagonal = per_vertex("cholesky_factors_diag", dimensions_, true);
      out_.cholesky_off_diagonal = per_vertex("cholesky_factors_offdiag", below, below > 0);
    }
    for (const Channel* factors :
         {&out_.cholesky_packed, &out_.cholesky_diagonal, &out_.cholesky_off_diagonal}) {
      const Range range = (*factors ? factors->range() : std::nullopt).value_or(Range{});
      out_.max_size = std::max({out_.max_size, -range[0], range[1]});
    }
    out_.vertex_index = index("chunk_bounds", attributes_, out_.count);
  }

  void lines() {
    take_indices("segments", 2);
    out_.widths = per_vertex("widths", 1, true);
    out_.sharpnesses = per_vertex("sharpnesses", 1);
    out_.max_size = attributes_.number("max_width").value_or(1);
    out_.vertex_index =
        index("vertex_chunk_bounds", attributes_.object("vertex_ordering"), out_.positions.rows());
    out_.segment_index =
        index("segment_chunk_bounds", attributes_.object("segment_ordering"), out_.count);
  }

  void mesh() {
    take_indices("faces", 3);
    out_.normals = per_vertex("normals", 3);
    out_.uvs = per_vertex("uvs", 2);
    if (members_.channel(out_.path, "texture")) texture();
  }

  void texture() {
    const std::string wrap = attributes_.text("texture_wrap");
    const TextureFormat& format =
        out_.texture_format = {.encoding = attributes_.text("texture_encoding", "raw"),
                               .width = attributes_.count("texture_width").value_or(0),
                               .height = attributes_.count("texture_height").value_or(0),
                               .channels = attributes_.count("texture_channels").value_or(0),
                               .srgb = attributes_.text("texture_color_space") != "linear",
                               .nearest = attributes_.text("texture_filter") == "nearest",
                               .repeats_u = wrap != "clamp",
                               .repeats_v = wrap == "repeat"};
    if (std::min(format.width, format.height) == 0 ||
        std::max(format.width, format.height) > kMaxTextureSide ||
        (format.channels != 1 && format.channels != 3 && format.channels != 4)) {
      attributes_.damaged(fmt::format("its texture is not of 1, 3 or 4 channels and 1 to {} a side",
                                      kMaxTextureSide));
    }
    out_.texture = format.encoding == "raw"
                       ? shaped("texture", format.height, format.width * format.channels)
                       : table("texture", 1);
  }

  Members& members_;
  Attributes attributes_;
  std::size_t dimensions_;
  Geometry out_;
};

MeshStyle read_mesh_style(const Attributes& attributes) {
  MeshStyle style;
  const std::string shading = attributes.text("shading", "smooth");
  style.lighting = shading == "none"   ? Lighting::none
                   : shading == "flat" ? Lighting::flat
                                       : Lighting::smooth;
  style.normal_dimensions = attributes.numbers("normal_dims", 3);
  style.double_sided = attributes.flag("double_sided", true);
  const auto take = [&](const char* key, double& value, double least, double most) {
    value = std::clamp(attributes.number(key).value_or(value), least, most);
  };
  constexpr double kAny = std::numeric_limits<float>::max();
  take("ambient", style.ambient, 0, 1);
  take("specular", style.specular, 0, 1);
  take("alpha_cutoff", style.alpha_cutoff, 0, 1);
  take("shade_exponent", style.shade_exponent, 0.001, kAny);
  take("shininess", style.shininess, 0.001, kAny);
  take("slab_tolerance", style.slab_tolerance, 0, kAny);
  return style;
}

}  // namespace

Leaf read_leaf(Members& members, const std::string& path, ElementKind kind,
               const std::vector<Dimension>& dimensions) {
  const Attributes attributes = members.attributes(path);
  Leaf leaf;
  leaf.kind = kind;
  const std::uint64_t increments = attributes.count("n_additive_sublods").value_or(1);
  const std::string prefix = path + (path.empty() ? "" : "/") + "additive_";
  const bool ladder = increments > 1 || members.has_group(prefix + "0");
  for (std::uint64_t at = 0; at < std::max<std::uint64_t>(increments, 1); ++at) {
    const std::string group = ladder ? prefix + std::to_string(at) : path;
    if (!members.has_group(group)) attributes.damaged(fmt::format("it lacks additive_{}", at));
    leaf.increments.push_back(GeometryReader(members, group, dimensions.size()).read(kind));
    leaf.count += leaf.increments.back().count;
  }
  check_count(attributes, kCountNames[static_cast<int>(kind)], leaf.count);

  const std::vector extended = attributes.texts("extend_to_all");
  for (std::size_t at = 0; at < dimensions.size(); ++at) {
    if (std::ranges::count(extended, dimensions[at].name) > 0) leaf.extended.push_back(at);
  }
  leaf.truncation_radius = attributes.number("truncation_radius").value_or(leaf.truncation_radius);
  if (leaf.truncation_radius <= 0) attributes.damaged("\"truncation_radius\" is not above 0");
  if (kind == ElementKind::mesh) leaf.mesh = read_mesh_style(attributes);
  return leaf;
}

}  // namespace lodestream::luxar
