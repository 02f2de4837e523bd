#pragma once

#include <reel/data/source.hpp>

namespace reel::detail::pipeline {

Ref<Source> enumerated(const Ref<Source>& input, int64_t start);

} // namespace reel::detail::pipeline

#if REEL_DEFINITIONS
namespace reel::detail::pipeline {

inline Tensor integer_scalar(uint64_t value) {
    Tensor scalar(new_array({}, i64));
    *scalar.layout().as<uint64_t>() = value;
    return scalar;
}

REEL_ON_DEMAND struct Enumerate final : Stream {
    StreamPtr input;
    uint64_t start;
    int64_t index = 0;
    /// The names of the last input, and those made from them.
    Ref<Names> given, extended;

    Enumerate(StreamPtr stream, int64_t first) : input(std::move(stream)), start(first) {}
    bool advance(Element& element) override {
        Element part;
        if (!input->next(part)) return false;
        if (part.record->names.get() != given.get()) extend(part.record->names);
        element = new_element(part.size() + 1, extended);
        element.record->batching = part.batching();
        element.record->components[0] = integer_scalar(start + index++);
        take_components(part, LeanSpan<Tensor>(element.record->components).subspan(1));
        return true;
    }
    void extend(const Ref<Names>& names) {
        std::vector<std::string> list{"index"};
        if (names) list.insert(list.end(), names->list.begin(), names->list.end());
        // A second enumerate, or a column of that name, must not be an error.
        while (std::count(list.begin(), list.end(), list[0]) > 1) list[0].push_back('_');
        extended = names ? names_of("enumerate", std::move(list)) : Ref<Names>();
        given = names;
    }
    void exchange(Archive& archive) override {
        archive.number(index);
        input->exchange(archive);
    }
};

REEL_BEGIN_OPS(Enumerate)
REEL_OP(Ref<Source>) enumerated(const Ref<Source>& input, int64_t start) {
    return new_stage_after(input, "enumerate", start, input->cardinality,
                           [=](StreamPtr stream, const Context&) { return new Enumerate(std::move(stream), start); });
}
REEL_END_OPS(Enumerate)

} // namespace reel::detail::pipeline
#endif
