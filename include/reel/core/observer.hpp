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
    data,
    /// Recording a graph, or preparing it to run.
    tracing,
    /// A run of a graph, and within it one node's `Kernel`.
    graph,
    kernel
};

struct Kernel {
    /// From the start of its graph.
    const std::string& scope;
    /// The inputs come first, and then the outputs.
    LeanSpan<const View* const> operands;
    size_t inputs;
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
    /// Whether a traced function is to run as it is written, and not as its graph.
    virtual bool needs_every_op() const { return false; }

protected:
    ~Observer() = default;
};

REEL_GLOBAL thread_local Observer* observer = nullptr;

/// Tells the thread's observer what happens while it lives.
class Span {
public:
    Span(Activity activity, const char* name, const void* subject = nullptr) : observed_(observer != nullptr) {
        if (observed_) [[unlikely]]
            begin(activity, name, subject);
    }
    Span(const Span&) = delete;
    Span& operator=(const Span&) = delete;
    ~Span() {
        if (observed_) [[unlikely]]
            end();
    }

    bool observed() const { return observed_ && observer; }

private:
    [[gnu::cold, gnu::noinline]] void begin(Activity activity, const char* name, const void* subject) const {
        observer->begin(*this, activity, name, subject);
    }
    [[gnu::cold, gnu::noinline]] void end() const noexcept {
        if (observer) observer->end(*this);
    }

    bool observed_;
};

} // namespace reel::detail
