#include "sparse/accuracy/singular/host_operator.hpp"

#include "sparse/matrix/value_passes.hpp"

namespace frond {

template <class T>
HostOperator<T>::HostOperator(System<T>& system, Factors<T>& factors, Operation operation)
    : system_(&system),
      factors_(&factors),
      a_(system, factors, {.operation = operation, .residuals = Residuals::extended}),
      transposed_(operation != Operation::plain),
      block_(a_.block()) {}

template <class T> HostOperator<T> HostOperator<T>::adjoint() const {
  HostOperator other = *this;
  other.a_ = a_.adjoint();
  other.transposed_ = !transposed_;
  return other;
}

template <class T> auto HostOperator<T>::solve(const Vector& b) const -> Vector {
  return apply(b, equation_order(), unknown_order(), 1, [&](T* w) { a_.solve(w); });
}

template <class T> auto HostOperator<T>::product(const Vector& x) const -> Vector {
  return apply(x, unknown_order(), equation_order(), -1, [&](T* w) { a_.negated_product(w); });
}

// The vector travels with a largest entry near one, which keeps it in the range of T.
template <class T>
template <class Work>
auto HostOperator<T>::apply(const Vector& v, const Array<Index>& from, const Array<Index>& to, double sign,
                            Work work) const -> Vector {
  const double scale = scale_for(largest_entry(v), false);
  Array<T> by_position(v.size());
  for (std::size_t p = 0; p < v.size(); ++p) by_position[p] = T(v[from[p]] * scale);
  system_->copy_from_host(1, by_position.data(), block_.get());
  work(block_.get());
  system_->copy_to_host(1, block_.get(), by_position.data());
  Vector result = zeros();
  for (std::size_t p = 0; p < v.size(); ++p) result[to[p]] = Wide<T>(by_position[p]) * (sign / scale);
  return result;
}

#define INSTANTIATE(T) template class HostOperator<T>;
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
