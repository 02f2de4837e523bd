// Shortens calls of the C interface, and deletes the handles that they make.
#pragma once

#include "../support/matchers.hpp"

#include <reel/c_api.h>

#include <catch2/matchers/catch_matchers_string.hpp>

/// The expression, which uses `status`, leaves that code and a message with that text in it.
#define CHECK_STATUS(expression, code, text)                                                                           \
    do {                                                                                                               \
        REQUIRE(std::string(reel_status_message(status)).empty());                                                     \
        expression;                                                                                                    \
        CHECK(reel_status_code(status) == (code));                                                                     \
        CHECK_THAT(reel_status_message(status), Catch::Matchers::ContainsSubstring(text));                             \
        reel_status_clear(status);                                                                                     \
    } while (false)
#define CHECK_REFUSED(expression, text) CHECK_STATUS(expression, REEL_INVALID_ARGUMENT, text)

namespace reel::testing {

struct FromC {
    using Values = std::vector<reel_value>;

    reel_status* const status = reel_status_new();
    reel_builder* const builder = reel_builder_new(status);
    std::vector<reel_tensor*> tensors;
    std::vector<reel_graph*> graphs;

    ~FromC() {
        for (reel_tensor* each : tensors) reel_tensor_delete(each);
        for (reel_graph* each : graphs) reel_graph_delete(each);
        reel_builder_delete(builder);
        reel_status_delete(status);
    }

    static reel_dtype code_of(DType dtype) { return static_cast<reel_dtype>(dtype) + 1; }

    reel_tensor* handle(const Tensor& x) {
        return tensors.emplace_back(reel_tensor_new(code_of(x.dtype()), x.shape().begin(), x.rank(),
                                                    contiguous(x).layout().data, x.layout().bytes(), status));
    }

    Tensor read(const reel_tensor* x) const {
        const reel_info info = reel_tensor_info(x, status);
        REQUIRE(std::string(reel_status_message(status)).empty());
        Tensor copy = zeros(std::vector(info.shape, info.shape + info.rank), static_cast<DType>(info.dtype - 1));
        reel_tensor_read(x, copy.layout().data, info.bytes, status);
        return copy;
    }

    reel_value placeholder(const std::string& name, const Shape& shape = {}, DType dtype = f32) const {
        return reel_add_placeholder(builder, name.c_str(), code_of(dtype), shape.begin(), shape.size(), status);
    }
    reel_value constant(const Tensor& x) { return reel_add_constant(builder, handle(x), status); }
    reel_value integer(int64_t number) const { return reel_add_integer(builder, number, status); }
    reel_value op(const char* name, const Values& inputs, const char* attributes = nullptr) const {
        return reel_add_op(builder, name, inputs.data(), inputs.size(), attributes, status);
    }

    /// With no inputs, they are the placeholders that it needs.
    reel_graph* graph(const Values& inputs, const Values& outputs) {
        return graphs.emplace_back(reel_builder_to_graph(builder, nullptr, inputs.data(), inputs.size(), outputs.data(),
                                                         nullptr, outputs.size(), status));
    }

    /// One output, for the inputs in order.
    Tensor run(const reel_graph* function, const std::vector<Tensor>& inputs, size_t output = 0) {
        std::vector<reel_feed> feeds(inputs.size());
        for (size_t i = 0; i < inputs.size(); ++i)
            feeds[i] = {reel_graph_input(function, i, status).name, handle(inputs[i])};
        const char* const name = reel_graph_output(function, output, status).name;
        reel_graph_run(function, feeds.data(), feeds.size(), &name, &tensors.emplace_back(), 1, status);
        INFO(reel_status_message(status));
        return read(tensors.back());
    }
};

} // namespace reel::testing
