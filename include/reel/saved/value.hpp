#pragma once

#include <reel/graph/subgraphs.hpp>
#include <reel/saved/document.hpp>

namespace reel::detail::saved {

/// What a node of a file gives: a tensor; or, hidden from all but that node's gradient, what it keeps for it.
struct Value {
    Tensor tensor = {};
    Ref<Array> hidden = {};

    template <class T>
    static Value hiding(T object) {
        return {{}, Holding<T>::make(ir::no_elements(), std::move(object))};
    }
    template <class T>
    const T& hidden_as() const {
        const T* const object = hidden ? Holding<T>::object_in(*hidden) : nullptr;
        if (!object) throw Error("it is not given what its forward pass kept");
        return *object;
    }
};

using Values = LeanVector<Value>;

REEL_ON_DEMAND ir::Tensors tensors_of(LeanSpan<const Value> values) {
    ir::Tensors tensors;
    for (const Value& value : values) tensors.push_back(value.tensor);
    return tensors;
}

} // namespace reel::detail::saved
