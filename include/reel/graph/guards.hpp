// When a trace serves: for arguments of one signature, and while its guards hold.
#pragma once

#include <reel/graph/ir.hpp>

#include <algorithm>

namespace reel::detail::ir {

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

} // namespace reel::detail::ir
