#pragma once

#include <reel/distributed/group.hpp>
#include <reel/distributed/replicas.hpp>

#include <sstream>

namespace reel::distributed {

/// While one lives, every `backward()` that reaches the model gives each rank the gradient of all ranks' batches
/// together, and leaves the buffers equal. The default generator draws differently on each rank. In a group of one it
/// does nothing.
///
/// A rank's gradient counts by the number of items that its loss averages over: elements, labels that are not ignored,
/// or whatever a sum is divided by. If the ranks differ and the loss does not show that number, `backward()` throws.
class DataParallel {
public:
    /// Checks that all ranks have the same model, and gives them rank 0's parameters and buffers. It covers those that
    /// the model has now; any other variable keeps this rank's own gradient.
    explicit DataParallel(const nn::Module& model, const DataParallelOptions& options = {})
        : DataParallel(model.named_parameters(), model.named_buffers(), parts_of(model), options) {}
    explicit DataParallel(const std::vector<Variable>& parameters, const DataParallelOptions& options = {})
        : DataParallel(numbered(parameters), {}, "", options) {}
    DataParallel(const DataParallel&) = delete;
    DataParallel& operator=(const DataParallel&) = delete;
    ~DataParallel() {
        if (is_shared()) detail::ranks::Replicas::remove(replica_);
    }

    const Group& group() const { return group_; }

    /// Says how many items the loss of the next `backward()` averages over. With 0, its gradient is left out.
    void weigh(double items) const { weigh(tensor(items)); }
    void weigh(const Tensor& items) const {
        if (items.numel() != 1) detail::fail("weigh", "needs a single number, but the shape is ", items.shape());
        if (replica_.options.reduce == Reduce::sum)
            detail::fail("weigh", "is for a mean, but the gradients are summed");
        const Tensor input = items.detach();
        detail::ranks::now_or_traced(replica_, untouched, {&input, 1}, [this](detail::LeanSpan<const Tensor> real) {
            const auto number = real[0].item<double>();
            if (!(number >= 0) || std::isinf(number))
                detail::fail("weigh", "the weight must be finite and not negative, but it is ", number);
            replica_.given_weight = number;
        });
    }

    class Accumulation {
    public:
        explicit Accumulation(int& open) : open_(++open) {}
        Accumulation(const Accumulation&) = delete;
        Accumulation& operator=(const Accumulation&) = delete;
        ~Accumulation() { --open_; }

    private:
        int& open_;
    };

    /// While the result lives, `backward()` adds to this rank's gradients and communicates nothing. The next one after
    /// that averages them all, and must come before the optimizer's step.
    [[nodiscard]] Accumulation accumulate() const {
        return Accumulation(detail::tracer ? replica_.accumulating_in_trace : replica_.accumulating);
    }

    /// In the place of `backward()`, on a rank that has no batch, or whose loss does not reach the model.
    void sit_out() const {
        if (!is_shared()) return;
        const bool is_local = detail::tracer && replica_.accumulating_in_trace > 0;
        detail::ranks::now_or_traced(replica_, untouched, {}, [this, is_local](auto) {
            replica_.given_weight = 0;
            replica_.begin({}, std::vector<bool>(replica_.parameters.size()), is_local, true);
        });
        detail::ranks::end_pass(replica_);
    }

    /// Gives all ranks the root's parameters and buffers, as after it alone has changed them.
    void broadcast(int root = 0) const {
        detail::refuse_in_trace("DataParallel::broadcast", "call it between steps");
        for (const auto& parameter : replica_.parameters)
            parameter.variable.assign(group_.broadcast(parameter.variable.value(), root));
        for (auto& shared : replica_.buffers) {
            shared.buffer.assign(group_.broadcast(shared.buffer.value(), root));
            if (is_shared()) shared.agreed = shared.buffer.value();
        }
    }

private:
    template <class T>
    using Named = std::vector<std::pair<std::string, T>>;
    static constexpr const char* name = detail::ranks::data_parallel;
    static constexpr auto untouched = detail::Effect::Variables::untouched;

