#pragma once

#include <reel/data/dataset.hpp>

namespace reel::data {

/// The i64 scalars start, start + step, ... up to but not including `stop`. The step may be negative.
[[nodiscard]] Dataset<1> range(int64_t start, int64_t stop, int64_t step = 1);
[[nodiscard]] inline Dataset<1> range(int64_t stop) { return range(0, stop); }

} // namespace reel::data

#if REEL_DEFINITIONS
#include <limits>

namespace reel {
namespace detail::pipeline {

class Progression final : public Source {
public:
    Progression(int64_t start, int64_t step, int64_t count) : start_(start), step_(step), count_(count) {}
    std::unique_ptr<Stream> open() const override { return open_pass<Pass>(*this); }
    int64_t cardinality() const override { return count_; }

private:
    struct Pass final : Stream {
        const Progression& stage;
        int64_t index = 0;

        explicit Pass(const Progression& progression) : stage(progression) {}
        bool next(Element& element) override {
            if (index == stage.count_) return false;
            Tensor value(new_array({}, i64));
            // Unsigned, because the product may overflow where the sum does not.
            *value.layout().as<uint64_t>() = stage.start_ + static_cast<uint64_t>(index++) * stage.step_;
            element = element_of("range", {&value, 1});
            return true;
        }
    };

    int64_t start_, step_, count_;
};

} // namespace detail::pipeline

REEL_DEFINE data::Dataset<1> data::range(int64_t start, int64_t stop, int64_t step) {
    using namespace detail::pipeline;
    if (step == 0) detail::fail("range", "the step must not be 0");
    const __int128_t sign = step > 0 ? 1 : -1, distance = sign * stop - sign * start;
    const __int128_t count = distance > 0 ? (distance - 1) / (sign * step) + 1 : 0;
    if (count > std::numeric_limits<int64_t>::max())
        detail::fail("range", "from ", start, " to ", stop, " by ", step, " has 2^63 elements or more");
    return Dataset<1>(detail::Ref<Source>(new Progression(start, step, static_cast<int64_t>(count))));
}

} // namespace reel
#endif
