// The entropy coding of a sequential JPEG scan (ITU-T T.81, F.2.2). It is most of the time that decoding takes, so one
// look-up gives up to two coefficients, with their values.
#pragma once

#include <reel/runtime/memory.hpp>

#include <algorithm>
#include <bit>
#include <cstring>

namespace reel::detail::jpeg {

/// Reads from the highest bit on. It loads up to 16 bytes past those that it has given.
class BitReader {
public:
    BitReader() = default;
    explicit BitReader(const std::uint8_t* bytes) : start_(bytes), next_(bytes) { refill(); }

    uint64_t bits() const { return bits_; }
    int64_t bits_read() const { return 8 * (next_ - start_) - static_cast<int64_t>(count_); }
    void drop(uint64_t count) {
        bits_ <<= count;
        count_ -= count;
    }
    /// To 56 bits or more.
    void refill() {
        uint64_t word = 0;
        std::memcpy(&word, next_, 8);
        bits_ |= __builtin_bswap64(word) >> count_;
        next_ += (63 - count_) >> 3;
        count_ |= 56;
    }

private:
    const std::uint8_t *start_ = nullptr, *next_ = nullptr;
    uint64_t bits_ = 0, count_ = 0;
};

/// The signed number that the highest `size` bits stand for.
inline int value_of(uint64_t bits, int size) {
    const auto magnitude = static_cast<int>(bits >> 1 >> (63 - size));
    return magnitude - (((1 << size) - 1) & (static_cast<int>(bits >> 63) - 1));
}

class HuffmanCode {
public:
    struct Symbol {
        /// 0 if no code fits.
        std::uint8_t length, byte;

        int size() const { return byte & 15; }
        int bits() const { return length + size(); }
        /// How far an AC symbol moves through the block. Without a size it is 16 zeros, or the end.
        int advance() const { return size() || byte == 0xf0 ? (byte >> 4) + 1 : 64; }
        int value(uint64_t bits) const { return value_of(bits << length, size()); }
    };

    /// `counts[n]` codes have n bits. False if they do not make a code.
    bool assign(const std::uint8_t* counts, const std::uint8_t* bytes) {
        bytes_ = bytes;
        std::fill_n(short_, 1 << short_bits, Symbol{});
        for (int length = 1, code = 0, index = 0; length <= 16; ++length, code *= 2) {
            if (code + counts[length] >= 1 << length || index + counts[length] > 256) return false;
            to_index_[length] = index - code;
            for (int i = 0; i < counts[length]; ++i, ++code, ++index)
                if (const int spare = short_bits - length; spare >= 0)
                    std::fill_n(short_ + (code << spare), 1 << spare,
                                Symbol{static_cast<std::uint8_t>(length), bytes[index]});
            ends_[length] = code;
        }
        return true;
    }

    Symbol symbol(uint64_t bits) const {
        if (const Symbol found = short_symbol(bits); found.length) return found;
        for (std::uint8_t length = short_bits + 1; length <= 16; ++length)
            if (const auto code = static_cast<int>(bits >> (64 - length)); code < ends_[length])
                return {length, bytes_[code + to_index_[length]]};
        return {};
    }
    Symbol short_symbol(uint64_t bits) const { return short_[bits >> (64 - short_bits)]; }

private:
    static constexpr int short_bits = 10;
    Symbol short_[1 << short_bits];
    int ends_[17], to_index_[17];
    const std::uint8_t* bytes_;
};

/// The code of AC coefficients, and what each pattern of the next bits decodes to.
class AcCode {
public:
    bool assign(const std::uint8_t* counts, const std::uint8_t* bytes) {
        if (!code_.assign(counts, bytes)) return false;
        for (uint64_t pattern = 0, run = 0; pattern < std::size(pairs_); pattern += run) {
            const Pair pair = pair_at(pattern << (64 - pair_bits));
            // A pair that is whole is the same whatever follows it.
            run = pair.advances[1] ? 1U << std::max(pair_bits - pair.bits, 0) : 1;
            std::fill_n(pairs_ + pattern, run, std::bit_cast<uint64_t>(pair));
        }
        return true;
    }

