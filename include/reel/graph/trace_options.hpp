#pragma once

#include <string>
#include <vector>

namespace reel {

struct TraceOptions {
    /// A function with a name is one node in the graph of a trace that calls it. One without is traced as a part of it.
    std::string name = {};
    /// For the tensors that it takes and gives, in order. The defaults are "input0", "input1", ... and "output0", ...
    std::vector<std::string> inputs = {}, outputs = {};
    /// How many traces are kept. The one that was used longest ago makes room.
    std::size_t capacity = 64;
};

} // namespace reel
