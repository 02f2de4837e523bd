// Named tensors in a safetensors file, which PyTorch, JAX and NumPy read too.
#pragma once

#include <reel/core/tensor.hpp>
#include <reel/io/path.hpp>

#include <map>

namespace reel::io {

/// Atomic and durable: whatever happens, `path` holds either its old content or the whole of the new.
void write_safetensors(const Path& path, const std::map<std::string, Tensor>& tensors);

/// A template only so that programs that never call it do not compile the parser.
template <class OnDemand = void>
[[nodiscard]] std::map<std::string, Tensor> read_safetensors(const Path& path);

} // namespace reel::io

#if REEL_DEFINITIONS
#include <reel/io/safetensors_reader.hpp>
#include <reel/io/safetensors_writer.hpp>

namespace reel {

namespace io {

REEL_BEGIN_OPS(Safetensors)
REEL_OP(void) write_safetensors(const Path& path, const std::map<std::string, Tensor>& tensors) {
    detail::safetensors::write({"write_safetensors", path.c_str()}, tensors);
}
REEL_END_OPS(Safetensors)

} // namespace io

template <class OnDemand>
std::map<std::string, Tensor> io::read_safetensors(const Path& path) {
    return detail::safetensors::read<OnDemand>({"read_safetensors", path.c_str()});
}

#ifdef REEL_BUILDING_LIBRARY
template std::map<std::string, Tensor> io::read_safetensors(const Path&);
#endif

} // namespace reel
#endif
