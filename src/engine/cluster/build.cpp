// The leader's end of a build on a cluster.

#include <sys/file.h>
#include <sys/stat.h>

#include <thread>

#include "base/archive.hpp"
#include "base/natural_order.hpp"
#include "base/staging.hpp"
#include "engine/building/cache.hpp"
#include "engine/cluster/job.hpp"
#include "formats/table/labels.hpp"

namespace lodestream {
namespace engine {
namespace {

// The hidden folder in which one output is built, held against other leaders.
class ResumeFolder {
 public:
  explicit ResumeFolder(const std::filesystem::path& output)
      : path_(resume_folder_of(output)), lock_(claim(output)) {}
  ResumeFolder(const ResumeFolder&) = delete;
  ResumeFolder& operator=(const ResumeFolder&) = delete;
  ~ResumeFolder() {
    ::futimens(lock_->descriptor(), nullptr);  // it counts as stale some time after this
    std::error_code ignored;
    if (std::filesystem::exists(work(), ignored)) return;
    lock_.reset();  // NFS cannot remove a folder that holds an open file
    std::filesystem::remove_all(path_, ignored);
  }

  /// The folder stays only as long as this one in it does.
  [[nodiscard]] std::filesystem::path work() const { return path_ / "work"; }

 private:
  [[nodiscard]] File claim(const std::filesystem::path& output) const {
    if (::mkdir(path_.c_str(), 0700) != 0 && errno != EEXIST) fail_system(output, "create");
    File lock = File::open_or_create(path_ / kStagingLock);
    if (::flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      fail("{}: is being built already; wait for that, or choose another name", output.string());
    }
    ::futimens(lock.descriptor(), nullptr);
    return lock;
  }

  std::filesystem::path path_;
  std::optional<File> lock_;
};

// No share of the input may have too many labels, and yet all together.
tiler::LabelWatcher label_limits() {
  auto all = std::make_shared<std::map<std::string, formats::Labels>>();
  return [all](const Schema& schema, const Field& field, const std::string& text) {
    constexpr std::size_t kRoom = 16 << 20;  // as for the reader of tables
    const std::size_t room = kRoom / std::ranges::count(schema.fields, true, &Field::categorical);
    if (formats::Labels::Reader(all->try_emplace(field.name, room).first->second).number_of(text)) {
      return;
    }
    throw formats::Surprised(fmt::format("{} has too many different texts", field.name),
                             {field.name, text, true});
  };
}

class Leader {
 public:
  Leader(const std::filesystem::path& output, const BuildOptions& options, Cluster& cluster,
         Monitor& monitor)
      : place_(check_build(output, options)),
        options_(options),
        cluster_(cluster),
        monitor_(monitor),
        staging_(place_),
        folder_(place_),
        site_(Site::at(folder_.work())),
        work_(site_.work()) {}

  void build_files(const std::vector<std::filesystem::path>& files, const std::string& name) {
    const std::string state = archive::encode(files, state_of(files), site_.unsynced_on);
    BuildJob job = new_job(name);
    if (!resume(job, state)) begin(job, files, state);
    for (;;) {
      try {
        keeping_only_what_can_resume([&] {
          run({SharedBuild::kPlan, "Planning"});
          pass_on_warnings();
          finish();
        });
        return;
      } catch (const formats::Surprised& error) {
        // The second time makes the column text, so a third would be the same again.
        if (std::ranges::count(job.surprises, error.surprise) == 2) throw;
        job.surprises.push_back(error.surprise);
        begin(job, files, state);
      }
    }
  }

  // Only this process can read the source, so it also scatters it. Nothing would tell whether a
  // later call has the same data, so nothing is kept.
  void build_source(const SourceOpener& open, const std::string& name) {
    const BuildJob job = new_job(name);
    try {
      begin(job, {}, "");
      open(staging_.folder(), [&](const RecordSource& source) {
        work_.make(WorkFolder::name_of(SharedBuild::kPlan, 0), [&](const auto& aside) {
          SharedBuild::plan(source, job.concurrency, 1,
                            tiler_settings(source, name, options_, staging_.folder()), aside,
                            monitor_);
        });
      });
      finish();
    } catch (...) {
      discard(work_.path());
      throw;
    }
  }

 private:
  using SharedBuild = tiler::SharedBuild;
  static constexpr const char* kStateFile = "state";

  [[nodiscard]] BuildJob new_job(const std::string& name) const {
    return {name, options_, std::max<std::size_t>(1, cluster_.concurrency())};
  }

