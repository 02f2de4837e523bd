// Moves the elements of contiguous tensors between the ranks, within a turn that they have agreed on.
#pragma once

#include <reel/distributed/nccl.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/clamp.hpp>
#include <reel/ops/compare.hpp>

#include <deque>

namespace reel::distributed {

enum class Reduce : std::uint8_t { sum, mean, min, max };

} // namespace reel::distributed

namespace reel::detail::ranks {

using distributed::Reduce;

/// MPI counts in `int`, so more goes in pieces. They also bound a reduction's working memory.
inline constexpr int64_t piece_bytes = 4 << 20;

/// A view of contiguous elements, from `offset` on.
inline Tensor part_of(const Tensor& x, int64_t offset, const Shape& shape) {
    const View& whole = x.layout();
    Ref<Array> part(
        new Array([&] { return View(shape, whole.dtype, whole.data + offset * size_of(whole.dtype), whole.device); }));
    part->share_memory_of(x.array());
    return Tensor(std::move(part));
}

inline Tensor uninitialised(const Shape& shape, const Tensor& like) {
    return Tensor(new_array(shape, like.dtype(), like.device()));
}

/// Fills `to` with the root's `from`.
inline void broadcast_into(const Tensor& to, const Tensor& from, int root, const Turn& turn) {
    const Job& job = Job::instance();
    const View &out = to.layout(), &in = from.layout();
    if (out.numel == 0) return;
    if (out.device.is_cuda()) {
        const Nccl& nccl = Nccl::of(out.device, turn);
        nccl.broadcast(job.rank == root ? in.data : out.data, out.data, out.bytes(), root);
        return nccl.rejoin();
    }
    if (job.rank == root && out.data != in.data) std::copy_n(in.data, out.bytes(), out.data);
    for (int64_t at = 0; at < out.bytes(); at += piece_bytes) {
        MPI_Request request = MPI_REQUEST_NULL;
        REEL_MPI(MPI_Ibcast, out.data + at, static_cast<int>(std::min(piece_bytes, out.bytes() - at)), MPI_BYTE, root,
                 job.control, &request);
        turn.wait_for(request);
    }
}

/// Fills `to` with each rank's `from` in turn, of which `counts` gives the elements.
inline void gather_into(const Tensor& to, const Tensor& from, const std::vector<int64_t>& counts, const Turn& turn) {
    const Job& job = Job::instance();
    std::vector<int> bytes, starts;
    const bool at_once = !to.device().is_cuda() && to.layout().bytes() <= piece_bytes;
    int64_t at = 0;
    for (int rank = 0; rank < job.size; at += counts[rank++]) {
        if (!at_once) broadcast_into(part_of(to, at, counts[rank]), from, rank, turn);
        bytes.push_back(static_cast<int>(counts[rank] * size_of(to.dtype())));
        starts.push_back(static_cast<int>(at * size_of(to.dtype())));
    }
    if (!at_once || at == 0) return;
    MPI_Request request = MPI_REQUEST_NULL;
    REEL_MPI(MPI_Iallgatherv, from.layout().data, bytes[job.rank], MPI_BYTE, to.layout().data, bytes.data(),
             starts.data(), MPI_BYTE, job.control, &request);
    turn.wait_for(request);
}

/// Of `total` and the `rows`, which have its size. A sum is made in the memory of `total` if nothing else holds that.
inline Tensor reduced(Tensor total, const Tensor& rows, Reduce how) {
    for (int64_t at = 0; at < rows.numel(); at += total.numel()) {
        const Tensor row = part_of(rows, at, total.shape());
        if (how == Reduce::min || how == Reduce::max)
            total = how == Reduce::min ? minimum(total, row) : maximum(total, row);
        else
            total += row;
    }
    return total;
}

/// Reductions that go on while the caller computes. MPI_Allreduce may round differently on each rank, so here one rank
/// reduces each element, always in the same order, and sends the result to all.
class Reductions {
public:
    explicit Reductions(const Turn& turn) : turn_(turn) {}
    Reductions(const Reductions&) = delete;
    Reductions& operator=(const Reductions&) = delete;
    ~Reductions() {
        if (!pieces_.empty()) end_job(joined("rank ", job_.rank, " threw while its memory was being sent"));
    }

    /// Gives the tensor that holds the result, over `divisor`, after `finish`. Nothing may read it until then.
    Tensor start(Tensor x, Reduce how, double divisor = 1) {
        if (x.numel() == 0) return x;
        if (x.device().is_cuda()) return start_on_gpu(std::move(x), how, divisor);
        Tensor result = x.array()->exclusive() ? x : uninitialised(x.shape(), x);
        const int64_t most = piece_bytes / size_of(x.dtype());
        for (int64_t at = 0; at < x.numel(); at += most) {
            const int64_t count = std::min(most, x.numel() - at);
            pieces_.push_back({part_of(x, at, count), part_of(result, at, count), how, divisor});
        }
        return result;
    }

