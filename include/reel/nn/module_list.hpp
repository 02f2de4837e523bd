#pragma once

#include <reel/nn/any_layer.hpp>

namespace reel::nn {

/// Modules that their owner calls as it likes, named by position: "0.weight". `ModuleList<>` holds layers of any types.
template <std::derived_from<Module> Part = AnyLayer>
class ModuleList : public Module {
public:
    ModuleList() = default;
    ModuleList(std::initializer_list<Part> parts) {
        for (const Part& part : parts) append(part);
    }
    /// `count` results of `make()`, or of `make(position)`. Copies of one module would share its parameters.
    template <class Make>
        requires std::invocable<Make&> || std::invocable<Make&, int64_t>
    ModuleList(int64_t count, Make make) {
        if (count < 0) detail::fail("ModuleList", "the count must not be negative, but is ", count);
        for (int64_t i = 0; i < count; ++i) {
            if constexpr (std::invocable<Make&>)
                append(make());
            else
                append(make(i));
        }
    }

    /// Ends the life of references to the parts, as `push_back` does.
    ModuleList& append(const Part& part) {
        parts_->push_back(add(std::to_string(size()), part));
        return *this;
    }

    size_t size() const {
        note_use();
        return parts_->size();
    }
    /// A negative position counts from the end.
    const Part& operator[](int64_t position) const {
        return begin()[detail::wrap_position("ModuleList", position, size())];
    }
    const Part* begin() const { return parts_->data(); }
    const Part* end() const { return begin() + size(); }

    // There is no move, so that no handle is ever empty.
    ModuleList(const ModuleList&) = default;
    ModuleList& operator=(const ModuleList&) = default;

private:
    std::shared_ptr<std::vector<Part>> parts_ = std::make_shared<std::vector<Part>>();
};

template <std::invocable Make>
ModuleList(int64_t, Make) -> ModuleList<std::invoke_result_t<Make&>>;
template <std::invocable<int64_t> Make>
ModuleList(int64_t, Make) -> ModuleList<std::invoke_result_t<Make&, int64_t>>;
template <std::derived_from<Module> First, std::derived_from<Module>... Others>
    requires(!(std::same_as<First, Others> && ...))
ModuleList(First, Others...) -> ModuleList<AnyLayer>;

} // namespace reel::nn
