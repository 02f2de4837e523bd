#pragma once

#include <reel/core/tensor.hpp>

#include <tuple>

namespace reel::detail {

/// What a user's function returned, as a list: one tensor, or a range, tuple or pair of them, nested in any way.
template <class Values>
std::vector<Tensor> tensors_in(const Values& values) {
    if constexpr (std::is_convertible_v<Values, Tensor>) {
        return {values};
    } else {
        std::vector<Tensor> all;
        const auto add = [&](const auto& part) {
            for (Tensor& tensor : tensors_in(part)) all.push_back(std::move(tensor));
        };
        if constexpr (requires { std::begin(values); })
            for (const auto& part : values) add(part);
        else
            std::apply([&](const auto&... parts) { (add(parts), ...); }, values);
        return all;
    }
}

} // namespace reel::detail
