// One rank's copy of a model, and the step in which its gradients are averaged with the others'.
#pragma once

#include <reel/distributed/buffers.hpp>
#include <reel/distributed/group.hpp>
#include <reel/distributed/shares.hpp>
#include <reel/nn/module.hpp>

#include <unordered_set>

namespace reel::distributed {

struct DataParallelOptions {
    /// `mean` is for a loss that averages over its batch. `sum` adds the ranks' gradients as they are.
    Reduce reduce = Reduce::mean;
    /// Gradients are sent once about this much of them is ready.
    int64_t bucket_bytes = 1 << 20;
};

} // namespace reel::distributed

namespace reel::detail::ranks {

inline constexpr const char* data_parallel = "DataParallel";

/// A backward pass calls `begin`, `take` for each gradient, and `end`; in a trace each of those is an effect.
class Replica {
public:
    struct Parameter {
        std::string name;
        Variable variable;
        /// Of the pass that is under way, until it is sent; whether that can still come; and whether it has come.
        Tensor gradient = {};
        bool is_awaited = false, is_reached = false;
        /// Whether the variable's gradient is this rank's alone: the sum of the held passes. An older one waits in
        /// `averaged`. If the passes differ in their items, `by_items` is the sum in which each counts by those.
        bool is_held = false;
        Tensor averaged = {}, by_items = {};
    };

    /// Last first, as gradients usually come.
    std::vector<Parameter> parameters;
    std::unordered_set<const Node*> leaves;
    std::vector<SharedBuffer> buffers;
    const distributed::DataParallelOptions options;
    /// For the next pass.
    std::optional<double> given_weight;
    /// How many scopes of `accumulate` are open: outside traces, and in the one that is being recorded.
    int accumulating = 0, accumulating_in_trace = 0;
    Lifeline lifeline;

    explicit Replica(const distributed::DataParallelOptions& chosen) : options(chosen) {}
    Replica(const Replica&) = delete;
    Replica& operator=(const Replica&) = delete;
    ~Replica() {
        // A pass threw, and MPI may still use its memory.
        if (step_ && step_->turn) std::ignore = step_.release();
    }

    /// `reached` marks the parameters that the pass may give a gradient. Unless it `leads`, it sends nothing before
    /// `end`.
    void begin(const std::function<Weight()>& read_weight, const std::vector<bool>& reached, bool is_local,
               bool leads) {
        if (step_ && step_->turn)
            fail(data_parallel, "an earlier backward() on rank ", job_.rank,
                 " threw or is still under way, so the ranks are out of step");
        const std::optional<double> given = std::exchange(given_weight, {});
        const Weight weight = given                           ? Weight{.items = *given}
                              : options.reduce == Reduce::sum ? Weight()
                                                              : read_weight();
        forget_cleared_passes();
        for (size_t i = 0; i < parameters.size(); ++i) {
            parameters[i].gradient = {};
            parameters[i].is_awaited = reached[i];
            parameters[i].is_reached = false;
        }
        step_ = std::make_unique<Step>();
        step_->weight = weight;
        step_->is_local = is_local || accumulating > 0;
        if (leads && !step_->is_local) announce();
    }

    /// `gradient` is undefined if there is none after all.
    void take(size_t position, Tensor gradient) {
        Parameter& parameter = parameters[position];
        parameter.is_awaited = false;
        // That of an empty batch may be NaN.
        if (step_->weight.items > 0) parameter.gradient = std::move(gradient);
        parameter.is_reached = parameter.gradient.defined();
        advance();
    }

    /// Sends what is ready, and never waits.
    void advance() {
        Step& step = *step_;
        if (!step.turn || (!step.shares && !read_reports()) || !step.shares->problem.empty()) return;
        for (; step.sent < step.buckets.size() && is_ready(step.buckets[step.sent]); ++step.sent)
            send(step.buckets[step.sent]);
        step.reductions->advance();
    }

    void end() {
        if (step_->is_local) return hold();
        if (!step_->turn) announce();
        Step& step = *step_;
        for (Parameter& parameter : parameters) parameter.is_awaited = false;
        step.turn->wait([&] { return step.shares || read_reports(); });
        const std::string problem = step.shares->problem;
        if (problem.empty()) {
            advance();
            const std::vector<int> first_ranks = exchange_marks();
            step.reductions->finish();
            store_gradients(first_ranks);
            even_out(buffers, {first_ranks.begin() + std::ssize(parameters), first_ranks.end()}, step.items,
                     *step.turn);
            held_ = {};
            last_items_ = std::move(step.items);
            ++steps_;
        }
        for (Parameter& parameter : parameters) parameter.gradient = {};
        step_.reset();
        if (!problem.empty()) fail(data_parallel, problem);
    }

