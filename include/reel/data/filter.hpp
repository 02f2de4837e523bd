#pragma once

#include <reel/data/source.hpp>
#include <reel/data/typed.hpp>

namespace reel::detail::pipeline {

Ref<Source> filtered(const Ref<Source>& input, const Ref<Function<bool>>& predicate);

} // namespace reel::detail::pipeline

#if REEL_DEFINITIONS
#include <reel/data/draw_scope.hpp>

namespace reel::detail::pipeline {

REEL_ON_DEMAND struct Filter final : Stream {
    StreamPtr input;
    Function<bool>& keeps;
    uint64_t key;
    int64_t index = 0;

    Filter(const Source& source, const Context& context, Function<bool>& predicate)
        : input(source.open(context.for_deciding_input())), keeps(predicate), key(context.key) {}
    bool advance(Element& element) override {
        while (input->next(element)) {
            const DrawScope draws(key, index++);
            if (Element shown = element; keeps(shown)) return true;
        }
        return false;
    }
    void exchange(Archive& archive) override {
        archive.number(index);
        input->exchange(archive);
    }
};

REEL_BEGIN_OPS(Filter)
REEL_OP(Ref<Source>) filtered(const Ref<Source>& input, const Ref<Function<bool>>& predicate) {
    const auto start = [predicate](const Source& stage, const Context& context) {
        return new Filter(*stage.inputs[0], context, *predicate);
    };
    return drawing(new_stage("filter", {}, {&input, 1}, data::unknown, start), Draws::order);
}
REEL_END_OPS(Filter)

} // namespace reel::detail::pipeline
#endif
