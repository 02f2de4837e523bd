// A run's settings, for the hparams tab. There is no list of the experiment's settings and metrics: TensorBoard would
// keep that of one run for all, and without one it gathers them from every run.
#pragma once

#include <reel/summary/log.hpp>
#include <reel/summary/options.hpp>

#include <cmath>

namespace reel::detail::board {

inline constexpr Kind hparams_kind{"summary::hparams", "hparams"};

// clang-format off
namespace field {
struct HParamsPluginData { enum { session_start_info = 3 }; };
struct SessionStartInfo { enum { hparams = 1, start_time_secs = 5 }; };
struct JsonValue { enum { number_value = 2, string_value, bool_value }; };
} // namespace field
// clang-format on

REEL_ON_DEMAND void write_setting(Message& value, const summary::HParam& setting) {
    using enum summary::HParam::Type;
    if (setting.type == boolean) return value.integer(field::JsonValue::bool_value, setting.number != 0);
    if (setting.type == text) return value.bytes(field::JsonValue::string_value, legible(setting.text));
    // The tab speaks JSON, where one such number would fail the whole table.
    if (!std::isfinite(setting.number)) return value.bytes(field::JsonValue::string_value, joined(setting.number));
    value.real(field::JsonValue::number_value, setting.number);
}

template <class Log>
void add_hparams(Log& log, LeanSpan<const summary::HParam> settings) {
    constexpr std::string_view tag = "_hparams_/session_start_info";
    if (log.has(hparams_kind, tag))
        fail(hparams_kind.op, "TensorBoard keeps only a run's first settings; give them all in one call, or use "
                              "another folder");
    std::string content;
    Message data(content);
    data.nested(field::HParamsPluginData::session_start_info, [&] {
        for (const summary::HParam& setting : settings)
            data.nested(field::SessionStartInfo::hparams, [&] {
                data.bytes(field::MapEntry::key, legible(setting.name));
                data.nested(field::MapEntry::value, [&] { write_setting<Log>(data, setting); });
            });
        data.real(field::SessionStartInfo::start_time_secs, static_cast<double>(std::time(nullptr)));
    });
    log.add(hparams_kind, tag, 0, [&](Message& value) {
        name_plugin(value, "hparams", content);
        value.nested(field::Value::tensor, [&] {
            value.integer(field::Tensor::dtype, dt_float);
            // Of shape [0].
            value.nested(field::Tensor::tensor_shape, [&] { value.bytes(field::Shape::dim, ""); });
        });
    });
}

} // namespace reel::detail::board
