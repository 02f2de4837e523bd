#pragma once

#include <reel/data/source.hpp>

namespace reel::data {

struct ShuffleOptions {
    /// Without one, the orders follow from `manual_seed`.
    std::optional<uint64_t> seed = {};
    /// False replays one order.
    bool reshuffle_each_iteration = true;
};

} // namespace reel::data

namespace reel::detail::pipeline {

Ref<Source> shuffled(const Ref<Source>& input, int64_t buffer_size, const data::ShuffleOptions& options);
/// Says that the stage gives its elements in a random order. Unlike other draws, those ignore a later `manual_seed`.
Ref<Source> ordering(Ref<Source> stage, const data::ShuffleOptions& options);

#if REEL_DEFINITIONS
struct Shuffle final : Stream {
    StreamPtr input;
    int64_t buffer_size;
    uint64_t key;
    int64_t draws = 0;
    /// Grows with the data, never to the nominal size.
    LeanVector<Element> buffer;

    Shuffle(StreamPtr stream, int64_t size, uint64_t pass_key)
        : input(std::move(stream)), buffer_size(size), key(pass_key) {}
    bool advance(Element& element) override {
        while (std::ssize(buffer) < buffer_size && input->next(element)) buffer.push_back(std::move(element));
        if (buffer.empty()) return false;
        Element& drawn = buffer[below(random_bits(key, draws++), buffer.size())];
        element = std::exchange(drawn, std::move(buffer.back()));
        buffer.pop_back();
        return true;
    }
    void exchange(Archive& archive) override {
        archive.number(draws);
        archive.elements(buffer);
        input->exchange(archive);
    }
};

[[gnu::cold]] REEL_DEFINE Ref<Source> ordering(Ref<Source> stage, const data::ShuffleOptions& options) {
    stage->draws = Draws::order;
    stage->chance.origin = stage->chance.seed = options.seed ? key_of_seed(*options.seed) : next_random_key();
    stage->redraws = options.reshuffle_each_iteration;
    stage->reshuffles |= stage->redraws;
    return stage;
}

[[gnu::cold]] REEL_DEFINE Ref<Source> shuffled(const Ref<Source>& input, int64_t buffer_size,
                                               const data::ShuffleOptions& options) {
    require_positive("shuffle", "the buffer size", buffer_size);
    const auto start = [buffer_size](StreamPtr stream, const Context& context) {
        return new Shuffle(std::move(stream), buffer_size, context.key);
    };
    return ordering(new_stage_after(input, "shuffle", buffer_size, input->cardinality, start), options);
}
#endif

} // namespace reel::detail::pipeline
