// CRC-32C (Castagnoli), by the processor's instruction if the build has it, and otherwise by tables.
#pragma once

#include <reel/base/config.hpp>

#include <cstring>
#include <string_view>

#ifdef __ARM_FEATURE_CRC32
#include <arm_acle.h>
#endif

namespace reel::detail::crc {

constexpr uint32_t after_zero_bits(uint32_t state, int bits) {
    constexpr uint32_t polynomial = 0x82F63B78;
    for (; bits > 0; --bits) state = (state >> 1) ^ (state & 1 ? polynomial : 0);
    return state;
}

/// What a run of zero bytes makes of a state. That is linear, so each of the state's bytes has a table.
class Zeros {
public:
    [[gnu::cold]] explicit Zeros(int bytes) {
        for (int bit = 0; bit < 32; ++bit) {
            const uint32_t image = after_zero_bits(1U << bit, 8 * bytes);
            uint32_t* const table = tables_[bit / 8];
            for (int low = 0, high = 1 << bit % 8; low < high; ++low) table[high + low] = table[low] ^ image;
        }
    }
    uint32_t operator()(uint32_t state) const {
        return tables_[0][state & 255] ^ tables_[1][state >> 8 & 255] ^ tables_[2][state >> 16 & 255] ^
               tables_[3][state >> 24];
    }

private:
    uint32_t tables_[4][256] = {};
};

struct ByTables {
    Zeros one{1}, four{4}, eight{8};
    uint64_t word(uint64_t state, uint64_t bytes) const { return eight(state ^ bytes) ^ four(bytes >> 32); }
    uint32_t byte(uint32_t state, std::uint8_t value) const { return one(state ^ value); }
};

#if defined(__SSE4_2__)
struct ByInstruction {
    static uint64_t word(uint64_t state, uint64_t bytes) { return __builtin_ia32_crc32di(state, bytes); }
    static uint32_t byte(uint32_t state, std::uint8_t value) { return __builtin_ia32_crc32qi(state, value); }
};
using Fastest = ByInstruction;
#elif defined(__ARM_FEATURE_CRC32)
struct ByInstruction {
    static uint64_t word(uint64_t state, uint64_t bytes) { return __crc32cd(state, bytes); }
    static uint32_t byte(uint32_t state, std::uint8_t value) { return __crc32cb(state, value); }
};
using Fastest = ByInstruction;
#else
using Fastest = ByTables;
#endif

} // namespace reel::detail::crc

namespace reel::detail {

template <class Steps = crc::Fastest>
uint32_t crc32c(std::string_view bytes) {
    static const Steps steps{};
    const char *next = bytes.data(), *const end = next + bytes.size();
    const auto step = [](uint64_t state, const char* at) {
        uint64_t word = 0;
        std::memcpy(&word, at, sizeof word);
        return steps.word(state, word);
    };
    uint64_t state = 0xFFFFFFFF;
    // A step waits three cycles for the last, so three stretches go side by side and are then joined.
    for (constexpr int stretch = 256; end - next >= 3 * stretch; next += 3 * stretch) {
        static const crc::Zeros past_stretch(stretch);
        uint64_t first = 0, second = 0, third = 0;
        for (const char* at = next; at < next + stretch; at += 8) {
            first = step(first, at);
            second = step(second, at + stretch);
            third = step(third, at + 2 * stretch);
        }
        state = past_stretch(past_stretch(past_stretch(state) ^ first) ^ second) ^ third;
    }
    for (; end - next >= 8; next += 8) state = step(state, next);
    for (; next < end; ++next) state = steps.byte(state, *next);
    return ~static_cast<uint32_t>(state);
}

} // namespace reel::detail
