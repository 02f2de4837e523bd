#pragma once

namespace reel::detail {

/// A borrowed callable. Code that takes one is compiled once, and not again for every caller.
template <class... Arguments>
class FunctionRef {
public:
    FunctionRef() = default;
    template <class F>
    FunctionRef(const F& f)
        : context_(&f),
          call_([](const void* context, Arguments... arguments) { (*static_cast<const F*>(context))(arguments...); }) {}

    void operator()(Arguments... arguments) const { call_(context_, arguments...); }

private:
    const void* context_ = nullptr;
    void (*call_)(const void*, Arguments...) = nullptr;
};

} // namespace reel::detail
