// Sums of products in twice the double precision (Ogita, Rump and Oishi, "Accurate sum and dot product", 2005).
#pragma once

#include "misc/scalar.hpp"

namespace frond {

template <class W> class ExtendedSum;

template <> class ExtendedSum<double> {
 public:
  FROND_HOST_DEVICE explicit ExtendedSum(double start) : sum_(start) {}

  FROND_HOST_DEVICE void add_product(double a, double b) {
    // Written as a * b, the product could be fused into the sum below, which must see it rounded.
    const double product = std::fma(a, b, 0.0);
    // Knuth's TwoSum gives the sum's rounding error, and a fused multiply-add gives the product's.
    const double sum = sum_ + product;
    const double taken = sum - sum_;
    error_ += std::fma(a, b, -product) + ((sum_ - (sum - taken)) + (product - taken));
    sum_ = sum;
  }
  FROND_HOST_DEVICE double value() const { return sum_ + error_; }

 private:
  double sum_;
  double error_ = 0;  // the rounding errors so far
};

template <> class ExtendedSum<Complex<double>> {
 public:
  FROND_HOST_DEVICE explicit ExtendedSum(Complex<double> start) : re_(start.re), im_(start.im) {}

  FROND_HOST_DEVICE void add_product(Complex<double> a, Complex<double> b) {
    re_.add_product(a.re, b.re);
    re_.add_product(-a.im, b.im);
    im_.add_product(a.re, b.im);
    im_.add_product(a.im, b.re);
  }
  FROND_HOST_DEVICE Complex<double> value() const { return {re_.value(), im_.value()}; }

 private:
  ExtendedSum<double> re_;
  ExtendedSum<double> im_;
};

}  // namespace frond
