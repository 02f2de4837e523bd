// How the profiler and `summary::table` see what a thread does. With no observer, each hook is one load and a branch.
#pragma once

#include <reel/core/tracer.hpp>

namespace reel::detail {

class Span;

/// What a span of time is spent on, and the subject that it gives the observer.
enum class Activity : std::uint8_t {
    /// A `NameScope`.
    scope,
    /// A call of a module; the `nn::Module`.
    module,
    /// A whole pass over the tape, and within it the gradient of one `Node`.
    backward,
    gradient,
    optimizer,
    /// Waiting for a dataset's element.
    data
};

class Observer {
public:
    /// Stands in for `apply`, and calls it with no observer set.
    virtual Tensor observe(const Op& op, LeanSpan<const Tensor* const> inputs, const Attributes& attributes,
                           Overwrite overwrite) = 0;
    virtual void begin(const Span& span, Activity activity, const char* name, const void* subject) = 0;
    /// The span may have begun under another observer, and spans inside it may still be open.
    virtual void end(const Span& span) noexcept = 0;
    /// One of the results of the innermost module.
    virtual void output(const Tensor&) {}

protected:
    ~Observer() = default;
};

inline constinit thread_local Observer* observer = nullptr;

/// Tells the thread's observer what happens while it lives.
class Span {
public:
    Span(Activity activity, const char* name, const void* subject = nullptr) : observed_(observer != nullptr) {
        if (observed_) [[unlikely]]
            observer->begin(*this, activity, name, subject);
    }
    Span(const Span&) = delete;
    Span& operator=(const Span&) = delete;
    ~Span() {
        if (observed()) [[unlikely]]
            observer->end(*this);
    }

    bool observed() const { return observed_ && observer; }

private:
    bool observed_;
};

} // namespace reel::detail
