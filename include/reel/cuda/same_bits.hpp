// A comparison whose outcome the host need not wait for.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/elementwise.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(same_bits_types,
    struct SameBitsArguments {
        Faults faults;
        const void *first, *second;
        int64_t count;
        char text[sizeof(Fault::text)];
    };
);
// clang-format on

inline constexpr Kernel same_bits_kernel{"same_bits", {same_bits_types}, R"cuda(
INLINE void run(const SameBitsArguments& a) {
    bool differs = false;
    for (int64_t i = thread_number(); i < a.count; i += thread_count())
        differs |= static_cast<const T*>(a.first)[i] != static_cast<const T*>(a.second)[i];
    if (differs) refuse(a.faults, a.text);
}
)cuda"};

/// The views have one shape and dtype. If they differ, the next read throws `text`.
inline void require_same_bits(const char* op, const View& a, const View& b, std::string_view text) {
    const Contiguous first(a), second(b);
    const DType word = size_of(a.dtype) % 4 == 0 ? i32 : u8;
    SameBitsArguments arguments{faults(a.device, op), first.data, second.data, a.bytes() / size_of(word), {}};
    text.copy(arguments.text, sizeof arguments.text - 1);
    same_bits_kernel.launch(a.device, grid_over(ceil_div(arguments.count, 4)), arguments, {{"T", word}});
}

} // namespace reel::cuda

#endif
