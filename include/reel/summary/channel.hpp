// The way from a Writer to its file. There is a function for each kind of summary, so that a program compiles only
// those that it logs.
#pragma once

#include <reel/core/name_scope.hpp>
#include <reel/graph/graph.hpp>
#include <reel/io/path.hpp>
#include <reel/nn/module.hpp>
#include <reel/summary/options.hpp>
#include <reel/summary/step.hpp>

namespace reel::detail::board {

/// What every program knows of a Log.
struct Channel : Counted {
    virtual ~Channel() = default;
    virtual void flush() = 0;
    virtual void flush_or_report() noexcept = 0;
    virtual void close() = 0;
    /// Whether a parent process made it. Then its thread is not here to be stopped.
    virtual bool is_inherited() const = 0;

    friend void destroy(Channel* channel) noexcept {
        if (!channel->is_inherited()) delete channel;
    }
};

/// A writer's hold on its channel. A trace that logs is made anew when the writer is assigned to.
struct Link {
    Ref<Channel> channel;
    Lifeline lifeline = {};
};

/// Where a summary goes.
struct Target {
    const Link& link;
    /// With its scope.
    std::string_view tag;
    const summary::Step& step;
};

REEL_ON_DEMAND std::string under(std::string_view scope, std::string_view tag) {
    return std::string(scope).append(scope.empty() ? "" : "/").append(tag);
}
REEL_ON_DEMAND std::string scoped(std::string_view tag) { return under(scope_path(), tag); }

Ref<Channel> open_channel(const io::Path& folder, const summary::WriterOptions& options);
void log_scalar(const Target& target, const Tensor& value);
void log_histogram(const Target& target, const Tensor& values);
/// The tag is the scope of them all.
void log_parameters(const Target& target, const nn::Module& module);
void log_images(const Target& target, const Tensor& x, bool is_batch, const summary::GridOptions& options);
void log_text(const Target& target, std::string_view text);
void log_embedding(const Target& target, const Tensor& points, const summary::EmbeddingOptions& options);
void log_hparams(const Ref<Channel>& channel, LeanSpan<const summary::HParam> settings);
void log_graph(const Ref<Channel>& channel, const Graph& graph);
void log_resume(const Target& target);
void set_step(const Target& target);

inline summary::GridOptions grid_of_one(const summary::ImageOptions& options) {
    return {.columns = 1, .padding = 0, .layout = options.layout, .normalize = options.normalize};
}

} // namespace reel::detail::board
