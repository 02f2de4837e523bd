// The traces of one function.
#pragma once

#include <reel/graph/names.hpp>
#include <reel/graph/subgraphs.hpp>
#include <reel/graph/trace_options.hpp>
#include <reel/runtime/threads.hpp>

namespace reel::detail {

namespace ir {

/// `given`, or if there are none "input0", "input1" and so on.
inline LeanVector<std::string> port_names(const char* kind, const std::vector<std::string>& given, size_t count) {
    if (!given.empty() && given.size() != count)
        fail("trace", "the options name ", given.size(), " ", kind, "s, but the function has ", count, " such tensors");
    LeanVector<std::string> names;
    UniqueNames taken;
    for (size_t i = 0; i < count; ++i) {
        names.push_back(given.empty() ? joined(kind, i) : given[i]);
        if (!given.empty() && (given[i].empty() || taken.take(given[i]) != given[i]))
            fail("trace", "each ", kind, " needs a name of its own, but one is named \"", given[i], "\"");
    }
    return names;
}

} // namespace ir

class TraceCache {
public:
    struct Entry : Counted {
        ir::Signature signature;
        ir::Recording traced;
        uint64_t last_use = 0;

        friend void destroy(Entry* entry) noexcept { delete entry; }
    };

    explicit TraceCache(TraceOptions given) : options(std::move(given)) {}

    /// Makes the arguments dense. A `nested` trace is a part of the one that is under way, and serves only that.
    REEL_ON_DEMAND Ref<Entry> entry_for(Flat& arguments, Body body, bool nested) {
        ir::Signature& signature = arguments.rest;
        for (Tensor& x : arguments.tensors) {
            if (!tracer && x.is_traced()) refuse_escaped("trace");
            if (!x.layout().dense()) x = contiguous(x);
            ir::add_to_signature(signature, x.layout(), recording && x.requires_grad());
        }
        signature.push_back(+recording | static_cast<int>(cuda::precision()) << 1 | get_num_threads() << 8);
        if (nested) {
            signature.push_back(ir::Recorder<>::active().root().number());
            signature.push_back(static_cast<int64_t>(ir::Recorder<>::active().switch_count()));
        }
        if (Ref<Entry> known = find(signature)) return known;

        Ref<Entry> entry(new Entry);
        entry->signature = signature;
        entry->traced = ir::trace_function(options.name.empty() ? "graph" : options.name,
                                           nested ? ir::Role::call : ir::Role::outermost,
                                           ir::ports_for(arguments.tensors), body, [](Flat&) {});
        if (const Ref<ir::Function>& function = entry->traced.function) {
            function->input_names = ir::port_names("input", options.inputs, function->parameter_count());
            function->output_names = ir::port_names("output", options.outputs, function->graph.outputs.size());
        }
        ++traces;
        if (!nested || entry->traced.is_closed) keep(entry);
        return entry;
    }

    const TraceOptions options;
    std::atomic<size_t> traces = 0;

private:
    Ref<Entry> find(const ir::Signature& signature) {
        const std::lock_guard lock(lock_);
        for (const Ref<Entry>& entry : entries_) {
            const Ref<ir::Function>& function = entry->traced.function;
            if (!ir::same_signature(entry->signature, signature) || (function && !function->guards.hold())) continue;
            entry->last_use = ++clock_;
            return entry;
        }
        return {};
    }

    void keep(Ref<Entry> entry) {
        const std::lock_guard lock(lock_);
        entry->last_use = ++clock_;
        for (Ref<Entry>& other : entries_)
            if (other->traced.function && other->traced.function->guards.are_lost()) return std::swap(other, entry);
        if (entries_.size() < options.capacity) return entries_.push_back(std::move(entry));
        Ref<Entry>* oldest = entries_.begin();
        for (Ref<Entry>& other : entries_)
            if (other->last_use < (*oldest)->last_use) oldest = &other;
        std::swap(*oldest, entry); // so that it is destroyed outside the lock
    }

    SpinLock lock_;
    LeanVector<Ref<Entry>> entries_;
    uint64_t clock_ = 0;
};

} // namespace reel::detail
