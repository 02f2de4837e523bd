#pragma once

#include <reel/data/prefetch.hpp>
#include <reel/data/typed.hpp>

namespace reel::data {

struct MapOptions {
    /// How many threads may call the function at once, or `autotune` for all. The order stays.
    int parallel = 1;
    /// For the function's random numbers. Without one, they follow from `manual_seed`.
    std::optional<uint64_t> seed = {};
};

} // namespace reel::data

namespace reel::detail::pipeline {

using Mapping = Ref<Function<Element>>;

Ref<Source> mapped(const Ref<Source>& input, const Mapping& mapping, std::optional<uint64_t> seed = {});
/// Apart, so that a program without it compiles no background work.
Ref<Source> mapped_in_parallel(const Ref<Source>& input, const Mapping& mapping, const data::MapOptions& options);

template <size_t N, class F>
Mapping mapping_of(F function) {
    return erased<Element, N>(std::move(function), [](auto result) { return element_from("map", std::move(result)); });
}

} // namespace reel::detail::pipeline

#if REEL_DEFINITIONS
#include <reel/data/draw_scope.hpp>
#include <reel/runtime/threads.hpp>

namespace reel::detail::pipeline {

struct MapOne {
    Function<Element>& function;
    uint64_t key;
    bool among_threads;

    void operator()(Element& element, int64_t index) const {
        const Batching batching = element.batching();
        const DrawScope draws(key, index, among_threads);
        element = function(element);
        if (element.row == Element::whole && element.record->unique()) element.record->batching = batching;
    }
};

struct Map final : Stream {
    StreamPtr input;
    MapOne map_one;
    int64_t index = 0;

    Map(StreamPtr stream, MapOne map) : input(std::move(stream)), map_one(map) {}
    bool advance(Element& element) override {
        if (!input->next(element)) return false;
        map_one(element, index++);
        return true;
    }
    void exchange(Archive& archive) override {
        archive.number(index);
        input->exchange(archive);
    }
};

REEL_DEFINE Ref<Source> mapped(const Ref<Source>& input, const Mapping& mapping, std::optional<uint64_t> seed) {
    const auto start = [mapping](StreamPtr stream, const Context& context) {
        return new Map(std::move(stream), {*mapping, context.key, false});
    };
    return drawing(new_stage_after(input, "map", {}, input->cardinality, start), Draws::values, seed);
}

REEL_BEGIN_OPS(Map)
REEL_OP(Ref<Source>) mapped_in_parallel(const Ref<Source>& input, const Mapping& mapping,
                                        const data::MapOptions& options) {
    const int asked = options.parallel == data::autotune ? max_threads : options.parallel;
    require_positive("map", "parallel", asked);
    if (asked == 1) return mapped(input, mapping, options.seed);
    const auto start = [mapping, asked](const Source& stage, const Context& context) {
        const int workers = std::min(asked, get_num_threads());
        return new ReadAhead<MapOne>(*stage.inputs[0], context, {workers, int64_t{2} * workers, INT64_MAX},
                                     {*mapping, context.key, true});
    };
    return drawing(new_stage("parallel map", {}, {&input, 1}, input->cardinality, start), Draws::values, options.seed);
}
REEL_END_OPS(Map)

} // namespace reel::detail::pipeline
#endif