    /// Reduces the ranks' losses as the last step did their gradients.
    Tensor combined(const Tensor& loss) const {
        if (last_items_.empty()) return loss;
        const Tensor all = distributed::Group().all_gather(reshape(loss, {1, 1}).to(Device::cpu()));
        const Tensor total = options.reduce == Reduce::sum ? sum(all) : weighted_mean(all, last_items_);
        return total.defined() ? reshape(total, loss.shape()).to(loss.device()) : loss;
    }

private:
    struct Bucket {
        std::vector<size_t> members;
        int64_t bytes = 0;
        Tensor result = {};
    };

    struct Step {
        Weight weight;
        bool is_local = false;
        std::optional<Turn> turn;
        std::optional<Reductions> reductions;
        std::optional<Shares> shares;
        /// Of each rank, in all its passes.
        std::vector<double> items;
        std::vector<Bucket> buckets;
        size_t sent = 0;
    };

    void announce() {
        uint64_t digest = 0;
        const auto note = [&](DType dtype, Device device, bool is_frozen) {
            digest = (digest + static_cast<uint64_t>(dtype) * 4 + (device.is_cuda() ? 2 : 0) + (is_frozen ? 1 : 0)) *
                     0x9E3779B97F4A7C15;
        };
        size_t trained = 0;
        std::vector<Bucket>& buckets = step_->buckets;
        for (size_t i = 0; i < parameters.size(); ++i) {
            const Variable& variable = parameters[i].variable;
            note(variable.dtype(), variable.device(), variable.is_frozen());
            if (variable.is_frozen()) continue;
            ++trained;
            const int64_t bytes = variable.numel() * size_of(variable.dtype());
            const auto takes_it = [&](const Bucket& bucket) {
                const Variable& other = parameters[bucket.members[0]].variable;
                return bucket.bytes + bytes <= options.bucket_bytes && other.dtype() == variable.dtype() &&
                       other.device() == variable.device();
            };
            if (buckets.empty() || !takes_it(buckets.back())) buckets.emplace_back();
            buckets.back().members.push_back(i);
            buckets.back().bytes += bytes;
        }
        for (const SharedBuffer& shared : buffers) note(shared.buffer.dtype(), shared.buffer.device(), false);
        Report report{step_->weight, held_};
        probe(report);
        step_->turn.emplace(job_,
                            joined("backward() of model ", number_, " (", trained, " parameters not frozen, digest ",
                                   digest >> 32, ")"),
                            report.numbers());
        step_->reductions.emplace(*step_->turn);
    }

    /// Each step looks at another parameter. Reading a GPU waits for it, so that happens less often.
    const Parameter& probed() const { return parameters[steps_ % parameters.size()]; }
    void probe(Report& report) const {
        const Tensor value = probed().variable.value();
        if (value.device().is_cuda() && steps_ % 101 != 0) return;
        for (const double x : part_of(value, 0, std::min<int64_t>(value.numel(), 32)).to_vector<double>()) {
            report.probe += x;
            report.probe_size += std::abs(x);
        }
    }

    bool read_reports() {
        Step& step = *step_;
        if (!step.turn->have_all_come()) return false;
        if (std::string problem = step.turn->disagreement(); !problem.empty()) {
            step.shares = Shares{.problem = std::move(problem)};
            return true;
        }
        std::vector<Report> reports;
        for (int rank = 0; rank < job_.size; ++rank) {
            reports.push_back(std::bit_cast<Report>(step.turn->numbers_of(rank)));
            step.items.push_back(reports.back().last.items + reports.back().held.items);
        }
        step.shares = options.reduce == Reduce::sum ? Shares() : shares_of(reports, job_.rank);
        // Hosts of different kinds may round an optimizer's step differently, which is no fault.
        const auto drifted = std::ranges::find_if(reports, [&](const Report& one) {
            return std::abs(one.probe - reports[0].probe) > 1e-3 * reports[0].probe_size + 1e-6;
        });
        if (drifted != reports.end())
            step.shares->problem = joined("rank ", drifted - reports.begin(), " holds other values of ", probed().name,
                                          " than rank 0; all ranks must load the same weights, or call broadcast(), "
                                          "and take the same steps at the same rate");
        return true;
    }

    bool is_ready(const Bucket& bucket) const {
        return std::ranges::none_of(bucket.members, [&](size_t i) { return parameters[i].is_awaited; });
    }

