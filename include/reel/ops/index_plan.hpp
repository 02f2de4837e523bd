// Takes an index apart: its positions, slices and new axes make a view, and its tensors then pick from that view.
#pragma once

#include <reel/core/index.hpp>
#include <reel/ops/shape.hpp>

#if REEL_DEFINITIONS
namespace reel::detail {

class IndexPlan {
public:
    struct Pick {
        const Tensor* tensor;
        /// The first axis of the view that it indexes.
        int axis;
    };

    /// Of the view.
    Sizes shape;
    /// Bits for the view's axes that are new, and for those that run backwards.
    uint32_t added = 0, reversed = 0;

    IndexPlan(const char* op, const Shape& indexed, LeanSpan<const TensorIndex> index) : op_(op), indexed_(indexed) {
        int64_t used = 0, ellipses = 0;
        for (const TensorIndex& entry : index) {
            used += axes_used(entry);
            ellipses += entry.kind == Kind::remaining_axes;
        }
        if (ellipses > 1) fail(op, "an index has at most one ellipsis, not ", ellipses);
        if (used > indexed.rank()) fail(op, "the index is for ", used, " axes, but the shape is ", indexed);
        for (const TensorIndex& entry : index) {
            switch (entry.kind) {
            case Kind::position: add_cut(select_cut(op, indexed, axis_++, entry.position)); break;
            case Kind::slice: add_slice(entry.slice); break;
            case Kind::added_axis: add_axis(); break;
            case Kind::remaining_axes: keep(indexed.rank() - used); break;
            case Kind::tensor: add_pick(entry.tensor); break;
            }
        }
        keep(indexed.rank() - axis_);
    }

    /// The last axis first, so that a cut which drops its axis does not renumber those still to come.
    LeanSpan<const Cut> cuts() const { return LeanSpan<const Cut>(cuts_).subspan(first_cut_); }
    LeanSpan<const Pick> picks() const { return {picks_, pick_count_}; }
    bool view_is_whole() const { return cuts().empty() && !added && !reversed; }

private:
    using Kind = TensorIndex::Kind;

    static int axes_used(const TensorIndex& entry) {
        if (entry.kind == Kind::tensor) return entry.tensor.dtype() == boolean ? entry.tensor.rank() : 1;
        return entry.kind == Kind::position || entry.kind == Kind::slice;
    }

    void append(int64_t size) {
        require_rank_fits(op_, shape.rank() + 1);
        shape.push_back(size);
    }
    void keep(int64_t axes) {
        for (; axes > 0; --axes) append(indexed_[axis_++]);
    }
    void add_axis() {
        added |= 1U << shape.rank();
        append(1);
    }
    void add_cut(Cut cut) { cuts_[--first_cut_] = cut; }

    void add_slice(const Slice& slice) {
        if (slice.step == 0) fail(op_, "the step of a slice must not be 0");
        const int64_t length = indexed_[axis_], step = std::max(slice.step, -max_elements);
        // Walking backwards, position i is where position ~i is in the mirrored axis.
        const auto bound = [&](std::optional<int64_t> given, int64_t otherwise) {
            return !given ? otherwise : step > 0 ? *given : ~*given;
        };
        Cut cut = slice_cut(axis_++, length, bound(slice.start, 0), bound(slice.stop, length), std::abs(step));
        if (step < 0 && cut.count > 0) cut.start = length - 1 - cut.start - (cut.count - 1) * cut.step;
        if (step < 0 && cut.count > 1) reversed |= 1U << shape.rank();
        if (cut.count < length) add_cut(cut);
        append(cut.count);
    }

    void add_pick(const Tensor& tensor) {
        const Pick pick{&tensor, shape.rank()};
        if (tensor.dtype() != boolean) {
            if (tensor.dtype() != i64 && tensor.dtype() != i32)
                fail(op_, "a tensor in an index must be i64, i32 or boolean, not ", tensor.dtype());
            keep(1);
        } else if (tensor.rank() == 0) {
            add_axis();
        } else {
            if (!std::equal(tensor.shape().begin(), tensor.shape().end(), indexed_.begin() + axis_))
                fail(op_, "a mask of shape ", tensor.shape(), " does not match ", indexed_, " from axis ", axis_);
            keep(tensor.rank());
        }
        picks_[pick_count_++] = pick;
    }

    const char* op_;
    const Shape& indexed_;
    Cut cuts_[max_rank];
    Pick picks_[max_rank];
    size_t first_cut_ = max_rank, pick_count_ = 0;
    int axis_ = 0;
};

} // namespace reel::detail
#endif
