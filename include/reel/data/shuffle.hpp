#pragma once

#include <reel/data/source.hpp>

#include <optional>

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

} // namespace reel::detail::pipeline

#if REEL_DEFINITIONS
#include <reel/base/threefry.hpp>
#include <reel/ops/random.hpp>

namespace reel::detail::pipeline {

class Shuffle final : public Source {
public:
    Shuffle(Ref<Source> input, int64_t buffer_size, uint64_t key, bool reshuffle)
        : input_(std::move(input)), buffer_size_(buffer_size), key_(key), reshuffle_(reshuffle) {}
    std::unique_ptr<Stream> open() const override { return open_pass<Pass>(*this); }
    int64_t cardinality() const override { return input_->cardinality(); }

private:
    struct Pass final : Stream {
        const Shuffle& stage;
        std::unique_ptr<Stream> input = stage.input_->open();
        uint64_t key = random_bits(stage.key_, stage.reshuffle_ ? stage.passes_++ : 0), draws = 0;
        /// Grows with the data, never to the nominal size.
        std::vector<Element> buffer;

        explicit Pass(const Shuffle& shuffle) : stage(shuffle) {}
        bool next(Element& element) override {
            while (std::ssize(buffer) < stage.buffer_size_ && input->next(element))
                buffer.push_back(std::move(element));
            if (buffer.empty()) return false;
            Element& drawn = buffer[below(random_bits(key, draws++), buffer.size())];
            element = std::exchange(drawn, std::move(buffer.back()));
            buffer.pop_back();
            return true;
        }
    };

    Ref<Source> input_;
    int64_t buffer_size_;
    uint64_t key_;
    bool reshuffle_;
    /// Counted here, so that every dataset built on this stage gets a new order too.
    mutable std::atomic<uint64_t> passes_ = 0;
};

REEL_DEFINE Ref<Source> shuffled(const Ref<Source>& input, int64_t buffer_size, const data::ShuffleOptions& options) {
    if (buffer_size < 1) fail("shuffle", "the buffer size must be positive, not ", buffer_size);
    // The last counter, so that a seed shares no key with the draws after a manual_seed of the same number.
    const uint64_t key = options.seed ? random_bits(*options.seed, ~uint64_t{0}) : next_random_key();
    return Ref<Source>(new Shuffle(input, buffer_size, key, options.reshuffle_each_iteration));
}

} // namespace reel::detail::pipeline
#endif