    /// Writes coefficient k, in zigzag order, to `block[k * step]`, which holds zeros. False for bits that are no code.
    /// It leaves the reader full.
    template <int64_t step>
    [[gnu::always_inline]] bool read(BitReader& reader, std::int16_t* block) const {
        // Enough bits are left, so a look-up need not wait for the refill.
        const auto look_up = [&reader, table = pairs_] {
            const uint64_t entry = table[reader.bits() >> (64 - pair_bits)];
            reader.refill();
            return entry;
        };
        for (uint64_t k = 0, entry = look_up(); k < 63;) {
            const auto pair = std::bit_cast<Pair>(entry);
            const uint64_t bits = reader.bits(), place = k + pair.advances[0];
            if (place < 63) [[likely]] {
                reader.drop(pair.bits);
                // It comes first, since a load may have to wait for the addresses of earlier stores.
                entry = look_up();
                k = place + pair.advances[1];
                block[place * step] = pair.values[0];
                block[std::min<uint64_t>(k, 63) * step] =
                    static_cast<std::int16_t>(pair.values[1] + (std::rotl(bits, pair.bits) & pair.beyond));
            } else {
                const HuffmanCode::Symbol symbol = code_.symbol(bits);
                if (!symbol.length) return false;
                reader.drop(symbol.bits());
                entry = look_up();
                k += symbol.advance();
                block[std::min<uint64_t>(k, 63) * step] = static_cast<std::int16_t>(symbol.value(bits));
            }
        }
        return true;
    }

private:
    static constexpr int pair_bits = 11;
    /// One symbol alone is repeated with an advance of 0. A first that is too long advances past any block.
    struct alignas(8) Pair {
        std::uint8_t bits = 0, advances[2] = {64, 0};
        /// A mask of the last value's bits that lie beyond the pattern.
        std::uint8_t beyond = 0;
        std::int16_t values[2] = {};
    };

    Pair pair_at(uint64_t bits) const {
        Pair pair;
        for (int i = 0; i < 2; ++i) {
            const HuffmanCode::Symbol symbol = code_.short_symbol(bits);
            const int beyond = std::max(pair.bits + symbol.bits() - pair_bits, 0);
            // The pattern must hold the value's highest bit, which is its sign.
            if (!symbol.length || pair.bits + symbol.length + (symbol.size() > 0) > pair_bits || beyond > 8) break;
            if (i == 0 && symbol.advance() == 64) return {symbol.length, {1, 64}};
            pair.bits += symbol.bits();
            pair.advances[i] = symbol.advance();
            pair.beyond = (1 << beyond) - 1;
            pair.values[i] = pair.values[1] = static_cast<std::int16_t>(symbol.value(bits));
            bits <<= symbol.bits();
        }
        return pair;
    }

    HuffmanCode code_;
    /// As words, so that one load gets a whole pair.
    uint64_t pairs_[1 << pair_bits];
};

/// The runs of coded bytes between a scan's markers, without the zero that follows each 0xff.
class Segments {
public:
    /// Ten blocks, the most in a unit, cannot read further past a segment's end.
    static constexpr int64_t padding = 4096;

    explicit Segments(std::string_view scan) : rest_(scan), bytes_(std::ssize(scan) + padding) {}

    /// False unless the next segment ends in this marker.
    bool advance(int marker) {
        size_ = 0;
        for (;;) {
            const size_t at = rest_.find('\xff');
            if (at == std::string_view::npos || at + 1 == rest_.size()) return false;
            std::memcpy(bytes_.data() + size_, rest_.data(), at + 1);
            const auto following = static_cast<std::uint8_t>(rest_[at + 1]);
            size_ += static_cast<int64_t>(at) + (following == 0);
            rest_.remove_prefix(at + 2);
            if (following == 0) continue;
            std::memset(bytes_.data() + size_, 0, 16);
            return following == marker;
        }
    }
    const std::uint8_t* data() const { return bytes_.data(); }
    int64_t bits() const { return 8 * size_; }

private:
    std::string_view rest_;
    Scratch<std::uint8_t> bytes_;
    int64_t size_ = 0;
};

} // namespace reel::detail::jpeg
