// State as named tensors, and loading that is all or nothing. All templates, for the programs that load nothing.
#pragma once

#include <reel/base/function_ref.hpp>
#include <reel/core/state_archive.hpp>

#include <map>

namespace reel::detail {

/// Lists some state, to be saved or loaded.
using Listing = FunctionRef<StateArchive&>;

template <class Map = std::map<std::string, Tensor>>
class StateMap final : public StateArchive {
public:
    /// The tensors are those that were listed, not copies.
    static Map gather(Listing list) {
        StateMap archive(false, "program", {});
        list(archive);
        return std::move(archive.tensors_);
    }

    /// `saved` must have exactly the keys that are listed. After an error, all is as it was.
    static void scatter(Listing list, Map saved, const char* holder) {
        Map before = gather(list);
        try {
            StateMap archive(true, holder, std::move(saved));
            list(archive);
            archive.require_same_keys(holder);
        } catch (...) {
            StateMap archive(true, holder, std::move(before));
            list(archive);
            throw;
        }
    }

private:
    /// Names a few, and counts the rest.
    struct Keys {
        std::string text;
        int64_t count = 0;

        void add(const std::string& key) {
            if (++count <= shown) text.append(" \"").append(key).append("\"");
        }
        std::string after(const char* title) const {
            return count == 0 ? "" : joined(title, text, count > shown ? joined(" and ", count - shown, " more") : "");
        }
    };
    static constexpr int64_t shown = 12;

    StateMap(bool loading, const char* holder, Map tensors)
        : StateArchive(loading, holder), tensors_(std::move(tensors)) {}
    ~StateMap() = default;

    void trade_key(const std::string& key, Tensor& value) override {
        if (!loading()) {
            if (!tensors_.emplace(key, value).second) throw Error(joined("two values are named \"", key, "\""));
        } else if (const auto found = tensors_.find(key); found != tensors_.end()) {
            value = std::move(found->second);
            tensors_.erase(found);
        } else {
            missing_.add(key);
        }
    }

    bool holds(const std::string& key) const override { return tensors_.contains(key); }

    void require_same_keys(const char* holder) const {
        Keys unexpected;
        for (const auto& entry : tensors_) unexpected.add(entry.first);
        if (missing_.count + unexpected.count > 0)
            throw Error(joined("its keys must be the ", holder, "'s", missing_.after("; missing:"),
                               unexpected.after("; unexpected:"), "; was it saved from another model?"));
    }

    Map tensors_;
    Keys missing_;
};

} // namespace reel::detail
