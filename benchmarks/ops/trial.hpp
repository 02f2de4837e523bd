// One op on one case, ready to be timed.
#pragma once

#include "../timing.hpp"
#include "tensors.hpp"

#include <optional>

namespace bench {

struct Arguments {
    Tensor a, b, c, d;
    int64_t axis;
    library::Shape shape;
    DType dtype;
};

using Function = Tensor (*)(const Arguments&);

class Trial {
public:
    /// `pass` is "forward", "backward", which includes the forward pass, or "backward-alone".
    Trial(Function function, const Case& inputs, DType dtype, const std::string& pass)
        : function_(function), arguments_{{}, {}, {}, {}, inputs.axis, inputs.shape, dtype} {
        const std::array slots{&arguments_.a, &arguments_.b, &arguments_.c, &arguments_.d};
        for (size_t i = 0; i < inputs.inputs.size(); ++i) {
            Tensor& x = *slots.at(i);
            x = tensor_for(inputs.inputs[i], dtype, i);
            if (pass != "forward" && inputs.inputs[i].values.differentiable)
                trained_.push_back(x = library::trainable(x));
        }
        if (pass == "forward") forward_only_.emplace();
        const Tensor y = function_(arguments_);
        for (const Tensor* x : slots) is_view_ |= x->defined() && is_view_of(y, *x);
        if (!y.requires_grad()) return;
        upstream_ = tensor_for({extents_of(y)}, library::type_of(y), slots.size());
        if (pass == "backward-alone") recorded_ = y;
    }

    /// JSON. There are no results if a gradient is asked for and the op has none.
    std::string description() const {
        std::string results;
        if (forward_only_) results = description_of(forward());
        if (upstream_.defined())
            for (const Tensor& x : backward()) results += (results.empty() ? "" : ", ") + description_of(x);
        return R"({"view": )" + std::to_string(is_view_) + R"(, "results": [)" + results + "]}";
    }

    /// Seconds a call: the median over batches of calls that take `seconds` in all.
    double time(double seconds) {
        constexpr int batches = 10;
        const auto call = [&](int64_t) { forward_only_ ? void(forward()) : void(backward()); };
        // The process has been stopped, so its threads are asleep and its caches cold. A long call hardly notices.
        double estimate = timing::block(1, call);
        if (estimate > 4 * seconds) return estimate;
        for (int64_t count = 1; static_cast<double>(count) * estimate < seconds / 4; count *= 2)
            estimate = timing::block(count, call);
        const int64_t count = std::max<int64_t>(1, static_cast<int64_t>(seconds / batches / estimate));
        std::vector<double> times;
        double spent = 0;
        while (spent < seconds) spent += times.emplace_back(timing::block(count, call)) * static_cast<double>(count);
        return timing::median(times);
    }

private:
    Tensor forward() const { return materialised(function_(arguments_)); }

    std::vector<Tensor> backward() const {
        const bool alone = recorded_.defined();
        std::vector<Tensor> results =
            library::gradients(alone ? recorded_ : function_(arguments_), trained_, upstream_, alone);
        for (Tensor& gradient : results) gradient = materialised(std::move(gradient));
        return results;
    }

    Function function_;
    Arguments arguments_;
    std::vector<Tensor> trained_;
    Tensor upstream_, recorded_;
    std::optional<library::ForwardOnly> forward_only_;
    bool is_view_ = false;
};

} // namespace bench
