// The definitions of channel.hpp.
#pragma once

#include <reel/summary/embedding.hpp>
#include <reel/summary/histogram.hpp>
#include <reel/summary/hparams.hpp>
#include <reel/summary/submit.hpp>

namespace reel::detail::board {

inline constexpr Kind scalar_kind{"summary::scalar", "scalar"}, text_kind{"summary::text", "text"};

using Tensors = LeanSpan<const Tensor* const>;

REEL_BEGIN_OPS(Channel)

REEL_OP(Ref<Channel>) open_channel(const io::Path& folder, const summary::WriterOptions& options) {
    return Ref<Channel>(new Log<OnDemand>(folder.c_str(), options.flush_seconds));
}

REEL_OP(void) log_scalar(const Target& target, const Tensor& value) {
    if (value.numel() != 1)
        fail(scalar_kind.op, "\"", target.tag, "\" needs one number, but the shape is ", value.shape(),
             "; take its mean, or log a histogram");
    submit<OnDemand>(scalar_kind.op, target, std::array{&value}, [](auto& log, auto tag, int64_t step, Tensors x) {
        const auto number = x[0]->item<float>();
        log.add(scalar_kind, tag, step, [&](Message& out) { out.real(field::Value::simple_value, number); });
    });
}

REEL_OP(void) log_histogram(const Target& target, const Tensor& values) {
    submit<OnDemand>(histogram_kind.op, target, std::array{&values},
                     [](auto& log, auto tag, int64_t step, Tensors x) { add_histogram(log, tag, step, *x[0]); });
}

REEL_OP(void) log_parameters(const Target& target, const nn::Module& module) {
    for (const auto& [name, parameter] : module.named_parameters()) {
        const auto add = [&, &name = name](const char* group, const Deferred<Tensor, OnDemand>& values) {
            log_histogram({target.channel, under(target.tag, group + name), target.step}, values);
        };
        add("parameters/", parameter.value());
        if (parameter.has_grad()) add("gradients/", parameter.grad());
    }
}

REEL_OP(void) log_images(const Target& target, const Tensor& x, bool is_batch, const summary::GridOptions& options) {
    const char* const op = is_batch ? "summary::images" : image_kind.op;
    const Tensor batch = as_image_batch<OnDemand>(op, x, is_batch, options.layout);
    submit<OnDemand>(op, target, std::array{&batch}, [op, options](auto& log, auto tag, int64_t step, Tensors x) {
        add_picture(log, tag, step, grid_of<OnDemand>(op, *x[0], options));
    });
}

REEL_OP(void) log_text(const Target& target, std::string_view text) {
    submit<OnDemand>(text_kind.op, target, {},
                     [text = legible<OnDemand>(text, Controls::kept)](auto& log, auto tag, int64_t step, Tensors) {
                         log.add(text_kind, tag, step, [&](Message& out) {
                             name_plugin<OnDemand>(out, "text");
                             out.nested(field::Value::tensor, [&] {
                                 out.integer(field::Tensor::dtype, dt_string);
                                 out.bytes(field::Tensor::tensor_shape, "");
                                 out.bytes(field::Tensor::string_val, text);
                             });
                         });
                     });
}

REEL_OP(void) log_embedding(const Target& target, const Tensor& points, const summary::EmbeddingOptions& options) {
    check_embedding(points, options);
    submit<OnDemand>(embedding_op, target, std::array{&points, &options.classes, &options.images},
                     [labels = options.labels](auto& log, auto tag, int64_t step, Tensors x) {
                         add_embedding(log, tag, step, *x[0], {labels, *x[1], *x[2]});
                     });
}

REEL_OP(void) log_hparams(const Ref<Channel>& channel, LeanSpan<const summary::HParam> settings) {
    add_hparams(log_of<OnDemand>(hparams_kind.op, channel), settings);
}

REEL_OP(void) log_resume(const Target& target) {
    static constexpr const char* op = "summary::resume_from";
    submit<OnDemand>(op, target, {}, [](auto& log, auto, int64_t step, Tensors) {
        constexpr int start = 1;
        // Twice, since the Python loader takes the first of a run for its beginning.
        for (int i = 0; i < 2; ++i)
            log.add_event(op, step, [](Message& out) {
                out.nested(field::Event::session_log, [&] { out.integer(field::SessionLog::status, start); });
            });
    });
}

REEL_OP(void) set_step(const Target& target) {
    submit<OnDemand>("summary::set_step", target, {},
                     [](auto& log, auto, int64_t step, Tensors) { log.set_step(step); });
}

REEL_END_OPS(Channel)

} // namespace reel::detail::board
