#pragma once

#include <reel/data/source.hpp>

namespace reel::detail::pipeline {

/// With `by_name` the inputs' names are kept, and must differ.
Ref<Source> zipped(LeanSpan<const Ref<Source>> inputs, bool by_name);

#if REEL_DEFINITIONS
REEL_ON_DEMAND struct Zip final : Stream {
    std::vector<StreamPtr> inputs;
    std::vector<Element> parts;
    bool by_name, ended = false;
    /// The names of the last parts, and those made from them.
    std::vector<Ref<Names>> given;
    Ref<Names> joined_names;

    /// One context for all, so that two inputs built on one shuffle stay in step.
    Zip(const Source& stage, const Context& context, bool named) : parts(stage.inputs.size()), by_name(named) {
        for (const Ref<Source>& input : stage.inputs) inputs.push_back(input->open(context));
    }

    /// After an error it still reads the other inputs, or they would be out of step from then on.
    bool read_parts() {
        std::exception_ptr error;
        for (size_t i = 0; i < inputs.size() && !ended; ++i) {
            try {
                ended = !inputs[i]->next(parts[i]);
            } catch (...) {
                if (!error) error = std::current_exception();
            }
        }
        if (error) std::rethrow_exception(error);
        return !ended;
    }

    void join_names() {
        const auto same = [](const Ref<Names>& names, const Element& part) {
            return names.get() == part.record->names.get();
        };
        if (std::equal(given.begin(), given.end(), parts.begin(), parts.end(), same)) return;
        std::vector<std::string> list;
        for (const Element& part : parts)
            for (const std::string& name : names_in(part).list) list.push_back(name);
        joined_names = names_of("zip", std::move(list));
        given.clear();
        for (const Element& part : parts) given.push_back(part.record->names);
    }

    bool advance(Element& element) override {
        if (!read_parts()) return false;
        if (by_name) join_names();
        element = new_element(0, joined_names);
        Record& record = *element.record;
        for (Element& part : parts) {
            for (size_t i = 0; i < part.size(); ++i) record.components.push_back(component_of(part, i));
            if (!record.batching.samples) record.batching = part.batching();
            part = {};
        }
        return true;
    }
    void exchange(Archive& archive) override {
        ended = archive.flag(ended);
        for (const StreamPtr& input : inputs) input->exchange(archive);
    }
};

REEL_BEGIN_OPS(Zip)
REEL_OP(Ref<Source>) zipped(LeanSpan<const Ref<Source>> inputs, bool by_name) {
    int64_t least = data::infinite;
    for (const Ref<Source>& input : inputs)
        if (input->cardinality != data::infinite)
            least = least == data::infinite ? input->cardinality : std::min(least, input->cardinality);
    return new_stage("zip", {}, inputs, least,
                     [=](const Source& stage, const Context& context) { return new Zip(stage, context, by_name); });
}
REEL_END_OPS(Zip)
#endif

} // namespace reel::detail::pipeline
