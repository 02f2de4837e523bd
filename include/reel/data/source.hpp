// What every stage of a dataset is made of. No template here, so a pipeline costs its user little compile time.
#pragma once

#include <reel/core/tensor.hpp>

#include <memory>
#include <span>

namespace reel::data {

/// What `cardinality()` gives when it is not a count.
inline constexpr int64_t infinite = -1, unknown = -2;

} // namespace reel::data

namespace reel::detail::pipeline {

/// One tensor for each component.
struct Record : Counted {
    std::vector<Tensor> components;
};

void destroy(Record* record) noexcept;

/// A record, or one row of it. A row stays a reference until its tensors are needed, so shuffling moves two words and
/// batching copies straight from the table.
struct Element {
    static constexpr int64_t whole = -1;
    Ref<Record> record;
    int64_t row = whole;
};

/// An element of these tensors, which are moved from. `stage` names the culprit if one is undefined.
Element element_of(const char* stage, std::span<Tensor> components);
Tensor component_of(const Element& element, size_t index);

/// One pass over a source, which must live while the pass is read.
class Stream {
public:
    virtual ~Stream() = default;
    /// False at the end, and from then on. After an exception, the next call goes on with the following element.
    virtual bool next(Element& element) = 0;
};

/// A stage and the stages before it. Copies of a dataset and its iterators share it, so all position is in streams.
class Source : public Counted {
public:
    virtual ~Source() = default;
    virtual std::unique_ptr<Stream> open() const = 0;
    virtual int64_t cardinality() const = 0;
};

void destroy(Source* source) noexcept;

/// Not make_unique, which would have the compiler build a unique_ptr for each kind of stream.
template <class Pass, class Stage>
std::unique_ptr<Stream> open_pass(const Stage& stage) {
    return std::unique_ptr<Stream>(new Pass(stage));
}

/// Pulls the next element's tensors into `components`, or gives false at the end.
bool next_components(Stream& stream, std::span<Tensor> components);

} // namespace reel::detail::pipeline

#if REEL_DEFINITIONS
#include <reel/ops/shape.hpp>

namespace reel::detail::pipeline {

REEL_DEFINE void destroy(Record* record) noexcept { delete record; }
REEL_DEFINE void destroy(Source* source) noexcept { delete source; }

REEL_DEFINE Element element_of(const char* stage, std::span<Tensor> components) {
    Element element{Ref<Record>(new Record{{}, std::vector<Tensor>(components.size())})};
    for (size_t i = 0; i < components.size(); ++i) {
        if (!components[i].defined()) fail(stage, "component ", i, " is an undefined tensor; give it a value");
        element.record->components[i] = std::move(components[i]);
    }
    return element;
}

REEL_DEFINE Tensor component_of(const Element& element, size_t index) {
    const Tensor& component = element.record->components[index];
    return element.row == Element::whole ? component : select(component, 0, element.row);
}

REEL_DEFINE bool next_components(Stream& stream, std::span<Tensor> components) {
    Element element;
    if (!stream.next(element)) return false;
    for (size_t i = 0; i < components.size(); ++i) components[i] = component_of(element, i);
    return true;
}

} // namespace reel::detail::pipeline
#endif
