// The border between C and C++: no exception crosses it, and no handle is trusted.
#pragma once

#include <reel/base/function_ref.hpp>
#include <reel/c_api.h>
#include <reel/graph/partial_run.hpp>

namespace reel::c_api {

using detail::joined;
using detail::LeanSpan;
using Tensors = std::vector<Tensor>;

/// An error of the interface itself. The status gets its message after the name of the C function.
struct Refusal : std::runtime_error {
    Refusal(reel_code kind, const std::string& message) : std::runtime_error(message), code(kind) {}
    reel_code code;
};

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
    throw Refusal(REEL_INVALID_ARGUMENT, joined(parts...));
}

/// Runs `work`, unless the status holds an error. `code` is for the errors that reel throws.
reel_code attempt(const char* function, reel_status* status, detail::FunctionRef<> work,
                  reel_code code = REEL_INVALID_ARGUMENT) noexcept;

/// The same for work that has a result, which is zero on failure.
template <class Work>
auto result_of(const char* function, reel_status* status, const Work& work,
               reel_code code = REEL_INVALID_ARGUMENT) noexcept {
    decltype(work()) result{};
    attempt(function, status, [&] { result = work(); }, code);
    return result;
}

class Builder;

/// A graph with the ports that `reel_info` points into.
struct HeldGraph {
    explicit HeldGraph(const Graph& held) : graph(held), inputs(held.inputs()), outputs(held.outputs()) {}

    const Graph graph;
    const std::vector<Graph::Port> inputs, outputs;
};

struct Status {
    reel_code code = REEL_OK;
    std::string message;
};

/// What a type of handle stands for.
template <class Handle>
struct Kind;

// clang-format off
template <> struct Kind<reel_status> { using Object = Status; static constexpr char name[] = "status"; };
template <> struct Kind<reel_tensor> { using Object = Tensor; static constexpr char name[] = "tensor"; };
template <> struct Kind<reel_builder> { using Object = Builder; static constexpr char name[] = "builder"; };
template <> struct Kind<reel_graph> { using Object = HeldGraph; static constexpr char name[] = "graph"; };
template <> struct Kind<reel_partial_run> { using Object = PartialRun; static constexpr char name[] = "partial run"; };
// clang-format on

// A handle is no address but a number that is never used again, so a stale one is always noticed.
void* register_object(const char* kind, std::shared_ptr<void> object);
/// Null if the handle is not one of this kind.
std::shared_ptr<void> find_object(const char* kind, const void* handle) noexcept;
void forget_object(const char* kind, const void* handle) noexcept;
[[noreturn]] void refuse_handle(const char* kind, const void* handle);

template <class Handle, class... Arguments>
Handle* new_handle(Arguments&&... arguments) {
    auto object = std::make_shared<typename Kind<Handle>::Object>(std::forward<Arguments>(arguments)...);
    return static_cast<Handle*>(register_object(Kind<Handle>::name, std::move(object)));
}

/// The object outlives the result, even if another thread deletes the handle.
template <class Handle>
auto object_of(const Handle* handle) {
    const std::shared_ptr<void> object = find_object(Kind<Handle>::name, handle);
    if (!object) refuse_handle(Kind<Handle>::name, handle);
    return std::static_pointer_cast<typename Kind<Handle>::Object>(object);
}

template <class Handle>
void delete_handle(const Handle* handle) noexcept {
    forget_object(Kind<Handle>::name, handle);
}

template <class T>
LeanSpan<T> list_of(const char* what, T* first, size_t count) {
    if (!first && count > 0) refuse("`", what, "` is null, but should have ", count, " entries");
    return {first, count};
}

std::string text_of(const char* what, const char* text);
std::vector<std::string> texts_of(const char* what, const char* const* texts, size_t count);
/// For `reel_string_delete`.
char* new_string(const std::string& text);

// In tensors.cpp.
DType dtype_from(reel_dtype dtype);
Shape shape_from(const int64_t* sizes, size_t rank);
reel_info info_of(const char* name, const Shape& shape, DType dtype);
inline reel_info info_of(const Graph::Port& port) { return info_of(port.name.c_str(), port.shape, port.dtype); }
/// A row-major copy of memory on the CPU that may be misaligned, and whose booleans may be any bytes.
Tensor copy_of_foreign(const std::byte* data, const Shape& shape, const Shape& strides, DType dtype);
/// Row-major, on the CPU, in memory of its own.
Tensor fresh_copy(const Tensor& x);

} // namespace reel::c_api
