// The definitions of channel.hpp.
#pragma once

#include <reel/summary/drawing.hpp>
#include <reel/summary/embedding.hpp>
#include <reel/summary/histogram.hpp>
#include <reel/summary/hparams.hpp>
#include <reel/summary/submit.hpp>

namespace reel::detail::board {

inline constexpr Kind scalar_kind{"summary::scalar", "scalar"}, text_kind{"summary::text", "text"};

REEL_BEGIN_OPS(Channel)

REEL_OP(Ref<Channel>) open_channel(const io::Path& folder, const summary::WriterOptions& options) {
    return Ref<Channel>(new Log<OnDemand>(folder.c_str(), options.flush_seconds));
}

REEL_OP(void) log_scalar(const Target& target, const Tensor& value) {
    if (value.numel() != 1)
        fail(scalar_kind.op, "\"", target.tag, "\" needs one number, but the shape is ", value.shape(),
             "; take its mean, or log a histogram");
    if (tracer && value.layout().literal)
        fail(scalar_kind.op, "a trace would keep the number of \"", target.tag,
             "\" for all its calls; log it outside the traced function, or make it a tensor argument");
    const auto write = [](auto& log, std::string_view tag, int64_t step, Tensors x) {
        const auto number = x[0]->item<float>();
        log.add(scalar_kind, tag, step, [&](Message& out) { out.real(field::Value::simple_value, number); });
    };
    submit<OnDemand>(scalar_kind.op, target, write, value);
}

REEL_OP(void) log_histogram(const Target& target, const Tensor& values) {
    const auto write = [](auto& log, std::string_view tag, int64_t step, Tensors x) {
        add_histogram(log, tag, step, *x[0]);
    };
    submit<OnDemand>(histogram_kind.op, target, write, values);
}

REEL_OP(void) log_parameters(const Target& target, const nn::Module& module) {
    for (const auto& [name, parameter] : module.named_parameters()) {
        const auto add = [&, &name = name](const char* group, const Deferred<Tensor, OnDemand>& values) {
            log_histogram({target.link, under(target.tag, group + name), target.step}, values);
        };
        add("parameters/", parameter.value());
        if (parameter.has_grad()) add("gradients/", parameter.grad());
    }
}

REEL_OP(void) log_images(const Target& target, const Tensor& x, bool is_batch, const summary::GridOptions& options) {
    const char* const op = is_batch ? "summary::images" : image_kind.op;
    const auto write = [op, options](auto& log, std::string_view tag, int64_t step, Tensors batch) {
        add_picture(log, tag, step, grid_of<OnDemand>(op, *batch[0], options));
    };
    submit<OnDemand>(op, target, write, as_image_batch<OnDemand>(op, x, is_batch, options.layout));
}

REEL_OP(void) log_text(const Target& target, std::string_view text) {
    const auto write = [shown = legible<OnDemand>(text, Controls::kept)](auto& log, std::string_view tag, int64_t step,
                                                                         Tensors) {
        log.add(text_kind, tag, step, [&](Message& out) {
            name_plugin<OnDemand>(out, "text");
            out.nested(field::Value::tensor, [&] {
                out.integer(field::Tensor::dtype, dt_string);
                out.bytes(field::Tensor::tensor_shape, "");
                out.bytes(field::Tensor::string_val, shown);
            });
        });
    };
    submit<OnDemand>(text_kind.op, target, write);
}

REEL_OP(void) log_embedding(const Target& target, const Tensor& points, const summary::EmbeddingOptions& options) {
    check_embedding(points, options);
    const auto write = [labels = options.labels](auto& log, std::string_view tag, int64_t step, Tensors x) {
        add_embedding(log, tag, step, *x[0], {labels, *x[1], *x[2]});
    };
    submit<OnDemand>(embedding_op, target, write, points, options.classes, options.images);
}

REEL_OP(void) log_hparams(const Ref<Channel>& channel, LeanSpan<const summary::HParam> settings) {
    refuse_in_trace(hparams_kind.op, "call it outside");
    if (auto& log = log_of<OnDemand>(hparams_kind.op, channel); !log.is_mute) add_hparams(log, settings);
}

REEL_OP(void) log_graph(const Ref<Channel>& channel, const Graph& graph) {
    constexpr const char* op = "summary::graph";
    refuse_in_trace(op, "call it outside");
    if (auto& log = log_of<OnDemand>(op, channel); !log.is_mute)
        log.add_graph(op, Drawing<OnDemand>(*graph.function()).graph_def());
}

REEL_OP(void) log_resume(const Target& target) {
    static constexpr const char* op = "summary::resume_from";
    submit<OnDemand>(op, target, [](auto& log, std::string_view, int64_t step, Tensors) { log.add_restart(op, step); });
}

REEL_OP(void) set_step(const Target& target) {
    submit<OnDemand>("summary::set_step", target,
                     [](auto& log, std::string_view, int64_t step, Tensors) { log.set_step(step); });
}

REEL_END_OPS(Channel)

} // namespace reel::detail::board
