// `_cluster.py` runs the tasks on Dask.

#include "lodestream/cluster.hpp"

#include <utility>

#include "bindings.hpp"
#include "lodestream/arrays.hpp"

namespace lodestream::python {
namespace {

// Where Python leaves the outcomes of tasks, from any thread.
class Outcomes {
 public:
  explicit Outcomes(std::size_t tasks_at_once) : concurrency(tasks_at_once) {}

  // Returns the number of the new round. Outcomes of earlier ones no longer count.
  std::size_t begin_round() {
    const std::scoped_lock lock(mutex_);
    arrived_.clear();
    lost_ = false;
    return ++round_;
  }

  // With no outcome, the task will never end, and so the job is cancelled.
  void deliver(std::size_t round, const std::optional<nb::bytes>& outcome) {
    const std::scoped_lock lock(mutex_);
    if (round != round_) return;
    if (outcome) arrived_.emplace_back(outcome->c_str(), outcome->size());
    lost_ |= !outcome;
    changed_.notify_all();
  }

  std::vector<std::string> take(std::chrono::milliseconds timeout) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, timeout, [&] { return lost_ || !arrived_.empty(); });
    if (lost_) throw Cancelled();
    return std::exchange(arrived_, {});
  }

  const std::size_t concurrency;

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t round_ = 0;
  std::vector<std::string> arrived_;
  bool lost_ = false;
};

// Has its job yield each round: the number, the stage and the tasks.
class YieldingCluster final : public Cluster {
 public:
  YieldingCluster(Job& job, Outcomes& outcomes) : job_(job), outcomes_(outcomes) {}

  std::size_t concurrency() override { return outcomes_.concurrency; }

  void start(std::string_view stage, std::span<const std::string> tasks) override {
    job_.yield([round = outcomes_.begin_round(), name = std::string(stage),
                all = std::vector(tasks.begin(), tasks.end())] {
      nb::list list;
      for (const std::string& task : all) list.append(nb::bytes(task.data(), task.size()));
      return nb::make_tuple(round, name, list);
    });
  }

  std::vector<std::string> wait(std::chrono::milliseconds timeout) override {
    return outcomes_.take(timeout);
  }

  // Python drops the tasks of a round when the next begins, or the job ends.
  void cancel() override { outcomes_.begin_round(); }

 private:
  Job& job_;
  Outcomes& outcomes_;
};

// `outcomes` must outlive the job.
nb::object lead(Outcomes& outcomes, std::function<Job::Result(Cluster&, Job&)> work) {
  return Job::start([&outcomes, work = std::move(work)](Job& job) {
    YieldingCluster cluster(job, outcomes);
    return work(cluster, job);
  });
}

nb::bytes outcome_of(const nb::bytes& task,
                     const std::function<std::string(std::string_view)>& run) {
  const std::string_view text(task.c_str(), task.size());
  std::string outcome;
  {
    const nb::gil_scoped_release unlocked;
    outcome = run(text);
  }
  return nb::bytes(outcome.data(), outcome.size());
}

}  // namespace

void bind_cluster(nb::module_& module) {
  using options::Request;
  using Path = std::filesystem::path;
  nb::class_<Outcomes>(module, "Outcomes")
      .def(nb::init<std::size_t>())
      .def("deliver", &Outcomes::deliver, nb::arg("round"), nb::arg("outcome").none())
      .def(
          "build",
          [](Outcomes& self, const std::vector<Path>& inputs, const Path& output,
             const Request& request) {
            return lead(self, [=](Cluster& cluster, Job& job) {
              build(inputs, output, for_store(request), cluster, job);
              return nullptr;
            });
          },
          nb::keep_alive<0, 1>())
      .def(
          "finish",
          [](Outcomes& self, Builder& builder) {
            return lead(self, [&builder](Cluster& cluster, Job& job) {
              builder.finish(job, &cluster);
              return nullptr;
            });
          },
          nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>())
      .def(
          "capture",
          [](Outcomes& self, const OpenScene& opened, const Path& target, const Request& request) {
            return lead(self, [=](Cluster& cluster, Job& job) {
              const Report report = film(opened.scene, target, request.overwrite,
                                         opened.view(request), request.movie, cluster, job);
              return [json = report.to_json()] { return to_python(json); };
            });
          },
          nb::keep_alive<0, 1>());

  module.def("run_build_task", [](const nb::bytes& task, unsigned threads, std::uint64_t memory,
                                  const Path& scratch) {
    return outcome_of(task, [&](std::string_view own) {
      return run_build_task(own, {threads, memory, scratch});
    });
  });
  module.def("run_film_task", [](const nb::bytes& task, unsigned threads, const OpenScene& opened,
                                 const Request& request) {
    return outcome_of(task, [&](std::string_view own) {
      return run_film_task(own, opened.scene, opened.view(request), request.movie, {threads});
    });
  });
  module.def("budget_of", [](const OpenScene& opened, const Request& request) {
    return opened.view(request).budget;
  });
  module.def("default_budget", default_budget);
}

}  // namespace lodestream::python
