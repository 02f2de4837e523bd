// A finished trace: its graph, the tape on which it was traced, and what has been derived from them so far.
#pragma once

#include <reel/graph/ir.hpp>

#include <algorithm>
#include <mutex>
#include <unordered_map>

namespace reel::detail::ir {

inline constexpr size_t max_nodes = 2'000'000;
/// Of branches, loops and calls within each other.
inline constexpr int max_nesting = 32;

/// The one kind of map in this folder, since each kind adds to every program's build.
using Index = std::unordered_map<uint64_t, uint32_t>;

inline uint64_t key_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

/// `no_id` if there is none.
[[gnu::noinline]] inline uint32_t lookup(const Index& index, uint64_t key) {
    const auto found = index.find(key);
    return found == index.end() ? no_id : found->second;
}

/// All that tells one trace of a function from another, as numbers.
using Signature = LeanVector<int64_t>;

inline bool same_signature(const Signature& a, const Signature& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
}

inline void add_to_signature(Signature& signature, const View& layout, bool tracked) {
    const Device device = layout.device;
    signature.push_back(static_cast<int>(layout.dtype) | layout.rank() << 8 | +layout.contiguous << 16 |
                        +tracked << 17 | int64_t{device.is_cuda() ? device.index + 1 : 0} << 32);
    for (const int64_t size : layout.shape) signature.push_back(size);
    if (layout.contiguous) return;
    for (const int64_t stride : layout.strides) signature.push_back(stride);
}

/// The hold of a stand-in on a constant; see graph/constants.hpp.
class Original {
public:
    explicit Original(Ref<Array> array) : array_(std::move(array)) { ++array_->stand_ins; }
    Original(Original&&) = default;
    ~Original() {
        if (array_) --array_->stand_ins;
    }

    static const Original& behind(const Ref<Array>& stand_in) { return *Holding<Original>::object_in(*stand_in); }
    const Ref<Array>& array() const { return array_; }
    /// Those that are no stand-ins. While another thread makes or drops one, it errs upwards.
    long holders() const {
        const long before = array_->stand_ins, all = array_->references();
        return all - std::min<long>(before, array_->stand_ins);
    }

private:
    Ref<Array> array_;
};

/// What a trace took for granted. It serves only while all of it holds.
struct Guards {
    struct Mode {
        Ref<Bit> bit;
        bool on;
    };
    struct State {
        Ref<TapeNode> variable;
        uint32_t version;
        /// 1 or 0 if the trace asked whether there was a gradient.
        int had_gradient = -1;
    };

    struct Constant {
        Ref<Array> stand_in;
        long holders;
    };

    LeanVector<Mode> modes;
    LeanVector<State> states;
    LeanVector<Constant> constants;

    bool hold() const {
        for (const Mode& mode : modes)
            if (mode.bit->on != mode.on) return false;
        for (const State& state : states) {
            const Leaf& leaf = static_cast<Leaf&>(*state.variable);
            if (leaf.version != state.version || state.had_gradient == (leaf.gradient ? 0 : 1)) return false;
        }
        for (const Constant& constant : constants)
            if (Original::behind(constant.stand_in).holders() < constant.holders) return false;
        return true;
    }

    /// Whether they can never hold again.
    bool are_lost() const {
        for (const State& state : states)
            if (static_cast<Leaf&>(*state.variable).version != state.version) return true;
        for (const Constant& constant : constants)
            if (Original::behind(constant.stand_in).holders() == 0) return true;
        return false;
    }
};

/// A place where the function's tape meets the world: an input, or without one a variable or a tracked constant.
struct Source {
    Ref<TapeNode> node;
    Id input = no_id;
};

/// A traced array that the function's gradients may read.
struct Kept {
    Id value;
    Ref<Array> array;
};

/// A function from gradients at some nodes of another's tape to those of its sources.
struct Derivative {
    Signature signature;
    Ref<Function> function;
    /// For each source, the outputs that give its gradient and whether it has one. `no_id`: none, and always.
    LeanVector<Id> gradient_of = {}, presence_of = {};
    /// For each capture, its place among the other's kept arrays, or `no_id` for a constant.
    LeanVector<Id> kept_of = {};
};

/// A function with only some of another's inputs and outputs.
struct Selection {
    Signature signature;
    Ref<Function> function;
};

class Program;

struct Function : Counted {
    std::string name;
    Graph graph;
    LeanVector<std::string> input_names, output_names;
    /// For each parameter, whether it was traced as tracked. No gradient need reach it.
    LeanVector<bool> tracks_parameter;
    /// Tensors of the enclosing trace. They are the last inputs.
    LeanVector<Tensor> captures;
    Consequences consequences;
    Guards guards;
    /// With those of the functions that it calls, up to `max_nodes`.
    size_t expanded_nodes = 0;
    int nesting = 0;

    /// For each output, its node of the tape, if a gradient can flow from it. If none can, the next two are empty.
    LeanVector<Ref<TapeNode>> output_tapes;
    LeanVector<Source> sources;
    LeanVector<Kept> kept;

    /// Guards the rest.
    std::mutex mutex;
    /// The second gives the kept arrays after the outputs.
    std::atomic<const Program*> programs[2] = {};
    LeanVector<std::shared_ptr<const Derivative>> derivatives;
    LeanVector<Selection> selections;

    size_t parameter_count() const { return graph.inputs.size() - captures.size(); }
};

inline Consequences consequences_of(const Node& node) {
    using enum Effect::Variables;
    Consequences all;
    if (node.kind == Kind::write) all = {true, node.write == Write::value, node.write != Write::value};
    if (node.kind == Kind::effect) all = {true, node.effect->variables != untouched, node.effect->variables == unknown};
    if (node.kind == Kind::fused && node.fused->variables == updated) all = {true, true, true};
    for (const Ref<Function>& function : node.functions)
        if (function) all.add(function->consequences);
    return all;
}

} // namespace reel::detail::ir
