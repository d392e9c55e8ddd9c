// SWC has a line for each node of a neuron: id, type, x, y, z, radius and the id of its parent.
#include <cmath>

#include "base/fail.hpp"
#include "formats/lines/graph.hpp"
#include "formats/mesh/obj_text.hpp"
#include "formats/table/numbers.hpp"

namespace lodestream::formats::lines {
namespace {

constexpr std::uint32_t kNoParent = ~std::uint32_t{0};

struct Node {
  std::int64_t id;
  std::int64_t parent;
  std::uint32_t row;
  std::uint32_t line;
};

void describe(Graph& graph) {
  graph.columns = {{"x"}, {"y"}, {"z"}, {"radius"}, {.name = "type", .type = ScalarType::i32}};
}

// The first seven numbers of a line. Commas part them only if nothing else does.
std::optional<std::array<double, 7>> numbers_of(std::string_view line) {
  std::array<double, 7> numbers{};
  std::string_view rest = line;
  if (std::ranges::all_of(numbers, [&](double& number) {
        const auto taken = obj::take_number(rest);
        number = taken.value_or(0);
        return taken.has_value();
      })) {
    return numbers;
  }
  std::string spaced(line);
  const bool commas_part =
      line.find(';') == std::string_view::npos && std::ranges::count(line, ',') >= 6;
  std::ranges::replace_if(
      spaced, [&](char c) { return c == ';' || c == '"' || (commas_part && c == ','); }, ' ');
  rest = spaced;
  for (double& number : numbers) {
    const std::string_view word = obj::take_word(rest);
    const auto parsed = parse_number(word, word.find(',') != std::string_view::npos ? ',' : '.');
    if (word.empty() || (!parsed && !is_missing(word))) return std::nullopt;
    number = parsed.value_or(std::nan(""));
  }
  return numbers;
}

std::vector<Node> read_nodes(Graph& graph, const Monitor& monitor) {
  const File file = File::open(graph.path);
  std::vector<Node> nodes;
  obj::Lines lines(file);
  while (const auto whole_line = lines.next()) {
    const std::string_view line = trimmed(*whole_line);
    if (line.find_first_not_of(",; \t") == std::string_view::npos || is_comment(line)) continue;
    const auto numbers = numbers_of(line);
    const bool is_heading = nodes.empty() && lines.number() < 256 && line.front() > '9';
    if (!numbers && is_heading) continue;
    const auto is_whole = [](double x, double most) {
      return x == std::floor(x) && std::abs(x) < most;
    };
    if (!numbers || !is_whole((*numbers)[0], 0x1p53) || !is_whole((*numbers)[1], 0x1p31) ||
        !is_whole((*numbers)[6], 0x1p53)) {
      fail("{}: line {}: \"{}\" is not a node's id, type, x, y, z, radius and parent; correct it",
           graph.path.string(), lines.number(), excerpt(line));
    }
    const auto [id, type, x, y, z, radius, parent] = *numbers;
    nodes.push_back({std::int64_t(id), std::int64_t(parent), std::uint32_t(nodes.size()),
                     std::uint32_t(lines.number())});
    graph.vertices.insert(graph.vertices.end(), {x, y, z, radius, type});
    if (nodes.size() % 65536 == 0) {
      monitor.throw_if_cancelled();
      graph.require_room(nodes.size(), nodes.size());
    }
  }
  return nodes;
}

// The row of the parent of each row. Some files number their nodes from 1 and give a root 0.
std::vector<std::uint32_t> find_parents(const Graph& graph, std::vector<Node>& nodes) {
  std::ranges::stable_sort(nodes, {}, &Node::id);
  if (const auto twice = std::ranges::adjacent_find(nodes, {}, &Node::id); twice != nodes.end()) {
    fail("{}: lines {} and {} both describe node {}; give each node its own id",
         graph.path.string(), twice[0].line, twice[1].line, twice->id);
  }
  std::vector<std::uint32_t> parents(nodes.size(), kNoParent);
  for (const Node& node : nodes) {
    if (node.parent < 0) continue;
    const auto parent = std::ranges::lower_bound(nodes, node.parent, {}, &Node::id);
    if (parent != nodes.end() && parent->id == node.parent) {
      parents[node.row] = parent->row;
    } else if (node.parent != 0) {
      fail("{}: line {}: the parent of node {} is {}, which is missing; give a root the parent -1",
           graph.path.string(), node.line, node.id, node.parent);
    }
  }
  return parents;
}

void read(Graph& graph, const Monitor& monitor) {
  std::vector<Node> nodes = read_nodes(graph, monitor);
  const std::vector<std::uint32_t> parents = find_parents(graph, nodes);
  std::vector<std::uint32_t> reached_from(nodes.size(), kNoParent);
  for (std::uint32_t row = 0; row < nodes.size(); ++row) {
    std::uint32_t at = row;
    for (; at != kNoParent && reached_from[at] == kNoParent; at = parents[at])
      reached_from[at] = row;
    if (at != kNoParent && reached_from[at] == row) {
      const Node& node = *std::ranges::find(nodes, at, &Node::row);
      fail("{}: line {}: node {} is its own ancestor; break the cycle with a parent of -1",
           graph.path.string(), node.line, node.id);
    }
    if (parents[row] != kNoParent) graph.edges.push_back({parents[row], row});
  }
}

}  // namespace

GraphFormat swc_format() {
  return {describe, read};
}

}  // namespace lodestream::formats::lines
