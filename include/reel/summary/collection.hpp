#pragma once

#include <reel/core/operand.hpp>
#include <reel/summary/channel.hpp>

namespace reel::summary {

/// What has a value that changes: a Variable, a Buffer, or a function that gives a tensor or a number. A Tensor never
/// changes, so pass `[&] { return loss; }`.
template <class T>
concept Source = std::same_as<T, Variable> || std::same_as<T, nn::Buffer> || std::invocable<const T&>;

/// Summaries that are declared once, under the name scope of that moment. `Writer::write` logs them all.
class Collection {
public:
    void scalar(std::string_view tag, const Source auto& source) {
        add(tag, [source](const auto& target) { log_scalar(target, *Operand(value_of(source)).get()); });
    }
    void histogram(std::string_view tag, const Source auto& source) {
        add(tag, [source](const auto& target) { log_histogram(target, value_of(source)); });
    }
    void image(std::string_view tag, const Source auto& source, const ImageOptions& options = {}) {
        add(tag, [source, grid = detail::board::grid_of_one(options)](const auto& target) {
            log_images(target, value_of(source), false, grid);
        });
    }
    void images(std::string_view tag, const Source auto& source, const GridOptions& options = {}) {
        add(tag, [source, options](const auto& target) { log_images(target, value_of(source), true, options); });
    }
    REEL_ON_DEMAND void parameters(const nn::Module& module) {
        add({}, [module](const auto& target) { log_parameters(target, module); }).tag = detail::scope_path();
    }

private:
    friend class Writer;

    struct Entry : detail::Counted {
        std::string tag;
        virtual ~Entry() = default;
        virtual void write(const detail::board::Target& target) const = 0;
        friend void destroy(Entry* entry) noexcept { delete entry; }
    };

    template <Source T>
    static auto value_of(const T& source) {
        if constexpr (std::invocable<const T&>)
            return source();
        else
            return source.value();
    }

    template <class Write>
    Entry& add(std::string_view tag, const Write& write) {
        struct Declared final : Entry {
            Write function;
            explicit Declared(const Write& write) : function(write) {}
            void write(const detail::board::Target& target) const override { function(target); }
        };
        entries_.push_back(detail::Ref<Entry>(new Declared(write)));
        entries_.back()->tag = detail::board::scoped(tag);
        return *entries_.back();
    }

    detail::LeanVector<detail::Ref<Entry>> entries_;
};

} // namespace reel::summary
