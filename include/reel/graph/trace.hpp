#pragma once

#include <reel/graph/graph.hpp>
#include <reel/graph/structure.hpp>
#include <reel/graph/trace_options.hpp>

namespace reel {

namespace detail {

class TraceCache;

std::shared_ptr<TraceCache> new_trace_cache(TraceOptions options);
size_t count_traces(const TraceCache& cache);
const TraceOptions& options_of(const TraceCache& cache);
/// Gives false, having done nothing, if the function is to be called as it is.
bool call_traced(TraceCache& cache, Flat& arguments, Body body, Flat& results);
Graph graph_of(TraceCache& cache, Flat& arguments, Body body);

} // namespace detail

/// What `trace` gives: a handle, which any number of threads may call.
template <class F>
class Traced {
public:
    Traced(F f, TraceOptions options)
        : function_(std::make_shared<F>(std::move(f))), cache_(detail::new_trace_cache(std::move(options))) {}
    // There is no move, so that no handle is ever empty.
    Traced(const Traced&) = default;
    Traced& operator=(const Traced&) = default;

    /// Does what the function does, once.
    template <class... Arguments>
    detail::ResultOf<F&, const Arguments&...> operator()(const Arguments&... arguments) const {
        detail::Flat flat = flattened(arguments...), results;
        if (!detail::call_traced(*cache_, flat, detail::body_of(*function_, arguments...), results))
            return (*function_)(arguments...);
        return detail::put_together<detail::ResultOf<F&, const Arguments&...>>(results);
    }

    /// The graph for arguments like these. Nothing runs.
    template <class... Arguments>
    Graph graph(const Arguments&... arguments) const {
        detail::Flat flat = flattened(arguments...);
        return detail::graph_of(*cache_, flat, detail::body_of(*function_, arguments...));
    }

    /// How often the function has been traced. It stops growing in a steady loop.
    size_t trace_count() const { return detail::count_traces(*cache_); }
    F& function() const { return *function_; }
    const TraceOptions& options() const { return detail::options_of(*cache_); }

private:
    template <class... Arguments>
    static detail::Flat flattened(const Arguments&... arguments) {
        static constexpr char types = 0; // its address tells these types from others
        detail::Flat flat;
        flat.tensors.reserve(sizeof...(Arguments));
        flat.rest.reserve(32);
        flat.rest.push_back(std::bit_cast<int64_t>(&types));
        (detail::take_apart(arguments, flat), ...);
        return flat;
    }

    std::shared_ptr<F> function_;
    std::shared_ptr<detail::TraceCache> cache_;
};

/// `f` as a function that gives the same results sooner. The first call with each signature records what `f` does to
/// tensors, variables and optimizers as a graph, and every call runs that graph. See docs/tracing.md.
template <class F>
    requires(!std::is_convertible_v<F, Tensor>) // `trace(matrix)` is an op
[[nodiscard]] Traced<F> trace(F f, TraceOptions options = {}) {
    return {std::move(f), std::move(options)};
}

template <class F>
[[nodiscard]] Traced<F> trace(const std::string& name, F f) {
    return {std::move(f), {.name = name}};
}

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/graph/trace_cache.hpp>

namespace reel::detail {

REEL_DEFINE size_t count_traces(const TraceCache& cache) { return cache.traces; }
REEL_DEFINE const TraceOptions& options_of(const TraceCache& cache) { return cache.options; }

REEL_BEGIN_OPS(Trace)
REEL_OP(std::shared_ptr<TraceCache>) new_trace_cache(TraceOptions options) {
    if (options.capacity == 0) fail("trace", "the capacity must be at least 1");
    return std::make_shared<Deferred<TraceCache, OnDemand>>(std::move(options));
}

REEL_OP(bool) call_traced(TraceCache& cache, Flat& arguments, Body body, Flat& results) {
    // Anomaly mode looks at the result of each op.
    if (watcher || (observer && observer->needs_every_op()) || (tracer && cache.options.name.empty())) return false;
    const Ref<TraceCache::Entry> entry = cache.entry_for(arguments, body, tracer != nullptr);
    const ir::Recording& traced = entry->traced;
    if (!traced.function) return false;
    results.blank = traced.form.blank;
    results.tensors = tracer ? ir::record_functions(ir::Kind::call, {&traced, 1}, std::move(arguments.tensors),
                                                    ir::outputs_of(*traced.function))
                             : ir::call(traced.function, arguments.tensors);
    return true;
}

REEL_OP(Graph) graph_of(TraceCache& cache, Flat& arguments, Body body) {
    const Ref<TraceCache::Entry> entry = cache.entry_for(arguments, body, false);
    if (!entry->traced.function)
        fail("trace", "backward() reaches a tracked argument, which no graph can do; detach it, or pass a Variable");
    return Graph(entry->traced.function);
}
REEL_END_OPS(Trace)

} // namespace reel::detail
#endif
