#pragma once

#include <reel/data/element.hpp>

#include <map>

namespace reel::data {

/// Tensors by name, in the order given: the element of a `Dataset<by_name>`.
class Features {
public:
    struct Entry {
        std::string name;
        Tensor value;
    };

    Features() = default;
    Features(std::initializer_list<Entry> entries) {
        for (const Entry& entry : entries) add(entry.name, entry.value);
    }
    template <class Compare>
    Features(const std::map<std::string, Tensor, Compare>& tensors) {
        for (const auto& [name, value] : tensors) add(name, value);
    }

    /// A name that is missing is an error that lists the others. The result is const, as only `set` changes an entry.
    const Tensor operator[](std::string_view name) const;
    bool contains(std::string_view name) const { return find(name) < size(); }
    /// Replaces the tensor of that name, or adds it at the end.
    void set(std::string_view name, Tensor value) &;
    size_t size() const { return element_.record ? element_.size() : 0; }
    std::vector<std::string> names() const;

    // For the authors of stages.
    explicit Features(detail::pipeline::Element element) : element_(std::move(element)) {
        if (element_.record) names_in(element_);
    }
    const detail::pipeline::Element& element(const char* stage) const {
        if (!element_.record) detail::fail(stage, "the features are empty; an element has at least one component");
        return element_;
    }

private:
    size_t find(std::string_view name) const;
    void add(std::string_view name, const Tensor& value);

    detail::pipeline::Element element_;
};

#if REEL_DEFINITIONS
REEL_DEFINE size_t Features::find(std::string_view name) const {
    // A loop over thousands of names finds each beside the last.
    static constinit thread_local size_t last = 0;
    const size_t count = size();
    for (size_t turn = 0, index = last; turn < count; ++turn, ++index) {
        if (index >= count) index = 0;
        if (element_.record->names->list[index] == name) return last = index;
    }
    return count;
}

REEL_DEFINE const Tensor Features::operator[](std::string_view name) const {
    const size_t index = find(name);
    if (index < size()) return component_of(element_, index);
    std::string others;
    for (size_t i = 0; i < size(); ++i) others.append(i ? ", " : "").append(label_of(element_, i));
    detail::fail("features", "none is called \"", name, "\"; there are: ", others);
}

REEL_DEFINE std::vector<std::string> Features::names() const {
    return element_.record ? element_.record->names->list : std::vector<std::string>();
}

REEL_DEFINE void Features::set(std::string_view name, Tensor value) & {
    using namespace detail::pipeline;
    if (!value.defined()) detail::fail("features", "\"", name, "\" is an undefined tensor; give it a value");
    const size_t index = find(name), count = size();
    if (!element_.record) element_ = new_element(0, detail::Ref(new Names));
    if (element_.row != Element::whole || !element_.record->unique()) element_ = copy_of_record(element_);
    Record& record = *element_.record;
    if (index == count) {
        if (!record.names->unique()) record.names = detail::Ref<Names>(new Names{{}, record.names->list});
        record.names->list.emplace_back(name);
        record.components.push_back({});
    }
    record.components[index] = std::move(value);
}

REEL_DEFINE void Features::add(std::string_view name, const Tensor& value) {
    if (contains(name)) detail::fail("features", "two are called \"", name, "\"; rename one");
    set(name, value);
}
#endif

} // namespace reel::data
