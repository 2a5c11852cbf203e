// The scalar types inside the library, with arithmetic that compiles for the host and for the device.
#pragma once

#include <cmath>
#include <complex>
#include <limits>
#include <type_traits>

#include "misc/types.hpp"

namespace frond {

// A complex number with the layout of std::complex, which device code cannot use. The type is trivial, and its product
// has no branch for NaN.
template <class R> struct Complex {
  R re;
  R im;

  Complex() = default;
  FROND_HOST_DEVICE constexpr Complex(R re, R im = 0) : re(re), im(im) {}
  template <class S> FROND_HOST_DEVICE constexpr explicit Complex(Complex<S> z) : re(R(z.re)), im(R(z.im)) {}

  FROND_HOST_DEVICE friend Complex operator-(Complex a) { return {-a.re, -a.im}; }
  FROND_HOST_DEVICE friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  FROND_HOST_DEVICE friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  FROND_HOST_DEVICE friend Complex operator*(Complex a, R b) { return {a.re * b, a.im * b}; }
  FROND_HOST_DEVICE friend Complex operator*(R a, Complex b) { return b * a; }
  FROND_HOST_DEVICE friend Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  FROND_HOST_DEVICE friend Complex operator/(Complex a, R b) { return {a.re / b, a.im / b}; }
  FROND_HOST_DEVICE friend Complex operator/(Complex a, Complex b) {
    const R size = std::fabs(b.re) + std::fabs(b.im);  // divided out, so that the squares stay in range
    const Complex unit = b / size;
    return a / size * Complex(unit.re, -unit.im) / (unit.re * unit.re + unit.im * unit.im);
  }
  FROND_HOST_DEVICE Complex& operator+=(Complex b) {
    *this = *this + b;
    return *this;
  }
  FROND_HOST_DEVICE Complex& operator-=(Complex b) {
    *this = *this - b;
    return *this;
  }
  FROND_HOST_DEVICE Complex& operator*=(Complex b) {
    *this = *this * b;
    return *this;
  }
  FROND_HOST_DEVICE friend bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
};

// The one list of scalar types, for explicit instantiation.
#define FROND_FOR_EACH_SCALAR(apply) apply(float) apply(double) apply(Complex<float>) apply(Complex<double>)

template <class T> struct ScalarTraits {
  using Real = T;
  using Wide = double;
  using Internal = T;
};
template <class R> struct ScalarTraits<Complex<R>> {
  using Real = R;
  using Wide = Complex<double>;
  using Internal = Complex<R>;
};
template <class R> struct ScalarTraits<std::complex<R>> : ScalarTraits<Complex<R>> {};

template <class T> using Real = typename ScalarTraits<T>::Real;
template <class T> using Wide = typename ScalarTraits<T>::Wide;          // T in double precision
template <class T> using Internal = typename ScalarTraits<T>::Internal;  // T with Complex in place of std::complex
template <class T> constexpr bool is_complex = !std::is_same_v<T, Real<T>>;
template <class T> constexpr Real<T> epsilon = std::numeric_limits<Real<T>>::epsilon();

template <class T> FROND_HOST_DEVICE Real<T> real_part(T x) {
  if constexpr (is_complex<T>)
    return x.re;
  else
    return x;
}

template <class T> FROND_HOST_DEVICE T conjugate(T x) {
  if constexpr (is_complex<T>)
    return {x.re, -x.im};
  else
    return x;
}

template <class T> FROND_HOST_DEVICE T conjugate_if(bool wanted, T x) { return wanted ? conjugate(x) : x; }

template <class T> FROND_HOST_DEVICE Real<T> magnitude(T x) {
  if constexpr (is_complex<T>)
    return std::hypot(x.re, x.im);
  else
    return std::fabs(x);
}

// |re| + |im|, for comparing pivots. It is much cheaper than the magnitude, and at most sqrt(2) times as large.
template <class T> FROND_HOST_DEVICE Real<T> rough_magnitude(T x) {
  if constexpr (is_complex<T>)
    return std::fabs(x.re) + std::fabs(x.im);
  else
    return std::fabs(x);
}

}  // namespace frond
