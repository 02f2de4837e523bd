#pragma once

#include <reel/core/apply.hpp>
#include <reel/core/creation.hpp>
#include <reel/core/effect.hpp>
#include <reel/core/primitives.hpp>
#include <reel/distributed/transfers.hpp>

namespace reel::distributed {

/// A handle to all the processes that mpirun or srun has started. Without a launcher it is a group of one, and MPI is
/// never started. The first one joins the job, and cuts `get_num_threads()` to this rank's share of its host.
///
/// All ranks must call the same collectives in the same order, from one thread at a time. If they do not, each throws
/// an error that names the rank. Every rank gets the same bits. Collectives have no gradient.
class Group {
public:
    int rank() const { return job_->rank; }
    int size() const { return job_->size; }
    /// Among the ranks on this host.
    int local_rank() const { return job_->local_rank; }
    int local_size() const { return job_->local_size; }

    /// This rank's GPU: that of its local rank, or the only one that it is shown.
    Device gpu() const {
        const int count = cuda::device_count();
        if (count > 1 && count < local_size())
            detail::fail("gpu", local_size(), " ranks share a host with ", count, " GPUs; start one rank for each GPU");
        return Device::cuda(count > 1 ? local_rank() : 0);
    }

    /// Elementwise, in the dtype of `x`.
    [[nodiscard]] Tensor all_reduce(const Tensor& x, Reduce how = Reduce::sum) const {
        require_constant("all_reduce", x);
        if (how > Reduce::max) detail::fail("all_reduce", "the reduction must be sum, mean, min or max");
        if (how == Reduce::mean && !is_floating(x.dtype()))
            detail::fail("all_reduce", "a mean needs floating-point numbers, not ", x.dtype(),
                         "; convert with .to(f32)");
        return collectively("all_reduce", x, [job = job_, how](const Tensor& own) {
            constexpr const char* names[] = {"sum", "mean", "min", "max"};
            Turn turn(*job,
                      detail::joined("all_reduce(", names[static_cast<int>(how)], ") of ", kind_of(own, own.shape())));
            turn.agree();
            detail::ranks::Reductions reductions(turn);
            const Tensor result = reductions.start(contiguous(own.to(detail::working_dtype(own.dtype()))), how,
                                                   how == Reduce::mean ? job->size : 1);
            reductions.finish();
            return result.to(own.dtype());
        });
    }

    /// The root's `x`. The others' must have its shape and dtype.
    [[nodiscard]] Tensor broadcast(const Tensor& x, int root = 0) const {
        require_constant("broadcast", x);
        require_rank(root);
        return collectively("broadcast", x, [job = job_, root](const Tensor& own) {
            Turn turn(*job, detail::joined("broadcast from rank ", root, " of ", kind_of(own, own.shape())));
            turn.agree();
            Tensor result = job->rank == root ? contiguous(own) : detail::ranks::uninitialised(own.shape(), own);
            detail::ranks::broadcast_into(result, result, root, turn);
            return result;
        });
    }
    /// The root's text, of any length.
    [[nodiscard]] std::string broadcast(const std::string& text, int root = 0) const {
        require_rank(root);
        const std::string_view sent = rank() == root ? text : std::string_view();
        const auto bytes =
            all_gather(tensor(std::vector<std::uint8_t>(sent.begin(), sent.end()))).to_vector<std::uint8_t>();
        return {bytes.begin(), bytes.end()};
    }

    /// The ranks' tensors in their order, joined along the first axis, whose size may differ. Scalars give a vector.
    [[nodiscard]] Tensor all_gather(const Tensor& x) const {
        require_constant("all_gather", x);
        if (detail::tracer)
            detail::fail("all_gather", "cannot be traced, since the result's shape depends on the other ranks");
        Tensor own = x.rank() == 0 ? reshape(x.detach(), 1) : x.detach();
        if (size() == 1) return own;
        const Shape row = own.shape().erased(0);
        Turn turn(*job_, "all_gather of rows of " + kind_of(own, row), {static_cast<double>(own.size(0))});
        turn.agree();
        const int64_t row_elements = detail::View(row, own.dtype()).numel;
        int64_t rows = 0;
        std::vector<int64_t> counts;
        for (int other = 0; other < size(); ++other) {
            const auto its_rows = static_cast<int64_t>(turn.numbers_of(other)[0]);
            rows += its_rows;
            counts.push_back(its_rows * row_elements);
        }
        Tensor result = detail::ranks::uninitialised(row.inserted(0, rows), own);
        detail::ranks::gather_into(result, contiguous(own), counts, turn);
        return result;
    }

    /// Returns once all ranks have called it. It does not wait for a GPU.
    void barrier() const {
        if (size() == 1) return;
        const auto meet = [job = job_](detail::LeanSpan<const Tensor>) { Turn(*job, "barrier").agree(); };
        detail::tracer ? detail::run_on_every_call("barrier", untouched, nullptr, {}, meet) : meet({});
    }

    /// For how long this rank waits. At first both are REEL_TIMEOUT, if the environment has that.
    Timeouts timeouts() const { return job_->timeouts; }
    void set_timeouts(const Timeouts& limits) const {
        detail::ranks::Job::require_valid(limits);
        job_->timeouts = limits;
    }

private:
    using Turn = detail::ranks::Turn;
    static constexpr auto untouched = detail::Effect::Variables::untouched;

    static void require_constant(const char* op, const Tensor& x) {
        if (x.requires_grad() && detail::recording)
            detail::fail(op, "has no gradient; detach its input, or call it under NoGrad");
        if (x.is_traced() && !detail::tracer) detail::refuse_escaped(op);
    }
    void require_rank(int root) const {
        if (root < 0 || root >= size()) detail::fail("broadcast", "there is no rank ", root, " in a group of ", size());
    }
    static std::string kind_of(const Tensor& x, const Shape& shape) {
        return detail::joined(x.dtype(), " ", shape, x.device().is_cuda() ? " on a GPU" : "");
    }

    /// `f(x)`, now or on every call of a trace. That is contiguous, and otherwise like `x`.
    Tensor collectively(const char* name, const Tensor& x, const std::function<Tensor(const Tensor&)>& f) const {
        if (size() == 1) return x.detach();
        if (!detail::tracer) return f(x.detach());
        const detail::View result(x.shape(), x.dtype(), nullptr, x.device());
        return detail::run_on_every_call(
            name, untouched, nullptr, {&x, 1}, [f](detail::LeanSpan<const Tensor> real) { return f(real[0]); },
            &result);
    }

    detail::ranks::Job* job_ = &detail::ranks::Job::instance();
};

} // namespace reel::distributed