  // Takes over the job in the folder, if it is this one.
  [[nodiscard]] bool resume(BuildJob& job, const std::string& state) const {
    const std::filesystem::path part = work_.part(BuildJob::kPart);
    try {
      if (archive::load<std::string>(part / kStateFile) != state) return false;
      auto found = archive::load<BuildJob>(part / kJobFile);
      if (found.name != job.name || members(found.options) != members(job.options)) return false;
      job = std::move(found);
    } catch (const Error&) {
      return false;
    }
    work_.prepare();
    return true;
  }

  void begin(const BuildJob& job, const std::vector<std::filesystem::path>& files,
             const std::string& state) const {
    discard(work_.path());
    work_.prepare();
    work_.make(BuildJob::kPart, [&](const std::filesystem::path& aside) {
      archive::save(aside / kJobFile, job);
      archive::save(aside / kInputsFile, files);
      archive::save(aside / kStateFile, state);
    });
  }

  // Bad input would only fail again. A full disk, a lost cluster or Ctrl-C need not.
  void keeping_only_what_can_resume(const std::function<void()>& work) const {
    const auto keep_if_planned = [&] {
      if (!work_.has(WorkFolder::name_of(SharedBuild::kPlan, 0))) discard(work_.path());
    };
    try {
      work();
    } catch (const FileError&) {
      keep_if_planned();
      throw;
    } catch (const Cancelled&) {
      keep_if_planned();
      throw;
    } catch (const Error&) {
      discard(work_.path());
      throw;
    } catch (...) {
      keep_if_planned();
      throw;
    }
  }

  void run(Round round) const {
    round.detail = archive::encode(BuildLimits{options_.memory, options_.threads});
    run_round(site_, round, cluster_, monitor_);
  }

  void pass_on_warnings() {
    const auto plan = work_.part(WorkFolder::name_of(SharedBuild::kPlan, 0));
    for (const auto& warning : archive::load<std::vector<std::string>>(plan / kWarningsFile)) {
      if (warned_.insert(warning).second) monitor_.warn(warning);
    }
  }

  // All that follows the plan.
  void finish() const {
    const SharedBuild build(work_, {}, monitor_);
    run({SharedBuild::kScatter, "Reading", build.scatter_tasks()});
    work_.make(WorkFolder::name_of(SharedBuild::kGather, 0),
               [&](const auto& aside) { build.gather(label_limits(), aside); });
    run({SharedBuild::kTile, "Building", build.tile_tasks()});
    const auto store = work_.part(WorkFolder::name_of(SharedBuild::kFinish, 0)) / kStoreFolder;
    {
      const std::jthread dropping([&] { build.drop_scattered(); });
      run({SharedBuild::kJoin, "Joining", build.join_tasks()});
      run({SharedBuild::kFinish, "Finishing"});
      build.assemble({store / "0", place_});
    }

    monitor_.throw_if_cancelled();
    check_build(place_, options_);
    // Publishing swaps the store with an old one, which no later call may take for finished work.
    const std::filesystem::path retired = staging_.folder() / "work";
    std::filesystem::rename(work_.path(), retired);
    staging_.publish(retired / store.lexically_relative(work_.path()), place_, options_.overwrite);
  }

  std::filesystem::path place_;
  const BuildOptions& options_;
  Cluster& cluster_;
  Monitor& monitor_;
  Staging staging_;
  ResumeFolder folder_;
  Site site_;
  WorkFolder work_;
  std::set<std::string> warned_;
};

}  // namespace

void build_store(const SourceOpener& open, const std::string& name,
                 const std::filesystem::path& output, const BuildOptions& options, Cluster& cluster,
                 Monitor& monitor) {
  Leader(output, options, cluster, monitor).build_source(open, name);
}

}  // namespace engine

void build(std::span<const std::filesystem::path> inputs, const std::filesystem::path& output,
           const BuildOptions& options, Cluster& cluster, Monitor& monitor) {
  std::vector<std::filesystem::path> files = engine::files_to_build(inputs, output, options);
  for (std::filesystem::path& file : files) file = std::filesystem::absolute(file);
  // The order in which the steps of a sequence are opened, and so numbered.
  if (!options.sequence.empty()) {
    std::ranges::sort(files, natural_less,
                      [](const auto& file) -> std::string_view { return file.native(); });
  }
  engine::Leader(output, options, cluster, monitor)
      .build_files(files, engine::layer_name(inputs.size() == 1 ? inputs.front() : output));
}

}  // namespace lodestream
