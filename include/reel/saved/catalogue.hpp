// Every op that a graph can hold, with its check. An op that is added to the library needs a line here.
#pragma once

#include <reel/ops/activations.hpp>
#include <reel/ops/classify.hpp>
#include <reel/ops/dropout.hpp>
#include <reel/ops/embedding.hpp>
#include <reel/ops/index.hpp>
#include <reel/ops/logic.hpp>
#include <reel/ops/losses.hpp>
#include <reel/ops/math.hpp>
#include <reel/ops/pooling.hpp>
#include <reel/ops/products.hpp>
#include <reel/ops/sampling.hpp>
#include <reel/ops/scan.hpp>
#include <reel/ops/statistics.hpp>
#include <reel/saved/check_elements.hpp>
#include <reel/saved/check_fused.hpp>
#include <reel/saved/check_layers.hpp>
#include <reel/saved/check_moves.hpp>

#include <map>

namespace reel::detail::saved {

template <class OnDemand>
class Catalogue {
public:
    struct Entry {
        const Op* op;
        Check check;
    };

    /// By their ids.
    static const std::map<std::string, Entry>& ops();

private:
    void add(Check check, const auto&... ops) {
        for (const Op* op : {&ops...})
            if (!entries_.try_emplace(id_of(*op), op, check).second) fail(id_of(*op), "is the id of two ops");
    }
    /// Ops that run the maths.
    template <class Maths>
    void add_like(const auto&... ops) {
        add(check_elementwise<Maths::arity, Maths::typing>, ops...);
    }
    /// Each with the ops of its gradient.
    template <class... Maths>
    void add_maths() {
        (add_like<Maths>(elementwise_op<Maths>), ...);
        add_slopes<Maths...>();
    }
    template <class... Maths>
    void add_losses() {
        (add_loss<Maths>(loss_ops<Maths>), ...);
        add_slopes<Maths...>();
    }
    template <class Maths>
    void add_loss(const LossOps& ops) {
        add_like<Maths>(ops.each);
        add(check_summed_loss<Maths::arity>, ops.total);
    }

    template <class... Maths>
    void add_slopes() {
        (add_slopes_of<Maths>(static_cast<Maths*>(nullptr)), ...);
    }
    template <class Maths>
    void add_slopes_of(void*) {
        if constexpr (requires { typename Maths::Gradient; })
            if constexpr (!std::is_same_v<Maths, typename Maths::Gradient>) add_maths<typename Maths::Gradient>();
    }
    template <class Maths, size_t arity, Typing typing, Bending bending>
    void add_slopes_of(Formula<Maths, arity, typing, bending>*) {
        const auto add_for = [&]<class Input>(Input) {
            using Of = std::conditional_t<bending == Bending::curved, Slope<Maths, Input>, SteppedSlope<Maths, Input>>;
            add_maths<Of>();
        };
        add_for(First());
        if constexpr (Maths::tensors > 1 && !Maths::symmetric) add_for(Second());
        if constexpr (Maths::tensors > 2) add_for(Third());
    }

    void add_elementwise() {
        add_maths<Add, Sub, Mul, Div, Neg, Abs, Sign, Minimum, Maximum, Clamp, Lerp, Floor, Ceil, Round, Trunc>();
        add_maths<Equal, NotEqual, Less, LessOrEqual, Where, IsNan, IsInf, IsFinite, NanToNum>();
        add_maths<LogicalAnd, LogicalOr, LogicalXor, LogicalNot>();
        add_maths<BitwiseAnd, BitwiseOr, BitwiseXor, BitwiseNot, LeftShift, RightShift>();
        add_maths<Exp, Exp2, Expm1, Log, Log2, Log10, Log1p, Xlogy, Logaddexp, Erf, Erfc, Erfinv>();
        add_maths<Square, Sqrt, Rsqrt, Reciprocal, Hypot, Pow, Pow::ByBase, Pow::ByExponent, SmallPow,
                  SmallPow::ByBase>();
        add_maths<Sin, Cos, Tan, Asin, Acos, Atan, Atan2, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh>();
        add_maths<Sigmoid, LogSigmoid, Silu, Gelu, TanhGelu, Softplus, Mish, Elu, Selu>();
        add_maths<Relu, LeakyRelu, Hardsigmoid, Hardswish, Uniform, Normal, Bernoulli>();
        add_maths<ShareOfTies, SignedScale, EuclideanGradient, SignedPower, RaisedNorm>();
        add_maths<ProdGradient, VarianceGradient, LogSumExpGradient>();
        add_maths<SteppedSlope<Remainder, Second>, SteppedSlope<Fmod, Second>>();
        add_slopes<Between, Above, Below, Finite>();
        add_like<Square>(pow_2_op<>);
        add_like<Less>(greater_op<>, greater_or_equal_op<>, isclose_ops<>.exact);
        add_like<IsClose<true>>(isclose_ops<>.tolerant, isclose_ops<>.tolerant_of_nan);
        add_like<Clamp>(clamp_to_numbers_op<>, hardtanh_op<>, relu6_op<>);
        add_like<Maximum>(clamp_min_op<>, clamp_min_to_number_op<>, clamp_max_op<>, clamp_max_to_number_op<>);
        add_like<FloorDivide>(division_op<FloorDivide>, division_op<Remainder>, division_op<Fmod>);
        add(check_glu, glu_op<>, glu_gradient_op<>);
        add_losses<SquaredError, AbsoluteError, Huber<false>, Huber<true>, BinaryCrossEntropy, LogisticLoss,
                   Divergence>();
        add_loss<AbsoluteError>(sharp_l1_loss_ops<>);
        add_loss<DivergenceOfLogarithms>(log_target_kl_div_ops<>);
        add_slopes<DivergenceOfLogarithms>();
    }

