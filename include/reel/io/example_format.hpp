// tf.train.Example on the wire:
//   Example {1: Features}   Features {1: repeated Entry}   Entry {1: key, 2: Feature}
//   Feature {one of 1: bytes list, 2: float list, 3: int64 list}   a list {1: repeated value}
#pragma once

#include <reel/io/protobuf.hpp>

#include <bit>
#include <cstring>

namespace reel::detail::example {

using protobuf::for_each_field;
using protobuf::tag;
using protobuf::Wire;

inline constexpr int features_field = 1, entry_field = 1, key_field = 1, feature_field = 2, values_field = 1;

/// The field numbers in a Feature. One that has no list counts as missing.
enum class Kind : std::uint8_t { none, bytes, floats, integers };

constexpr const char* name_of(Kind kind) {
    return kind == Kind::bytes ? "byte strings" : kind == Kind::floats ? "floats" : "int64 values";
}

struct List {
    Kind kind = Kind::none;
    std::string_view message;
};

/// Finds the lists of a record. They are valid as long as the record is, and until the next scan.
class Scanner {
public:
    /// Calls `visit(key, list)` for each entry. Of those with one key, the last counts.
    template <class Visit>
    void scan(std::string_view record, const Visit& visit) {
        merged_.clear();
        record_bytes_ = record.size();
        for_each_field(record, features_field, [&](std::string_view features) {
            for_each_field(features, entry_field, [&](std::string_view entry) {
                std::string_view key;
                List list;
                for (protobuf::Reader reader(entry); !reader.at_end();) {
                    switch (const uint64_t found = reader.varint()) {
                    case tag(key_field, Wire::delimited): key = reader.delimited(); break;
                    case tag(feature_field, Wire::delimited): merge_feature(list, reader.delimited()); break;
                    default: reader.skip(found);
                    }
                }
                visit(key, list);
            });
        });
    }

private:
    /// A list adds to one of its own kind, and replaces one of another.
    void merge_feature(List& list, std::string_view feature) {
        for (protobuf::Reader reader(feature); !reader.at_end();) {
            const uint64_t found = reader.varint();
            const auto kind = static_cast<Kind>(found >> 3 & 3);
            if (kind == Kind::none || found != tag(static_cast<int>(kind), Wire::delimited)) {
                reader.skip(found);
                continue;
            }
            const std::string_view message = reader.delimited();
            list = {kind, kind == list.kind ? concatenated(list.message, message) : message};
        }
    }

    [[gnu::cold, gnu::noinline]] std::string_view concatenated(std::string_view first, std::string_view second) {
        // No byte of the record is copied twice, so earlier results never move.
        if (merged_.capacity() < record_bytes_) merged_.reserve(record_bytes_);
        if (first.data() + first.size() != merged_.data() + merged_.size()) merged_.append(first);
        merged_.append(second);
        return std::string_view(merged_).substr(merged_.size() - first.size() - second.size());
    }

    std::string merged_;
    size_t record_bytes_ = 0;
};

/// Calls `visit(bytes)` for each run of numbers in a list: many if they are packed, and otherwise one.
template <class Visit>
void for_each_run(List list, const Visit& visit) {
    const bool floats = list.kind == Kind::floats;
    for (protobuf::Reader reader(list.message); !reader.at_end();) {
        const uint64_t found = reader.varint();
        if (found == tag(values_field, Wire::delimited))
            visit(reader.delimited());
        else if (found == tag(values_field, floats ? Wire::fixed32 : Wire::varint))
            visit(floats ? reader.bytes(sizeof(float)) : reader.varint_bytes());
        else
            reader.skip(found);
    }
}

/// Each has one byte whose top bit is clear.
inline int64_t count_varints(std::string_view run) {
    int64_t count = 0;
    for (uint64_t word = 0; run.size() >= sizeof word; run.remove_prefix(sizeof word)) {
        std::memcpy(&word, run.data(), sizeof word);
        count += std::popcount(~word & 0x8080808080808080);
    }
    for (const char byte : run) count += !(byte & 0x80);
    return count;
}

inline int64_t count_numbers(List list) {
    int64_t count = 0;
    for_each_run(list, [&](std::string_view run) {
        if (list.kind == Kind::floats && run.size() % sizeof(float)) protobuf::Reader::refuse("a float is cut short");
        count += list.kind == Kind::floats ? std::ssize(run) / int64_t{sizeof(float)} : count_varints(run);
    });
    return count;
}

inline int64_t count_strings(List list) {
    int64_t count = 0;
    for_each_field(list.message, values_field, [&](std::string_view) { ++count; });
    return count;
}

/// `into` has room for `count_numbers(list)` of them.
inline void read_numbers(List list, std::byte* into) {
    for_each_run(list, [&](std::string_view run) {
        if (list.kind == Kind::floats) {
            into += run.copy(reinterpret_cast<char*>(into), run.size());
            return;
        }
        auto* next = reinterpret_cast<uint64_t*>(into);
        for (protobuf::Reader reader(run); !reader.at_end();) *next++ = reader.varint();
        into = reinterpret_cast<std::byte*>(next);
    });
}

/// A record without the zeros that a padded batch puts after it. No field starts with a zero.
inline std::string_view without_padding(std::string_view row) {
    protobuf::Reader reader(row);
    while (!reader.at_end() && reader.rest()[0] != 0) reader.skip(reader.varint());
    const std::string_view padding = reader.rest();
    const bool zeros = padding.size() < 2 || padding.substr(1) == padding.substr(0, padding.size() - 1);
    return zeros ? row.substr(0, row.size() - padding.size()) : row;
}

/// Appends an entry, whose list `write_values()` fills.
template <class Write>
void write_entry(protobuf::Writer& out, std::string_view key, Kind kind, const Write& write_values) {
    out.nested(entry_field, [&] {
        out.bytes(key_field, key);
        out.nested(feature_field, [&] { out.nested(static_cast<int>(kind), write_values); });
    });
}

} // namespace reel::detail::example
