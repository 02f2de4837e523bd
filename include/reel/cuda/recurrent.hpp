// One layer of an LSTM or a GRU through cuDNN. The reserve holds the weights as cuDNN wants them, then cuDNN's own.
#pragma once

#include <reel/cuda/recurrent_plan.hpp>

#ifdef REEL_WITH_CUDNN
#include <reel/cuda/elementwise.hpp>

namespace reel::cuda {

using detail::RecurrentArrays;

/// What both passes need. x is contiguous, and y has its steps outermost.
class RecurrentPass {
public:
    RecurrentPass(const RecurrentLayer& layer, DType dtype, Device device)
        : layer_(layer), dtype_(dtype), device_(device),
          kept_(RecurrentPlan::of(layer, dtype, device, CudnnHandle(device))), plan_(*kept_) {}

    int64_t reserve_numel() const {
        return ceil_div(weight_bytes() + static_cast<int64_t>(plan_.reserve_bytes), size_of(dtype_));
    }

    void forward(const RecurrentArrays& values, std::byte* reserve) const {
        bool all_given = true;
        for_weights([&](int direction, int which) { all_given &= values.weights[direction][which] != nullptr; });
        if (!all_given) fill_zeros(bytes_at(reserve, plan_.weight_bytes));
        for_weights([&](int direction, int which) {
            if (std::byte* const given = values.weights[direction][which])
                copy(weight_at(reserve + plan_.offsets[direction][which], which), weight_at(given, which));
        });
        if (layer_.lengths) fill_zeros(View(layer_.output_numel(), dtype_, values.y, device_));
        const Working own(*this, values);
        call(plan_.forward,
             {own.lengths(), values.x->data, values.y, own.initial[0], values.last[0], own.initial[1], values.last[1],
              reserve, own.work.data(), plan_.reserve_bytes ? reserve + weight_bytes() : nullptr});
    }

    void backward(const RecurrentArrays& values, const RecurrentArrays& gradients, std::byte* reserve) const {
        // cuDNN overwrites its reserve, which another pass may still need.
        const ScratchView spent(ceil_div(static_cast<int64_t>(plan_.reserve_bytes), 4), i32, device_);
        copy(spent, View(spent.shape, i32, reserve + weight_bytes(), device_));
        const Scratch unwanted(device_, gradients.x ? 0 : values.x->bytes());
        if (gradients.x && layer_.lengths) fill_zeros(*gradients.x);
        const Working own(*this, values);
        call(plan_.backward_data,
             {own.lengths(), values.y, gradients.y, gradients.x ? gradients.x->data : unwanted.data(), own.initial[0],
              gradients.last[0], gradients.initial[0], own.initial[1], gradients.last[1], gradients.initial[1], reserve,
              own.work.data(), spent.data});

        bool any_wanted = false;
        for_weights([&](int direction, int which) { any_wanted |= gradients.weights[direction][which] != nullptr; });
        if (!any_wanted) return;
        const ScratchView sums(weight_bytes(), u8, device_);
        fill_zeros(sums);
        call(plan_.backward_weights,
             {own.lengths(), values.x->data, own.initial[0], values.y, sums.data, own.work.data(), spent.data});
        for_weights([&](int direction, int which) {
            if (std::byte* const wanted = gradients.weights[direction][which])
                copy(weight_at(wanted, which), weight_at(sums.data + plan_.offsets[direction][which], which));
        });
    }

private:
    /// The memory that a pass's calls take besides the layer's arrays.
    struct Working {
        Scratch work, uploaded_lengths, zeros;
        const std::byte* initial[2] = {};

        Working(const RecurrentPass& pass, const RecurrentArrays& values)
            : work(pass.device_, static_cast<int64_t>(pass.plan_.work_bytes)),
              uploaded_lengths(pass.device_, pass.layer_.lengths ? pass.layer_.batch * int64_t{sizeof(int)} : 0),
              zeros(pass.device_, pass.state_bytes()) {
            const std::vector<int>& given = pass.plan_.lengths;
            if (lengths())
                upload(pass.device_, uploaded_lengths.data(), reinterpret_cast<const std::byte*>(given.data()),
                       given.size() * sizeof(int));
            for (int s = 0; s < states_of(pass.layer_.cell); ++s)
                initial[s] = values.initial[s] ? values.initial[s] : zeros.data();
            if (std::ranges::count(initial, zeros.data()) > 0)
                fill_zeros(pass.bytes_at(zeros.data(), pass.state_bytes()));
        }
        const std::int32_t* lengths() const { return reinterpret_cast<const std::int32_t*>(uploaded_lengths.data()); }
    };

    void call(Routine& routine, std::initializer_list<const void*> pointers) const {
        one_for<Context>(device_).call({kept_, &routine}, pointers);
    }

    int64_t weight_bytes() const { return round_up(static_cast<int64_t>(plan_.weight_bytes), 256); }
    int64_t state_bytes() const { return layer_.state_numel() * size_of(dtype_); }
    View bytes_at(std::byte* data, size_t count) const { return {static_cast<int64_t>(count), u8, data, device_}; }
    View weight_at(std::byte* data, int which) const { return {layer_.weight_numel(which), dtype_, data, device_}; }

    void for_weights(const auto& f) const {
        for (int direction = 0; direction < layer_.directions; ++direction)
            for (int which = 0; which < detail::weights_per_direction; ++which) f(direction, which);
    }

    const RecurrentLayer& layer_;
    DType dtype_;
    Device device_;
    std::shared_ptr<RecurrentPlan> kept_;
    RecurrentPlan& plan_;
};

inline void recurrent_forward(const RecurrentLayer& layer, const RecurrentArrays& values, const View& reserve) {
    RecurrentPass(layer, reserve.dtype, reserve.device).forward(values, reserve.data);
}

inline void recurrent_backward(const RecurrentLayer& layer, const RecurrentArrays& values,
                               const RecurrentArrays& gradients, const View& reserve) {
    RecurrentPass(layer, reserve.dtype, reserve.device).backward(values, gradients, reserve.data);
}

} // namespace reel::cuda

#endif
