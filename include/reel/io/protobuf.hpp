// The wire format of protocol buffers, with no schema.
#pragma once

#include <reel/base/error.hpp>

namespace reel::detail::protobuf {

enum class Wire : std::uint8_t { varint, fixed64, delimited, start_group, end_group, fixed32 };

/// What starts a field.
constexpr uint64_t tag(int field, Wire wire) { return static_cast<uint64_t>(field) << 3 | static_cast<int>(wire); }

/// Goes through the fields of one message. Its errors name no op and no file; the caller adds those.
class Reader {
public:
    explicit Reader(std::string_view message) : next_(message.data()), end_(next_ + message.size()) {}

    bool at_end() const { return next_ == end_; }
    std::string_view rest() const { return {next_, end_}; }

    uint64_t varint() {
        if (next_ != end_ && !(*next_ & 0x80)) return *next_++;
        uint64_t value = 0;
        for (int shift = 0; shift < 64 && next_ != end_; shift += 7) {
            value |= static_cast<uint64_t>(*next_ & 0x7F) << shift;
            if (!(*next_++ & 0x80)) return value;
        }
        refuse("a number does not end");
    }
    /// The same, as it is stored.
    std::string_view varint_bytes() {
        const char* const start = next_;
        varint();
        return {start, next_};
    }
    std::string_view bytes(uint64_t count) {
        if (count > static_cast<uint64_t>(end_ - next_)) refuse("a field is longer than what holds it");
        next_ += count;
        return {next_ - count, count};
    }
    std::string_view delimited() { return bytes(varint()); }

    /// Passes over the value of a field whose tag has been read. The copy lets callers keep a reader in registers.
    void skip(uint64_t tag) { next_ = end_of_value(*this, tag); }

    [[noreturn, gnu::cold, gnu::noinline]] static void refuse(const char* why) { fail("not a protocol buffer", why); }

private:
    [[gnu::noinline]] static const char* end_of_value(Reader reader, uint64_t tag) {
        for (int64_t open_groups = 0;; tag = reader.varint()) {
            if (tag < 8 || tag > UINT32_MAX) refuse("a field's number is out of range");
            switch (static_cast<Wire>(tag & 7)) {
            case Wire::varint: reader.varint(); break;
            case Wire::fixed64: reader.bytes(8); break;
            case Wire::delimited: reader.delimited(); break;
            case Wire::start_group: ++open_groups; break;
            case Wire::end_group: --open_groups; break;
            case Wire::fixed32: reader.bytes(4); break;
            default: refuse("a field has an unknown wire type");
            }
            if (open_groups < 0) refuse("a group ends that never began");
            if (open_groups == 0) return reader.next_;
        }
    }

    const char *next_, *end_;
};

/// Calls `visit(bytes)` for each delimited field of that number.
template <class Visit>
void for_each_field(std::string_view message, int field, const Visit& visit) {
    for (Reader reader(message); !reader.at_end();) {
        if (const uint64_t found = reader.varint(); found == tag(field, Wire::delimited))
            visit(reader.delimited());
        else
            reader.skip(found);
    }
}

/// Appends fields to a string.
class Writer {
public:
    explicit Writer(std::string& message) : out_(message) {}

    void integer(int field, int64_t value) {
        varint(tag(field, Wire::varint));
        varint(value);
    }
    /// A float or a double.
    template <class T>
    void real(int field, T value) {
        static_assert(std::is_floating_point_v<T> && sizeof(T) <= 8);
        varint(tag(field, sizeof(T) == 4 ? Wire::fixed32 : Wire::fixed64));
        out_.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
    /// A string, or packed floats or doubles.
    void bytes(int field, std::string_view value) {
        varint(tag(field, Wire::delimited));
        varint(value.size());
        out_.append(value);
    }
    /// A message or packed integers, which `write()` appends.
    template <class Write>
    void nested(int field, const Write& write) {
        varint(tag(field, Wire::delimited));
        const size_t start = out_.size();
        write();
        char length[longest_varint];
        out_.insert(start, length, encode(out_.size() - start, length));
    }
    /// With no tag.
    void varint(uint64_t value) {
        char digits[longest_varint];
        out_.append(digits, encode(value, digits));
    }

private:
    static constexpr int longest_varint = 10;

    static size_t encode(uint64_t value, char* digits) {
        size_t count = 0;
        for (; value >= 0x80; value >>= 7) digits[count++] = static_cast<char>(value | 0x80);
        digits[count] = static_cast<char>(value);
        return count + 1;
    }

    std::string& out_;
};

} // namespace reel::detail::protobuf
