#pragma once

#include <reel/data/source.hpp>

namespace reel::detail::pipeline {

Ref<Source> repeated(const Ref<Source>& input, int64_t count);

#if REEL_DEFINITIONS
class Repeat final : public Source {
public:
    Repeat(Ref<Source> input, int64_t count) : input_(std::move(input)), count_(count) {}
    std::unique_ptr<Stream> open() const override { return open_pass<Pass>(*this); }
    int64_t cardinality() const override {
        const int64_t each = input_->cardinality();
        if (each == 0 || count_ == 0) return 0;
        if (count_ < 0) return data::infinite;
        if (each < 0) return each;
        int64_t total = 0;
        return __builtin_mul_overflow(each, count_, &total) ? data::unknown : total;
    }

private:
    struct Pass final : Stream {
        const Repeat& stage;
        std::unique_ptr<Stream> input;
        /// Negative for ever.
        int64_t rounds_left = stage.count_;

        explicit Pass(const Repeat& repeat) : stage(repeat) {}
        bool next(Element& element) override {
            if (input && input->next(element)) return true;
            input.reset();
            if (rounds_left == 0) return false;
            if (rounds_left > 0) --rounds_left;
            input = stage.input_->open();
            if (input->next(element)) return true;
            // An empty round is the last, or repeating it for ever would never return.
            rounds_left = 0;
            return false;
        }
    };

    Ref<Source> input_;
    int64_t count_;
};

REEL_DEFINE Ref<Source> repeated(const Ref<Source>& input, int64_t count) {
    return Ref<Source>(new Repeat(input, count));
}
#endif

} // namespace reel::detail::pipeline
