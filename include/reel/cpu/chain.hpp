// Several elementwise loops over one block after another, so that what passes between them stays in cache.
#pragma once

#include <reel/cpu/elementwise_loop.hpp>
#include <reel/runtime/lean_vector.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Its arrays are `rows` by `cols`.
struct Chain {
    static constexpr int64_t block_elements = 2048, buffer_bytes = block_elements * 8;
    static constexpr size_t most_links = 64;
    static_assert(most_links * buffer_bytes <= detail::workspace_bytes);

    struct Argument {
        enum class Source : std::uint8_t { array, buffer, number };

        Source source;
        DType dtype;
        /// Among the arrays or the buffers.
        uint32_t index = 0;
        int64_t row_step = 0, col_step = 0;
        alignas(8) std::byte number[8] = {};
    };

    struct Link {
        ElementwiseLoop loop;
        /// The result comes first.
        detail::LeanVector<Argument> arguments = {};
        /// Whether the rows of every argument lie end to end, or it is one element.
        bool flat = true;
        /// Whether its result is very large, and no later link reads it.
        bool streams = false;
    };

    detail::LeanVector<Link> links;
    int64_t rows = 1, cols = 1;
    /// Of one element, in additions.
    int64_t cost = 0;
    bool has_buffers = false;
};

inline void run_block(const Chain& chain, detail::LeanSpan<const View* const> arrays, Range rows, Range cols) {
    std::byte* const buffers = chain.has_buffers ? detail::thread_workspace() : nullptr;
    Patch patch;
    for (const Chain::Link& link : chain.links) {
        Operand* operand = patch.operands;
        for (Chain::Argument& argument : link.arguments) {
            using enum Chain::Argument::Source;
            const auto& [source, dtype, index, row_step, col_step, bytes] = argument;
            if (source == array)
                *operand++ = Operand{arrays[index]->data, row_step, col_step, dtype}.moved(rows.begin, cols.begin);
            else if (source == buffer)
                *operand++ = {buffers + index * Chain::buffer_bytes, cols.size(), 1, dtype};
            else
                *operand++ = {argument.number, 0, 0, dtype};
        }
        patch.rows = link.flat ? 1 : rows.size();
        patch.cols = link.flat ? rows.size() * cols.size() : cols.size();
        link.loop(patch, link.streams && patch.rows == 1 && offset_in_line(patch.operands[0].data) == 0);
    }
}

REEL_ON_DEMAND void run_chain(const Chain& chain, detail::LeanSpan<const View* const> arrays) {
    const int64_t count = chain.rows * chain.cols;
    const int parts = parts_for(count, std::max<int64_t>(grain_elements / chain.cost, 256));
    if (parts == 1 && count <= Chain::block_elements) return run_block(chain, arrays, {0, chain.rows}, {0, chain.cols});
    const bool by_rows = chain.rows >= parts;
    const int64_t block_rows = std::max<int64_t>(Chain::block_elements / chain.cols, 1);
    run_parts(parts, [&](int part) {
        const Range rows = by_rows ? share(chain.rows, part, parts) : Range{0, chain.rows};
        const Range cols = by_rows ? Range{0, chain.cols} : share(chain.cols, part, parts, 64);
        // Only whole rows lie end to end.
        const int64_t height = by_rows ? block_rows : 1;
        for (int64_t row = rows.begin; row < rows.end; row += height)
            for (int64_t col = cols.begin; col < cols.end; col += Chain::block_elements)
                run_block(chain, arrays, {row, std::min(rows.end, row + height)},
                          {col, std::min(cols.end, col + Chain::block_elements)});
        if (count >= streamed_bytes / 8) finish_streaming();
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