    void send(Bucket& bucket) {
        std::vector<Tensor> parts;
        parts.reserve(bucket.members.size());
        for (const size_t i : bucket.members) parts.push_back(flatten(contribution_of(parameters[i])));
        Tensor joined_parts = parts.size() == 1 ? std::move(parts[0]) : cat(parts);
        bucket.result = step_->reductions->start(std::move(joined_parts), Reduce::sum,
                                                 options.reduce == Reduce::sum ? 1 : job_.size);
    }

    Tensor contribution_of(Parameter& parameter) const {
        const Shares& shares = *step_->shares;
        Tensor total = std::move(parameter.gradient);
        if (total.defined() && shares.last != 1) total *= shares.last;
        if (parameter.is_held) {
            const bool has_own_sum = shares.is_by_items && parameter.by_items.defined();
            const double factor = shares.held * (shares.is_by_items && !has_own_sum ? held_.sample.items : 1);
            const Tensor held = has_own_sum ? parameter.by_items : parameter.variable.grad();
            add_to(total, factor == 1 ? held : held * factor);
        }
        return total.defined() ? std::move(total) : zeros_like(parameter.variable.value());
    }

    /// For each parameter the first rank that has a gradient, then for each buffer the first that has changed it; or
    /// -1.
    std::vector<int> exchange_marks() const {
        std::vector<int> marks;
        marks.reserve(parameters.size() + buffers.size());
        for (const Parameter& parameter : parameters)
            marks.push_back(parameter.is_reached || parameter.is_held ? job_.rank : job_.size);
        for (const SharedBuffer& shared : buffers) marks.push_back(shared.has_changed() ? job_.rank : job_.size);
        MPI_Request request = MPI_REQUEST_NULL;
        REEL_MPI(MPI_Iallreduce, MPI_IN_PLACE, marks.data(), static_cast<int>(marks.size()), MPI_INT, MPI_MIN,
                 job_.control, &request);
        step_->turn->wait([&] { return step_->reductions->advance(), has_finished(request); });
        std::ranges::replace(marks, job_.size, -1);
        return marks;
    }

    void store_gradients(const std::vector<int>& first_ranks) {
        for (const Bucket& bucket : step_->buckets) {
            int64_t at = 0;
            for (const size_t i : bucket.members) {
                Parameter& parameter = parameters[i];
                const Variable& variable = parameter.variable;
                Tensor total = part_of(bucket.result, at, variable.shape());
                at += total.numel();
                if (first_ranks[i] < 0) continue;
                const Tensor older = parameter.is_held ? parameter.averaged : Tensor(variable.leaf().gradient);
                variable.set_grad(older.defined() ? older + total : total);
                release(parameter);
            }
        }
    }

    /// Adds the pass to the variables' gradients, on this rank alone.
    void hold() {
        const Weight weight = std::exchange(step_, {})->weight;
        const bool items_differ = !weight.is_empty() && !held_.sample.is_empty() && weight.items != held_.sample.items;
        for (Parameter& parameter : parameters) {
            Leaf& leaf = parameter.variable.leaf();
            // Until now every pass in the plain sum had the items of the sample.
            if (items_differ && parameter.is_held && !parameter.by_items.defined())
                parameter.by_items = parameter.variable.grad() * held_.sample.items;
            if (!parameter.gradient.defined()) continue;
            if (parameter.by_items.defined()) parameter.by_items += parameter.gradient * weight.items;
            if (!std::exchange(parameter.is_held, true)) parameter.averaged = Tensor(std::move(leaf.gradient));
            write(leaf, Write::add_to_gradient, std::move(parameter.gradient));
        }
        held_.add(weight);
    }

    /// Follows `zero_grad`.
    void forget_cleared_passes() {
        bool held_any = false, holds_any = false;
        for (Parameter& parameter : parameters) {
            held_any |= parameter.is_held;
            if (!parameter.variable.leaf().gradient) release(parameter);
            holds_any |= parameter.is_held;
        }
        if (held_any && !holds_any) held_ = {};
    }

    static void release(Parameter& parameter) {
        parameter.is_held = false;
        parameter.averaged = parameter.by_items = {};
    }
    static void add_to(Tensor& total, const Tensor& x) { total.defined() ? total += x : total = x; }

    REEL_GLOBAL static int made_ = 0;

    Job& job_ = Job::instance();
    const int number_ = ++made_;
    HeldPasses held_;
    std::unique_ptr<Step> step_;
    size_t steps_ = 0;
    std::vector<double> last_items_;
};

} // namespace reel::detail::ranks
