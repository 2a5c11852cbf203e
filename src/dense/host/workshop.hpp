#pragma once

#include "dense/workshop.hpp"

namespace frond {

template <class T> std::unique_ptr<Workshop<T>> make_host_workshop(int threads);

}  // namespace frond
