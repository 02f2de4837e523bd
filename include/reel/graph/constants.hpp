// The tensors that a traced function uses but is not given. Graphs and tapes hold a stand-in for each, so all other
// holders of the original are the program's, and their count shows when it has rebound one.
#pragma once

#include <reel/graph/function.hpp>

namespace reel::detail::ir {

class Constants {
public:
    /// Itself, unless it needs one.
    Ref<Array> stand_in_for(const Ref<Array>& array) {
        if (!needs_stand_in(*array)) return array;
        if (stand_ins_.size() >= sweep_at_) forget_temporaries();
        const auto [entry, is_new] = places_.try_emplace(key_of(array.get()), stand_ins_.size());
        if (is_new) stand_ins_.push_back(Holding<Original>::make(array->view, Original(array)));
        return stand_ins_[entry->second];
    }

    static bool needs_stand_in(Array& array) {
        if (array.trace || array.view.literal) return false;
        return array.made_in != current_trace || !Holding<Original>::object_in(array);
    }

    /// At the end of the trace.
    void add_guards(Guards& guards) {
        for (const Ref<Array>& stand_in : std::exchange(stand_ins_, {})) {
            const Original& original = Original::behind(stand_in);
            if (const long holders = original.holders(); holders > 0)
                guards.constants.push_back({stand_in, holders});
            else if (!is_temporary(original))
                fail("trace", "the function rebinds a captured tensor of shape ", stand_in->view.shape,
                     ", which later calls would not do; keep state in an nn::Buffer, or pass it in and return it");
        }
    }

private:
    static bool is_temporary(const Original& original) {
        return original.array()->made_in == current_trace && original.holders() == 0;
    }

    /// Or a long computation on constants would keep all its steps.
    void forget_temporaries() {
        places_.clear();
        for (Ref<Array>& stand_in : std::exchange(stand_ins_, {})) {
            const Original& original = Original::behind(stand_in);
            if (is_temporary(original)) continue;
            places_[key_of(original.array().get())] = static_cast<uint32_t>(stand_ins_.size());
            stand_ins_.push_back(std::move(stand_in));
        }
        sweep_at_ = 2 * stand_ins_.size() + 8;
    }

    LeanVector<Ref<Array>> stand_ins_;
    Index places_;
    size_t sweep_at_ = 8;
};

} // namespace reel::detail::ir
