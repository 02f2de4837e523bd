#pragma once

#include <reel/graph/trace.hpp>
#include <reel/summary/collection.hpp>

namespace reel::summary {

/// Writes one run for TensorBoard, into a folder that it makes. Tags take the current name scope. Tensors may have any
/// dtype, layout and device. Several threads may log at once. If the folder holds an earlier run, each tag goes on
/// from the first step that it is given, and its old points from there on are hidden.
/// In a traced function, a summary is written on every call, and its step is a traced tensor or the writer's own.
class Writer {
public:
    // The members are templates, so that only programs that log compile them.
    template <class Text = io::Path>
    explicit Writer(const Text& folder, const WriterOptions& options = {})
        : link_{detail::board::open_channel(folder, options)} {}
    Writer(Writer&&) = default;
    Writer& operator=(Writer other) noexcept {
        std::swap(link_, other.link_);
        return *this;
    }
    /// Flushes. If that fails, it says so on standard error.
    ~Writer() {
        if (link_.channel) link_.channel->flush_or_report();
    }

    /// A number, or a tensor or variable of one element. TensorBoard keeps it as f32.
    REEL_ON_DEMAND void scalar(std::string_view tag, const Operand& value, const Step& step = {}) const {
        detail::board::log_scalar({link_, scoped(tag), step}, *value.get());
    }
    /// NaN and infinities are left out, with one notice for each tag. With no value left, nothing is written.
    REEL_ON_DEMAND void histogram(std::string_view tag, const Tensor& values, const Step& step = {}) const {
        detail::board::log_histogram({link_, scoped(tag), step}, values);
    }
    /// Histograms named "parameters/fc1.weight", and "gradients/fc1.weight" where there is a gradient.
    REEL_ON_DEMAND void parameters(const nn::Module& module, const Step& step = {}) const {
        detail::board::log_parameters({link_, detail::scope_path(), step}, module);
    }
    /// [H, W], [C, H, W] or [H, W, C], with 1 to 4 channels. White is 1 for floats and booleans, and otherwise 255.
    REEL_ON_DEMAND void image(std::string_view tag, const Tensor& x, const Step& step = {},
                              const ImageOptions& options = {}) const {
        detail::board::log_images({link_, scoped(tag), step}, x, false, detail::board::grid_of_one(options));
    }
    /// A batch of such images, as one grid.
    REEL_ON_DEMAND void images(std::string_view tag, const Tensor& batch, const Step& step = {},
                               const GridOptions& options = {}) const {
        detail::board::log_images({link_, scoped(tag), step}, batch, true, options);
    }
    /// Markdown.
    REEL_ON_DEMAND void text(std::string_view tag, std::string_view text, const Step& step = {}) const {
        detail::board::log_text({link_, scoped(tag), step}, text);
    }
    /// [points, features], for the projector. Its files are written at once.
    REEL_ON_DEMAND void embedding(std::string_view tag, const Tensor& points, const Step& step = {},
                                  const EmbeddingOptions& options = {}) const {
        detail::board::log_embedding({link_, scoped(tag), step}, points, options);
    }
    /// The run's settings, once: `{{"lr", 0.1}, {"optimizer", "adam"}}`. Its scalars are shown beside them.
    REEL_ON_DEMAND void hparams(std::initializer_list<HParam> settings) const {
        log_hparams(link_.channel, {settings.begin(), settings.size()});
    }
    template <detail::ListOf<const HParam> List>
    void hparams(const List& settings) const {
        log_hparams(link_.channel, settings);
    }
    /// TensorBoard shows the last graph of a run.
    REEL_ON_DEMAND void graph(const Graph& graph) const { log_graph(link_.channel, graph); }
    /// That of a traced function, or of any function or module, for arguments like these. Nothing runs.
    template <class F, class... Arguments>
        requires(!std::is_same_v<std::decay_t<F>, Graph>)
    void graph(F&& function, const Arguments&... arguments) const {
        if constexpr (requires { function.trace_count(); })
            graph(function.graph(arguments...));
        else
            graph(trace(std::ref(function)), arguments...);
    }
    REEL_ON_DEMAND void write(const Collection& summaries, const Step& step = {}) const {
        for (const auto& entry : summaries.entries_) entry->write({link_, entry->tag, step});
    }

    /// The step of later summaries that are given none.
    REEL_ON_DEMAND void set_step(const Step& step) const { detail::board::set_step({link_, {}, step}); }
    /// Says that all points from this step on are void, whatever their tag and whoever wrote them.
    REEL_ON_DEMAND void resume_from(const Step& step) const { detail::board::log_resume({link_, {}, step}); }

    /// These throw if the disk refuses. So does the first summary after a failure in the background.
    void flush() const { channel("summary::flush").flush(); }
    void close() { channel("summary::close").close(); }

private:
    REEL_ON_DEMAND static std::string scoped(std::string_view tag) { return detail::board::scoped(tag); }

    detail::board::Channel& channel(const char* op) const {
        detail::refuse_in_trace(op, "call it outside");
        if (!link_.channel) detail::fail(op, "the writer was moved from");
        return *link_.channel;
    }

    detail::board::Link link_;
};

} // namespace reel::summary

#if REEL_DEFINITIONS
#include <reel/summary/kinds.hpp>
#endif
