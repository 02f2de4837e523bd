#pragma once
#ifdef REEL_CUDA

namespace reel::cuda {

/// As `cpu::require_class`. Of the threads that meet a label, one `reports`.
inline constexpr const char* label_source = R"cuda(
INLINE bool is_class(const Faults& faults, int64_t label, int64_t position, int64_t classes, bool reports) {
    if (uint64_t(label) < uint64_t(classes)) return true;
    if (reports) refuse(faults, "label {} (at position {}) is out of range for {} classes", label, position, classes);
    return false;
}
)cuda";

} // namespace reel::cuda

#endif