    /// Does what can be done without waiting, and tells whether that was all. MPI moves data only while it is called.
    bool advance() {
        constexpr size_t most_under_way = 4;
        for (bool moved = true; moved;) {
            moved = false;
            for (; scattering_ < std::min(pieces_.size(), most_under_way); ++scattering_) scatter(pieces_[scattering_]);
            for (; gathering_ < scattering_ && has_finished(pieces_[gathering_].request); ++gathering_)
                gather(pieces_[gathering_]);
            for (; gathering_ > 0 && has_finished(pieces_.front().request); --gathering_, --scattering_, moved = true)
                pieces_.pop_front();
        }
        return pieces_.empty();
    }

    void finish() {
        // A wait for each piece, so that a long transfer is not taken for a stall.
        while (const size_t left = pieces_.size()) turn_.wait([&] { return advance() || pieces_.size() < left; });
        if (nccl_) nccl_->rejoin();
        on_gpu_.clear();
    }

private:
    struct Piece {
        Tensor from, to;
        Reduce how;
        double divisor;
        /// What the other ranks have of this rank's share.
        Tensor rows = {};
        /// In bytes: each rank's share of the piece, and its row.
        std::vector<int> sizes = {}, starts = {}, row_sizes = {}, row_starts = {};
        MPI_Request request = MPI_REQUEST_NULL;
    };

    void scatter(Piece& piece) const {
        const int64_t count = piece.from.numel(), width = size_of(piece.from.dtype());
        const int64_t own = share(count, job_.rank, job_.size).size();
        for (int rank = 0; rank < job_.size; ++rank) {
            const Range range = share(count, rank, job_.size);
            const int64_t moved = rank == job_.rank ? 0 : width, row = rank - (rank > job_.rank);
            piece.sizes.push_back(static_cast<int>(range.size() * moved));
            piece.starts.push_back(static_cast<int>(range.begin * width));
            piece.row_sizes.push_back(static_cast<int>(own * moved));
            piece.row_starts.push_back(static_cast<int>(row * own * width));
        }
        piece.rows = uninitialised(own * (job_.size - 1), piece.from);
        REEL_MPI(MPI_Ialltoallv, piece.from.layout().data, piece.sizes.data(), piece.starts.data(), MPI_BYTE,
                 piece.rows.layout().data, piece.row_sizes.data(), piece.row_starts.data(), MPI_BYTE, job_.scattering,
                 &piece.request);
    }

    void gather(Piece& piece) const {
        const Range own = share(piece.to.numel(), job_.rank, job_.size);
        const View place = piece.to.layout().narrowed(0, own.begin, own.size());
        const auto fill_from = [&](const View& x) {
            if (x.data != place.data) std::copy_n(x.data, place.bytes(), place.data);
        };
        fill_from(piece.from.layout().narrowed(0, own.begin, own.size()));
        // This array has no owner, so ops may overwrite it.
        Tensor total =
            reduced(Tensor(Ref<Array>(new Array([&] { return place; }))), std::exchange(piece.rows, {}), piece.how);
        if (piece.divisor != 1) total /= piece.divisor;
        fill_from(total.layout());
        piece.sizes[job_.rank] = static_cast<int>(place.bytes());
        REEL_MPI(MPI_Iallgatherv, MPI_IN_PLACE, 0, MPI_BYTE, piece.to.layout().data, piece.sizes.data(),
                 piece.starts.data(), MPI_BYTE, job_.gathering, &piece.request);
    }

    Tensor start_on_gpu(Tensor x, Reduce how, double divisor) {
        // NCCL's minimum and maximum drop a NaN, and it has no booleans.
        if (how == Reduce::min || how == Reduce::max || x.dtype() < i32) {
            const Tensor rows = uninitialised(x.numel() * job_.size, x);
            gather_into(rows, x, std::vector(job_.size, x.numel()), turn_);
            return reduced(part_of(rows, 0, x.shape()), part_of(rows, x.numel(), rows.numel() - x.numel()), how);
        }
        if (divisor != 1) x /= divisor;
        Tensor result = x.array()->exclusive() ? x : uninitialised(x.shape(), x);
        nccl_ = &Nccl::of(x.device(), turn_);
        nccl_->sum(x.layout(), result.layout());
        on_gpu_.push_back(std::move(x));
        return result;
    }

    const Job& job_ = Job::instance();
    const Turn& turn_;
    std::deque<Piece> pieces_;
    /// How many of the first pieces have started each half.
    size_t scattering_ = 0, gathering_ = 0;
    const Nccl* nccl_ = nullptr;
    std::vector<Tensor> on_gpu_;
};

} // namespace reel::detail::ranks
