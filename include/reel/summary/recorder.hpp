// The profiler's observer. It keeps a stack of what is under way, and gives each moment to at most one row.
#pragma once

#include <reel/core/apply.hpp>
#include <reel/core/name_scope.hpp>
#include <reel/summary/gauges.hpp>
#include <reel/summary/profile.hpp>
#include <reel/summary/texts.hpp>
#include <reel/summary/timeline.hpp>

#include <map>

namespace reel::detail {

template <class OnDemand = void>
class Recorder final : public Observer {
public:
    Recorder(Timeline<OnDemand>& timeline, bool synchronize) : timeline_(timeline), gauges_(synchronize) {
        open_.push_back({.scope = scopes_(scope_path())});
    }

    Tensor observe(const Op& op, LeanSpan<const Tensor* const> inputs, const Attributes& attributes,
                   Overwrite overwrite) override {
        const Setting<Observer*> unobserved(observer, nullptr);
        if (is_tracing()) return apply(op, inputs, attributes, overwrite);
        for (const Tensor* input : inputs) gauges_.notice(input->device());
        Open call = inner(&op);
        call.waits = op.cpu != nullptr;
        if (call.phase == Phase::forward) call.cost = cost_of(call, op.name);
        start(call, op.name, shapes_of(inputs.first(inputs.size() - op.byproducts)));
        try {
            Tensor result = apply(op, inputs, attributes, overwrite);
            gauges_.notice(result.device());
            if (inputs.empty() || result.array().get() != inputs[0]->array().get())
                bytes_ += static_cast<int64_t>(result.array()->owned_bytes);
            for (size_t i = inputs.size() - op.byproducts; i < inputs.size(); ++i)
                bytes_ += inputs[i]->layout().bytes();
            finish_innermost();
            if (const Node* const node = result.node().get()) origin_of(*node) = {node->sequence, call.scope};
            return result;
        } catch (...) {
            finish_innermost();
            throw;
        }
    }

    void begin(const Span& span, Activity activity, const char* name, const void* subject) override {
        if (is_tracing()) return;
        if (activity == Activity::scope || activity == Activity::module) {
            const Open call{
                .identity = &span, .phase = open_.back().phase, .scope = scopes_(scope_path()), .is_scope = true};
            if (call.scope != open_.back().scope) start(call, *call.scope);
            return;
        }
        Open call = inner(&span);
        LeanSpan<const View* const> inputs;
        int64_t bytes = 0;
        if (activity == Activity::gradient) {
            const Node& node = *static_cast<const Node*>(subject);
            if (const Origin& origin = origin_of(node); origin.sequence == node.sequence) call.scope = origin.scope;
        } else if (activity == Activity::kernel) {
            const Kernel& kernel = *static_cast<const Kernel*>(subject);
            if (!kernel.scope.empty()) call.scope = scopes_(joined_path(*call.scope, kernel.scope));
            inputs = kernel.operands.first(kernel.inputs);
            for (const View* operand : kernel.operands) gauges_.notice(operand->device);
            for (const View* output : kernel.operands.subspan(kernel.inputs)) bytes += output->bytes();
            call.is_kernel = true;
        } else if (activity == Activity::optimizer && open_.back().is_kernel) {
            // The node that calls a step would be a second row for it.
            open_.back().cost = nullptr;
        }
        // Whatever a dataset does is part of the wait.
        if (call.phase != Phase::data) {
            call.phase = phase_of(activity);
            call.cost = cost_of(call, activity == Activity::backward ? "(tape)"
                                      : activity == Activity::graph  ? "(graph)"
                                                                     : name);
            call.waits = true;
        }
        start(call, name, shapes_of(inputs));
        open_.back().own_bytes = bytes;
    }

    void end(const Span& span) noexcept override {
        for (size_t i = open_.size(); i-- > 1;) {
            if (open_[i].identity != &span) continue;
            while (open_.size() > i) finish_innermost();
            return;
        }
    }

    Deferred<summary::Profile, OnDemand> finish() {
        while (open_.size() > 1) finish_innermost();
        Deferred<summary::Profile, OnDemand> profile;
        profile.seconds = static_cast<double>(gauges_.elapsed()) * 1e-9;
        profile.peak_bytes = gauges_.host.peak;
        profile.peak_gpu_bytes = gauges_.gpus.peak;
        profile.dropped_events = timeline_.dropped();
        for (const auto& [key, cost] : costs_)
            if (cost.calls > 0) profile.rows.push_back({cost, key.phase, *key.op, *key.scope});
        std::sort(profile.rows.begin(), profile.rows.end(),
                  [](const auto& a, const auto& b) { return a.seconds > b.seconds; });
        return profile;
    }

private:
    using Phase = summary::Phase;
    using Cost = summary::Profile::Cost;

