#pragma once

#include <reel/summary/collection.hpp>

namespace reel::summary {

/// Writes one run for TensorBoard, into a folder that it makes. Tags take the current name scope. Tensors may have any
/// dtype, layout and device. Several threads may log at once. If the folder holds an earlier run, each tag goes on
/// from the first step that it is given, and its old points from there on are hidden.
class Writer {
public:
    // The members are templates, so that only programs that log compile them.
    template <class Text = io::Path>
    explicit Writer(const Text& folder, const WriterOptions& options = {})
        : channel_(detail::board::open_channel(folder, options)) {}
    Writer(Writer&&) = default;
    Writer& operator=(Writer other) noexcept {
        std::swap(channel_, other.channel_);
        return *this;
    }
    /// Flushes. If that fails, it says so on standard error.
    ~Writer() {
        if (channel_) channel_->flush_or_report();
    }

    /// A number, or a tensor or variable of one element. TensorBoard keeps it as f32.
    REEL_ON_DEMAND void scalar(std::string_view tag, const Operand& value, const Step& step = {}) const {
        detail::board::log_scalar({channel_, scoped(tag), step}, *value.get());
    }
    /// NaN and infinities are left out, with one notice for each tag. With no value left, nothing is written.
    REEL_ON_DEMAND void histogram(std::string_view tag, const Tensor& values, const Step& step = {}) const {
        detail::board::log_histogram({channel_, scoped(tag), step}, values);
    }
    /// Histograms named "parameters/fc1.weight", and "gradients/fc1.weight" where there is a gradient.
    REEL_ON_DEMAND void parameters(const nn::Module& module, const Step& step = {}) const {
        detail::board::log_parameters({channel_, detail::scope_path(), step}, module);
    }
    /// [H, W], [C, H, W] or [H, W, C], with 1 to 4 channels. White is 1 for floats and booleans, and otherwise 255.
    REEL_ON_DEMAND void image(std::string_view tag, const Tensor& x, const Step& step = {},
                              const ImageOptions& options = {}) const {
        detail::board::log_images({channel_, scoped(tag), step}, x, false, detail::board::grid_of_one(options));
    }
    /// A batch of such images, as one grid.
    REEL_ON_DEMAND void images(std::string_view tag, const Tensor& batch, const Step& step = {},
                               const GridOptions& options = {}) const {
        detail::board::log_images({channel_, scoped(tag), step}, batch, true, options);
    }
    /// Markdown.
    REEL_ON_DEMAND void text(std::string_view tag, std::string_view text, const Step& step = {}) const {
        detail::board::log_text({channel_, scoped(tag), step}, text);
    }
    /// [points, features], for the projector. Its files are written at once.
    REEL_ON_DEMAND void embedding(std::string_view tag, const Tensor& points, const Step& step = {},
                                  const EmbeddingOptions& options = {}) const {
        detail::board::log_embedding({channel_, scoped(tag), step}, points, options);
    }
    /// The run's settings, once: `{{"lr", 0.1}, {"optimizer", "adam"}}`. Its scalars are shown beside them.
    REEL_ON_DEMAND void hparams(std::initializer_list<HParam> settings) const {
        log_hparams(channel_, {settings.begin(), settings.size()});
    }
    template <detail::ListOf<const HParam> List>
    void hparams(const List& settings) const {
        log_hparams(channel_, settings);
    }
    REEL_ON_DEMAND void write(const Collection& summaries, const Step& step = {}) const {
        for (const auto& entry : summaries.entries_) entry->write({channel_, entry->tag, step});
    }

    /// The step of later summaries that are given none.
    REEL_ON_DEMAND void set_step(const Step& step) const { detail::board::set_step({channel_, {}, step}); }
    /// Says that all points from this step on are void, whatever their tag and whoever wrote them.
    REEL_ON_DEMAND void resume_from(const Step& step) const { detail::board::log_resume({channel_, {}, step}); }

    /// These throw if the disk refuses. So does the first summary after a failure in the background.
    void flush() const { channel("summary::flush").flush(); }
    void close() { channel("summary::close").close(); }

private:
    static std::string scoped(std::string_view tag) { return detail::board::scoped(tag); }

    detail::board::Channel& channel(const char* op) const {
        if (!channel_) detail::fail(op, "the writer was moved from");
        return *channel_;
    }

    detail::Ref<detail::board::Channel> channel_;
};

} // namespace reel::summary

#if REEL_DEFINITIONS
#include <reel/summary/kinds.hpp>
#endif
