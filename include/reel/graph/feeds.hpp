#pragma once

#include <reel/core/tensor.hpp>
#include <reel/runtime/lean_vector.hpp>

#include <map>

namespace reel {

using NamedTensors = std::map<std::string, Tensor>;

/// A tensor for the input of that name.
struct Feed {
    std::string name;
    Tensor value;
};

/// A parameter that takes `{{"x", x}, {"y", y}}`, a map, or any other range of names with tensors.
struct Feeds {
    Feeds() = default;
    REEL_ON_DEMAND Feeds(std::initializer_list<Feed> feeds) {
        for (const Feed& feed : feeds) list.push_back(feed);
    }
    template <class Pairs>
        requires requires(const Pairs& pairs) { pairs.begin(); }
    Feeds(const Pairs& pairs) {
        for (const auto& [name, value] : pairs) list.push_back({std::string(name), value});
    }

    detail::LeanVector<Feed> list;
};

} // namespace reel
