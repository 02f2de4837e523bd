// A short sequence gives the tiles too little work to wait for memory, and a head's rows lie too far apart for the
// processor to fetch ahead. So the work on one sequence fetches the next, each head its share.
#pragma once

#include <reel/base/attention.hpp>
#include <reel/cpu/gemm.hpp>
#include <reel/cpu/in_cache.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

template <class T>
class NextSequence : public Fetching<T> {
public:
    /// For task `task` of `tasks`, which go through the views' sequences in order.
    NextSequence(std::initializer_list<const View*> views, int64_t task, int64_t tasks) {
        const int64_t batch = (*views.begin())->shape[0], each = tasks / batch, next = task / each + 1;
        size_t count = 0;
        int64_t total = 0;
        const T* last = nullptr;
        for (const View* view : views) {
            const int64_t length = view->strides[0], row_step = std::abs(view->strides[2]);
            if (next == batch || length <= row_step) continue;
            const T* const first = view->as<T>() + next * length;
            if (last && std::abs(first - last) < row_step) continue; // queries, keys and values side by side
            const Range own = share(length, static_cast<int>(task % each), static_cast<int>(each));
            spans_[count++] = {first + own.begin, first + own.end};
            total += length;
            last = first;
        }
        if (total <= 2 * packed_b_bytes / int64_t{sizeof(T)}) this->spans = {spans_, count};
        this->pace /= 2;
    }
    NextSequence(const NextSequence&) = delete;
    NextSequence& operator=(const NextSequence&) = delete;

private:
    Span spans_[8];
};

} // namespace REEL_ARCH
} // namespace reel::cpu
