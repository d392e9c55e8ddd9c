// A worker's end of a build on a cluster.

#include "engine/cluster/inputs.hpp"
#include "engine/cluster/job.hpp"
#include "tiler/archived.hpp"

namespace lodestream {
namespace engine {
namespace {

// How the plan's task opened the input, and what it found.
struct InputAsPlanned {
  std::uint64_t memory = 0;
  InputShape shape;
  FileMap map;
};
auto members(InputAsPlanned& v) {
  return std::tie(v.memory, v.shape, v.map);
}

class WarningsKept final : public Monitor {
 public:
  explicit WarningsKept(const Monitor& monitor) : monitor_(monitor) {}

  void warn(std::string_view message) override { warnings.emplace_back(message); }
  [[nodiscard]] bool cancelled() const override { return monitor_.cancelled(); }

  std::vector<std::string> warnings;

 private:
  const Monitor& monitor_;
};

class BuildTask {
 public:
  BuildTask(const Task& task, const TaskLimits& limits)
      : task_(task),
        scratch_(limits.scratch.empty() ? std::filesystem::temp_directory_path() : limits.scratch),
        job_(archive::load<BuildJob>(task.work.part(BuildJob::kPart) / kJobFile)) {
    const auto wanted = archive::Reader(task.detail, "a task").next<BuildLimits>();
    job_.options.memory = std::min(wanted.memory, limits.memory);
    job_.options.threads = task_threads(wanted.threads, limits);
  }

  void run() const {
    using tiler::SharedBuild;
    if (task_.stage == SharedBuild::kPlan) return plan();
    if (task_.stage == SharedBuild::kScatter) return scatter();
    const SharedBuild build(task_.work,
                            {.memory = job_.options.memory,
                             .threads = job_.options.threads,
                             .scratch = scratch_,
                             .name = job_.name},
                            task_.monitor);
    if (task_.stage == SharedBuild::kTile) return build.tile(task_.index, task_.aside);
    if (task_.stage == SharedBuild::kJoin) return build.join(task_.index, task_.aside);
    const zarr::Destination root{task_.aside / kStoreFolder, task_.aside};
    root.create_folder();
    write_root(build.finish(root.child("0")), job_.name, job_.options, root);
  }

 private:
  using Paths = std::vector<std::filesystem::path>;

  [[nodiscard]] Paths inputs() const {
    return archive::load<Paths>(task_.work.part(BuildJob::kPart) / kInputsFile);
  }

  [[nodiscard]] formats::OpenOptions opening(std::uint64_t memory) const {
    formats::OpenOptions options = open_options(job_.options, scratch_);
    options.memory = memory;
    options.surprises = job_.surprises;
    return options;
  }

  void plan() const {
    constexpr unsigned kOpeningThreads = 8;  // they wait for the file server, not for a core
    const Paths files = inputs();
    InputAsPlanned input{job_.options.memory, {}, {}};
    const formats::OpenOptions options = opening(input.memory);
    // Opening lines and meshes is reading all of them, which every task would do again.
    const auto is_read_whole = [](ElementKind kind) {
      return kind == ElementKind::lines || kind == ElementKind::mesh;
    };
    const bool many = files.size() >= kManyFiles;
    if (many && !is_read_whole(formats::kind_of(files.front(), options))) {
      // This comes first, since it leaves the headers in the cache.
      const bool points = formats::kind_of(files.front(), options) == ElementKind::points;
      input.map = map_files(files, options, points ? kOpeningThreads : 1, task_.monitor);
    }
    WarningsKept monitor(task_.monitor);
    const auto source = formats::open(files, options, monitor);
    input.shape = InputShape::of(*source);

    std::size_t most_shares = input.shape.parts;
    if (is_read_whole(source->schema().kind)) {
      most_shares = 1;
    } else if (const std::size_t middle = input.shape.parts / 2;
               many && !open_stretch(files, input.map, input.shape, middle, middle + 1, options,
                                     task_.monitor)) {
      input.map = {};
      most_shares = std::max<std::size_t>(job_.concurrency, kManyFiles);  // each opens all files
    }
    tiler::SharedBuild::plan(*source, job_.concurrency, most_shares,
                             tiler_settings(*source, job_.name, job_.options, scratch_),
                             task_.aside, monitor);
    archive::save(task_.aside / kInputsFile, input);
    archive::save(task_.aside / kWarningsFile, monitor.warnings);
  }

  void scatter() const {
    const Paths files = inputs();
    const auto input = archive::load<InputAsPlanned>(
        task_.work.part(WorkFolder::name_of(tiler::SharedBuild::kPlan, 0)) / kInputsFile);
    const formats::OpenOptions options = opening(input.memory);
    const std::uint64_t of_reader = input.memory / 8;
    const tiler::SharedBuild build(
        task_.work,
        {.memory = job_.options.memory - std::min(job_.options.memory, of_reader),
         .threads = job_.options.threads,
         .scratch = scratch_},
        task_.monitor);
    const auto open = [&](std::size_t first, std::size_t end) {
      auto source = open_stretch(files, input.map, input.shape, first, end, options, task_.monitor);
      if (source) return source;
      source = formats::open(files, options, task_.monitor);
      if (InputShape::of(*source) != input.shape) {
        fail("{}: the input changed during the build, or differs between workers; build it again",
             job_.name);
      }
      return source;
    };
    build.scatter(task_.index, open, task_.aside);
  }

  const Task& task_;
  std::filesystem::path scratch_;
  BuildJob job_;
};

}  // namespace
}  // namespace engine

std::string run_build_task(std::string_view task, const TaskLimits& limits) {
  return engine::perform(task,
                         [&](const engine::Task& own) { engine::BuildTask(own, limits).run(); });
}

}  // namespace lodestream
