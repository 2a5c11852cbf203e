// The suite that every implementation of Factorization passes. A back end joins it with one file:
//
//   INSTANTIATE_TEST_SUITE_P(Name, Conformance, testing::Values(subject(...)), testing::PrintToStringParamName());
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <string>
#include <tuple>

#include "sparse/numeric/factorization.hpp"

namespace frond::test {

// The result must take pointers to host memory.
template <class F>
using Maker =
    std::function<std::unique_ptr<Factorization<F>>(const SymbolicFactorization&, const AssemblyMap&, Method)>;

struct Subject {
  std::string name;
  std::function<void()> set_up;  // may skip the test
  std::tuple<Maker<float>, Maker<double>, Maker<Complex<float>>, Maker<Complex<double>>> makers;

  friend std::ostream& operator<<(std::ostream& out, const Subject& subject) { return out << subject.name; }
};

// The back end that make(F(), symbolic, assembly_map, method) gives, for each scalar type F.
template <class Make> Subject subject(std::string name, std::function<void()> set_up, Make make) {
  const auto maker = [&](auto scalar) {
    return [=](const SymbolicFactorization& symbolic, const AssemblyMap& assembly_map, Method method) {
      return make(scalar, symbolic, assembly_map, method);
    };
  };
  return {std::move(name),
          std::move(set_up),
          {maker(0.0F), maker(0.0), maker(Complex<float>(0)), maker(Complex<double>(0))}};
}

class Conformance : public testing::TestWithParam<Subject> {
 protected:
  void SetUp() override { GetParam().set_up(); }
};

}  // namespace frond::test
