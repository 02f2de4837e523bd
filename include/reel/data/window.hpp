#pragma once

#include <reel/data/source.hpp>

namespace reel::data {

struct WindowOptions {
    /// From one window's start to the next. Without one, the size.
    std::optional<int64_t> shift = {};
    /// From one element of a window to the next.
    int64_t stride = 1;
    /// Leaves out windows that are short.
    bool drop_remainder = false;
};

} // namespace reel::data

namespace reel::detail::pipeline {

Ref<Source> windowed(const Ref<Source>& input, int64_t size, const data::WindowOptions& options);

} // namespace reel::detail::pipeline

#if REEL_DEFINITIONS
#include <reel/data/stacking.hpp>

namespace reel::detail::pipeline {

REEL_ON_DEMAND struct Windows final : Stream {
    struct Settings {
        /// `span` is the number of inputs from a window's first to its last.
        int64_t span, shift, stride;
        bool drop_remainder;
    };

    StreamPtr input;
    Settings settings;
    /// The next window starts at `first`, which may lie past what has been read.
    LeanVector<Element> held;
    int64_t first = 0;

    Windows(StreamPtr stream, Settings given) : input(std::move(stream)), settings(given) {}

    /// Seldom enough that moving the others costs no more than reading them did.
    void drop_passed() {
        const int64_t passed = std::min<int64_t>(first, std::ssize(held));
        if (passed == 0 || 2 * passed < std::ssize(held)) return;
        std::move(held.begin() + passed, held.end(), held.begin());
        held.resize(held.size() - passed);
        first -= passed;
    }

    bool advance(Element& element) override {
        while (std::ssize(held) - first < settings.span && input->next(element)) {
            held.push_back(std::move(element));
            drop_passed();
        }
        const int64_t available = std::min(std::ssize(held) - first, settings.span);
        if (available < (settings.drop_remainder ? settings.span : 1)) return false;
        LeanVector<Element> elements((available - 1) / settings.stride + 1);
        for (size_t i = 0; i < elements.size(); ++i) elements[i] = held[first + i * settings.stride];
        first += std::min(settings.shift, INT64_MAX - first);
        element = batch_of(elements, false, [&](size_t index) { return stack_component("window", elements, index); });
        element.record->batching = {}; // a window is one sample
        return true;
    }
    void exchange(Archive& archive) override {
        archive.elements(held);
        archive.number(first, 0, INT64_MAX);
        input->exchange(archive);
    }
};

REEL_BEGIN_OPS(Windows)
REEL_OP(Ref<Source>) windowed(const Ref<Source>& input, int64_t size, const data::WindowOptions& options) {
    const int64_t shift = options.shift.value_or(size), stride = options.stride;
    require_positive("window", "the size", size);
    require_positive("window", "the shift", shift);
    require_positive("window", "the stride", stride);
    const int64_t span = size - 1 < INT64_MAX / stride ? (size - 1) * stride + 1 : INT64_MAX;
    const int64_t count = input->cardinality, shortest = options.drop_remainder ? span : 1;
    const int64_t windows = count < 0 ? count : count < shortest ? 0 : (count - shortest) / shift + 1;
    const Windows<>::Settings settings{span, shift, stride, options.drop_remainder};
    return new_stage_after(input, "window", {size, shift, stride}, windows,
                           [=](StreamPtr stream, const Context&) { return new Windows(std::move(stream), settings); });
}
REEL_END_OPS(Windows)

} // namespace reel::detail::pipeline
#endif
