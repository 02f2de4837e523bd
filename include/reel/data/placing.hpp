// Copies an element into the table that will be its batch as soon as it is made, while it is in that core's cache. The
// element becomes a row of the table, and `batch` hands on a table whose rows all arrive in order without copying it.
#pragma once

#include <reel/core/apply.hpp>
#include <reel/cpu/walk.hpp>
#include <reel/data/element.hpp>
#include <reel/runtime/spin_lock.hpp>

#include <mutex>

namespace reel::detail::pipeline {

/// Room for `size` elements like this one, or null if that is unwise. Until one batch has been filled, `size` may be
/// far more than there are elements.
[[gnu::noinline]] inline Ref<Record> new_table(const Element& like, int64_t size, bool has_filled_one) {
    constexpr int64_t bytes_on_trust = 16 << 20;
    Element table = new_element(like.size(), like.record->names);
    for (size_t i = 0; i < like.size(); ++i) {
        const View& part = like.record->components[i].layout();
        if (part.device.is_cuda() || part.rank() == max_rank ||
            (!has_filled_one && part.bytes() + 1 > bytes_on_trust / size))
            return {};
        table.record->components[i] = Tensor(new_array(part.shape.inserted(0, size), part.dtype));
    }
    return std::move(table.record);
}

/// An element that does not fit, is on a GPU or has a gradient to keep, stays as it is.
[[gnu::noinline]] inline void place(Element& element, const Ref<Record>& table, int64_t row) {
    const Record& record = *element.record;
    if (!table || element.size() != table->components.size()) return;
    if (record.names.get() != table->names.get() &&
        !(record.names && table->names && record.names->list == table->names->list))
        return;
    for (size_t i = 0; i < element.size(); ++i) {
        const View &part = record.components[i].layout(), &column = table->components[i].layout();
        if (record.components[i].requires_grad() || part.device.is_cuda() || part.dtype != column.dtype ||
            part.rank() + 1 != column.rank() ||
            !std::equal(part.shape.begin(), part.shape.end(), column.shape.begin() + 1))
            return;
        std::byte* const place = column.data + row * part.bytes();
        if (part.contiguous)
            std::memcpy(place, part.data, part.bytes());
        else
            cpu::copy(View(part.shape, part.dtype, place), part);
    }
    element = {table, row};
}

/// The tables that several threads are filling. A template only so that other programs do not compile it.
template <class Mutex = SpinLock>
class SharedTables {
public:
    /// 0 if no batch follows.
    int64_t size = 0;

    /// The table for the elements from `index` on, of which the caller will make `count`.
    Ref<Record> claim(const Element& like, int64_t index, int64_t count) {
        const std::lock_guard lock(mutex_);
        const int64_t number = index / size;
        auto open =
            std::find_if(tables_.begin(), tables_.end(), [&](const Open& table) { return table.number == number; });
        if (open == tables_.end()) {
            // Errors leave tables that are never filled. One that is dropped too early only costs a copy.
            if (std::ssize(tables_) > 2 * get_num_threads()) tables_.erase(tables_.begin());
            open = tables_.insert(tables_.end(), {number, size, new_table(like, size, number > 0)});
        }
        Ref<Record> table = open->record;
        open->unclaimed -= count;
        if (open->unclaimed <= 0) tables_.erase(open);
        return table;
    }

private:
    struct Open {
        int64_t number, unclaimed;
        Ref<Record> record;
    };

    Mutex mutex_;
    std::vector<Open> tables_;
};

} // namespace reel::detail::pipeline
