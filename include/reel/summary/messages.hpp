// The parts of TensorBoard's protocol buffers that reel writes. The names are those of its .proto files.
#pragma once

#include <reel/io/protobuf.hpp>
#include <reel/io/utf8.hpp>

namespace reel::detail::board {

using Message = protobuf::Writer;

// clang-format off
namespace field {
struct Event { enum { wall_time = 1, step, file_version, graph_def, summary, session_log = 7 }; };
struct SessionLog { enum { status = 1 }; };
struct Summary { enum { value = 1 }; };
struct Value { enum { tag = 1, simple_value, image = 4, histo, tensor = 8, metadata }; };
struct Metadata { enum { plugin_data = 1 }; };
struct PluginData { enum { plugin_name = 1, content }; };
struct Histogram { enum { min = 1, max, num, sum, sum_squares, bucket_limit, bucket }; };
struct Image { enum { height = 1, width, colorspace, encoded_image_string }; };
struct Tensor { enum { dtype = 1, tensor_shape, string_val = 8 }; };
struct Shape { enum { dim = 2 }; };
struct Dim { enum { size = 1 }; };
struct MapEntry { enum { key = 1, value }; };
} // namespace field
// clang-format on

enum DataType {
    dt_float = 1,
    dt_double,
    dt_int32,
    dt_uint8,
    dt_string = 7,
    dt_int64 = 9,
    dt_bool,
    dt_bfloat16 = 14,
    dt_half = 19
};

/// For a summary that says itself which tab shows it.
REEL_ON_DEMAND void name_plugin(Message& value, std::string_view plugin, std::string_view content = {}) {
    value.nested(field::Value::metadata, [&] {
        value.nested(field::Metadata::plugin_data, [&] {
            value.bytes(field::PluginData::plugin_name, plugin);
            value.bytes(field::PluginData::content, content);
        });
    });
}

enum class Controls : bool { kept, escaped };

/// With "%FF" for each byte that is no part of a character: a loader gives up a message that is not UTF-8.
REEL_ON_DEMAND std::string legible(std::string_view text, Controls controls = Controls::escaped) {
    std::string result;
    for (size_t at = 0, valid_end = 0; at < text.size(); ++at) {
        if (at >= valid_end) valid_end = at + utf8_prefix(text.substr(at));
        const auto byte = static_cast<unsigned char>(text[at]);
        // Older standard libraries pass surrogates.
        if (byte == 0xED && at < valid_end && static_cast<unsigned char>(text[at + 1]) >= 0xA0) valid_end = at;
        if (at < valid_end && (controls == Controls::kept || (byte >= ' ' && byte != 0x7F)))
            result += text[at];
        else
            result.append({'%', "0123456789ABCDEF"[byte >> 4], "0123456789ABCDEF"[byte & 15]});
    }
    return result;
}

} // namespace reel::detail::board
