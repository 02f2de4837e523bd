#pragma once

#include <reel/data/source.hpp>

namespace reel::data {

struct BatchOptions {
    /// Leaves out a last batch that is short.
    bool drop_remainder = false;
};

} // namespace reel::data

namespace reel::detail::pipeline {

Ref<Source> batched(const Ref<Source>& input, int64_t size, data::BatchOptions options);
Ref<Source> unbatched(const Ref<Source>& input);

} // namespace reel::detail::pipeline

#if REEL_DEFINITIONS
#include <reel/data/placing.hpp>
#include <reel/data/stacking.hpp>

namespace reel::detail::pipeline {

struct Stacking {
    Tensor operator()(LeanSpan<const Element> elements, size_t index) const {
        return stack_component("batch", elements, index);
    }
};

/// `join(elements, index)` gives a component of the batch.
template <class Join>
struct Batch final : Stream {
    static constexpr bool places = std::is_same_v<Join, Stacking>;
    StreamPtr input;
    int64_t size;
    bool drop_remainder;
    const Join& join;
    /// After an error of the input, those read before it wait here for the rest of their batch.
    LeanVector<Element> elements;
    bool has_filled_one = false;

    Batch(StreamPtr stream, int64_t count, bool drop, const Join& joining)
        : input(std::move(stream)), size(count), drop_remainder(drop), join(joining) {
        if (places) input->expect_batches(size);
    }
    bool advance(Element& element) override {
        for (Ref<Record> table; std::ssize(elements) < size && input->next(element);) {
            if (places && element.row == Element::whole) {
                if (elements.empty()) table = new_table(element, size, has_filled_one);
                place(element, table, std::ssize(elements));
            }
            elements.push_back(std::move(element));
        }
        has_filled_one = std::ssize(elements) == size;
        if (std::ssize(elements) < (drop_remainder ? size : 1)) return false;
        const LeanVector<Element> taken = std::exchange(elements, {});
        elements.reserve(taken.size());
        element = batch_of(taken, !drop_remainder, [&](size_t index) { return join(taken, index); });
        return true;
    }
    void exchange(Archive& archive) override {
        archive.elements(elements);
        input->exchange(archive);
    }
};

template <class Join>
Ref<Source> batching_stage(const char* name, const Ref<Source>& input, int64_t size, bool drop_remainder,
                           const Join& join) {
    require_positive(name, "the size", size);
    const int64_t count = input->cardinality;
    const int64_t batches = count < 0 ? count : count / size + (!drop_remainder && count % size > 0);
    Ref<Source> made = new_stage(name, size, {&input, 1}, batches, [join](const Source& stage, const Context& context) {
        return new Batch<Join>(stage.inputs[0]->open(context), stage.settings[0], stage.drops_remainder, join);
    });
    made->drops_remainder = drop_remainder;
    return made;
}

[[gnu::cold]] REEL_DEFINE Ref<Source> batched(const Ref<Source>& input, int64_t size, data::BatchOptions options) {
    return batching_stage("batch", input, size, options.drop_remainder, Stacking());
}

REEL_ON_DEMAND struct Unbatch final : Stream {
    StreamPtr input;
    Element table;
    int64_t row = 0, rows = 0;

    explicit Unbatch(StreamPtr stream) : input(std::move(stream)) {}
    bool advance(Element& element) override {
        while (row == rows) {
            row = rows = 0;
            table = {};
            if (!input->next(element)) return false;
            element = as_whole(element);
            rows = count_rows("unbatch", element);
            table = std::move(element);
        }
        element = {table.record, row++};
        return true;
    }
    void exchange(Archive& archive) override {
        archive.element(table);
        table = as_whole(table);
        rows = table.record ? count_rows("unbatch", table) : 0;
        archive.number(row, 0, rows);
        input->exchange(archive);
    }
};

REEL_BEGIN_OPS(Unbatch)
REEL_OP(Ref<Source>) unbatched(const Ref<Source>& input) {
    const bool same = input->cardinality == 0 || input->cardinality == data::infinite;
    return new_stage("unbatch", {}, {&input, 1}, same ? input->cardinality : data::unknown,
                     [](const Source& stage, const Context& context) {
                         return new Unbatch(stage.inputs[0]->open(context.for_deciding_input()));
                     });
}
REEL_END_OPS(Unbatch)

} // namespace reel::detail::pipeline
#endif
