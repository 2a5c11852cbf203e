#include "sparse/solver/mpi/distributed_solver.hpp"

#include "misc/error.hpp"
#include "misc/stopwatch.hpp"
#include "misc/threads.hpp"
#include "sparse/numeric/distributed/worker.hpp"
#include "sparse/solver/gpu_module.hpp"
#include "sparse/solver/intake.hpp"
#include "sparse/solver/mpi/binding.hpp"
#include "sparse/solver/mpi/gathering.hpp"
#include "sparse/solver/mpi/replies.hpp"

namespace frond {
namespace {

using CallName = std::array<char, 32>;
constexpr std::string_view release = "release";

template <class T> BlockShape shape_of(const Communicator& comm, const char* name, DenseView<T> own) {
  return agree_on_shape(comm, name, own.data, own.rows, own.columns, own.leading_dimension);
}

// Whether the first rank's block is the whole, and can be used where it is.
bool is_whole(const Communicator& comm, const BlockShape& shape, const void* data) {
  return comm.from_all(int(shape.rows.count() == shape.rows.total() && device_of(data) == none))[0];
}

template <class T> class DistributedSolver final : public Calls<T> {
  using W = Worker<T>;

 public:
  DistributedSolver(MPI_Comm communicator, const Options& options, LocalMaker<T> make_local, bool has_followers)
      : comm_(communicator), worker_(comm_, bind_gpu<T>), make_local_(make_local), has_followers_(has_followers) {
    comm_.together([&] {
      worker_.binding = bind_rank(comm_, options, int(sizeof(T)) + is_complex<T>);
      worker_.host = make_host_backend<T>(worker_.options.threads), worker_.backend = worker_.host.get();
      worker_.given = Partition(comm_, 0);
      report_.ranks = comm_.size();
    });
  }

  ~DistributedSolver() override {
    if (has_followers_)
      call({release.data()}, [&](Reply& /*reply*/) { everywhere([](W& w) { w.offer.call = release.data(); }); });
  }

  void follow() {
    const Unpinned unpinned;  // between the calls too
    while (!worker_.offer.call) try {
        call({}, nullptr);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first rank reports it
      }
  }

  void analyze(const PatternView& view, const T* values) override {
    call({"analyze", view, values}, [&](Reply& /*reply*/) { with_pattern(&Calls<T>::analyze); });
  }
  void factor(const PatternView& view, const T* values) override {
    call({"factor", view, values}, [&](Reply& /*reply*/) { with_pattern(&Calls<T>::factor); });
  }
  void refactor(const T* values) override {
    call({"refactor", {}, values}, [&](Reply& /*reply*/) { local().refactor(take_values()); });
  }

  SolveReport solve(DenseView<const T> b, DenseView<T> x, Operation operation) override {
    return ask_solve(
        {.call = "solve", .inputs = {b, {nullptr, 0}}, .output = x, .operation = operation},
        [&](DenseView<const T> whole_b, DenseView<T> whole_x) { return local().solve(whole_b, whole_x, operation); });
  }

  void null_space(DenseView<T> basis, Operation operation) override {
    call({.call = "null_space", .output = basis, .operation = operation},
         [&](Reply& /*reply*/) { with_output([&](DenseView<T> whole) { local().null_space(whole, operation); }); });
  }

  double forward_error(DenseView<const T> b, DenseView<const T> x, Operation operation) override {
    return ask<double>({.call = "forward_error", .inputs = {b, x}, .operation = operation}, [&] {
      const DenseView<const T> whole_b = gather(0);
      return local().forward_error(whole_b, gather(1), operation);
    });
  }

  void schur_complement(DenseView<T> s) override {
    call({.call = "schur_complement", .output = s},
         [&](Reply& /*reply*/) { with_output([&](DenseView<T> whole) { local().schur_complement(whole); }); });
  }

  SolveReport condense(DenseView<const T> b, DenseView<T> g, Operation operation) override {
    return ask_solve({.call = "condense", .inputs = {b, {nullptr, 0}}, .output = g, .operation = operation},
                     [&](DenseView<const T> whole_b, DenseView<T> whole_g) {
                       return local().condense(whole_b, whole_g, operation);
                     });
  }

  SolveReport expand(DenseView<const T> b, DenseView<const T> y, DenseView<T> x, Operation operation) override {
    return ask_solve({.call = "expand", .inputs = {b, y}, .output = x, .operation = operation},
                     [&](DenseView<const T> whole_b, DenseView<T> whole_x) {
                       return local().expand(whole_b, gather(1), whole_x, operation);
                     });
  }

  Offset rank_deficiency() override { return ask("rank_deficiency", &Calls<T>::rank_deficiency); }
  Inertia inertia() override { return ask("inertia", &Calls<T>::inertia); }
  Determinant<T> determinant() override { return ask("determinant", &Calls<T>::determinant); }
  double condition() override { return ask("condition", &Calls<T>::condition); }
  Structure structure() override { return ask("structure", &Calls<T>::structure); }
  const Report& report() const override { return report_; }

 private:
  // The first rank does the work while the others serve. Then all get its report, and its reply or its error.
  Reply call(const Offer<T>& offer, const std::function<void(Reply&)>& work) {
    if (!mpi_is_running()) fail(ErrorCode::invalid_state, "MPI has been finalized");
    const Unpinned unpinned;  // since OpenMP pins all the ranks that share cores to the first of them
    worker_.offer = offer;
    Reply reply, news;
    std::exception_ptr failure;
    if (comm_.leads()) {
      try {
        check_call();
        work(reply);
      } catch (...) {
        failure = std::current_exception();
      }
      worker_.everywhere.dismiss();
    } else {
      worker_.everywhere.serve();
    }
    worker_.given_values = Array<T>();
    comm_.together([&] {
      if (comm_.leads()) news.write(whole_report()), news.write(std::move(reply.bytes));
      broadcast_items(comm_, news.bytes);
      report_ = news.read<Report>(), reply.bytes = news.read<std::string>();
      if (failure) std::rethrow_exception(failure);
    });
    return reply;
  }

  template <class Result, class Work> Result ask(const Offer<T>& offer, Work work) {
    const auto answer = [&](Reply& reply) { reply.write(work()); };
    return call(offer, std::ref(answer)).template read<Result>();
  }
  template <class Result> Result ask(const char* name, Result (Calls<T>::*question)()) {
    return ask<Result>({name}, [&] { return (local().*question)(); });
  }

  // work(b, output) gets the wholes.
  SolveReport ask_solve(const Offer<T>& offer,
                        const std::function<SolveReport(DenseView<const T>, DenseView<T>)>& work) {
    return ask<SolveReport>(offer, [&] {
      const Stopwatch stopwatch;
      const DenseView<const T> whole_b = gather(0);
      SolveReport report;
      with_output([&](DenseView<T> output) { report = work(whole_b, output); });
      report.seconds = stopwatch.seconds();
      return report;
    });
  }

  template <class Task> auto everywhere(const Task& task) { return worker_.everywhere(task); }

  void check_call() {
    CallName name{};
    std::strncpy(name.data(), worker_.offer.call, name.size() - 1);
    everywhere([name, operation = worker_.offer.operation](W& w) {
      if (!w.offer.call) return;
      if (std::strcmp(w.offer.call, name.data()) != 0)
        fail(ErrorCode::invalid_state, w.offer.call, " was called while the first rank called ", name.data());
      if (w.offer.operation != operation) fail(ErrorCode::invalid_input, "the operation is not that of the first rank");
    });
  }

  Report whole_report() const {
    Report report = local_ ? local_->report() : Report();
    report.threads = worker_.options.threads, report.ranks = comm_.size(), report.rank_bytes = worker_.most_bytes;
    if (worker_.binding.place.is_pinned) report.device_name += ", pinned to one core by the launcher";
    return report;
  }

  void start_over() {
    local_.reset();
    Options options = worker_.options;
    options.threads = worker_.binding.ordering_threads;
    local_ = make_local_(options, [this] {
      everywhere([](W& w) { bind_gpu(w, 0); });
      return make_distributed_backend(worker_);
    });
  }
  Calls<T>& local() {
    if (!local_) start_over();
    return *local_;
  }

  // The same pattern with its values cut differently counts as new. So does the next one after a failure here.
  void with_pattern(void (Calls<T>::*step)(const PatternView&, const T*)) {
    std::unique_ptr<Calls<T>> before = std::move(local_);
    const Partition given = worker_.given;
    const GatheredPattern whole = everywhere([](W& w) {
      GatheredPattern gathered = gather_pattern(w.comm, w.offer.pattern, w.options.stream, w.options.threads);
      w.given = gathered.entries,
      w.data_device = gathered.entries.count() > 0 ? device_of(w.offer.pattern.inner.data) : none;
      return gathered;
    });
    if (worker_.given == given) local_ = std::move(before);
    before.reset();
    (local().*step)(whole.view, take_values());
  }

  // Brings each rank's values to its host. Unless they are gathered, the result only tells whether there are any.
  const T* take_values() {
    std::unique_ptr<Calls<T>> kept = std::move(local_);  // lost on a failure, since its factors are out of date
    const bool any = everywhere([gathers = worker_.gathers_values()](W& w) {
      if (const int device = w.given.count() > 0 ? device_of(w.offer.values) : none; device != none) {
        w.data_device = device, w.given_values.resize(w.given.count());
        gpu_module().copy(w.offer.values, w.given.count() * sizeof(T), w.given_values.data(), device, w.options.stream);
        w.offer.values = w.given_values.data();
      }
      const bool found = w.comm.on_any(w.offer.values != nullptr);
      if (found && !w.offer.values && w.given.count() > 0)
        fail(ErrorCode::invalid_input, "the values are a null pointer");
      if (found && gathers) w.given_values = w.given.gathered(w.offer.values);
      return found;
    });
    local_ = std::move(kept);
    return !any ? nullptr : worker_.gathers_values() ? worker_.given_values.data() : &token_;
  }

  DenseView<const T> gather(int input) {
    return everywhere([input, storage = &wholes_[input]](W& w) {
      const DenseView<const T> own = w.offer.inputs[input];
      const BlockShape shape = shape_of(w.comm, input == 0 ? "the right-hand side" : "the solution", own);
      if (is_whole(w.comm, shape, own.data)) return own;
      StagedView host(own, Device::cpu(), w.options.stream);
      host.fetch();
      T* whole = w.comm.leads() ? reserve(*storage, shape.rows.total() * shape.columns) : nullptr;
      shape.rows.gather(host.view(own).data, whole, shape.columns, host.view(own).leading_dimension);
      return DenseView<const T>(whole, shape.rows.total(), shape.columns);
    });
  }

  void with_output(const std::function<void(DenseView<T>)>& fill) {
    const auto [shape, in_place] = everywhere([](W& w) {
      const BlockShape found = shape_of(w.comm, "the solution", w.offer.output);
      return std::pair(found, is_whole(w.comm, found, w.offer.output.data));
    });
    if (in_place) return fill(worker_.offer.output);
    const DenseView<T> whole(reserve(wholes_[2], shape.rows.total() * shape.columns), shape.rows.total(),
                             shape.columns);
    fill(whole);
    everywhere([whole](W& w) {
      const DenseView<T> own = w.offer.output;
      StagedView host(own, Device::cpu(), w.options.stream);
      Partition(w.comm, own.rows)
          .scatter(w.if_first(whole.data), host.view(own).data, whole.columns, host.view(own).leading_dimension);
      host.put_back();
    });
  }

  Communicator comm_;
  W worker_;
  LocalMaker<T> make_local_;
  bool has_followers_;

  Report report_;

  // On the first rank.
  std::unique_ptr<Calls<T>> local_;
  Array<T> wholes_[3];  // of the inputs and the output
  T token_{};
};

}  // namespace

template <class T>
std::unique_ptr<Calls<T>> make_distributed_solver(MPI_Comm communicator, const Options& options,
                                                  LocalMaker<T> make_local, bool has_followers) {
  return std::make_unique<DistributedSolver<T>>(communicator, options, make_local, has_followers);
}

template <class T> void follow_solver(MPI_Comm communicator, const Options& options) {
  DistributedSolver<T>(communicator, options, nullptr, false).follow();
}

#define INSTANTIATE(T)                                                                                       \
  template std::unique_ptr<Calls<T>> make_distributed_solver(MPI_Comm, const Options&, LocalMaker<T>, bool); \
  template void follow_solver<T>(MPI_Comm, const Options&);
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
