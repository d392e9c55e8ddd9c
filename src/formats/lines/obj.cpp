#include "base/fail.hpp"
#include "formats/lines/graph.hpp"
#include "formats/mesh/obj_text.hpp"

namespace lodestream::formats::lines {
namespace {

// The first vertex says whether there are colours, and what is up.
void describe_obj_lines(Graph& graph) {
  graph.columns = {{"x"}, {"y"}, {"z"}};
  const File file = File::open(graph.path);
  obj::Lines lines(file);
  while (auto line = lines.next_statement()) {
    if (obj::take_word(*line) != "v") continue;
    std::array<double, 6> numbers{};
    if (obj::take_numbers(*line, numbers) == numbers.size()) {
      graph.columns.insert(graph.columns.end(), {{"red"}, {"green"}, {"blue"}});
    }
    graph.up = obj::up_at(numbers[0], numbers[1], numbers[2]);
    return;
  }
}

void read_obj_lines(Graph& graph, const Monitor& monitor) {
  const File file = File::open(graph.path);
  obj::Lines lines(file);
  const auto refuse = [&](std::uint64_t line, const std::string& problem) {
    fail("{}: line {}: {}; correct it", graph.path.string(), line, problem);
  };
  std::uint64_t count = 0;
  std::pair<std::uint64_t, std::uint64_t> highest{};  // how many vertices are needed, and where
  std::array<double, 6> numbers{};
  while (auto line = lines.next_statement()) {
    const std::string_view keyword = obj::take_word(*line);
    if (keyword == "v") {
      if (obj::take_numbers(*line, numbers) < 3)
        refuse(lines.number(), "a vertex needs three numbers");
      graph.vertices.insert(graph.vertices.end(), numbers.data(),
                            numbers.data() + graph.columns.size());
      ++count;
    }
    std::optional<std::uint32_t> previous;
    while (keyword == "l") {
      const std::string_view word = obj::take_word(*line);
      if (word.empty()) break;
      std::string_view rest = word;
      const auto index = obj::take_index(rest, count);
      if (!index) refuse(lines.number(), fmt::format("there is no vertex {}", excerpt(word)));
      const auto vertex = index.value_or(0);
      highest = std::max(highest, {vertex + 1, lines.number()});
      if (previous) graph.edges.push_back({*previous, static_cast<std::uint32_t>(vertex)});
      previous = vertex;
    }
    if (lines.number() % 4096 == 0) {
      monitor.throw_if_cancelled();
      graph.require_room(count, graph.edges.size());
    }
  }
  if (highest.first > count) {
    refuse(highest.second,
           fmt::format("vertex {} is out of range, for there are {}", highest.first, count));
  }
}

}  // namespace

GraphFormat obj_format() {
  return {describe_obj_lines, read_obj_lines};
}

}  // namespace lodestream::formats::lines
