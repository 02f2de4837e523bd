#pragma once

#include <reel/data/source.hpp>

namespace reel::detail::pipeline {

/// A source whose element i is `element_at(i)`.
template <class F>
Ref<Source> counting(const char* name, const Shape& settings, int64_t count, F element_at) {
    struct Counting final : Stream {
        const F& element_at;
        int64_t count, index = 0;

        Counting(const F& f, int64_t end) : element_at(f), count(end) {}
        bool advance(Element& element) override {
            if (index == count) return false;
            element = element_at(index++);
            return true;
        }
        void exchange(Archive& archive) override { archive.number(index, 0, count); }
    };
    return new_stage(name, settings, {}, count,
                     [element_at = std::move(element_at)](const Source& stage, const Context&) {
                         return new Counting(element_at, stage.cardinality);
                     });
}

} // namespace reel::detail::pipeline
