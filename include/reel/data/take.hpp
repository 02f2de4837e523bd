#pragma once

#include <reel/data/source.hpp>

namespace reel::detail::pipeline {

Ref<Source> taken(const Ref<Source>& input, int64_t count);

#if REEL_DEFINITIONS
class Take final : public Source {
public:
    Take(Ref<Source> input, int64_t count) : input_(std::move(input)), count_(count) {}
    std::unique_ptr<Stream> open() const override { return open_pass<Pass>(*this); }
    int64_t cardinality() const override {
        const int64_t available = input_->cardinality();
        return count_ == 0 || available == data::infinite || available > count_ ? count_ : available;
    }

private:
    struct Pass final : Stream {
        const Take& stage;
        std::unique_ptr<Stream> input = stage.input_->open();
        int64_t given = 0;

        explicit Pass(const Take& take) : stage(take) {}
        bool next(Element& element) override {
            if (given == stage.count_ || !input->next(element)) return false;
            ++given;
            return true;
        }
    };

    Ref<Source> input_;
    int64_t count_;
};

REEL_DEFINE Ref<Source> taken(const Ref<Source>& input, int64_t count) {
    return count < 0 ? input : Ref<Source>(new Take(input, count));
}
#endif

} // namespace reel::detail::pipeline
