#pragma once

#include <reel/base/config.hpp>

#include <map>
#include <string>

namespace reel::detail {

/// Holds each text once. A run may make new names for ever, so after a limit they all become one.
template <class OnDemand = void>
class Texts {
public:
    const std::string others = "(others)";

    const std::string* operator()(std::string_view text) {
        if (const auto found = texts_.find(text); found != texts_.end()) return &found->first;
        return texts_.size() < 10'000 ? &texts_.emplace(text, true).first->first : &others;
    }

private:
    Deferred<std::map<std::string, bool, std::less<>>, OnDemand> texts_;
};

} // namespace reel::detail