    DataParallel(const Named<Variable>& parameters, const Named<nn::Buffer>& buffers, const std::string& parts,
                 const DataParallelOptions& options)
        : replica_(options) {
        detail::refuse_in_trace(name, "make it outside");
        if (options.reduce != Reduce::mean && options.reduce != Reduce::sum)
            detail::fail(name, "gradients are reduced by mean or sum");
        if (options.bucket_bytes < 1) detail::fail(name, "bucket_bytes must be positive, not ", options.bucket_bytes);
        std::string lines = detail::joined("the options ", options.reduce == Reduce::sum ? "sum" : "mean", " and ",
                                           options.bucket_bytes, " bytes\n");
        const auto describe = [&](const std::string& key, const Tensor& value, const std::string& remark) {
            lines += detail::joined(key, " of ", value.dtype(), " ", value.shape(),
                                    value.device().is_cuda() ? " on a GPU" : "", remark, "\n");
        };
        std::unordered_map<const detail::Node*, std::string> first_names;
        for (const auto& [key, variable] : parameters) {
            const auto [first, is_new] = first_names.try_emplace(&variable.leaf(), key);
            describe(key, variable.value(), is_new ? "" : ", tied to " + first->second);
            if (is_new) replica_.parameters.push_back({key, variable});
            replica_.leaves.insert(&variable.leaf());
        }
        for (const auto& [key, buffer] : buffers) {
            describe(key, buffer.value(), "");
            const bool is_statistic =
                is_floating(buffer.dtype()) && (key.ends_with("running_mean") || key.ends_with("running_var"));
            replica_.buffers.push_back({buffer, is_statistic});
        }
        // Not in place, since a model's handles cannot be assigned to.
        replica_.parameters = std::vector(replica_.parameters.rbegin(), replica_.parameters.rend());
        if (is_shared()) require_same_model(lines + parts);
        if (parameters.empty())
            detail::fail(name, "there are no parameters; a module lists only those registered with add()");
        if (!is_shared()) return;
        broadcast();
        detail::ranks::Replicas::add(replica_);
    }

    bool is_shared() const { return group_.size() > 1; }

    /// A line for each, so that layers without parameters are compared too.
    static std::string parts_of(const nn::Module& module, const std::string& prefix = "") {
        std::string lines;
        module.for_each_part([&](const std::string& key, const nn::Module& part) {
            lines += detail::joined(prefix, key, " of type ", detail::short_type_name(part.lineage().type.load()), "\n",
                                    parts_of(part, prefix + key + '.'));
        });
        return lines;
    }

    static Named<Variable> numbered(const std::vector<Variable>& parameters) {
        Named<Variable> named;
        for (const Variable& parameter : parameters)
            named.emplace_back(detail::joined("parameter ", named.size()), parameter);
        return named;
    }

    void require_same_model(const std::string& lines) const {
        detail::ranks::Turn(detail::ranks::Job::instance(), "the start of a DataParallel").agree();
        const auto digest = static_cast<int64_t>(std::hash<std::string>()(lines));
        const auto digests = group_.all_gather(tensor(digest)).to_vector<int64_t>();
        const auto [odd, usual] = detail::ranks::odd_one_out(digests);
        if (odd == usual) return;
        std::istringstream its(group_.broadcast(lines, odd)), theirs(group_.broadcast(lines, usual));
        std::string one, other;
        while (one == other) {
            if (!std::getline(its, one)) one = "nothing more";
            if (!std::getline(theirs, other)) other = "nothing more";
        }
        detail::fail(name, "rank ", odd, " has a different model: it has ", one, " where rank ", usual, " has ", other);
    }

    Group group_;
    mutable detail::ranks::Replica replica_;
};

} // namespace reel::distributed