    void add_reductions_and_draws() {
        add(check_reduction, sum_op, prod_op<>, max_op<>, amax_op<>, min_op<>, amin_op<>, argmax_op<>, argmin_op<>,
            any_op<>, all_op<>, count_nonzero_op<>, logsumexp_op<>);
        add(check_floating_reduction, floating_sum_op, norm_op<>, normalize_op<>, variance_op<false>, variance_op<true>,
            prod_part_op<cpu::Sum, Zero>, prod_part_op<cpu::Times, OneIfZero>);
        add(check_count_of_ties, count_ties_op<>);
        add(check_tied_median, tied_median_op<>);
        add(check_dots, dots_op<>);
        add(check_scan, cumsum_op<>, cumprod_op<>, recurrence_op<>);
        add(check_order, order_op<>);
        add(check_softmax, softmax_op<false>, softmax_op<true>, softmax_gradient_op<false>, softmax_gradient_op<true>);
        add(check_floating_draw, rand_op<>, randn_op<>);
        add(check_randint, randint_op<>);
        add(check_trunc_normal, trunc_normal_op<>);
        add(check_randperm, randperm_op<>);
        add(check_multinomial, multinomial_op<>, race_op<>);
        add(check_dropout, dropout_op<>);
    }

    void add_moves() {
        add(check_conversion, copy_op, cast_op);
        add(check_lay_out, ir::lay_out_op);
        add(check_by_rule, zeros_op, expand_op, broadcast_op);
        add(check_by_rule<OnDemand, 1>, triangle_op<false>, triangle_op<true>);
        add(check_by_front<OnDemand, reshape>, reshape_op);
        add(check_by_front<OnDemand, permute>, permute_op);
        add(check_stand_in, stand_in_op);
        add(check_join, cat_op, stack_op);
        add(check_one_hot, one_hot_op);
        add(check_flip, flip_op<>);
        add(check_roll, roll_op<>);
        add_pads<PadMode::constant, PadMode::reflect, PadMode::replicate, PadMode::circular>();
        add(check_window<false>, CutWindow::read_op, CutWindow::write_op, CutWindow::add_op);
        add(check_window<true>, DiagonalWindow::read_op, DiagonalWindow::write_op, DiagonalWindow::add_op);
        add(check_selection, gather_op<>, take_along_op<>, index_select_op<>, index_op<>, embedding_op<>, scatter_op<>,
            scatter_add_op<>, scatter_onto_zeros_op<>, index_add_op<>, set_op<>);
        add(check_repeating_set, set_repeating_op<>);
        add(check_padded_embedding, padded_embedding_op<>);
        add(check_positions, index_positions_op<>, set_positions_op<>);
        add(check_placing, place_op<Deferred<Placing, OnDemand>>);
        add(check_image_resize, image_resize_op<false>, image_resize_op<true>);
    }
    template <PadMode... modes>
    void add_pads() {
        (add(check_pad<modes>, pad_op<modes>), ...);
    }

    void add_layers() {
        add(check_product<OnDemand, matmul>, matmul_op<>);
        add(check_product<OnDemand, outer>, outer_op<>);
        add(check_linear, linear_op);
        add_convolutions<Unknown::x, Unknown::weights, Unknown::y>();
        add(check_resample, resample_op<>);
        add(check_max_pool, max_pool_op<>);
        add(check_max_pool_gradient, follow_maxima_op<>);
        add(check_cross_entropy<0>, cross_entropy_op, spell_out_op);
        add(check_cross_entropy<1>, cross_entropy_gradient_op);
        add(check_class_softmax, lean_softmax_op, lean_log_softmax_op);
        add(check_nll_loss, nll_loss_op<>, nll_loss_gradient_op<>);
        add(check_layer_norm, layer_norm_op<>, layer_norm_gradient_op<>);
        add(check_channel_norm, batch_norm_op<>, training_batch_norm_op<>, updating_batch_norm_op<>, group_norm_op<>);
        add(check_channel_norm_gradient, channel_norm_gradient_op<false>, channel_norm_gradient_op<true>);
        add(check_attention_dropout, attention_dropout_op<>);
        add_attention<false, true>();
        add_recurrences<Cell::lstm, Cell::gru>();
    }
    template <Unknown... unknowns>
    void add_convolutions() {
        (add(check_convolution<unknowns>, convolution_op<unknowns>), ...);
    }
    template <bool... packed>
    void add_attention() {
        (add(check_attention<packed>, FusedAttention<packed>::op, FusedAttention<packed>::gradient_op), ...);
    }
    template <Cell... cells>
    void add_recurrences() {
        (add(check_recurrent<cells>, recurrent_op<cells>), ...);
        (add(check_recurrent_gradient, recurrent_gradient_op<cells, 1>, recurrent_gradient_op<cells, 2>), ...);
    }

    std::map<std::string, Entry> entries_;
};

template <class OnDemand>
auto Catalogue<OnDemand>::ops() -> const std::map<std::string, Entry>& {
    static const std::map<std::string, Entry> all = [] {
        Catalogue catalogue;
        catalogue.add_elementwise();
        catalogue.add_reductions_and_draws();
        catalogue.add_moves();
        catalogue.add_layers();
        return std::move(catalogue.entries_);
    }();
    return all;
}

} // namespace reel::detail::saved
