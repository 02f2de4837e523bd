#pragma once

#include <reel/data/source.hpp>

namespace reel::detail::pipeline {

Ref<Source> cached(const Ref<Source>& input);

} // namespace reel::detail::pipeline

#if REEL_DEFINITIONS
#include <reel/core/primitives.hpp>

#include <mutex>

namespace reel::detail::pipeline {

/// The input's draws are fixed, so every pass that reads it meets the same elements. The first to end fills the store.
template <class Elements>
struct Cache final : Stream {
    struct Store {
        std::mutex mutex;
        std::shared_ptr<const Elements> elements;
    };

    Store& store;
    const Source& source;
    Context context;
    /// Either the stored elements and a place in them, or the input and all that it has given.
    std::shared_ptr<const Elements> stored;
    int64_t index = 0;
    StreamPtr input;
    std::optional<Elements> gathered;

    Cache(Store& shared, const Source& stage, const Context& opened)
        : store(shared), source(*stage.inputs[0]), context(opened.fixing(Draws::values)) {
        {
            const std::lock_guard lock(store.mutex);
            stored = store.elements;
        }
        if (!stored) open_input();
    }

    /// A small part of a tensor, such as a row from unbatch, would keep all of it in memory.
    static Element compacted(const Element& element) {
        Element result = copy_of_record(element);
        for (Tensor& x : result.record->components) {
            const Array* const owner = x.array()->owner.get();
            if (owner && !x.requires_grad() && 2 * x.layout().bytes() < owner->view.bytes()) x = copy_as(x, x.dtype());
        }
        return result;
    }

    void open_input() {
        stored.reset();
        input = source.open(context);
        gathered.emplace();
    }

    bool advance(Element& element) override {
        if (stored) {
            if (index == std::ssize(*stored)) return false;
            element = (*stored)[index++];
            return true;
        }
        // An error leaves a gap, and a pass with a gap is not kept.
        std::optional<Elements> sound = std::exchange(gathered, {});
        const bool found = input->next(element);
        if (!sound) return found;
        if (found) sound->push_back(compacted(element));
        // A reader such as zip never asks for more than the last element.
        if (found && std::ssize(*sound) != source.cardinality)
            gathered = std::move(sound);
        else
            keep(*std::move(sound));
        return found;
    }

    void keep(Elements all) {
        const std::lock_guard lock(store.mutex);
        if (!store.elements) store.elements = std::make_shared<const Elements>(std::move(all));
        stored = store.elements;
        index = std::ssize(*stored);
    }

    void exchange(Archive& archive) override {
        if (archive.flag(stored != nullptr)) {
            for (Element dropped; !stored;) advance(dropped);
            return archive.number(index, 0, std::ssize(*stored));
        }
        if (archive.restoring()) {
            open_input();
            gathered.reset();
        }
        input->exchange(archive);
    }
};

REEL_BEGIN_OPS(Cache)
REEL_OP(Ref<Source>) cached(const Ref<Source>& input) {
    if (input->endless) fail("cache", "the dataset is endless, so it would fill the memory; cache before repeat");
    using Pass = Cache<std::vector<Deferred<Element, OnDemand>>>;
    const auto start = [store = std::make_shared<typename Pass::Store>()](const Source& stage, const Context& context) {
        return new Pass(*store, stage, context);
    };
    Ref<Source> stage = new_stage("cache", {}, {&input, 1}, input->cardinality, start);
    stage->reshuffles = false;
    return stage;
}
REEL_END_OPS(Cache)

} // namespace reel::detail::pipeline
#endif
