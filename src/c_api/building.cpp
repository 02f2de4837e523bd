// The C functions that build graphs.
#include "builder.hpp"
#include "ops.hpp"

#include <reel/graph/control.hpp>

using namespace reel;
using namespace reel::c_api;

namespace {

constexpr auto tensors = Builder::Takes::tensors;

reel_value add_constant(const reel_builder* builder, const Tensor& x) {
    return object_of(builder)->add_step({}, tensors, [x](const Tensors&) { return Tensors{x}; });
}

std::string types_of(const std::vector<Graph::Port>& ports) {
    std::string types;
    for (const Graph::Port& port : ports) types += joined(types.empty() ? "" : ", ", port.dtype, port.shape);
    return joined("(", types, ")");
}

std::string signature_of(const HeldGraph& held) {
    return joined(types_of(held.inputs), " -> ", types_of(held.outputs));
}

} // namespace

reel_builder* reel_builder_new(reel_status* status) {
    return result_of(__func__, status, [] { return new_handle<reel_builder>(); });
}

void reel_builder_delete(reel_builder* builder) { delete_handle(builder); }

reel_code reel_builder_set_scope(reel_builder* builder, const char* scope, reel_status* status) {
    return attempt(__func__, status, [&] { object_of(builder)->set_scope(text_of("scope", scope)); });
}

reel_value reel_add_placeholder(reel_builder* builder, const char* name, reel_dtype dtype, const int64_t* shape,
                                size_t rank, reel_status* status) {
    return result_of(__func__, status, [&] {
        return object_of(builder)->add_placeholder(
            {text_of("name", name), shape_from(shape, rank), dtype_from(dtype), {}});
    });
}

reel_value reel_add_constant(reel_builder* builder, const reel_tensor* tensor, reel_status* status) {
    return result_of(__func__, status, [&] {
        // A graph may live for long, and its constants must not depend on a promise of another library's.
        const auto x = object_of(tensor);
        return add_constant(builder, x->array()->foreign() ? fresh_copy(*x) : *x);
    });
}

reel_value reel_add_integer(reel_builder* builder, int64_t number, reel_status* status) {
    return result_of(__func__, status, [&] { return add_constant(builder, *Operand(number).get()); });
}

reel_value reel_add_real(reel_builder* builder, double number, reel_status* status) {
    return result_of(__func__, status, [&] { return add_constant(builder, *Operand(number).get()); });
}

reel_value reel_add_op(reel_builder* builder, const char* op, const reel_value* inputs, size_t count,
                       const char* attributes, reel_status* status) {
    return result_of(__func__, status, [&] {
        const auto held = object_of(builder);
        const NamedOp& named = find_op(text_of("op", op));
        const std::string text = attributes ? attributes : "";
        return held->add_step(list_of("inputs", inputs, count), Builder::Takes::operands,
                              [&named, text](const Tensors& given) { return named(given, text); });
    });
}

reel_value reel_add_call(reel_builder* builder, const reel_graph* function, const reel_value* inputs, size_t count,
                         reel_status* status) {
    return result_of(__func__, status, [&] {
        return object_of(builder)->add_step(list_of("inputs", inputs, count), tensors, object_of(function)->graph);
    });
}

reel_value reel_add_while(reel_builder* builder, const reel_graph* condition, const reel_graph* body,
                          const reel_value* values, size_t count, reel_status* status) {
    return result_of(__func__, status, [&] {
        const auto asks = object_of(condition), advances = object_of(body);
        if (count == 0) refuse("a loop needs at least one value");
        if (asks->outputs.size() != 1 || asks->outputs[0].dtype != boolean)
            refuse("the condition must give one boolean, but it gives ", types_of(asks->outputs));
        return object_of(builder)->add_step(list_of("values", values, count), tensors, [=](const Tensors& first) {
            return while_loop([&](const Tensors& now) { return asks->graph(now)[0]; }, advances->graph, first);
        });
    });
}

reel_value reel_add_cond(reel_builder* builder, reel_value predicate, const reel_graph* if_true,
                         const reel_graph* if_false, const reel_value* inputs, size_t count, reel_status* status) {
    return result_of(__func__, status, [&] {
        const auto first = object_of(if_true), second = object_of(if_false);
        // Even if the predicate is a constant, and only one of them is traced.
        if (signature_of(*first) != signature_of(*second))
            refuse("the branches must take and give the same shapes and dtypes, but one is ", signature_of(*first),
                   " and the other ", signature_of(*second));
        std::vector<reel_value> all{predicate};
        for (const reel_value input : list_of("inputs", inputs, count)) all.push_back(input);
        return object_of(builder)->add_step(all, tensors, [=](const Tensors& given) {
            return cond(given[0], first->graph, second->graph, Tensors(given.begin() + 1, given.end()));
        });
    });
}

size_t reel_result_count(const reel_builder* builder, reel_value value, reel_status* status) {
    return result_of(__func__, status, [&] { return object_of(builder)->results_beside(value).second; });
}

reel_value reel_result(const reel_builder* builder, reel_value value, size_t index, reel_status* status) {
    return result_of(__func__, status, [&] {
        const auto [first, count] = object_of(builder)->results_beside(value);
        if (index >= count) refuse("there are ", count, " results, so none has the index ", index);
        return first + index;
    });
}

reel_info reel_value_info(const reel_builder* builder, reel_value value, reel_status* status) {
    return result_of(__func__, status, [&] { return info_of(object_of(builder)->port_of(value)); });
}

const char* reel_op_signature(size_t index) {
    return result_of(__func__, nullptr,
                     [&] { return index < all_ops().size() ? all_ops()[index].signature : nullptr; });
}

reel_graph* reel_builder_to_graph(const reel_builder* builder, const char* name, const reel_value* inputs,
                                  size_t input_count, const reel_value* outputs, const char* const* output_names,
                                  size_t output_count, reel_status* status) {
    return result_of(__func__, status, [&] {
        const Builder::Values given = list_of("inputs", inputs, input_count);
        return new_handle<reel_graph>(object_of(builder)->to_graph(
            name && *name ? name : "graph", inputs ? &given : nullptr, list_of("outputs", outputs, output_count),
            texts_of("output_names", output_names, output_names ? output_count : 0)));
    });
}
