// What flows through a pipeline: a record of tensors, whose number and names are known only at run time. So stages are
// compiled once for all kinds of dataset.
#pragma once

#include <reel/base/lean_span.hpp>
#include <reel/core/tensor.hpp>
#include <reel/runtime/lean_vector.hpp>

#include <string>

namespace reel::detail::pipeline {

/// What the components are called. The elements of a source share one.
struct Names : Counted {
    std::vector<std::string> list;
};

void destroy(Names* names) noexcept;
/// `stage` names the culprit if a name comes twice.
Ref<Names> names_of(const char* stage, std::vector<std::string> list);

/// What a batching stage says of its elements, and `map` passes on.
struct Batching {
    /// 0 if the element is not a batch.
    int64_t samples = 0;
    bool may_be_short = false;
};

/// One tensor for each component.
struct Record : Counted {
    LeanVector<Tensor> components;
    /// Null if the components have only positions.
    Ref<Names> names;
    Batching batching;

    static void* operator new(size_t bytes) { return allocate(bytes); }
    static void operator delete(void* block) { deallocate(block, sizeof(Record)); }
};

void destroy(Record* record) noexcept;

/// A record, or one row of it. A row stays a reference until its tensors are needed, so shuffling moves two words and
/// batching copies straight from the table.
struct Element {
    static constexpr int64_t whole = -1;
    Ref<Record> record;
    int64_t row = whole;

    size_t size() const { return record->components.size(); }
    Batching batching() const { return row == whole ? record->batching : Batching(); }
};

/// An element of `count` undefined tensors, for the caller to fill.
Element new_element(size_t count, const Ref<Names>& names = {});
/// An element of these tensors, which are moved from. `stage` names the culprit if one is undefined.
Element element_of(const char* stage, LeanSpan<Tensor> components, const Ref<Names>& names = {});
Tensor component_of(const Element& element, size_t index);
/// The same tensors and batching in a new record.
Element copy_of_record(const Element& element);
/// That copy if `element` is a row, and otherwise itself.
Element as_whole(const Element& element);
/// Drops the element, so that a tensor that nothing else holds can be written in place.
void take_components(Element& element, LeanSpan<Tensor> components);
/// For messages: the name in quotes, or else the position.
std::string label_of(const Element& element, size_t index);
/// For an element of a dataset by name. Only one that a position brings from other data can lack them.
const Names& names_in(const Element& element);
/// That every component has a first axis, of one size, which is returned.
int64_t count_rows(const char* stage, const Element& table);

} // namespace reel::detail::pipeline

#if REEL_DEFINITIONS
#include <reel/ops/shape.hpp>

namespace reel::detail::pipeline {

REEL_DEFINE void destroy(Names* names) noexcept { delete names; }
REEL_DEFINE void destroy(Record* record) noexcept { delete record; }

REEL_BEGIN_OPS(Names)
REEL_OP(Ref<Names>) names_of(const char* stage, std::vector<std::string> list) {
    std::vector<std::string_view> sorted(list.begin(), list.end());
    std::sort(sorted.begin(), sorted.end());
    if (const auto twice = std::adjacent_find(sorted.begin(), sorted.end()); twice != sorted.end())
        fail(stage, "two components are called \"", *twice, "\"; rename one");
    return Ref<Names>(new Names{{}, std::move(list)});
}
REEL_END_OPS(Names)

REEL_DEFINE Element new_element(size_t count, const Ref<Names>& names) {
    return {Ref<Record>(new Record{{}, LeanVector<Tensor>(count), names, {}})};
}

REEL_DEFINE Element element_of(const char* stage, LeanSpan<Tensor> components, const Ref<Names>& names) {
    Element element = new_element(components.size(), names);
    for (size_t i = 0; i < components.size(); ++i) {
        if (!components[i].defined())
            fail(stage, "component ", label_of(element, i), " is an undefined tensor; give it a value");
        require_readable(stage, components[i]);
        element.record->components[i] = std::move(components[i]);
    }
    return element;
}

REEL_DEFINE Tensor component_of(const Element& element, size_t index) {
    const Tensor& component = element.record->components[index];
    return element.row == Element::whole ? component : select(component, 0, element.row);
}

REEL_DEFINE Element copy_of_record(const Element& element) {
    Element copy = new_element(element.size(), element.record->names);
    copy.record->batching = element.batching();
    for (size_t i = 0; i < element.size(); ++i) copy.record->components[i] = component_of(element, i);
    return copy;
}

REEL_DEFINE Element as_whole(const Element& element) {
    return element.row == Element::whole ? element : copy_of_record(element);
}

REEL_DEFINE void take_components(Element& element, LeanSpan<Tensor> components) {
    if (element.size() != components.size())
        fail("dataset", "an element has ", element.size(), " components where ", components.size(), " are expected");
    const bool own = element.row == Element::whole && element.record->unique();
    for (size_t i = 0; i < components.size(); ++i)
        components[i] = own ? std::move(element.record->components[i]) : component_of(element, i);
    element = {};
}

[[gnu::cold]] REEL_DEFINE std::string label_of(const Element& element, size_t index) {
    const Names* const names = element.record->names.get();
    return names ? joined("\"", names->list[index], "\"") : joined(index);
}

REEL_DEFINE const Names& names_in(const Element& element) {
    if (!element.record->names) fail("dataset", "an element has no names; was the position saved from other data?");
    return *element.record->names;
}

[[gnu::cold]] REEL_DEFINE int64_t count_rows(const char* stage, const Element& table) {
    const auto& columns = table.record->components;
    for (size_t i = 0; i < columns.size(); ++i) {
        if (columns[i].rank() == 0) fail(stage, "component ", label_of(table, i), " is a scalar, which has no rows");
        if (columns[i].shape()[0] != columns[0].shape()[0])
            fail(stage, "the first sizes must be equal, but component ", label_of(table, 0), " has shape ",
                 columns[0].shape(), " and component ", label_of(table, i), " has ", columns[i].shape());
    }
    return columns[0].shape()[0];
}

} // namespace reel::detail::pipeline
#endif