    struct Key {
        Phase phase;
        const std::string *op, *scope;
        auto operator<=>(const Key&) const = default;
    };
    /// The scope in which a node of the tape was made.
    struct Origin {
        uint64_t sequence = 0;
        const std::string* scope = nullptr;
    };
    /// A quantity, and the part of it that rows have been given.
    struct Tally {
        int64_t all = 0, given = 0;
    };
    struct Open {
        const void* identity = nullptr;
        Phase phase = Phase::forward;
        const std::string* scope = nullptr;
        /// Null if it is a part of what is around it.
        Cost* cost = nullptr;
        bool waits = false, is_scope = false, is_kernel = false;
        size_t event = 0;
        /// Of a node's outputs, which count unless something inside it has made them.
        int64_t own_bytes = 0;
        /// At its start.
        Tally time = {}, bytes = {};
    };

    static Phase phase_of(Activity activity) {
        switch (activity) {
        case Activity::data: return Phase::data;
        case Activity::optimizer: return Phase::optimizer;
        case Activity::tracing: return Phase::tracing;
        case Activity::graph:
        case Activity::kernel: return Phase::traced;
        default: return Phase::backward;
        }
    }

    /// Ops and scopes are only recorded meanwhile, and do not run.
    bool is_tracing() const { return tracer || open_.back().phase == Phase::tracing; }

    Open inner(const void* identity) {
        // A scope that is older than the profiler ends unseen.
        if (open_.size() == 1 && std::exchange(outermost_, Scope::innermost()) != Scope::innermost())
            open_[0].scope = scopes_(scope_path());
        return {identity, open_.back().phase, open_.back().scope};
    }
    /// Newer nodes take the places of older ones.
    Origin& origin_of(const Node& node) { return origins_[node.sequence % origins_.size()]; }

    Cost* cost_of(const Open& call, std::string_view name) {
        Key key{call.phase, names_(name), call.scope};
        if (costs_.size() >= 50'000 && !costs_.contains(key)) key.scope = &scopes_.others;
        return &costs_[key];
    }

    static const View& view_of(const Tensor* x) { return x->layout(); }
    static const View& view_of(const View* x) { return *x; }

    const std::string* shapes_of(const auto& inputs) {
        if (inputs.empty() || !timeline_.has_room()) return nullptr;
        text_.clear();
        for (const auto* input : inputs.first(std::min<size_t>(inputs.size(), 8))) {
            text_ += text_.empty() ? "[" : ", [";
            for (const int64_t size : view_of(input).shape)
                text_.append(text_.back() == '[' ? "" : ", ") += std::to_string(size);
            text_ += ']';
        }
        return shapes_(text_);
    }

    void start(Open call, std::string_view name, const std::string* inputs = nullptr) {
        const std::string* const title = call.is_scope ? call.scope : timeline_.has_room() ? names_(name) : nullptr;
        call.event = timeline_.add(
            {call.is_scope ? "scope" : name_of(call.phase), title, call.is_scope ? nullptr : call.scope, inputs});
        call.bytes = {bytes_, given_bytes_};
        open_.push_back(call);
        if (call.cost || call.event != timeline_.none) open_.back().time = {gauges_.elapsed(), given_time_};
    }

    void finish_innermost() noexcept {
        const Open call = open_.back();
        open_.pop_back();
        bytes_ = std::max(bytes_, call.bytes.all + call.own_bytes);
        const bool shown = call.event != timeline_.none;
        if (call.waits && (call.cost || shown)) gauges_.wait();
        const int64_t end = call.cost || shown ? gauges_.elapsed() : 0;
        const int64_t in_use = call.waits ? gauges_.read_host() : -1, on_gpus = call.waits ? gauges_.read_gpus() : -1;
        if (shown) {
            auto& event = timeline_[call.event];
            event = {event.category,          event.name, event.scope, event.inputs, call.time.all, end,
                     bytes_ - call.bytes.all, in_use,     on_gpus};
        }
        if (!call.cost) return;
        const int64_t time = end - call.time.all - (given_time_ - call.time.given),
                      bytes = bytes_ - call.bytes.all - (given_bytes_ - call.bytes.given);
        *call.cost += {1, static_cast<double>(time) * 1e-9, bytes};
        given_time_ += time;
        given_bytes_ += bytes;
    }

    Timeline<OnDemand>& timeline_;
    Texts<OnDemand> names_, scopes_, shapes_;
    std::string text_;
    std::map<Key, Cost> costs_;
    std::vector<Origin> origins_ = std::vector<Origin>(1 << 16);
    /// The first stands for the profiler itself.
    std::vector<Open> open_;
    const Scope* outermost_ = Scope::innermost();
    int64_t bytes_ = 0, given_bytes_ = 0, given_time_ = 0;
    /// Last, so that its clock starts last.
    Gauges<OnDemand> gauges_;
};

} // namespace reel::detail
