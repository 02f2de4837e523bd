#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace reel::fuzz {

using Seeds = std::vector<std::string>;

/// One reader under test. The first byte of an input chooses how the rest is read.
struct Target {
    std::string_view name;
    /// It refuses with a reel::Error. Anything else that ends it is a finding.
    void (*read)(unsigned choice, const std::string& content);
    /// Inputs that it takes. `path` is for a writer to use.
    Seeds (*seeds)(const std::string& path);
    /// A change that knows the format. It leaves an input that it cannot parse as it is.
    void (*mutate)(std::string& input, std::uint64_t seed) = nullptr;

    /// The message of the refusal, or nothing.
    std::string run(std::string_view input) const;
};

const std::vector<Target>& targets();

} // namespace reel::fuzz
