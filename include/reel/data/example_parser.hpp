// Makes elements of serialized Examples. The errors name no op and no file; the caller adds those.
#pragma once

#include <reel/data/element.hpp>
#include <reel/data/example_feature.hpp>
#include <reel/data/example_values.hpp>

namespace reel::detail::example {

using pipeline::Element;
using pipeline::Names;

inline std::string component_name(const Request& request) {
    return request.form == Form::lengths ? request.key + lengths_suffix : request.key;
}

/// Gives the features of a list, which it borrows. `Pointer` is a template parameter only so that other programs do not
/// compile this.
template <class Pointer = const data::Feature*>
class ChosenFeatures {
public:
    ChosenFeatures(const Pointer* features, int64_t count)
        : features_(features), count_(count), capacity_(std::bit_ceil<uint64_t>(2 * count)), table_(capacity_),
          slots_(count) {
        std::fill_n(table_.data(), capacity_, Slot());
        for (int64_t i = 0; i < count; ++i) {
            slots_[i] = find(request(i).key);
            slots_[i]->key = &request(i).key;
            if (std::exchange(slots_[i]->taken[request(i).form == Form::lengths], true))
                refuse(request(i).key, {"it is asked for twice"});
        }
    }

    Ref<Names> names() const {
        Ref<Names> names(new Names);
        names->list.reserve(count_);
        for (int64_t i = 0; i < count_; ++i) names->list.push_back(component_name(request(i)));
        return names;
    }

    int64_t count() const { return count_; }
    const Request& request(int64_t index) const { return features_[index]->request(); }

    /// Calls `visit(index, values)` for each feature.
    template <class Visit>
    void for_each_in(std::string_view record, const Visit& visit) {
        for (int64_t i = 0; i < count_; ++i) slots_[i]->list = {};
        Slot** guess = &first_;
        scanner_.scan(record, [&](std::string_view key, List list) {
            Slot* const slot = *guess && *(*guess)->key == key ? *guess : find(key);
            if (!slot->key) return;
            slot->list = list;
            *guess = slot;
            guess = &slot->follower;
        });
        for (int64_t i = 0; i < count_; ++i)
            visit(i, Values(request(i), slots_[i]->list.kind != Kind::none ? slots_[i]->list : stand_in(i, record)));
    }

    Element parse(std::string_view record, const Ref<Names>& names) {
        Element element = pipeline::new_element(count_, names);
        for_each_in(record, [&](int64_t i, const Values& values) { element.record->components[i] = values.tensor(); });
        return element;
    }

private:
    struct Slot {
        const std::string* key = nullptr;
        List list;
        /// Whose key came next in the last record. Records mostly agree, which saves the hashing.
        Slot* follower = nullptr;
        /// For values, and for lengths.
        bool taken[2] = {};
    };

    /// The key's slot, or the free one that it would get.
    Slot* find(std::string_view key) const {
        for (size_t at = std::hash<std::string_view>()(key);; ++at)
            if (Slot& slot = table_[at & (capacity_ - 1)]; !slot.key || *slot.key == key) return &slot;
    }

    List stand_in(int64_t index, std::string_view record) const {
        const Request& missing = request(index);
        if (missing.fallback.empty() && (missing.open_axis < 0 || missing.form == Form::one_string))
            refuse(missing.key, {"the record lacks it, and it has no default; there are: ", keys_of(record)});
        return {kind_of(missing), missing.fallback};
    }

    [[gnu::cold]] static std::string keys_of(std::string_view record) {
        constexpr size_t longest = 500;
        std::string keys;
        Scanner().scan(record, [&](std::string_view key, List list) {
            if (list.kind != Kind::none) keys.append(keys.empty() ? "\"" : ", \"").append(key).append("\"");
        });
        return keys.empty() ? "none" : keys.size() > longest ? keys.substr(0, longest).append("...") : keys;
    }

    const Pointer* features_;
    int64_t count_, capacity_;
    Scratch<Slot> table_;
    /// Of each feature.
    Scratch<Slot*> slots_;
    Slot* first_ = nullptr;
    Scanner scanner_;
};

/// Gives whatever a record has, sorted by name. It is a template for the same reason.
template <class Key = std::string_view>
class AllFeatures {
public:
    /// An element with no record if there is no feature.
    Element parse(std::string_view record) {
        find_entries(record);
        if (entries_.empty()) return {};
        Element element = pipeline::new_element(0);
        auto& components = element.record->components;
        components.reserve(entries_.size());
        found_.clear();
        for (const auto& [key, list, position] : entries_) {
            const auto add = [&, list = list, key = key](Form form, DType dtype) {
                const Request request{std::string(key), form, dtype, -1, 0};
                components.push_back(Values(request, list).tensor());
                found_.push_back(component_name(request));
            };
            if (list.kind != Kind::bytes) {
                add(Form::numbers, dtype_for(list.kind));
            } else if (count_strings(list) == 1) {
                add(Form::one_string, u8);
            } else {
                add(Form::strings, u8);
                add(Form::lengths, i64);
                if (std::binary_search(entries_.begin(), entries_.end(), Entry{found_.back(), {}, 0}, by_key))
                    refuse(key, {"another feature has the name of its lengths; list the features to read"});
            }
        }
        if (!names_ || names_->list != found_) names_ = Ref<Names>(new Names{{}, found_});
        element.record->names = names_;
        return element;
    }

private:
    struct Entry {
        Key key;
        List list;
        size_t position;
    };

    static bool by_key(const Entry& a, const Entry& b) { return a.key < b.key; }

    void find_entries(std::string_view record) {
        entries_.clear();
        scanner_.scan(record, [&](Key key, List list) { entries_.push_back({key, list, entries_.size()}); });
        std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
            const int order = a.key.compare(b.key);
            return order ? order < 0 : a.position > b.position;
        });
        const auto same_key = [](const Entry& a, const Entry& b) { return a.key == b.key; };
        entries_.erase(std::unique(entries_.begin(), entries_.end(), same_key), entries_.end());
        std::erase_if(entries_, [](const Entry& entry) { return entry.list.kind == Kind::none; });
    }

    Scanner scanner_;
    std::vector<Entry> entries_;
    std::vector<std::string> found_;
    /// Those of the last record, which the next shares if it has the same.
    Ref<Names> names_;
};

} // namespace reel::detail::example
