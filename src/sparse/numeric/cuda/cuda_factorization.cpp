#include "sparse/numeric/cuda/cuda_factorization.hpp"

#include <bit>
#include <numeric>

#include "sparse/numeric/cuda/device_memory.hpp"
#include "sparse/numeric/cuda/loaded_program.hpp"

namespace frond::gpu {
namespace {

template <class T> class CudaFactorization final : public Factorization<T> {
 public:
  CudaFactorization(DeviceContext& context, Layout layout, const Monitor* monitor)
      : context_(context),
        monitor_(monitor),
        layout_(std::move(layout)),
        loaded_(std::make_unique<Loaded>(context, layout_)) {}

  FactorStatus factor(const T* entries, const PivotRules& rules) override {
    const bool whole_front = rules.whole_front && layout_.method != Method::cholesky;
    // Such pivots are sought in all of a front, which must then be in one piece.
    if (whole_front ? layout_.cuts_fronts() : !layout_.may_cut_fronts)
      loaded_.reset(), layout_ = layout_.allowing_cuts(!whole_front);
    if (!loaded_) loaded_ = std::make_unique<Loaded>(context_, layout_);

    Call<T> call{.entries = entries, .rules = rules};
    load(loaded_->factor[whole_front], [&] { return factor_program(layout_, whole_front); }).run(call, monitor_);
    if (!loaded_->vector[true]) {
      // The sweeps of one column are planned while the device works, which their upload waits for.
      const std::array plans{vector_program(layout_, false), vector_program(layout_, true)};
      for (const bool backward : {false, true})
        loaded_->vector[backward].emplace(context_, layout_, data(), plans[backward]);
    }
    download(data().call, 1, &call);
    const auto growth = std::bit_cast<float>(call.growth);
    return {.not_positive = Index(call.not_positive),
            .null = call.null,
            .failed = call.failed,
            .growth = std::isnan(growth) ? HUGE_VAL : growth,
            .definite = !call.indefinite,
            .smallest_pivot = call.smallest_pivot,
            .negative = call.negative};
  }

  Pivots<T> pivots() const override {
    const Index count = data().factored;
    Pivots<T> result{std::vector<Index>(count),
                     {},
                     std::vector(count, PivotState::single),
                     std::vector(count, T(0)),
                     std::vector(count, T(0))};
    std::iota(result.rows.begin(), result.rows.end(), 0);
    result.columns = result.rows;
    const auto fetch = [&](const auto* from, auto& to) {
      if (from) download(from, count, to.data());
    };
    fetch(data().row_order, result.rows), fetch(data().column_order, result.columns),
        fetch(data().states, result.states);
    fetch(data().diagonal, result.diagonal), fetch(data().subdiagonal, result.subdiagonal);
    return result;
  }

  void forward(T* x, Index columns, bool transposed) override { sweep(x, columns, transposed, false); }
  void backward(T* x, Index columns, bool transposed) override { sweep(x, columns, transposed, true); }

  void copy_update(Index root, Range rows, Range columns, T* to) const override {
    const Front& front = layout_.front_for(root);
    for (Index j = columns.begin, end = 0; j < columns.end; j = end) {
      end = std::min(((j + front.skew) & -front.update_taper) + front.update_taper - front.skew, columns.end);
      const Index i = layout_.method == Method::lu ? rows.begin : std::max(rows.begin, j);
      const Columns<T> from = update_of(data(), front, j).from(i, j);
      context_.copy_block(rows.end - i, end - j, from.data, from.leading,
                          to + (i - rows.begin) + Offset{j - columns.begin} * rows.size(), rows.size());
    }
    context_.finish();
  }

 private:
  using Variants = std::array<std::optional<LoadedProgram<T>>, 2>;

  struct Loaded {
    Loaded(const DeviceContext& context, const Layout& layout) : memory(context, layout) {}

    DeviceMemory<T> memory;
    Variants factor;                       // by PivotRules::whole_front
    Variants vector, narrow_block, block;  // the sweeps, by whether they go backward
  };

  const DeviceFronts<T>& data() const { return loaded_->memory.data(); }

  template <class Element> void download(const Element* from, std::size_t count, Element* to) const {
    context_.copy(from, count, to), context_.finish();
  }

  template <class MakeProgram> LoadedProgram<T>& load(std::optional<LoadedProgram<T>>& slot, MakeProgram make) {
    return slot ? *slot : slot.emplace(context_, layout_, data(), make());
  }

  LoadedProgram<T>& load_sweep(Index columns, bool backward) {
    if (columns == 1) return load(loaded_->vector[backward], [&] { return vector_program(layout_, backward); });
    const bool narrow = columns <= task_size::narrow_columns;
    return load((narrow ? loaded_->narrow_block : loaded_->block)[backward],
                [&] { return block_program(layout_, backward, narrow ? task_size::narrow_columns : solve_columns); });
  }

  void sweep(T* x, Index columns, bool transposed, bool backward) {
    load_sweep(columns, backward).run({.x = x, .columns = columns, .transposed = transposed}, monitor_);
  }

  DeviceContext& context_;
  const Monitor* monitor_;
  Layout layout_;
  std::unique_ptr<Loaded> loaded_;
};

}  // namespace

template <class F>
std::unique_ptr<Factorization<F>> make_cuda_factorization(DeviceContext& context, Layout layout,
                                                          const Monitor* monitor) {
  return std::make_unique<CudaFactorization<F>>(context, std::move(layout), monitor);
}

#define FROND_INSTANTIATE(T) \
  template std::unique_ptr<Factorization<T>> make_cuda_factorization(DeviceContext&, Layout, const Monitor*);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::gpu
