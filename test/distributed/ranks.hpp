// What the tests that run on every rank share.
#pragma once

#include <reel/distributed.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cstring>

namespace ranks {

using namespace reel;
using Catch::Matchers::ContainsSubstring;
using distributed::Reduce;

inline bool same_bits(const Tensor& a, const Tensor& b) {
    const Tensor x = contiguous(a.to(Device::cpu())), y = contiguous(b.to(Device::cpu()));
    return x.dtype() == y.dtype() && x.shape() == y.shape() &&
           (x.numel() == 0 || std::memcmp(x.layout().data, y.layout().data, x.layout().bytes()) == 0);
}

inline bool same_on_all_ranks(const Tensor& x) {
    const Tensor own = x.detach().to(Device::cpu());
    return same_bits(own, distributed::Group().broadcast(own));
}

inline bool close(const Tensor& a, const Tensor& b, double tolerance = 1e-10) {
    const Tensor x = a.detach().to(Device::cpu()), y = b.detach().to(Device::cpu());
    return x.shape() == y.shape() && all(abs(x - y) <= tolerance * (1 + abs(y))).item<bool>();
}

} // namespace ranks
